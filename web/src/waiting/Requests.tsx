// Requests on the wait list: a table of them, and the page of one.

import type { JSX } from "preact";
import type { Change } from "../api/changes";
import { path } from "../api/client";
import type { WaitingRequest } from "../api/types";
import { ownerOf } from "../capacity/status";
import { dollars, showsMoney } from "../format";
import { ChangeDialog, type Closable, type Open, useDialog } from "../parts/dialogs";
import { Card, Facts, Heading, Table, When } from "../parts/display";
import { Field, type Values } from "../parts/forms";
import { mayChange, oversees } from "../roles";
import { link } from "../route";
import { useSession } from "../session";
import { choicesInWords, OBSTACLES, windowInWords, wishOf } from "./words";

export const RULE = "When room comes free, it goes to the oldest request that fits.";

type Props = Closable & { it: WaitingRequest };

const nameOf = (it: WaitingRequest): string => it.tags.Name ?? wishOf(it);

function Leave({ it, onClose }: Props): JSX.Element {
  const change = (): Change => ({
    what: `Take ${nameOf(it)} (${it.id}) off the wait list`,
    method: "POST",
    route: path`/v1/wait-list/${it.id}/cancel`,
    body: {},
  });
  return (
    <ChangeDialog title="Leave the wait list?" verb="Leave it" danger change={change} onClose={onClose}>
      <p>{nameOf(it)} loses its place. If you join again, it is at the end of the line.</p>
    </ChangeDialog>
  );
}

function Revoke({ it, onClose }: Props): JSX.Element {
  const change = (values: Values): Change => ({
    what: `Revoke ${it.account_name}'s request for ${wishOf(it)} (${it.id})`,
    method: "POST",
    route: "/v1/admin/revocations",
    body: { id: it.id, reason: values.text("reason"), only_if_waiting: true },
  });
  return (
    <ChangeDialog
      title={`Revoke this request of ${it.account_name}'s?`}
      verb="Revoke it"
      danger
      change={change}
      onClose={onClose}
    >
      <p>{nameOf(it)} leaves the wait list. If it has been filled meanwhile, its block stays.</p>
      <Field label="Reason" name="reason" hint="For the audit trail" required />
    </ChangeDialog>
  );
}

function End({ it, open }: { it: WaitingRequest; open: Open }): JSX.Element | null {
  const { me } = useSession();
  const own = mayChange(me, it);
  if (it.finished_at || !(own || me.operator)) return null;
  const [verb, View] = own ? ["Leave", Leave] : ["Revoke", Revoke];
  return (
    <button
      aria-label={`${verb}: ${nameOf(it)}`}
      onClick={() => open((close) => <View it={it} onClose={close} />)}
    >
      {verb}
    </button>
  );
}

function State({ it }: { it: WaitingRequest }): JSX.Element {
  if (it.passed_over && !it.finished_at) return <span class="badge warn">passed over</span>;
  return <span class="badge">{it.state}</span>;
}

function remark({ reason, passed_over, finished_at }: WaitingRequest): string | null {
  if (finished_at || !passed_over) return reason;
  return `There was room, but ${OBSTACLES[passed_over]}. It keeps its place.`;
}

/** Oldest first. In the list of all accounts, that order is the line, and no request has a place of its own. */
export function Requests({ rows, ofAll }: { rows: WaitingRequest[]; ofAll?: boolean }): JSX.Element {
  const { me } = useSession();
  const [dialog, open] = useDialog();
  const subject = (it: WaitingRequest): JSX.Element => (
    <>
      <a href={link(`capacity/${it.id}`)}>{nameOf(it)}</a> <State it={it} />
      <small class="under prose">
        {it.tags.Name && `${wishOf(it)} · `}
        {choicesInWords(it)}
      </small>
      {remark(it) && <span class="prose">{remark(it)}</span>}
    </>
  );
  return (
    <>
      <Table
        label="Requests, oldest first"
        rows={rows}
        columns={[
          ["Request", subject],
          ofAll === true && ["Account", (it) => it.account_name],
          ["Whose", (it) => ownerOf(me, it)],
          ["Starts", (it) => <span class="prose">{windowInWords(it)}</span>],
          ofAll === true && ["Joined", (it) => <When time={it.created_at} />],
          rows.some(({ place }) => place !== null) && ["Place in line", (it) => it.place ?? "–", "number"],
          showsMoney() && ["At most", (it) => (it.highest_total ? dollars(it.highest_total) : "–"), "number"],
          ["", (it) => <End it={it} open={open} />],
        ]}
      />
      {dialog}
    </>
  );
}

/** Once it is filled, its address shows the block. */
export function RequestPage({ it }: { it: WaitingRequest }): JSX.Element {
  const { me } = useSession();
  const [dialog, open] = useDialog();
  return (
    <>
      <Heading
        title={nameOf(it)}
        about={
          <>
            Wait list · {oversees(me) && `${it.account_name} · `}
            <code>{it.id}</code> <State it={it} />
          </>
        }
      >
        <End it={it} open={open} />
      </Heading>
      {!it.finished_at && (
        <p class="notice" role="status">
          It is on the wait list, and holds nothing yet. {RULE} This page then shows its block.
        </p>
      )}
      {remark(it) && <p class="notice warn">{remark(it)}</p>}
      <Card title="Request">
        <Facts
          of={[
            it.place !== null && ["Place in line", <strong>{it.place}</strong>],
            ["Whose", ownerOf(me, it)],
            ["For", `${wishOf(it)}, as ${choicesInWords(it)}`],
            it.cluster !== null && ["Cluster", it.cluster],
            ["Starts", windowInWords(it)],
            it.highest_total !== null &&
              showsMoney(it.highest_total) && ["At most", dollars(it.highest_total)],
            ["Joined", <When time={it.created_at} />],
            [it.finished_at ? "Ended" : "Expires", <When time={it.finished_at ?? it.start_by} />],
          ]}
        />
      </Card>
      {dialog}
    </>
  );
}
