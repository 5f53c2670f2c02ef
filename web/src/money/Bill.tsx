import type { JSX } from "preact";
import { get, withQuery } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Bill as BillReply, BillRow } from "../api/types";
import { dollars, hours, showsMoney } from "../format";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { Card, type Column, Facts, Heading, Table } from "../parts/display";
import { MonthField, Select } from "../parts/forms";
import { useReservationNames } from "../parts/names";
import { Empty, Loaded } from "../parts/states";
import { oversees } from "../roles";
import { choose, link, type Route } from "../route";
import { useSession } from "../session";

type Figure = [name: string, value: (sums: Omit<BillRow, "key" | "accounts">) => string];

const AMOUNTS: Figure[] = [
  ["Fees", (it) => dollars(it.fees)],
  ["Usage", (it) => dollars(it.usage)],
  ["Idle", (it) => dollars(it.idle)],
  ["Credits", (it) => dollars(it.credits)],
  ["Total", (it) => dollars(it.total)],
];
const HOURS: Figure[] = [
  ["Used (GPU-hours)", (it) => hours(it.used_gpu_hours)],
  ["Idle (GPU-hours)", (it) => hours(it.idle_gpu_hours)],
];
const GROUPINGS: [string, string][] = [
  ["reservation", "Reservation"],
  ["user", "Person"],
  ["kind", "Kind of charge"],
  ["tag:Name", "Name tag"],
];

// Those whose names do not say who pays whom.
const KINDS: Record<string, string> = {
  sublet: "Paid as a guest, to the holder of a shared reservation",
  "sublet-credit": "What guests paid for shared reservations",
  "lending-credit": "A share of what borrowers paid for idle slots",
};

function Charges({
  bill: { rows, total },
  subject,
}: {
  bill: BillReply;
  subject: Column<BillRow>;
}): JSX.Element {
  const money = showsMoney(total.fees, total.usage, total.idle, total.credits);
  const figures = money ? AMOUNTS : HOURS;
  return (
    <>
      <Facts look="figures" of={figures.map(([name, value]) => [name, value(total)])} />
      <Card title="Charges">
        <Table<BillRow>
          label="Charges"
          rows={rows}
          columns={[
            subject,
            ...(showsMoney() ? AMOUNTS : money ? [...HOURS, ...AMOUNTS] : HOURS).map(
              ([name, value]): Column<BillRow> => [name, value, "number"],
            ),
            showsMoney(total.prepaid_idle) && [
              "Fees gone unused",
              (row) => <span class="faint">{dollars(row.prepaid_idle)}</span>,
              "number",
            ],
          ]}
        />
      </Card>
    </>
  );
}

export function Bill({ query }: Route): JSX.Element {
  const { me } = useSession();
  const { month = me.time.slice(0, 7), by = oversees(me) ? "account" : "reservation" } = query;
  const account = useChosenAccount(query);
  const scope = { month, account, all_accounts: (oversees(me) && !account) || null };
  const bill = useQuery(() => get<BillReply>("/v1/bill", { ...scope, by }), [scope, by]);
  const names = useReservationNames(by === "reservation" && { account, all_accounts: scope.all_accounts });
  const groupings: [string, string][] = oversees(me) ? [["account", "Account"], ...GROUPINGS] : GROUPINGS;
  const subject = ({ key, accounts: charged }: BillRow): JSX.Element => (
    <>
      {key && by === "reservation" ? (
        <a href={link(`capacity/${key}`)}>{names.get(key) ?? key}</a>
      ) : (
        (key ?? "None")
      )}
      {key && names.has(key) && <small class="under">{key}</small>}
      {key && by === "kind" && KINDS[key] && <small class="under prose">{KINDS[key]}</small>}
      {oversees(me) && (by === "reservation" || by === "user") && (
        <small class="under prose">{charged.join(", ")}</small>
      )}
    </>
  );

  return (
    <>
      <Heading title="Bill" about="Up to this second. Months are in UTC.">
        <MonthField month={month} />
        <AccountChoice label="Whose" chosen={account} otherwise="Every account's" />
        <Select
          label="By"
          value={by}
          options={groupings}
          onChange={(event) => choose({ by: event.currentTarget.value })}
        />
        <a class="button" href={withQuery("/v1/bill/focus", scope)} download={`berth-${month}.csv`}>
          Download CSV
        </a>
      </Heading>
      <Loaded query={bill}>
        {(data) =>
          data.rows.length === 0 ? (
            <Empty title={`Nothing was charged ${account ? `to ${account} ` : ""}in this month`}>
              Choose another month above.
            </Empty>
          ) : (
            <Charges bill={data} subject={[groupings.find(([value]) => value === by)?.[1] ?? by, subject]} />
          )
        }
      </Loaded>
    </>
  );
}
