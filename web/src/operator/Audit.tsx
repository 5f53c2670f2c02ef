import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Account, AuditRecord } from "../api/types";
import { dollars } from "../format";
import { Card, Heading, Table, When } from "../parts/display";
import { optionsOf, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { choose, link, type Route } from "../route";

const ROUTE = "/v1/admin/audit";
const ROWS = 100;

/** The newest `count` entries that match, or a few more. */
export function newestEntries(
  filter: { account?: string; resource?: string },
  count: number,
): Promise<AuditRecord[]> {
  const limit = filter.account || filter.resource ? undefined : ROWS;
  return list<AuditRecord>(ROUTE, "records", { ...filter, newest_first: true, limit }, count);
}

export function actorOf({ account_name, key_name, key_id }: AuditRecord): string {
  return account_name ? `${account_name} (key ${key_name ?? key_id})` : "The server";
}

export function detailOf({ action, detail }: AuditRecord): string {
  return action === "revoke"
    ? detail.replace(/^refunded ([\d.]+)/, (_, amount) => `Refunded ${dollars(amount)}`)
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
  const [id = "–"] = resources;
  return (
    <span title={resources.join(", ")}>
      {/^(cr|sub|pr)-/.test(id) ? <a href={link(`capacity/${id}`)}>{id}</a> : id}
      {resources.length > 1 && " and others"}
      {owner_name && <small class="under">{owner_name}</small>}
    </span>
  );
}

export function Audit({ query: { account, resource } }: Route): JSX.Element {
  const [wanted, setWanted] = useState(ROWS);
  const entries = useQuery(
    () => newestEntries({ account, resource }, wanted + 1),
    [account, resource, wanted],
  );
  const accounts = useQuery(() => list<Account>("/v1/admin/accounts", "accounts"));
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
      </Heading>
      <Card
        title={resource ? `Changes to ${resource}` : "Changes"}
        aside={resource && <a href={link("audit", { account })}>Show all changes</a>}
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
                    ["Who", actorOf],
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
