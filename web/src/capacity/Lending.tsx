// A holder's idle slots, opened to interruptible work.

import type { JSX } from "preact";
import type { Change } from "../api/changes";
import type { Lending as Terms, Reservation } from "../api/types";
import { loanInWords } from "../book/terms";
import { countOf, showsMoney, unitOf, unitsOf } from "../format";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { Card, Facts } from "../parts/display";
import { Field, type Values } from "../parts/forms";
import { mayChange } from "../roles";
import { useSession } from "../session";
import { Credited } from "./Credited";
import { nameOf, type Props, routeOf } from "./status";

const lentInWords = (it: Reservation, count: number | null): string =>
  count === null ? `every idle ${unitOf(it)}` : `up to ${countOf(count, `idle ${unitOf(it)}`)}`;

function lend(it: Reservation, count: number | null): Change {
  const what = count === 0 ? `Stop lending ${nameOf(it)}` : `Lend ${lentInWords(it, count)} of ${nameOf(it)}`;
  return { what, method: "POST", route: `${routeOf(it)}/lend`, body: { count } };
}

function Lend({ it, terms, onClose }: Props & { terms: Terms }): JSX.Element {
  const change = (values: Values): Change => lend(it, values.text("count") ? values.number("count") : null);
  return (
    <ChangeDialog title={`Lend idle ${unitOf(it)}s`} verb="Lend" change={change} onClose={onClose}>
      <Field
        label={`${unitsOf(it)} at most`}
        name="count"
        type="number"
        min={1}
        placeholder="All"
        defaultValue={String(terms.count || "")}
        hint="Leave empty for all that are idle"
      />
      <p class="notice">
        {loanInWords(terms.credit_percent)}{" "}
        {(it.no_show_at || it.reclaim_idle_after_seconds) &&
          "Lending does not keep it from being released for going unused."}
      </p>
    </ChangeDialog>
  );
}

function Stop({ it, onClose }: Props): JSX.Element {
  return (
    <ChangeDialog title="Stop lending?" verb="Stop it" change={() => lend(it, 0)} onClose={onClose}>
      <p>Borrowers get two minutes' notice. You need not stop lending to launch.</p>
    </ChangeDialog>
  );
}

export function Lending({ it, terms }: { it: Reservation; terms: Terms }): JSX.Element | null {
  const own = mayChange(useSession().me, it);
  const [dialog, open] = useDialog();
  const lends = terms.count !== 0;
  const inUse = lends || terms.borrowed_gpus > 0;
  if (!own && !inUse) return null;
  const buttons = (
    <div class="actions">
      <button onClick={() => open((close) => <Lend it={it} terms={terms} onClose={close} />)}>
        {lends ? "Lend more or fewer" : "Lend"}
      </button>
      {lends && (
        <button onClick={() => open((close) => <Stop it={it} onClose={close} />)}>Stop lending</button>
      )}
    </div>
  );
  return (
    <Card title="Lending" aside={own && buttons}>
      {inUse ? (
        <Facts
          of={[
            [
              "Lends",
              lends ? lentInWords(it, terms.count).replace(/^./, (first) => first.toUpperCase()) : "No more",
            ],
            ["Borrowed", `${terms.borrowed_gpus} of ${countOf(it.gpus, "GPU")}, at present`],
            showsMoney() && ["Credit", `${terms.credit_percent}% of what a borrower pays`],
            showsMoney() && ["This month", <Credited it={it} kind="lending-credit" />],
          ]}
        />
      ) : (
        <p class="faint">Interruptible work could use its idle {unitOf(it)}s until you want them.</p>
      )}
      {dialog}
    </Card>
  );
}
