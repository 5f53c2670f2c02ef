import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { NewKey } from "../api/changes";
import type { HoldKind, Money, Time } from "../api/types";
import { dollars, hours, isReadersTime, KIND_NAMES, rounded, showsMoney, timeAs } from "../format";

export function Heading(props: {
  title: string;
  about?: ComponentChildren;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="heading">
      <div>
        <h1>{props.title}</h1>
        {props.about && <p class="faint">{props.about}</p>}
      </div>
      <div class="fields">{props.children}</div>
    </div>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** The fleet's time, with the reader's own time beside it. */
export function When({ time, otherwise = "No end" }: { time: Time | null; otherwise?: string }): JSX.Element {
  if (!time) return <>{otherwise}</>;
  return (
    <time dateTime={time}>
      {timeAs("full", time)} {!isReadersTime(time) && <small>{timeAs("local", time)}</small>}
    </time>
  );
}

export function Kind({ kind }: { kind: HoldKind }): JSX.Element {
  return <span class={`key ${kind}`}>{KIND_NAMES[kind]}</span>;
}

export function Shortfall(props: { of: { short_by: number; at_risk: number } }): JSX.Element {
  return (
    <>
      {props.of.short_by > 0 && <span class="badge bad">{props.of.short_by} short</span>}
      {props.of.at_risk > 0 && <span class="badge warn">{props.of.at_risk} at risk</span>}
    </>
  );
}

export type Fact = [name: string, value: ComponentChildren] | false | null;

/** What an order comes to, in both of the units that a budget may count. */
export function costFacts(name: string, amount: Money | number, gpuHours: number): Fact[] {
  return [
    gpuHours > 0 && ["GPU-hours", hours(gpuHours)],
    showsMoney(amount) && [name, <strong>{dollars(amount)}</strong>],
  ];
}

export function Facts({ of, look = "facts" }: { of: Fact[]; look?: "facts" | "figures" }): JSX.Element {
  return (
    <dl class={look}>
      {of.map(
        (fact) =>
          fact && (
            <div key={fact[0]}>
              <dt>{fact[0]}</dt>
              <dd>{fact[1]}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export type Column<T> = [name: string, cell: (row: T) => ComponentChildren, look?: "number"];

const PAGE_ROWS = 100;

/** A column with no name is for buttons. Unless it is `whole`, a long table begins cut short. */
export function Table<T>(props: {
  label: string;
  rows: T[];
  columns: (Column<T> | false)[];
  whole?: boolean;
}): JSX.Element {
  const columns = props.columns.filter((column) => column !== false);
  const [shown, setShown] = useState(props.whole ? Infinity : PAGE_ROWS);
  return (
    <div class="scroller" tabIndex={0} role="group" aria-label={props.label}>
      <table class="records">
        <thead>
          <tr>
            {columns.map(([name, , look]) => (
              <th key={name} class={look} scope="col">
                {name || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.slice(0, shown).map((row, index) => (
            <tr key={index}>
              {columns.map(([name, cell, look]) => (
                <td key={name} class={name ? look : "number"} data-label={name}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {props.rows.length > shown && (
        <button type="button" onClick={() => setShown(shown * 3)}>
          Show more of {rounded(props.rows.length)}
        </button>
      )}
    </div>
  );
}

export function SecretKey({ made }: { made: NewKey }): JSX.Element {
  return (
    <>
      <p>Its secret is not shown again.</p>
      <Copyable
        label="New key"
        text={`aws_access_key_id = ${made.access_key_id}\naws_secret_access_key = ${made.secret_access_key}`}
      />
    </>
  );
}

/** A `short` text is read out with its button, which tells several such buttons apart. */
export function Copyable({
  label,
  text,
  short,
}: {
  label: string;
  text: string;
  short?: boolean;
}): JSX.Element {
  const [outcome, setOutcome] = useState("Copy");
  // Plain HTTP has no clipboard.
  const copy = async (): Promise<void> => navigator.clipboard.writeText(text);
  const onClick = (): void =>
    void copy().then(
      () => setOutcome("Copied"),
      () => setOutcome("Select it to copy"),
    );
  return (
    <div class="copyable" role="group" aria-label={label}>
      <pre>{text}</pre>
      <button type="button" onClick={onClick} aria-live="polite">
        {outcome}
        {short && <span class="unseen"> {text}</span>}
      </button>
    </div>
  );
}
