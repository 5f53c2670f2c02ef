import type { JSX } from "preact";
import { ApiError, get, send } from "../api/client";
import type { Catalog, Time } from "../api/types";
import { countOf, dollars, hours, showsMoney, timeAs, unitOf, unitsOf } from "../format";
import { type Open, type Order, useOrder } from "../parts/dialogs";
import { Card, Facts, When } from "../parts/display";
import { Check, CountField, Form, NameField, StartField, TimeField, type Values } from "../parts/forms";
import { useNow } from "../session";
import { WaitButton } from "../waiting/Join";
import { PoolChoice, requireSame, samePlace, type Shop } from "./pools";
import { IdleTerms } from "./terms";

interface Terms {
  price: number;
  drainMs: number;
}

interface Wish {
  count: number;
  start: Time | null;
  end: Time | null;
}

/** Only a block can wait, and only a reservation that ends is like one. */
function WaitForBlock({ shop, wish, open }: { shop: Shop; wish: Wish; open: Open }): JSX.Element | null {
  const now = useNow();
  const { catalog, pool } = shop;
  if (!wish.end || !pool.sells.includes("blocks") || catalog.wait_list_limit === 0) return null;
  const wanted = {
    what: { instance_type: pool.instance_type, zone: pool.zone, count: wish.count },
    start: wish.start ? Date.parse(wish.start) : now,
    end: Date.parse(wish.end),
  };
  return (
    <div class="notice outcome">
      <p>You can wait for a block instead, which has terms of its own.</p>
      <WaitButton catalog={catalog} wanted={wanted} open={open} />
    </div>
  );
}

function Offer({
  shop: { catalog, pool },
  wish,
  terms: { price, drainMs },
}: {
  shop: Shop;
  wish: Wish;
  terms: Terms;
}): JSX.Element {
  return (
    <>
      <Facts
        of={[
          [unitsOf(pool), `${wish.count} × ${pool.instance_type} in ${pool.zone}`],
          ["Starts", <When time={wish.start} otherwise="Now" />],
          ["Ends", <When time={wish.end} otherwise="When you cancel" />],
          pool.gpus > 0 && ["GPU-hours", `${hours(pool.gpus * wish.count * 24)} a day`],
          showsMoney(price) && ["Per hour", dollars(price * wish.count)],
          showsMoney(price) && ["Per day", <strong>{dollars(price * wish.count * 24)}</strong>],
        ]}
      />
      <p class="notice">
        Idle {unitOf(pool)}s{" "}
        {showsMoney(price) ? "bill in full. Cancelling is free." : "count in full, until you cancel."}
      </p>
      <IdleTerms catalog={catalog} form="reservations" dated={Boolean(wish.start ?? wish.end)} />
      {wish.end && (
        <p class="notice">
          If the nodes are sold from its end, your machines are terminated at{" "}
          {timeAs("full", Date.parse(wish.end) - drainMs)}, and the rest is not{" "}
          {showsMoney(price) ? "billed" : "counted"}. Otherwise they run on after its end, and go on{" "}
          {showsMoney(price) ? "billing" : "counting"}.
        </p>
      )}
    </>
  );
}

function orderFor(shop: Shop, values: Values, open: Open): Order<Terms> {
  const { pool } = shop;
  const wish = {
    instance_type: pool.instance_type,
    zone: pool.zone,
    count: values.number("count"),
    open: values.checked("open"),
    start: values.time("start"),
    end: values.time("end"),
    tags: values.tags(),
  };
  const terms = async (): Promise<Terms> => {
    const catalog = await get<Catalog>("/v1/catalog");
    const current = catalog.pools.find((it) => samePlace(it, pool));
    if (!current) throw new ApiError("That type has left the zone. Go back, and choose another.");
    return { price: Number(current.price), drainMs: catalog.terminate_before_seconds * 1000 };
  };
  return {
    title: `Reserve these ${unitOf(pool)}s?`,
    quote: () => send("POST", "/v1/reservations", { ...wish, dry_run: true }).then(terms),
    show: (shown) => <Offer shop={shop} wish={wish} terms={shown} />,
    instead: <WaitForBlock shop={shop} wish={wish} open={open} />,
    verb: ({ price }) =>
      showsMoney(price)
        ? `Reserve at ${dollars(price * wish.count)} an hour`
        : `Reserve ${countOf(wish.count, unitOf(pool))}`,
    place: async (shown) => {
      await requireSame(shown, terms());
      const what = `Reserve ${wish.count} × ${wish.instance_type} in ${wish.zone}`;
      return { what, method: "POST", route: "/v1/reservations", body: wish, books: true };
    },
  };
}

export function Reservations(shop: Shop): JSX.Element {
  const [dialog, order, open] = useOrder();
  const { pool } = shop;
  return (
    <Card title={`Reserve ${unitOf(pool)}s`}>
      <Form stacked onSubmit={(values) => order(orderFor(shop, values, open))}>
        <PoolChoice {...shop} />
        <CountField
          label={unitsOf(pool)}
          name="count"
          hint={
            showsMoney()
              ? `${dollars(pool.price)} a ${unitOf(pool)}-hour`
              : `${countOf(pool.gpus, "GPU")} each`
          }
        />
        <StartField />
        <TimeField label="Ends" name="end" hint="Leave empty for no end" />
        <NameField />
        <Check label="Open: my matching instances use it without naming it" name="open" on />
        <button class="primary">Review</button>
      </Form>
      {dialog}
    </Card>
  );
}
