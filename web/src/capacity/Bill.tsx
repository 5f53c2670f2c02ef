import type { JSX } from "preact";
import { get, list, withQuery } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Account, Bill as BillReply, BillRow, BillTotal } from "../api/types";
import { dollars } from "../format";
import { Card, type Column, Facts, Heading, Table } from "../parts/display";
import { MonthField, optionsOf, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { choose, link, type Route } from "../route";
import { useSession } from "../session";

type Amounts = Omit<BillTotal, "key">;

const AMOUNTS: [string, keyof Amounts][] = [
  ["Fees", "fees"],
  ["Usage", "usage"],
  ["Idle", "idle"],
  ["Credits", "credits"],
  ["Total", "total"],
];

export function Bill({ query }: Route): JSX.Element {
  const { me } = useSession();
  const { month = me.time.slice(0, 7), by = me.operator ? "account" : "reservation" } = query;
  const account = me.operator ? query.account : undefined;
  const scope = { month, account, all_accounts: (me.operator && !account) || null };
  const bill = useQuery(() => get<BillReply>("/v1/bill", { ...scope, by }), [scope, by]);
  const accounts = useQuery(async () => (me.operator ? list<Account>("/v1/admin/accounts", "accounts") : []));
  const groupings: [string, string][] = [
    ["reservation", "Reservation"],
    ["kind", "Kind of charge"],
    ["tag:Name", "Name tag"],
  ];
  if (me.operator) groupings.unshift(["account", "Account"]);
  const subject = ({ key, accounts: charged }: BillRow): JSX.Element => (
    <>
      {key && by === "reservation" ? <a href={link(`capacity/${key}`)}>{key}</a> : (key ?? "None")}
      {me.operator && by === "reservation" && <small class="under prose">{charged.join(", ")}</small>}
    </>
  );

  return (
    <>
      <Heading title="Bill" about="Up to this second. Months are in UTC.">
        <MonthField month={month} />
        {me.operator && (
          <Select
            label="Whose"
            value={account ?? ""}
            options={[["", "Every account's"], ...optionsOf(accounts.data?.map(({ name }) => name) ?? [])]}
            onChange={(event) => choose({ account: event.currentTarget.value })}
          />
        )}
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
        {({ rows, total }) =>
          rows.length === 0 ? (
            <Empty title={`Nothing was charged ${account ? `to ${account} ` : ""}in this month`}>
              Choose another month above.
            </Empty>
          ) : (
            <>
              <Facts look="figures" of={AMOUNTS.map(([name, field]) => [name, dollars(total[field])])} />
              <Card title="Charges">
                <Table
                  label="Charges"
                  rows={rows}
                  columns={[
                    [groupings.find(([value]) => value === by)?.[1] ?? by, subject],
                    ...AMOUNTS.map(([name, field]): Column<BillRow> => [
                      name,
                      (row) => dollars(row[field]),
                      "number",
                    ]),
                    [
                      "Fees gone unused",
                      (row) => <span class="faint">{dollars(row.prepaid_idle)}</span>,
                      "number",
                    ],
                  ]}
                />
              </Card>
            </>
          )
        }
      </Loaded>
    </>
  );
}
