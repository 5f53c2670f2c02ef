import type { JSX } from "preact";
import { get, withQuery } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Bill as BillReply, BillRow } from "../api/types";
import { dollars } from "../format";
import { Card, type Column, Facts, Heading, Table } from "../parts/display";
import { Field, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { choose, link, type Route } from "../route";
import { useSession } from "../session";

const AMOUNTS: [string, Exclude<keyof BillRow, "key">][] = [
  ["Fees", "fees"],
  ["Usage", "usage"],
  ["Idle", "idle"],
  ["Credits", "credits"],
  ["Total", "total"],
];

export function Bill({ query }: Route): JSX.Element {
  const { me } = useSession();
  const { month = me.time.slice(0, 7), by = me.operator ? "account" : "reservation" } = query;
  const scope = { month, all_accounts: by === "account" || null };
  const bill = useQuery(() => get<BillReply>("/v1/bill", { ...scope, by }), [month, by]);
  const groupings: [string, string][] = [
    ["reservation", "Reservation"],
    ["kind", "Kind of charge"],
    ["tag:Name", "Name tag"],
  ];
  if (me.operator) groupings.unshift(["account", "Account (everyone's)"]);
  const subject = ({ key }: BillRow): JSX.Element | string =>
    key && by === "reservation" ? <a href={link(`capacity/${key}`)}>{key}</a> : (key ?? "None");

  return (
    <>
      <Heading title="Bill" about="Up to this second. Months are in UTC.">
        <Field
          label="Month"
          type="month"
          value={month}
          onChange={(event) => choose({ month: event.currentTarget.value })}
        />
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
            <Empty title="Nothing was charged in this month">Choose another month above.</Empty>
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
