// An account's quotas, and the forms that it may buy.

import type { JSX } from "preact";
import type { Change } from "../../api/changes";
import { ApiError, get, path } from "../../api/client";
import { useQuery } from "../../api/hooks";
import type { Account, Catalog, Form } from "../../api/types";
import { KIND_NAMES } from "../../format";
import { allAccounts } from "../../parts/accounts";
import { ChangeDialog, type Closable } from "../../parts/dialogs";
import type { Column } from "../../parts/display";
import { Check, Field, type Values } from "../../parts/forms";

const FORMS: Form[] = ["blocks", "reservations", "pods", "subscriptions", "on-demand"];
const QUOTA_NAMES: Record<string, string> = {
  gpus: "GPUs",
  instances: "Instances",
  "block-instances": "In blocks",
  "spot-instances": "Spot",
  "subscription-nodes": "Subscribed",
  "pod-gpus": "Pod GPUs",
};

// The server lists the quota of GPUs only while it has a limit.
function limitsOf({ quotas }: Account): { name: string; limit: number | null }[] {
  return quotas.some(({ name }) => name === "gpus") ? quotas : [...quotas, { name: "gpus", limit: null }];
}

// Only what was touched is sent, so that the rest goes on following the fleet's policy, or a colleague's change.
async function newLimits(account: Account, values: Values): Promise<Change> {
  const changed = limitsOf(account).filter(({ name, limit }) => values.text(name) !== String(limit ?? ""));
  const quotas = changed.map(({ name }) => [name, values.text(name) ? values.number(name) : null]);
  const toggled = FORMS.filter((form) => values.checked(form) !== account.forms.includes(form));
  const idle_exempt = values.checked("exempt") === account.idle_exempt ? undefined : !account.idle_exempt;
  if (changed.length + toggled.length === 0 && idle_exempt === undefined)
    throw new ApiError("That is how they are already.");
  // The server takes the forms only as a whole.
  const latest =
    toggled.length > 0 ? (await allAccounts()).find((it) => it.account_id === account.account_id) : undefined;
  const forms =
    latest &&
    FORMS.filter((form) => (toggled.includes(form) ? values.checked(form) : latest.forms.includes(form)));
  return {
    what: `Change the limits of ${account.name}`,
    method: "PATCH",
    route: path`/v1/admin/accounts/${account.account_id}`,
    body: { quotas: changed.length > 0 ? Object.fromEntries(quotas) : undefined, forms, idle_exempt },
  };
}

export function Limits({ account, onClose }: Closable & { account: Account }): JSX.Element {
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
      <fieldset>
        <legend>Idle GPUs</legend>
        <Check label="Never take back what is measured as idle" name="exempt" on={account.idle_exempt} />
      </fieldset>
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

export const QUOTA_COLUMNS = Object.entries(QUOTA_NAMES).map(quotaColumn);
