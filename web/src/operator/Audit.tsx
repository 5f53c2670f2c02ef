import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { AuditRecord } from "../api/types";
import { dollars, showsMoney } from "../format";
import { allAccounts } from "../parts/accounts";
import { Card, Heading, Table, When } from "../parts/display";
import { Field, optionsOf, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { choose, link, type Route } from "../route";

const ROUTE = "/v1/admin/audit";
const ROWS = 100;

/** The newest `count` entries that match, or a few more. */
export function newestEntries(
  filter: { account?: string; user?: string; resource?: string },
  count: number,
): Promise<AuditRecord[]> {
  const limit = filter.account || filter.user || filter.resource ? undefined : ROWS;
  return list<AuditRecord>(ROUTE, "records", { ...filter, newest_first: true, limit }, count);
}

export function actorOf({ account_name, key_name, key_id, user }: AuditRecord): string {
  if (!account_name) return user ?? "The server";
  // That is the name of the user who comes with an account, and tells nothing.
  const who = user && user !== "default" ? `${user} of ${account_name}` : account_name;
  return key_id && (who === account_name || key_name !== user) ? `${who} (key ${key_name ?? key_id})` : who;
}

const CHANGES_TO_TERMS = ["setTerms", "setAllowance", "suspendAccount", "adjustAccount"];

/** {"limits": {"spend_per_week": "5"}, "max_owed": null} as "spend per week: 5, max owed: none". */
function fieldsInWords(fields: object): string {
  return Object.entries(fields)
    .map(([name, value]) =>
      value && typeof value === "object"
        ? fieldsInWords(value)
        : `${name.replaceAll("_", " ")}: ${value ?? "none"}`,
    )
    .filter(Boolean)
    .join(", ");
}

export function detailOf({ action, detail }: AuditRecord): string {
  if (CHANGES_TO_TERMS.includes(action)) {
    try {
      return fieldsInWords(JSON.parse(detail));
    } catch {
      return detail;
    }
  }
  return action === "revoke"
    ? detail.replace(/^refunded ([\d.]+)(: )?/, (_, amount, colon = "") =>
        showsMoney(amount) ? `Refunded ${dollars(amount)}${colon}` : "",
      )
    : detail.replace(/: $/, "");
}

// purchaseBlock, and EC2's PurchaseCapacityBlock, as words.
function inWords(action: string): string {
  return (
    action.slice(0, 1).toUpperCase() +
    action.slice(1).replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
  );
}

/** An entry names ten resources at most, so how many others there were is not known. */
function Subject({ entry: { resources, owner_name } }: { entry: AuditRecord }): JSX.Element {
  const [first = "–", second = ""] = resources;
  // A person comes after their account: as user/NAME, or for an allowance as ACCOUNT/NAME.
  const person = (/^user\/(.+)/.exec(second) ?? /^\d{12}\/(.+)/.exec(first))?.[1];
  const id = person ?? first;
  if (owner_name && /^\d{12}$/.test(id)) return <span title={resources.join(", ")}>{owner_name}</span>;
  return (
    <span title={resources.join(", ")}>
      {/^(cr|sub|pr)-/.test(first) ? <a href={link(`capacity/${id}`)}>{id}</a> : id}
      {resources.length > 1 && !/^\d{12}/.test(first) && " and others"}
      {owner_name && <small class="under">{owner_name}</small>}
    </span>
  );
}

export function Audit({ query: { account, user, resource } }: Route): JSX.Element {
  const [wanted, setWanted] = useState(ROWS);
  const entries = useQuery(
    () => newestEntries({ account, user, resource }, wanted + 1),
    [account, user, resource, wanted],
  );
  const accounts = useQuery(allAccounts);
  const withNames = (text: string): string =>
    text.replace(/\b\d{12}\b/g, (id) => accounts.data?.find((it) => it.account_id === id)?.name ?? id);
  return (
    <>
      <Heading title="Audit" about="Who changed what, newest first. Times are real, even in a sandbox.">
        <Select
          label="Done by"
          value={account ?? ""}
          options={[["", "Anyone"], ...optionsOf(accounts.data?.map(({ name }) => name) ?? [])]}
          onChange={(event) => choose({ account: event.currentTarget.value })}
        />
        <Field
          label="Person"
          type="search"
          size={14}
          placeholder="Anyone"
          defaultValue={user}
          onChange={(event) => choose({ user: event.currentTarget.value.trim() })}
        />
      </Heading>
      <Card
        title={resource ? `Changes to ${resource}` : "Changes"}
        aside={resource && <a href={link("audit", { account, user })}>Show all changes</a>}
      >
        <Loaded query={entries}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty title="The trail has no such entry" />
            ) : (
              <>
                <Table
                  label="Audit trail"
                  rows={rows.slice(0, wanted)}
                  whole
                  columns={[
                    ["When", (it) => <When time={it.time} />],
                    ["Who", (it) => <span class="prose">{actorOf(it)}</span>],
                    ["Did", (it) => inWords(it.action)],
                    ["To", (it) => <Subject entry={it} />],
                    ["Detail", (it) => <span class="prose">{withNames(detailOf(it)) || "–"}</span>],
                  ]}
                />
                {rows.length > wanted && <button onClick={() => setWanted(wanted * 3)}>Show older</button>}
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
