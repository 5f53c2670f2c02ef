// Follows up changes whose replies were lost, and tells the user what became of them.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { importedKeysOf, type Outcome, secretOf } from "./api/changes";
import { useChanges } from "./api/hooks";
import { timeAs } from "./format";
import { SecretKey } from "./parts/display";
import { ImportedKeys } from "./people/Import";
import { bookedPage } from "./route";
import { useSession } from "./session";

const RETRY_MS = 5000;

function wordsFor({ sent, fate, refusal }: Outcome): [look: string, words: string] {
  if (fate === "done")
    return [
      "good",
      `Your earlier request went through: ${sent.what}. It was not repeated, and any edit that you made meanwhile was not sent.`,
    ];
  if (fate === "not done") {
    return [
      "warn",
      `Your earlier request did not go through: ${sent.what}. ${refusal ?? "It changed and charged nothing."}`,
    ];
  }
  return [
    "warn",
    `Your request of ${timeAs("full", sent.sentAt)} got no answer, and is too old to trace: ${sent.what}. ` +
      "Look below for whether it went through, before you ask again.",
  ];
}

function Told({ outcome, onDismiss }: { outcome: Outcome; onDismiss: () => void }): JSX.Element {
  const [look, words] = wordsFor(outcome);
  const [key, imported] = [secretOf(outcome), importedKeysOf(outcome)];
  return (
    <div class={`notice outcome ${look}`} role="alert">
      <p>{words}</p>
      <button onClick={onDismiss}>Dismiss</button>
      {key && <SecretKey made={key} />}
      {imported && <ImportedKeys users={imported} />}
    </div>
  );
}

export function Outcomes(): JSX.Element {
  const { refresh } = useSession();
  const changes = useChanges();
  // A hidden tab would learn the outcome with nobody to see it.
  const followUp = (): void => void (document.hidden || changes.settle().catch(() => {}));

  useEffect(() => {
    const show = (event: Event): void => {
      const { sent, reply } = (event as CustomEvent<Outcome>).detail;
      location.hash = sent.books ? bookedPage(reply) : sent.from;
      scrollTo(0, 0);
      refresh();
    };
    changes.addEventListener("interrupt", show);
    changes.watched = true;
    changes.recall();
    followUp();
    return () => {
      changes.watched = false;
      changes.removeEventListener("interrupt", show);
    };
  }, [changes]);

  const waiting = [...changes.unanswered.values()];
  useEffect(() => {
    if (waiting.length === 0) return;
    const timer = setInterval(followUp, RETRY_MS);
    return () => clearInterval(timer);
  }, [changes, waiting.length]);

  return (
    <>
      {waiting.map(({ key, what }) => (
        <p key={key} class="notice warn" role="status">
          No answer yet to: {what}. The console keeps asking, and sends no other change until it knows.
        </p>
      ))}
      {changes.outcomes.map((it) => (
        <Told key={it.sent.key} outcome={it} onDismiss={() => changes.dismiss((other) => other === it)} />
      ))}
    </>
  );
}
