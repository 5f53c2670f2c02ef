import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { NewKey } from "../../api/changes";
import { list } from "../../api/client";
import { useQuery } from "../../api/hooks";
import type { Account, Key } from "../../api/types";
import { allAccounts } from "../../parts/accounts";
import { ChangeDialog, useDialog } from "../../parts/dialogs";
import { Card, Heading, Table } from "../../parts/display";
import { Field, optionsOf, Select } from "../../parts/forms";
import { Loaded } from "../../parts/states";
import { KEY_COLUMNS, type Making, RevokeKey, Secret } from "../../people/keys";
import { link, type Route } from "../../route";
import { useSession } from "../../session";
import { Limits, QUOTA_COLUMNS } from "./Limits";
import { Trade } from "./Trade";

function NewAccount({ onMade, onClose }: Making): JSX.Element {
  return (
    <ChangeDialog
      title="New account"
      verb="Create"
      change={(values) => ({
        what: `Create the account ${values.text("name")}`,
        method: "POST",
        route: "/v1/admin/accounts",
        body: { name: values.text("name") },
      })}
      onDone={(made: NewKey & { name: string }) => onMade(made, made.name)}
      onClose={onClose}
    >
      <Field label="Name" name="name" required />
    </ChangeDialog>
  );
}

function NewAccessKey({ accounts, onMade, onClose }: Making & { accounts: Account[] }): JSX.Element {
  const [owner, setOwner] = useState("");
  return (
    <ChangeDialog
      title="New key"
      verb="Create"
      change={(values) => ({
        what: `Create the key ${values.text("name")} of ${owner}`,
        method: "POST",
        route: "/v1/keys",
        body: { name: values.text("name"), account: owner },
      })}
      onDone={(made: NewKey) => onMade(made, owner)}
      onClose={onClose}
    >
      <Select
        label="Account"
        required
        value={owner}
        options={[["", "Choose whose it is"], ...optionsOf(accounts.map(({ name }) => name))]}
        onChange={(event) => setOwner(event.currentTarget.value)}
      />
      <Field
        label="Name"
        name="name"
        hint="In another account, it makes a new admin of this name. A person's own keys are under People."
        required
      />
      {accounts.some((it) => it.operator && it.name === owner) && (
        <p class="notice warn">A key of {owner} can do anything, to every account.</p>
      )}
    </ChangeDialog>
  );
}

function Keys({ accounts }: { accounts: Account[] }): JSX.Element {
  const { me } = useSession();
  const keys = useQuery(() => list<Key>("/v1/keys", "keys", { all_accounts: true }), [], { live: false });
  const [dialog, open] = useDialog();
  const ownerOf = ({ account_id }: Key): string =>
    accounts.find((it) => it.account_id === account_id)?.name ?? account_id;
  const reveal = (made: NewKey, owner: string): void =>
    open((close) => <Secret made={made} owner={owner} onClose={close} />);
  const add = (): void =>
    open((close) => <NewAccessKey accounts={accounts} onMade={reveal} onClose={close} />);
  const revoke = (it: Key): void =>
    open((close) => <RevokeKey it={it} owner={ownerOf(it)} onClose={close} />);
  return (
    <Card title="Keys" aside={me.operator && <button onClick={add}>New key</button>}>
      <Loaded query={keys}>
        {(rows) => (
          <Table
            label="Access keys"
            rows={rows}
            columns={[
              ["Account", ownerOf],
              ["Person", (it) => it.user ?? "–"],
              ...KEY_COLUMNS,
              me.operator && ["", (it) => <button onClick={() => revoke(it)}>Revoke</button>],
            ]}
          />
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

function Name({ of }: { of: Account }): JSX.Element {
  return (
    <>
      <a href={link(`accounts/${encodeURIComponent(of.name)}`)}>{of.name}</a>{" "}
      {of.suspended && <span class="badge bad">suspended</span>}
      {of.idle_exempt && <span class="badge">may stay idle</span>}
    </>
  );
}

function All(): JSX.Element {
  const { me } = useSession();
  const accounts = useQuery(allAccounts);
  const [dialog, open] = useDialog();
  const reveal = (made: NewKey, owner: string): void =>
    open((close) => <Secret made={made} owner={owner} onClose={close} />);
  const add = (): void => open((close) => <NewAccount onMade={reveal} onClose={close} />);
  const limit = (it: Account): void => open((close) => <Limits account={it} onClose={close} />);
  return (
    <>
      <Heading title="Accounts" about="An account's name leads to its budgets, rates and suspension." />
      <Loaded query={accounts}>
        {(rows) => (
          <>
            <Card
              title="Accounts and quotas"
              aside={me.operator && <button onClick={add}>New account</button>}
            >
              <Table
                label="Accounts"
                rows={rows}
                columns={[
                  ["Name", (it) => <Name of={it} />],
                  ["Id", (it) => <code>{it.account_id}</code>],
                  ...QUOTA_COLUMNS,
                  me.operator && ["", (it) => <button onClick={() => limit(it)}>Limits</button>],
                ]}
              />
            </Card>
            <Keys accounts={rows} />
          </>
        )}
      </Loaded>
      {dialog}
    </>
  );
}

export function Accounts({ item }: Route): JSX.Element {
  return item ? <Trade account={item} /> : <All />;
}
