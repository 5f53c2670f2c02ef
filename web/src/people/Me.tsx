import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api/client";
import { useAction, useQuery } from "../api/hooks";
import type { MailChoices, MailTopic } from "../api/types";
import { Card, Facts, Heading } from "../parts/display";
import { Check, Form, type Values } from "../parts/forms";
import { Loaded, Problem } from "../parts/states";
import { oversees, roleInWords } from "../roles";
import { useSession } from "../session";
import { Keyring } from "./Keyring";

const TOPICS: [MailTopic, string][] = [
  ["starting", "A booking is about to start"],
  ["ending", "A booking is about to end"],
  ["changed", "Someone else changes a booking"],
  ["shortfall", "A booking falls short"],
  ["waiting", "A request on the wait list is filled, is passed over or ends"],
  ["budget", "A budget is nearly spent"],
];

function Topics({ choices: { enabled, email, on } }: { choices: MailChoices }): JSX.Element {
  const { run, busy, error } = useAction();
  const [saved, setSaved] = useState(false);
  const save = (values: Values): void => {
    const those = (wanted: boolean): MailTopic[] =>
      TOPICS.map(([topic]) => topic).filter((topic) => values.checked(topic) === wanted);
    const body = { on: those(true), off: those(false) };
    run(
      () => ({ what: "Choose your e-mails", method: "PATCH", route: "/v1/mail", body }),
      () => setSaved(true),
    );
  };
  return (
    <Form stacked onSubmit={save}>
      {!enabled && <p class="notice">Nothing is sent yet, because the operator has set no mail server.</p>}
      {enabled && !email && (
        <p class="notice">Nothing is sent yet, because you have no address. An admin can give you one.</p>
      )}
      <fieldset onChange={() => setSaved(false)}>
        <legend>Write to {email ?? "me"} when</legend>
        {TOPICS.map(([topic, label]) => (
          <Check key={topic} label={label} name={topic} on={on.includes(topic)} />
        ))}
      </fieldset>
      <Problem error={error} />
      <div class="actions">
        <button aria-disabled={busy}>Save</button>
        <span role="status">{saved && !error && "Saved."}</span>
      </div>
    </Form>
  );
}

export function Me(): JSX.Element {
  const { me } = useSession();
  const mail = useQuery(() => get<MailChoices>("/v1/mail"));
  const holder = { name: me.user!, account_id: me.account_id, origin: me.origin! };
  return (
    <>
      <Heading title={holder.name} />
      <Card title="You">
        <Facts
          of={[
            [
              "Account",
              <>
                {me.account_name} <code>{me.account_id}</code>
              </>,
            ],
            [
              "Role",
              <>
                {me.role} <small class="under">{roleInWords(me.role!, oversees(me))}</small>
              </>,
            ],
            [
              "Signed in by",
              me.origin === "single-sign-on" ? (
                "Single sign-on"
              ) : (
                <>
                  The key <code>{me.key_id}</code>
                </>
              ),
            ],
          ]}
        />
      </Card>
      <Keyring holder={holder} />
      <Card title="E-mail">
        <Loaded query={mail}>{(choices) => <Topics choices={choices} />}</Loaded>
      </Card>
    </>
  );
}
