import type { JSX } from "preact";
import { ApiError, list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { BlockOffering, Catalog, Pool } from "../api/types";
import {
  countOf,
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
import { HOUR_MS } from "../localTime";
import { type Order, useOrder } from "../parts/dialogs";
import { Card, costFacts, Facts, Table, When } from "../parts/display";
import { AddressField, NameField, Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { mayBook } from "../roles";
import { choose } from "../route";
import { useSession } from "../session";
import { HeatMap } from "./HeatMap";
import { PoolChoice, type Shop } from "./pools";
import { sellsHours, termsFor, TermsInWords } from "./terms";
import { Week } from "./week/Week";

const LONGEST_DAYS = 182;

export function blockLengths(catalog: Catalog): [string, string][] {
  return Array.from({ length: LONGEST_DAYS }, (_, index) => index + 1)
    .filter((days) => catalog.any_block_days || days <= 14 || days % 7 === 0)
    .map((days) => [String(days), countOf(days, "day")]);
}

const gpuHoursOf = (offering: BlockOffering, { gpus }: Pool): number =>
  offering.count * gpus * hoursOf(offering);

function orderFor(
  { catalog, pool }: Shop,
  wanted: BlockOffering,
  search: () => Promise<BlockOffering[]>,
): Order<BlockOffering> {
  return {
    title: "Buy this block?",
    quote: async () => {
      const same = (await search()).find(({ start, end }) => start === wanted.start && end === wanted.end);
      if (!same) throw new ApiError("Those dates are no longer on offer. Go back, and choose others.");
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

function Days(shop: Shop): JSX.Element {
  const { catalog, pool, query } = shop;
  const { count = "1", length = "7", from } = query;
  const wish = {
    instance_type: pool.instance_type,
    zone: pool.zone,
    count,
    days: length,
    earliest_start: from,
  };
  const search = (): Promise<BlockOffering[]> => list("/v1/block-offerings", "offerings", wish);
  const offerings = useQuery(search, [wish]);
  const [dialog, order] = useOrder();

  return (
    <>
      <HeatMap {...shop} />
      <Card title="Offerings">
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
            value={length}
            options={blockLengths(catalog)}
            onChange={(event) => choose({ length: event.currentTarget.value })}
          />
        </div>
        <Loaded query={offerings}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty title="No island has room for that">
                Try fewer nodes, a shorter block or another first day.
              </Empty>
            ) : (
              <Offerings rows={rows} pool={pool} onReview={(it) => order(orderFor(shop, it, search))} />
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
