import type { JSX } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { GpuHours as Report, GpuHoursRow } from "../api/types";
import { hours } from "../format";
import { dateAt } from "../localTime";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { Card, type Column, Facts, Heading, Table } from "../parts/display";
import { Field, MonthField, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { oversees } from "../roles";
import { choose, type Route } from "../route";
import { useNow, useSession } from "../session";

type Hours = Exclude<keyof GpuHoursRow, "name" | "account">;

const GROUPINGS: Record<string, string> = { account: "Account", user: "Person", type: "Type", tag: "Tag" };
const PARTS: [name: string, field: Hours, colour: string][] = [
  ["Used", "used_gpu_hours", "blocks"],
  ["Idle", "idle_gpu_hours", "subscriptions"],
  ["Still to come", "upcoming_gpu_hours", "reservations"],
];
const FIGURES: [string, Hours, string?][] = [["Booked", "booked_gpu_hours"], ...PARTS];

function Share({ row, most }: { row: GpuHoursRow; most: number }): JSX.Element {
  return (
    <span class="meter" aria-hidden="true">
      {PARTS.map(([name, field, colour]) => (
        <span key={name} class={colour} style={{ width: `${(row[field] / (most || 1)) * 100}%` }} />
      ))}
    </span>
  );
}

function Rows({ report: { rows, total }, by }: { report: Report; by: string }): JSX.Element {
  const { me } = useSession();
  const largestFirst = rows.toSorted((one, other) => other.booked_gpu_hours - one.booked_gpu_hours);
  const legend = PARTS.map(([name, , colour]) => (
    <span key={name} class={`key ${colour}`}>
      {name}
    </span>
  ));
  return (
    <>
      <Facts look="figures" of={FIGURES.map(([name, field]) => [name, hours(total[field])])} />
      <Card title={`By ${by.toLowerCase()}`} aside={<span class="legend">{legend}</span>}>
        <Table
          label="GPU-hours, most first"
          rows={largestFirst}
          columns={[
            [by, (it) => it.name ?? <span class="faint">No {by.toLowerCase()}</span>],
            oversees(me) && rows.some((it) => it.account) && ["Account", (it) => it.account],
            ["Share", (it) => <Share row={it} most={largestFirst[0]!.booked_gpu_hours} />],
            ...FIGURES.map(([name, field]): Column<GpuHoursRow> => [
              name,
              (it) => hours(it[field]),
              "number",
            ]),
            total.lent_gpu_hours > 0 && ["Lent, of the idle", (it) => hours(it.lent_gpu_hours), "number"],
            total.undelivered_gpu_hours > 0 && [
              "Not delivered",
              (it) => hours(it.undelivered_gpu_hours),
              "number",
            ],
          ]}
        />
      </Card>
    </>
  );
}

export function GpuHours({ query }: Route): JSX.Element {
  const { me } = useSession();
  const now = useNow();
  const account = useChosenAccount(query);
  const month = query.month ?? dateAt(now).slice(0, 7);
  const { by = oversees(me) && !account ? "account" : "user", tag = "Name" } = query;
  const wish = { month, account, by: by === "tag" ? `tag:${tag}` : by };
  const report = useQuery(() => get<Report>("/v1/gpu-hours", wish), [wish]);
  return (
    <>
      <Heading
        title="GPU-hours"
        about={`Booked, used and idle in one month, in ${me.time_zone.replaceAll("_", " ")} time.`}
      >
        <MonthField month={month} />
        <AccountChoice chosen={account} otherwise="All" />
        <Select
          label="By"
          value={by}
          options={Object.entries(GROUPINGS)}
          onChange={(event) => choose({ by: event.currentTarget.value })}
        />
        {by === "tag" && (
          <Field
            label="Tag's key"
            size={12}
            defaultValue={tag}
            onChange={(event) => choose({ tag: event.currentTarget.value })}
          />
        )}
      </Heading>
      <Loaded query={report}>
        {(data) => (
          <>
            {data.uncounted_hours > 0 && (
              <p class="notice warn">
                {hours(data.uncounted_hours)} hours of nodes or pods are left out, since an older version
                stored them without their number of GPUs.
              </p>
            )}
            {data.rows.length === 0 ? (
              <Empty title="No GPU-hours were counted in this month">Choose another month above.</Empty>
            ) : (
              <Rows report={data} by={GROUPINGS[by] ?? by} />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
