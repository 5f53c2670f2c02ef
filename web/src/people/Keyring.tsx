import type { JSX } from "preact";
import type { NewKey } from "../api/changes";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Key, User } from "../api/types";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { Card, Table } from "../parts/display";
import { Field, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { isAdmin } from "../roles";
import { useSession } from "../session";
import { KEY_COLUMNS, type Making, RevokeKey, Secret } from "./keys";

type Holder = { holder: Pick<User, "name" | "account_id" | "origin"> };

const LIVES: [string, string][] = [
  ["30d", "After 30 days"],
  ["7d", "After a week"],
  ["1d", "After a day"],
];

function AddKey({ holder, onMade, onClose }: Making & Holder): JSX.Element {
  const { me } = useSession();
  const own = holder.account_id === me.account_id && holder.name === me.user;
  return (
    <ChangeDialog
      title={`New key of ${holder.name}`}
      verb="Create"
      change={(values) => ({
        what: `Create the key ${values.text("name")} of ${holder.name}`,
        method: "POST",
        route: "/v1/keys",
        body: {
          name: values.text("name"),
          expires_in: values.text("life") || undefined,
          ...(!own && { account: holder.account_id, user: holder.name }),
        },
      })}
      onDone={(made: NewKey) => onMade(made, holder.name)}
      onClose={onClose}
    >
      <Field label="Name" name="name" hint="What it is for, such as laptop" required />
      <Select
        label="Expires"
        name="life"
        options={holder.origin === "single-sign-on" ? LIVES : [["", "Never"], ...LIVES]}
      />
    </ChangeDialog>
  );
}

/** One person's keys. */
export function Keyring({ holder }: Holder): JSX.Element {
  const { me } = useSession();
  const scope = { account: holder.account_id, user: holder.name };
  const keys = useQuery(() => list<Key>("/v1/keys", "keys", scope), [scope]);
  const [dialog, open] = useDialog();
  const manages =
    me.operator || (holder.account_id === me.account_id && (isAdmin(me) || holder.name === me.user));
  const reveal = (made: NewKey, owner: string): void =>
    open((close) => <Secret made={made} owner={owner} onClose={close} />);
  const add = (): void => open((close) => <AddKey holder={holder} onMade={reveal} onClose={close} />);
  const revoke = (it: Key): void =>
    open((close) => <RevokeKey it={it} owner={holder.name} onClose={close} />);
  return (
    <Card title="Keys" aside={manages && <button onClick={add}>New key</button>}>
      <Loaded query={keys}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title={`${holder.name} has no key`} />
          ) : (
            <Table<Key>
              label="Access keys"
              rows={rows}
              columns={[
                ...KEY_COLUMNS,
                manages && ["", (it) => <button onClick={() => revoke(it)}>Revoke</button>],
              ]}
            />
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
