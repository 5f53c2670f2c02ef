// Every change is written down in the browser before it is sent, and stays there until its fate is known. So a
// lost reply is followed up after a closed dialog, a reload or a new sign-in, and nothing else is sent meanwhile.

import { ApiError, asApiError, isSignedInAs, send, type Sender } from "./client";
import type { CreatedAccount, ImportedUser, UserImport } from "./types";

export interface Change {
  /** For the user, who may read it days later: "Reserve 3 × p5.48xlarge in us-east-1a". */
  what: string;
  method: "POST" | "PUT" | "PATCH" | "DELETE";
  route: string;
  body?: object;
  /** Its reply is a new reservation, or a request for one. */
  books?: boolean;
}

export interface Sent extends Change {
  key: string;
  sentAt: number;
  /** The view that it was sent from, as a link. */
  from: string;
  /** Nobody else may follow it up, since its reply may hold a secret. Older consoles did not note this. */
  user?: string | null;
}

export interface Outcome {
  sent: Sent;
  fate: "done" | "not done" | "too old to tell";
  reply?: unknown;
  refusal?: string;
}

export type NewKey = Pick<CreatedAccount, "access_key_id" | "secret_access_key">;

/** The key that it made, whose secret can be had nowhere else. */
export function secretOf({ reply }: Outcome): NewKey | undefined {
  return (reply as NewKey | undefined)?.secret_access_key ? (reply as NewKey) : undefined;
}

/** Likewise, the people to whom a spreadsheet gave keys. */
export function importedKeysOf({ reply }: Pick<Outcome, "reply">): ImportedUser[] | undefined {
  const added = (reply as Partial<UserImport> | undefined)?.users?.filter((it) => it.secret_access_key);
  return added?.length ? added : undefined;
}

const KEY_TAKEN = "IdempotentParameterMismatch";
// The server remembers a key for this long.
const KEPT_MS = 24 * 3_600_000;
// A change stays in storage this long after its outcome is shown, so that a reload just then shows it again.
const NOTICE_MS = 3000;
// After a reload begins, the old page runs on until the new one arrives, and nobody reads what it learns. So it
// leaves changes in storage for the new page. No event says that a reload was cancelled, hence a time limit.
const LEAVING_MS = 60_000;

let leftAt = -Infinity;
addEventListener("beforeunload", () => void (leftAt = performance.now()));

export const NOT_DONE = "It did not go through. Nothing was changed or charged.";

/** One person's changes, as one tab knows them. It fires "update", and "interrupt" with an outcome. */
export class Changes extends EventTarget {
  /** Another tab may settle one of these and clear it from storage, so they are kept here too. */
  readonly unanswered = new Map<string, Sent>();
  /** Those that no dialog was there to hear, until they are dismissed. */
  outcomes: Outcome[] = [];
  /** Whether outcomes are being shown. */
  watched = false;
  /** How many have gone through. */
  done = 0;
  private readonly settled = new Map<string, Outcome["fate"]>();
  private readonly prefix: string;

  constructor(private readonly sender: Sender) {
    super();
    this.prefix = `berth-change:${sender.account_id}:`;
  }

  /** `awaited` says whether the sender is still on screen. If not, the answer becomes an outcome. */
  async make(change: Change, key: string, awaited: () => boolean): Promise<unknown> {
    const sent = { ...change, key, sentAt: Date.now(), from: location.hash, user: this.sender.user };
    localStorage.setItem(this.prefix + key, JSON.stringify(sent));
    try {
      const reply = await send(sent.method, sent.route, sent.body, key);
      if (awaited()) this.close(key, "done");
      else this.report({ sent, fate: "done", reply });
      return reply;
    } catch (thrown) {
      // Our own key can only have been taken by a withdrawal, from another tab.
      const error = asApiError(thrown).code === KEY_TAKEN ? new ApiError(NOT_DONE) : asApiError(thrown);
      if (error.inDoubt) this.doubt(sent);
      else if (awaited()) this.close(key, "not done");
      else this.report({ sent, fate: "not done", refusal: error.message });
      throw error;
    }
  }

  /** Takes on whatever any tab, open or closed, has had no answer to. */
  recall(): void {
    for (const [name, text] of Object.entries<string>(localStorage)) {
      if (!name.startsWith(this.prefix)) continue;
      const sent = JSON.parse(text) as Sent;
      if (sent.user === undefined || sent.user === this.sender.user) this.doubt(sent);
    }
  }

  /** Learns the fate of every unanswered change, or throws. True if none of them can have gone through. */
  async settle(): Promise<boolean> {
    let clear = true;
    for (const sent of [...this.unanswered.values()]) {
      const outcome = await this.withdraw(sent);
      this.report(outcome);
      clear &&= outcome.fate === "not done";
    }
    return clear;
  }

  fateOf(key: string): Outcome["fate"] | undefined {
    return this.settled.get(key);
  }

  dismiss(which: (outcome: Outcome) => boolean): void {
    for (const { sent } of this.outcomes.filter(which)) localStorage.removeItem(this.prefix + sent.key);
    this.outcomes = this.outcomes.filter((it) => !which(it));
    this.dispatchEvent(new Event("update"));
  }

  // Sending the change again would place an order that its sender may have walked away from, and a mere look
  // could miss one that is still on its way. A withdrawal does neither.
  private async withdraw(sent: Sent): Promise<Outcome> {
    if (!isSignedInAs(this.sender)) throw new ApiError("Someone else has signed in.");
    try {
      await send("POST", "/v1/withdrawals", { idempotency_key: sent.key });
      return { sent, fate: Date.now() - sent.sentAt < KEPT_MS ? "not done" : "too old to tell" };
    } catch (thrown) {
      if (asApiError(thrown).code !== KEY_TAKEN) throw thrown;
    }
    // Near the end of the key's life, or as someone else, a repeat could act anew.
    const replayable = Date.now() - sent.sentAt < KEPT_MS && isSignedInAs(this.sender);
    const replay = replayable ? send(sent.method, sent.route, sent.body, sent.key) : undefined;
    return { sent, fate: "done", reply: await replay?.catch(() => undefined) };
  }

  private doubt(sent: Sent): void {
    if (this.settled.has(sent.key)) return;
    this.unanswered.set(sent.key, sent);
    this.dispatchEvent(new Event("update"));
  }

  private close(key: string, fate: Outcome["fate"], keepMs = 0): void {
    this.settled.set(key, fate);
    if (fate === "done") this.done++;
    this.unanswered.delete(key);
    const forget = (): void => localStorage.removeItem(this.prefix + key);
    const wait = Math.max(keepMs, leftAt + LEAVING_MS - performance.now());
    if (wait > 0) setTimeout(forget, wait);
    else forget();
  }

  private report(outcome: Outcome): void {
    const { key } = outcome.sent;
    // With nobody to tell, it stays in storage for the next sign-in.
    if (this.settled.has(key) || !this.watched) return;
    this.close(key, outcome.fate, NOTICE_MS);
    this.outcomes = [...this.outcomes, outcome];
    this.dispatchEvent(new Event("update"));
    if (outcome.fate !== "not done") this.dispatchEvent(new CustomEvent("interrupt", { detail: outcome }));
  }
}
