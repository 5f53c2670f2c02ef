import type { ComponentChildren, JSX, TargetedKeyboardEvent } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Day, Pool, PoolCalendar } from "../api/types";
import { countOf, dollars, showsMoney, timeAs, unitOf, wholeDollars } from "../format";
import { Card } from "../parts/display";
import { Loaded } from "../parts/states";
import { choose } from "../route";
import { samePlace, type Shop } from "./pools";

export const LEVELS = 4;
const STEPS: Record<string, [rows: number, columns: number]> = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
};

function levelOf(day: Day): number {
  return day.free > 0 ? Math.ceil((day.free / day.sellable) * LEVELS) : 0;
}

function chosenDay({ days }: PoolCalendar, { query }: Shop): number {
  const index = days.findIndex(({ start }) => start === query.from);
  return Math.max(0, index);
}

// The map is one tab stop, and arrows move within it.
function moveFocus(event: TargetedKeyboardEvent<HTMLTableElement>): void {
  const step = STEPS[event.key];
  const cell = (event.target as HTMLElement).closest("td");
  if (!step || !cell) return;
  event.preventDefault();
  const row = event.currentTarget.rows[(cell.parentElement as HTMLTableRowElement).rowIndex + step[0]];
  row?.cells[cell.cellIndex + step[1]]?.querySelector("button")?.focus();
}

function Row({
  pool,
  calendars,
  shop,
}: {
  pool: Pool;
  calendars: PoolCalendar[];
  shop: Shop;
}): JSX.Element | null {
  const calendar = calendars.find((it) => samePlace(it, pool));
  if (!calendar) return null;
  const unit = unitOf(pool);
  const chosen = pool === shop.pool ? chosenDay(calendar, shop) : -1;
  return (
    <tr>
      <th scope="row">
        {pool.instance_type}
        <small>
          <span class="roomy">
            {pool.gpus} × {pool.accelerator} ·{" "}
          </span>
          {pool.zone}
        </small>
      </th>
      {calendar.days.map((day, index) => {
        const summary =
          `${pool.instance_type} in ${pool.zone}, ${timeAs("day", day.start)}: ${countOf(day.largest_block, unit)} ` +
          `in one island, ${day.free} of ${day.sellable} free` +
          (showsMoney() ? `, ${dollars(day.block_rate)} a ${unit}-hour` : "");
        return (
          <td key={index}>
            <button
              class={`heat-${levelOf(day)}`}
              title={summary}

              aria-pressed={index === chosen}
              tabIndex={index === chosen ? 0 : -1}
              onClick={() =>
                choose({ type: pool.instance_type, zone: pool.zone, from: index ? day.start : "" })
              }
            >
              {day.largest_block}
              {showsMoney() && (
                <small>
                  {Number(day.block_rate) < 10 ? dollars(day.block_rate) : wholeDollars(day.block_rate)}
                </small>
              )}
              <span class="unseen">{summary}</span>
            </button>
          </td>
        );
      })}
    </tr>
  );
}

export function HeatLegend(props: { least: string; children?: ComponentChildren }): JSX.Element {
  return (
    <span class="legend">
      {props.least}
      {Array.from({ length: LEVELS + 1 }, (_, level) => (
        <i key={level} class={`heat-${level}`} />
      ))}
      All free
      {props.children}
    </span>
  );
}

/** `ifSoldOut` is offered beside the legend while the chosen day is. */
export function HeatMap({ shop, ifSoldOut }: { shop: Shop; ifSoldOut: JSX.Element }): JSX.Element {
  const days = Math.min(shop.catalog.booking_horizon_days + 1, 366);
  const calendar = useQuery(() => get<{ pools: PoolCalendar[] }>("/v1/calendar", { days }), [days]);
  const own = calendar.data?.pools.find((it) => samePlace(it, shop.pool));
  const aside = (
    <div class="actions steady">
      {own?.days[chosenDay(own, shop)]?.free === 0 && ifSoldOut}
      <HeatLegend least="Sold out" />
    </div>
  );
  return (
    <Card title="What is free" aside={aside}>
      <p class="faint">
        Each day shows the most nodes that one island has free{showsMoney() && ", and the rate per node-hour"}
        . Pick a first day.
        {shop.pools.some((it) => it.part_of) &&
          " A size's row counts machines of that size, on the same nodes."}
      </p>
      <Loaded query={calendar}>
        {({ pools }) => (
          <div class="scroller">
            <table class="heat-map" onKeyDown={moveFocus}>
              <thead>
                <tr>
                  <th scope="col">Type and zone</th>
                  {pools[0]?.days.map(({ start }, index) => (
                    <th key={index} scope="col">
                      <small>{index ? timeAs("weekday", start) : "Now"}</small>
                      {timeAs("day", start)}
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {shop.pools.map((it) => (
                  <Row key={it.zone + it.instance_type} pool={it} calendars={pools} shop={shop} />
                ))}
              </tbody>
            </table>
          </div>
        )}
      </Loaded>
    </Card>
  );
}
