import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Change, NewKey } from "../api/changes";
import { ApiError, get, list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Account, Catalog, Form, Key } from "../api/types";
import { KIND_NAMES } from "../format";
import { ChangeDialog, type Closable, Dialog, useDialog } from "../parts/dialogs";
import { Card, type Column, Heading, SecretKey, Table, When } from "../parts/display";
import { Check, Field, optionsOf, Select, type Values } from "../parts/forms";
import { Loaded } from "../parts/states";
import { useSession } from "../session";

const ROUTE = "/v1/admin/accounts";
const FORMS: Form[] = ["blocks", "reservations", "pods", "subscriptions", "on-demand"];
const QUOTA_NAMES: Record<string, string> = {
  gpus: "GPUs",
  instances: "Instances",
  "block-instances": "In blocks",
  "spot-instances": "Spot",
  "subscription-nodes": "Subscribed",
  "pod-gpus": "Pod GPUs",
};

function Secret({ made, owner, onClose }: Closable & { made: NewKey; owner: string }): JSX.Element {
  return (
    <Dialog title={`Copy this key of ${owner} now`} onClose={onClose}>
      <SecretKey made={made} />
      <div class="buttons">
        <button onClick={onClose}>Done</button>
      </div>
    </Dialog>
  );
}

const allAccounts = (): Promise<Account[]> => list<Account>(ROUTE, "accounts");

// The server lists the quota of GPUs only while it has a limit.
function limitsOf({ quotas }: Account): { name: string; limit: number | null }[] {
  return quotas.some(({ name }) => name === "gpus") ? quotas : [...quotas, { name: "gpus", limit: null }];
}

// Only what was touched is sent, so that the rest goes on following the fleet's policy, or a colleague's change.
async function newLimits(account: Account, values: Values): Promise<Change> {
  const changed = limitsOf(account).filter(({ name, limit }) => values.text(name) !== String(limit ?? ""));
  const quotas = changed.map(({ name }) => [name, values.text(name) ? values.number(name) : null]);
  const toggled = FORMS.filter((form) => values.checked(form) !== account.forms.includes(form));
  if (changed.length + toggled.length === 0) throw new ApiError("That is how they are already.");
  // The server takes the forms only as a whole.
  const latest =
    toggled.length > 0 ? (await allAccounts()).find((it) => it.account_id === account.account_id) : undefined;
  const forms =
    latest &&
    FORMS.filter((form) => (toggled.includes(form) ? values.checked(form) : latest.forms.includes(form)));
  return {
    what: `Change the limits of ${account.name}`,
    method: "PATCH",
    route: ROUTE + path`/${account.account_id}`,
    body: { quotas: changed.length > 0 ? Object.fromEntries(quotas) : undefined, forms },
  };
}

function Limits({ account, onClose }: Closable & { account: Account }): JSX.Element {
  const blockLimit = useQuery(() => get<Catalog>("/v1/catalog")).data?.account_block_limit ?? "default";
  return (
    <ChangeDialog
      title={`Limits of ${account.name}`}
      verb="Save"
      change={(values) => newLimits(account, values)}
      onClose={onClose}
    >
      <div class="fields">
        {limitsOf(account).map(({ name, limit }) => (
          <Field
            key={name}
            label={QUOTA_NAMES[name] ?? name}
            name={name}
            type="number"
            min={0}
            placeholder={name === "block-instances" ? String(blockLimit) : "No limit"}
            defaultValue={String(limit ?? "")}
          />
        ))}
      </div>
      <small>
        An empty field is no limit, except that blocks then follow the fleet's policy: {blockLimit}.
      </small>
      <fieldset>
        <legend>May buy</legend>
        {FORMS.map((form) => (
          <Check key={form} label={KIND_NAMES[form]} name={form} on={account.forms.includes(form)} />
        ))}
      </fieldset>
    </ChangeDialog>
  );
}

type Making = Closable & { onMade: (made: NewKey, owner: string) => void };

function NewAccount({ onMade, onClose }: Making): JSX.Element {
  return (
    <ChangeDialog
      title="New account"
      verb="Create"
      change={(values) => ({
        what: `Create the account ${values.text("name")}`,
        method: "POST",
        route: ROUTE,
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
      <Field label="Name" name="name" required />
      {accounts.some((it) => it.operator && it.name === owner) && (
        <p class="notice warn">A key of {owner} can do anything, to every account.</p>
      )}
    </ChangeDialog>
  );
}

function RevokeKey({ it, owner, onClose }: Closable & { it: Key; owner?: string }): JSX.Element {
  const what = `Revoke the key ${it.name} of ${owner}`;
  return (
    <ChangeDialog
      title={`${what}?`}
      verb="Revoke it"
      danger
      change={() => ({ what, method: "DELETE", route: path`/v1/keys/${it.access_key_id}` })}
      onClose={onClose}
    >
      <p>
        Whatever uses <code>{it.access_key_id}</code> stops working at once, and browsers that signed in with
        it are signed out.
      </p>
      {it.access_key_id === useSession().me.key_id && (
        <p class="notice warn">You are signed in with this key.</p>
      )}
    </ChangeDialog>
  );
}

function quotaColumn([quota, title]: [string, string]): Column<Account> {
  const cell = ({ quotas }: Account): string => {
    const found = quotas.find(({ name }) => name === quota);
    if (!found) return "No limit";
    return found.limit === null ? String(found.used) : `${found.used} of ${found.limit}`;
  };
  return [title, cell, "number"];
}

export function Accounts(): JSX.Element {
  const both = useQuery(() =>
    Promise.all([allAccounts(), list<Key>("/v1/keys", "keys", { all_accounts: true })]),
  );
  const [dialog, open] = useDialog();
  const reveal = (made: NewKey, owner: string): void =>
    open((close) => <Secret made={made} owner={owner} onClose={close} />);
  const ownerOf = (key: Key): string | undefined =>
    both.data?.[0].find((it) => it.account_id === key.account_id)?.name;
  const addAccount = (): void => open((close) => <NewAccount onMade={reveal} onClose={close} />);
  const addKey = (accounts: Account[]): void =>
    open((close) => <NewAccessKey accounts={accounts} onMade={reveal} onClose={close} />);
  const revoke = (it: Key): void =>
    open((close) => <RevokeKey it={it} owner={ownerOf(it)} onClose={close} />);

  return (
    <>
      <Heading title="Accounts" />
      <Loaded query={both}>
        {([accounts, keys]) => (
          <>
            <Card title="Accounts and quotas" aside={<button onClick={addAccount}>New account</button>}>
              <Table
                label="Accounts"
                rows={accounts}
                columns={[
                  ["Name", (it) => it.name],
                  ["Id", (it) => <code>{it.account_id}</code>],
                  ...Object.entries(QUOTA_NAMES).map(quotaColumn),
                  [
                    "",
                    (it) => (
                      <button onClick={() => open((close) => <Limits account={it} onClose={close} />)}>
                        Limits
                      </button>
                    ),
                  ],
                ]}
              />
            </Card>
            <Card title="Keys" aside={<button onClick={() => addKey(accounts)}>New key</button>}>
              <Table
                label="Access keys"
                rows={keys}
                columns={[
                  ["Account", ownerOf],
                  ["Name", (it) => it.name + (it.cluster ? ` (only for ${it.cluster})` : "")],
                  ["Key id", (it) => <code>{it.access_key_id}</code>],
                  ["Created", (it) => <When time={it.created_at} />],
                  ["", (it) => <button onClick={() => revoke(it)}>Revoke</button>],
                ]}
              />
            </Card>
          </>
        )}
      </Loaded>
      {dialog}
    </>
  );
}
