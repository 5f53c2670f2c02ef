import type { JSX } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, Demand, FleetHours, Usage as UsageReport, UsageTotal } from "../api/types";
import {
  countOf,
  dollars,
  duration,
  gpuHours,
  hours,
  rounded,
  showsMoney,
  timeAs,
  wholeDollars,
} from "../format";
import { DAY_MS } from "../localTime";
import { Card, type Column, Facts, Heading, Table, When } from "../parts/display";
import { MonthField, optionsOf, Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { Axis, type DayRange, Scale, ScaleChoice } from "../parts/timeline";
import { choose, type Route } from "../route";
import { useNow } from "../session";

type Day = UsageReport["days"][number];
type Series<Figures = UsageTotal> = [name: string, colour: string, value: (day: Figures) => number];

const FLEET_HOURS: Series<FleetHours>[] = [
  ["Worked", "blocks", (day) => day.worked],
  ["Booked but idle", "subscriptions", (day) => day.idle],
  ["Lent", "pods", (day) => day.lent],
  ["Leased to Slurm", "leases", (day) => day.leased],
  ["Unsold", "maintenance", (day) => day.unsold],
  ["Down", "on-demand", (day) => day.down],
];
const HOURS: Series[] = [
  ["Used", "blocks", (day) => day.used_hours],
  ["Sold, but idle", "subscriptions", (day) => day.idle_hours],
  ["Not delivered", "on-demand", (day) => day.undelivered_hours],
  ["Spot", "interruptible", (day) => day.spot_hours],
  [
    "Booked ahead",
    "reservations",
    (day) => day.sold_hours - day.used_hours - day.idle_hours - day.undelivered_hours,
  ],
];
const REVENUE: Series[] = [["Earned", "blocks", (day) => Math.max(0, Number(day.earned))]];

type Figure = [name: string, value: (day: UsageTotal) => number | string, unit: (value: number) => string];

const HOUR_FIGURES: Figure[] = [
  ["Sold (node-hours)", (day) => day.sold_hours, rounded],
  ["Used (node-hours)", (day) => day.used_hours, rounded],
  ["Idle (node-hours)", (day) => day.idle_hours, rounded],
  ["Not delivered (node-hours)", (day) => day.undelivered_hours, rounded],
  ["Unsold (node-hours)", (day) => day.unsold_hours, rounded],
  ["Spot (node-hours)", (day) => day.spot_hours, rounded],
  ["Pods (pod-hours)", (day) => day.pod_hours, rounded],
];
const MONEY_FIGURES: Figure[] = [
  ["Earned", (day) => day.earned, dollars],
  ["Billed", (day) => day.billed, dollars],
];

const share = (part: number, whole: number): string =>
  whole > 0 ? `${rounded((part / whole) * 100)}%` : "–";

function Columns<Figures>(props: {
  title: string;
  days: (Figures & { day: string })[];
  series: Series<Figures>[];
  top: number;
  unit: (value: number) => string;
  scale: DayRange;
  figures?: string;
}): JSX.Element {
  const { series, top, unit, figures = "the table below has the figures" } = props;
  const legend = series.map(([name, colour]) => (
    <span key={name} class={`key ${colour}`}>
      {name}
    </span>
  ));
  const describe = (day: Figures & { day: string }): string =>
    [timeAs("utcDate", day.day), ...series.map(([name, , value]) => `${name}: ${unit(value(day))}`)].join(
      "\n",
    );
  return (
    <Card title={props.title} aside={<span class="legend">{legend}</span>}>
      <small>{unit(top)}</small>
      <div class="columns" role="img" aria-label={`${props.title}; ${figures}`}>
        {props.days.map((day) => (
          <div key={day.day} title={describe(day)}>
            {series.map(([name, colour, value]) => (
              <span key={name} class={colour} style={{ height: `${(value(day) / (top || 1)) * 100}%` }} />
            ))}
          </div>
        ))}
      </div>
      <Axis scale={props.scale} />
    </Card>
  );
}

function Busy({ measured, measured_idle, busy_percent }: FleetHours): JSX.Element {
  if (busy_percent === null)
    return (
      <p>
        Not measured, so whatever ran counts as worked. <a href="#/health">Health</a> says whether Berth has a
        Prometheus to ask.
      </p>
    );
  return (
    <p>
      <strong>{rounded(busy_percent)}% busy</strong> over the {gpuHours(measured)} that ran and were measured.
      Those that did no work at all, {hours(measured_idle)}, count as booked but idle.
    </p>
  );
}

function WhereHoursWent({
  days,
  daily_gpu_hours,
  gpu_hours: total,
  down_known_from,
  scale,
}: UsageReport & { scale: DayRange }): JSX.Element {
  const { fleet, turned_away } = total;
  if (fleet === 0) return <p class="faint">The fleet has had no GPU-hours in these days.</p>;
  const parts = FLEET_HOURS.filter(([, colour]) => colour !== "leases" || total.leased > 0);
  return (
    <>
      <Card title="Where the hours went" aside={<span class="faint">{gpuHours(fleet)} so far</span>}>
        <Facts
          look="figures"
          of={parts.map(([name, , value]) => [
            name,
            <>
              {hours(value(total))} <small>{share(value(total), fleet)}</small>
            </>,
          ])}
        />
        <Facts
          of={[
            ["Real use", <Busy {...total} />],
            ["Turned away", `${gpuHours(turned_away)} expired on the wait list for want of room.`],
          ]}
        />
        {down_known_from && (
          <p class="notice warn">
            Down time has been kept only since <When time={down_known_from} />. Before that it counts as
            unsold.
          </p>
        )}
      </Card>
      <Columns
        title="GPU-hours by day"
        days={daily_gpu_hours.map((figures, index) => ({ ...figures, day: days[index]?.day ?? "" }))}
        series={parts}
        top={Math.max(...daily_gpu_hours.map((day) => day.fleet))}
        unit={gpuHours}
        scale={scale}
        figures="the totals are above, and berth admin usage lists the days"
      />
    </>
  );
}

function WhatToBuy({ type }: { type?: string }): JSX.Element {
  const query = useQuery(() => get<{ demand: Demand[] }>("/v1/admin/demand"));
  return (
    <Card title="What to buy next" aside={<a href="#/wait-list">The wait list</a>}>
      <Loaded query={query}>
        {({ demand }) => {
          const rows = demand.filter((it) => it.requests > 0 && (!type || it.instance_type === type));
          if (rows.length === 0) return <p class="faint">No request is waiting for room now.</p>;
          return (
            <Table
              label="What waits now"
              rows={rows}
              columns={[
                ["Type", (it) => it.instance_type],
                ["Zone", (it) => it.zone],
                ["Waiting now (GPU-hours)", (it) => hours(it.gpu_hours), "number"],
                ["Most at one time", (it) => countOf(it.peak_nodes, "node"), "number"],
                ["Longest wait", (it) => duration(it.longest_wait_seconds * 1000), "number"],
              ]}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

function Sales({ days, total, as_of, scale }: UsageReport & { scale: DayRange }): JSX.Element {
  const most = (value: (day: UsageTotal) => number): number => Math.max(...days.map(value));
  const money = showsMoney(total.earned, total.billed);
  const figures = money ? [...HOUR_FIGURES, ...MONEY_FIGURES] : HOUR_FIGURES;
  const end = scale.start + scale.days * DAY_MS;
  const ahead = end > Date.parse(as_of);
  const whole = ahead ? ", with time to come" : "";
  return (
    <>
      <Card title={`Sales${whole}`}>
        {ahead && (
          <p>
            The hours above end now. From here on they run to the end of {timeAs("utcDate", end - DAY_MS)}:
            what is booked ahead counts as sold, and what can still be booked as unsold.
          </p>
        )}
        <Facts
          look="figures"
          of={[
            [`Sold${whole}`, share(total.sold_hours, total.capacity_hours)],
            ["Used, of what was delivered", share(total.used_hours, total.used_hours + total.idle_hours)],
            money && ["Earned", dollars(total.earned)],
            money && ["Billed", dollars(total.billed)],
          ]}
        />
      </Card>
      <Columns
        title="Node-hours by day"
        days={days}
        series={HOURS}
        top={most((day) => day.capacity_hours)}
        unit={(value) => `${rounded(value)} node-hours`}
        scale={scale}
      />
      {money && (
        <Columns
          title="Revenue by day"
          days={days}
          series={REVENUE}
          top={most((day) => Number(day.earned))}
          unit={wholeDollars}
          scale={scale}
        />
      )}
      <Card title={`Figures${whole}`}>
        <div class="short">
          <Table
            label="Usage by day"
            rows={[undefined, ...days]}
            columns={[
              [
                "Day (UTC)",
                (day) => (day ? timeAs("utcDate", day.day) : <strong>All {days.length} days</strong>),
              ],
              ...figures.map(([name, value, unit]): Column<Day | undefined> => [
                name,
                (day) => (day ? unit(Number(value(day))) : <strong>{unit(Number(value(total)))}</strong>),
                "number",
              ]),
            ]}
          />
        </div>
      </Card>
    </>
  );
}

const MONTH = /^[2-9]\d{3}-(0[1-9]|1[0-2])$/;

function daysOf(month: string): DayRange {
  const start = Date.parse(`${month}-01`);
  const next = new Date(start);
  return { start, days: (next.setUTCMonth(next.getUTCMonth() + 1) - start) / DAY_MS };
}

function around(now: number, chosen: string): DayRange {
  const { days } = new Scale(now, chosen);
  return { start: (Math.floor(now / DAY_MS) - Math.floor(days / 2)) * DAY_MS, days };
}

export function Usage({ query }: Route): JSX.Element {
  const now = useNow();
  const month = MONTH.test(query.month ?? "") ? query.month! : new Date(now).toISOString().slice(0, 7);
  const scale = query.days ? around(now, query.days) : daysOf(month);
  const wish = { from: new Date(scale.start).toISOString(), days: scale.days, instance_type: query.type };
  const usage = useQuery(() => get<UsageReport>("/v1/admin/usage", wish), [wish]);
  const catalog = useQuery(() => get<Catalog>("/v1/catalog"));
  return (
    <>
      <Heading
        title="Usage"
        about={`${query.days ? "Either side of today" : "One month"}, in UTC.${showsMoney() ? " A fee is billed when it is charged, and earned as its time passes." : ""}`}
      >
        <Select
          label="Type"
          value={query.type ?? ""}
          options={[
            ["", "All"],
            ...optionsOf(catalog.data?.pools.map((it) => it.part_of ?? it.instance_type) ?? []),
          ]}
          onChange={(event) => choose({ type: event.currentTarget.value })}
        />
        <ScaleChoice scale={query.days ? scale : undefined} other="One month" />
        {!query.days && <MonthField month={month} />}
      </Heading>
      <Loaded query={usage}>
        {(data) => (
          <>
            <WhereHoursWent {...data} scale={scale} />
            <WhatToBuy type={query.type} />
            <Sales {...data} scale={scale} />
          </>
        )}
      </Loaded>
    </>
  );
}
