// Adding someone, and changing their role or address.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Change } from "../api/changes";
import { ApiError, path } from "../api/client";
import type { AddedUser, Role, User } from "../api/types";
import { ChangeDialog, type Closable } from "../parts/dialogs";
import { Field, optionsOf, Select, type Values } from "../parts/forms";
import { roleInWords } from "../roles";
import { useSession } from "../session";
import type { Making } from "./keys";

export const routeOf = ({ name }: User): string => path`/v1/users/${name}`;

export function RoleField(props: {
  account: string;
  label?: string;
  initial?: Role;
  onRole?: (role: Role) => void;
}): JSX.Element {
  const { me } = useSession();
  const [role, setRole] = useState(props.initial ?? "member");
  return (
    <Select
      label={props.label ?? "Role"}
      name="role"
      value={role}
      hint={roleInWords(role, me.operator && props.account === me.account_name)}
      options={optionsOf(["viewer", "member", "admin"])}
      onChange={(event) => {
        const chosen = event.currentTarget.value as Role;
        setRole(chosen);
        props.onRole?.(chosen);
      }}
    />
  );
}

function EmailField({ initial = "" }: { initial?: string }): JSX.Element {
  return <Field label="E-mail" name="email" inputMode="email" defaultValue={initial} hint="Optional" />;
}

export function AddPerson({ account, onMade, onClose }: Making & { account: string }): JSX.Element {
  return (
    <ChangeDialog
      title={`Add a person to ${account}`}
      verb="Add"
      change={(values) => ({
        what: `Add ${values.text("name")} to ${account} as ${values.text("role")}`,
        method: "POST",
        route: "/v1/users",
        body: {
          account,
          name: values.text("name"),
          role: values.text("role"),
          email: values.text("email") || undefined,
        },
      })}
      onDone={(made: AddedUser) => onMade(made, made.name)}
      onClose={onClose}
    >
      <Field
        label="Name"
        name="name"
        maxLength={64}
        hint="Letters, digits and . _ - @ : +, with no spaces"
        autocomplete="off"
        required
      />
      <RoleField account={account} />
      <EmailField />
    </ChangeDialog>
  );
}

export function EditPerson({ it, onClose }: Closable & { it: User }): JSX.Element {
  const { me } = useSession();
  // Only what was touched is sent, so that a colleague's change in the meantime is not undone.
  const change = (values: Values): Change => {
    const touched = (field: "role" | "email"): string | undefined =>
      values.text(field) === (it[field] ?? "") ? undefined : values.text(field);
    const [role, email] = [touched("role"), touched("email")];
    if (role === undefined && email === undefined) throw new ApiError("That is how they are already.");
    return {
      what: role
        ? `Give ${it.name} of ${it.account_name} the role ${role}`
        : `Change the address of ${it.name}`,
      method: "PATCH",
      route: routeOf(it),
      body: { account: it.account_id, role, email },
    };
  };
  return (
    <ChangeDialog title={`Change ${it.name}`} verb="Save" change={change} onClose={onClose}>
      <RoleField account={it.account_name} initial={it.role} />
      <EmailField initial={it.email ?? ""} />
      {it.account_id === me.account_id && it.name === me.user && (
        <p class="notice warn">This is you. With a lesser role, you cannot change it back.</p>
      )}
    </ChangeDialog>
  );
}
