import type { JSX } from "preact";
import { list, path, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Account, Form, Key, NewKey } from "../api/types";
import { KIND_NAMES } from "../format";
import { ChangeDialog, type Closable, Dialog, useDialog } from "../parts/dialogs";
import { Card, type Column, Copyable, Heading, Table, When } from "../parts/display";
import { Check, Field, Select, type Values } from "../parts/forms";
import { Loaded } from "../parts/states";

const ROUTE = "/v1/admin/accounts";
const FORMS: Form[] = ["blocks", "reservations", "pods", "subscriptions", "on-demand"];
const QUOTA_NAMES: Record<string, string> = {
  instances: "Instances",
  "block-instances": "In blocks",
  "spot-instances": "Spot",
  "subscription-nodes": "Subscribed",
  "pod-gpus": "Pod GPUs",
};

function Secret({ made, onClose }: Closable & { made: NewKey }): JSX.Element {
  return (
    <Dialog title="Copy this key now" onClose={onClose}>
      <p>Its secret is not shown again.</p>
      <Copyable
        label="New key"
        text={`aws_access_key_id = ${made.access_key_id}\naws_secret_access_key = ${made.secret_access_key}`}
      />
      <div class="buttons">
        <button onClick={onClose}>Done</button>
      </div>
    </Dialog>
  );
}

function Limits({ account, onClose }: Closable & { account: Account }): JSX.Element {
  const save = (values: Values, key: string): Promise<unknown> => {
    // A quota that was not touched goes on following the fleet's policy.
    const changed = account.quotas.filter(({ name, limit }) => values.text(name) !== String(limit ?? ""));
    const quotas = Object.fromEntries(
      changed.map(({ name }) => [name, values.text(name) ? values.number(name) : null]),
    );
    return send(
      "PATCH",
      ROUTE + path`/${account.account_id}`,
      { quotas, forms: FORMS.filter((form) => values.checked(form)) },
      key,
    );
  };
  return (
    <ChangeDialog title={`Limits of ${account.name}`} verb="Save" act={save} onClose={onClose}>
      <div class="fields">
        {account.quotas.map(({ name, limit }) => (
          <Field
            key={name}
            label={QUOTA_NAMES[name] ?? name}
            name={name}
            type="number"
            min={0}
            placeholder="No limit"
            defaultValue={String(limit ?? "")}
          />
        ))}
      </div>
      <fieldset>
        <legend>May buy</legend>
        {FORMS.map((form) => (
          <Check key={form} label={KIND_NAMES[form]} name={form} on={account.forms.includes(form)} />
        ))}
      </fieldset>
    </ChangeDialog>
  );
}

function quotaColumn([quota, title]: [string, string]): Column<Account> {
  const cell = ({ quotas }: Account): string => {
    const { used = 0, limit = null } = quotas.find(({ name }) => name === quota) ?? {};
    return limit === null ? String(used) : `${used} of ${limit}`;
  };
  return [title, cell, "number"];
}

export function Accounts(): JSX.Element {
  const both = useQuery(() =>
    Promise.all([list<Account>(ROUTE, "accounts"), list<Key>("/v1/keys", "keys", { all_accounts: true })]),
  );
  const [dialog, open] = useDialog();
  const reveal = (made: NewKey): void => open((close) => <Secret made={made} onClose={close} />);

  const addAccount = (): void =>
    open((close) => (
      <ChangeDialog
        title="New account"
        verb="Create"
        act={(values, key) => send<NewKey>("POST", ROUTE, { name: values.text("name") }, key).then(reveal)}
        onClose={close}
      >
        <Field label="Name" name="name" required />
      </ChangeDialog>
    ));
  const addKey = (accounts: Account[]): void =>
    open((close) => (
      <ChangeDialog
        title="New key"
        verb="Create"
        act={(values, key) =>
          send<NewKey>(
            "POST",
            "/v1/keys",
            { name: values.text("name"), account: values.text("account") },
            key,
          ).then(reveal)
        }
        onClose={close}
      >
        <Select label="Account" name="account" options={accounts.map((it) => [it.account_id, it.name])} />
        <Field label="Name" name="name" required />
      </ChangeDialog>
    ));
  const revoke = ({ access_key_id: id, name }: Key): void =>
    open((close) => (
      <ChangeDialog
        title={`Revoke the key ${name}?`}
        verb="Revoke it"
        danger
        act={(_, key) => send("DELETE", path`/v1/keys/${id}`, undefined, key)}
        onClose={close}
      >
        <p>
          Whatever uses <code>{id}</code> stops working at once, and browsers that signed in with it are
          signed out.
        </p>
      </ChangeDialog>
    ));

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
                  ["Account", (it) => accounts.find(({ account_id }) => account_id === it.account_id)?.name],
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
