import type { ComponentChildren, InputHTMLAttributes, JSX, SelectHTMLAttributes } from "preact";
import { useId } from "preact/hooks";
import type { Time } from "../api/types";
import { fromField } from "../format";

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

type FieldProps = { label: string; hint?: string } & InputHTMLAttributes<HTMLInputElement>;

export function Field({ label, hint, ...input }: FieldProps): JSX.Element {
  const id = useId();
  return (
    <Labelled id={id} label={label} hint={hint}>
      <input id={id} aria-describedby={hint && `${id}-hint`} {...input} />
    </Labelled>
  );
}

export function CountField({ initial = 1, ...field }: FieldProps & { initial?: number }): JSX.Element {
  return <Field type="number" min={1} defaultValue={String(initial)} required {...field} />;
}

export function TimeField({ label, ...field }: FieldProps): JSX.Element {
  return <Field type="datetime-local" label={`${label} (UTC)`} {...field} />;
}

export function NameField(): JSX.Element {
  return <Field label="Name" name="name" maxLength={256} hint="Optional; kept as a tag" />;
}

type SelectProps = {
  label: string;
  options: [value: string, text: string][];
} & SelectHTMLAttributes<HTMLSelectElement>;

export function Select({ label, options, ...select }: SelectProps): JSX.Element {
  const id = useId();
  return (
    <Labelled id={id} label={label}>
      <select id={id} {...select}>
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
