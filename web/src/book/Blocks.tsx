import type { JSX } from "preact";
import { ApiError, list, NO_ROOM } from "../api/client";
import { useQuery } from "../api/hooks";
import type { BlockOffering, Pool } from "../api/types";
import {
  dollars,
  duration,
  forFee,
  hours,
  hoursOf,
  payOr,
  showsMoney,
  timeAs,
  unitOf,
  unitsOf,
} from "../format";
import { DAY_MS, HOUR_MS } from "../localTime";
import { type Open, type Order, useOrder } from "../parts/dialogs";
import { Card, costFacts, Facts, Table, When } from "../parts/display";
import { AddressField, NameField, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { mayBook } from "../roles";
import { choose } from "../route";
import { useNow, useSession } from "../session";
import { WaitButton } from "../waiting/Join";
import { HeatMap } from "./HeatMap";
import { PoolChoice, type Shop } from "./pools";
import { blockLengths, IdleTerms, sellsHours, termsFor, TermsInWords } from "./terms";
import { Week } from "./week/Week";

const USUAL_DAYS = "7";

const gpuHoursOf = (offering: BlockOffering, { gpus }: Pool): number =>
  offering.count * gpus * hoursOf(offering);

function orderFor(
  { catalog, pool }: Shop,
  wanted: BlockOffering,
  search: () => Promise<BlockOffering[]>,
  open: Open,
): Order<BlockOffering> {
  const what = { instance_type: wanted.instance_type, zone: wanted.zone, count: wanted.count };
  const span = { start: Date.parse(wanted.start), end: Date.parse(wanted.end) };
  return {
    title: "Buy this block?",
    instead: <WaitButton catalog={catalog} wanted={{ what, ...span }} open={open} />,
    quote: async () => {
      const same = (await search()).find(({ start, end }) => start === wanted.start && end === wanted.end);
      if (!same)
        throw new ApiError("Those dates are no longer on offer. Go back, and choose others.", NO_ROOM);
      return same;
    },
    show: (offering) => (
      <>
        <Facts
          of={[
            [unitsOf(pool), `${offering.count} × ${offering.instance_type} in ${offering.zone}`],
            ["Starts", <When time={offering.start} />],
            ["Ends", <When time={offering.end} />],
            ...costFacts("Fee", offering.fee, gpuHoursOf(offering, pool)),
          ]}
        />
        <p class="notice">
          {showsMoney(offering.fee) ? "The fee is charged now" : "The hours count"}, whether you use the{" "}
          {unitOf(pool)}s or not. <TermsInWords terms={termsFor(catalog, offering.start)} />
        </p>
        <IdleTerms catalog={catalog} form="blocks" />
      </>
    ),
    fields: <NameField />,
    verb: ({ fee }) => payOr("Book it", fee),
    place: ({ offering_id, count, instance_type, start, fee }, values) => ({
      what: `Buy a block of ${count} × ${instance_type} from ${timeAs("date", start)}${forFee(fee)}`,
      method: "POST",
      route: "/v1/blocks",
      body: { offering_id, tags: values.tags() },
      books: true,
    }),
  };
}

function Offerings(props: {
  rows: BlockOffering[];
  pool: Pool;
  onReview: (it: BlockOffering) => void;
}): JSX.Element {
  const { rows, pool, onReview } = props;
  const { me } = useSession();
  const perGpuHour = (it: BlockOffering): number => Number(it.fee) / gpuHoursOf(it, pool);
  return (
    <Table
      label="Blocks on offer"
      rows={rows}
      columns={[
        ["Starts", (it) => <When time={it.start} />],
        ["Ends", (it) => <When time={it.end} />],
        ["Length", (it) => duration(hoursOf(it) * HOUR_MS)],
        ["GPU-hours", (it) => hours(gpuHoursOf(it, pool)), "number"],
        showsMoney() && ["Per GPU-hour", (it) => (pool.gpus > 0 ? dollars(perGpuHour(it)) : "–"), "number"],
        showsMoney() && ["Fee", (it) => <strong>{dollars(it.fee)}</strong>, "number"],
        mayBook(me) && [
          "",
          (it) => (
            <button
              aria-label={`Review ${timeAs("day", it.start)} to ${timeAs("day", it.end)}`}
              onClick={() => onReview(it)}
            >
              Review
            </button>
          ),
        ],
      ]}
    />
  );
}

function Wish(shop: Shop): JSX.Element {
  const { catalog, pool, query } = shop;
  return (
    <div class="fields">
      <PoolChoice {...shop} />
      <AddressField
        label={unitsOf(pool)}
        name="count"
        min={1}
        max={catalog.max_block_size}
        chosen={query.count}
        otherwise="1"
      />
      <Select
        label="Length"
        value={query.length ?? USUAL_DAYS}
        options={blockLengths(catalog)}
        onChange={(event) => choose({ length: event.currentTarget.value })}
      />
    </div>
  );
}

// The wait list looks twice as far ahead as blocks are sold, and a year at most.
const LONGEST_WAIT_DAYS = 365;

function Days(shop: Shop): JSX.Element {
  const { catalog, pool, query } = shop;
  const { count = "1", length = USUAL_DAYS, from } = query;
  const wish = {
    instance_type: pool.instance_type,
    zone: pool.zone,
    count,
    days: length,
    earliest_start: from,
  };
  const search = (): Promise<BlockOffering[]> => list("/v1/block-offerings", "offerings", wish);
  const offerings = useQuery(search, [wish]);
  const [dialog, order, open] = useOrder();
  const now = useNow();
  const start = Math.max(now, Date.parse(from ?? "") || now);
  const wait = (latest?: number): JSX.Element => {
    const what = { instance_type: pool.instance_type, zone: pool.zone, count: Number(count) };
    const wanted = { what, start, end: start + Number(length) * DAY_MS, latest };
    return <WaitButton catalog={catalog} wanted={wanted} open={open} />;
  };

  return (
    <>
      <HeatMap shop={shop} ifSoldOut={wait()} />
      <Card title="Offerings">
        <Wish {...shop} />
        <Loaded query={offerings}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty
                title="No island has room for that"
                action={wait(now + Math.min(2 * catalog.booking_horizon_days, LONGEST_WAIT_DAYS) * DAY_MS)}
              >
                Try fewer nodes, a shorter block or another first day.
              </Empty>
            ) : (
              <>
                {Date.parse(rows[0]!.start) >= start + DAY_MS && (
                  <div class="notice outcome">
                    <p>There is no room for that before {timeAs("day", rows[0]!.start)}.</p>
                    {wait(Date.parse(rows[0]!.start) - 1)}
                  </div>
                )}
                <Offerings
                  rows={rows}
                  pool={pool}
                  onReview={(it) => order(orderFor(shop, it, search, open))}
                />
              </>
            )
          }
        </Loaded>
      </Card>
      {dialog}
    </>
  );
}

export function Blocks(shop: Shop): JSX.Element {
  const hourly = sellsHours(shop.catalog) && shop.pools.some(({ gpus }) => gpus > 0);
  return hourly && shop.query.by !== "day" ? <Week {...shop} /> : <Days {...shop} />;
}
