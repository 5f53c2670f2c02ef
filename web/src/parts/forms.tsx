import type { ComponentChildren, InputHTMLAttributes, JSX, SelectHTMLAttributes } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Time } from "../api/types";
import { fromField, timeAs } from "../format";
import { choose } from "../route";
import { useNow } from "../session";

export class Values {
  constructor(private readonly data: FormData) {}

  text(name: string): string {
    return String(this.data.get(name) ?? "").trim();
  }
  number(name: string): number {
    return Number(this.text(name));
  }
  time(name: string): Time | null {
    return fromField(this.text(name));
  }
  checked(name: string): boolean {
    return this.data.has(name);
  }
  /** The tags that a NameField gives. */
  tags(): Record<string, string> {
    return this.text("name") ? { Name: this.text("name") } : {};
  }
}

export function Form(props: {
  onSubmit: (values: Values) => void;
  stacked?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <form
      class={props.stacked ? "fields stacked" : "fields"}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(new Values(new FormData(event.currentTarget)));
      }}
    >
      {props.children}
    </form>
  );
}

function Labelled(props: {
  id: string;
  label: string;
  hint?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="field">
      <label for={props.id}>{props.label}</label>
      {props.children}
      {props.hint && <small id={`${props.id}-hint`}>{props.hint}</small>}
    </div>
  );
}

/** A field with a `fault` shows it in place of its hint, and stops its form. */
type FieldProps = { label: string; hint?: string; fault?: string } & InputHTMLAttributes<HTMLInputElement>;

export function Field({ label, hint, fault = "", ...input }: FieldProps): JSX.Element {
  const id = useId();
  const element = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => element.current?.setCustomValidity(fault), [fault]);
  return (
    <Labelled id={id} label={label} hint={fault || hint}>
      <input
        ref={element}
        id={id}
        aria-invalid={fault ? true : undefined}
        aria-describedby={hint && `${id}-hint`}
        {...input}
      />
    </Labelled>
  );
}

export function CountField({ initial = 1, ...field }: FieldProps & { initial?: number }): JSX.Element {
  return <Field type="number" min={1} defaultValue={String(initial)} required {...field} />;
}

export function MoneyField({ label, ...field }: FieldProps): JSX.Element {
  return (
    <Field
      label={`${label} ($)`}
      inputMode="decimal"
      pattern="\d+(\.\d{1,6})?"
      title="Such as 1250 or 0.75"
      size={12}
      {...field}
    />
  );
}

export function TimeField({ label, ...field }: FieldProps): JSX.Element {
  return <Field type="datetime-local" label={`${label} (UTC)`} {...field} />;
}

// A time has no seconds here, and the rest of the form takes a while to fill in.
const LATE_MS = 10 * 60_000;

/** Keeps its form from being sent with a start in the past, which the server would take to mean now. */
export function StartField(): JSX.Element {
  const now = useNow();
  const [start, setStart] = useState<Time | null>(null);
  const past = start !== null && Date.parse(start) < now - LATE_MS;
  return (
    <TimeField
      label="Starts"
      name="start"
      hint="Leave empty to start at once"
      fault={
        past ? `That is in the past: it is now ${timeAs("full", now)}. Leave it empty to start at once.` : ""
      }
      onInput={(event) => setStart(fromField(event.currentTarget.value))}
    />
  );
}

/** A number that lives in the view's address. While it is empty, it shows and means `otherwise`. */
export function AddressField(
  props: FieldProps & { name: string; chosen?: string; otherwise: string },
): JSX.Element {
  const { chosen, otherwise, ...field } = props;
  const [typed, setTyped] = useState(chosen ?? otherwise);
  useLayoutEffect(() => setTyped((old) => chosen ?? (old && otherwise)), [chosen]);
  const onInput: FieldProps["onInput"] = ({ currentTarget: { value } }) => {
    setTyped(value);
    choose({ [field.name]: value });
  };
  return <Field type="number" value={typed} placeholder={otherwise} onInput={onInput} {...field} />;
}

/** The month in the view's address, as 2027-01. */
export function MonthField({ month }: { month: string }): JSX.Element {
  return (
    <Field
      label="Month"
      type="month"
      value={month}
      onChange={(event) => choose({ month: event.currentTarget.value })}
    />
  );
}

export function NameField(): JSX.Element {
  return <Field label="Name" name="name" maxLength={256} hint="Optional; kept as a tag" />;
}

type SelectProps = {
  label: string;
  hint?: string;
  options: [value: string, text: string][];
} & SelectHTMLAttributes<HTMLSelectElement>;

export function Select({ label, hint, options, ...select }: SelectProps): JSX.Element {
  const id = useId();
  return (
    <Labelled id={id} label={label} hint={hint}>
      <select id={id} aria-describedby={hint && `${id}-hint`} {...select}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </Labelled>
  );
}

export function optionsOf(names: string[]): [string, string][] {
  return [...new Set(names)].map((name) => [name, name]);
}

export function Check(props: { label: string; name: string; on?: boolean }): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} defaultChecked={props.on} />
      {props.label}
    </label>
  );
}
