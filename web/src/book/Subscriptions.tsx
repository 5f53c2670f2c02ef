import type { JSX } from "preact";
import { get } from "../api/client";
import type { Catalog, Instalment, Quote } from "../api/types";
import { countOf, dollars, forFee, hoursOf, showsMoney, timeAs } from "../format";
import { type Order, useOrder } from "../parts/dialogs";
import { Card, costFacts, Facts, Table, When } from "../parts/display";
import { CountField, Form, NameField, optionsOf, Select, StartField, type Values } from "../parts/forms";
import { PoolChoice, type Shop } from "./pools";
import { IdleTerms } from "./terms";

export function termsOf(catalog: Catalog): [string, string][] {
  return catalog.terms.map(({ months, discount_percent: off }) => [
    String(months),
    countOf(months, "month") + (off && showsMoney() ? `, ${off}% off` : ""),
  ]);
}

export function Instalments({ rows }: { rows: Instalment[] }): JSX.Element | null {
  if (rows.length === 0 || !showsMoney(...rows.map(({ amount }) => amount))) return null;
  return (
    <div class="short">
      <Table
        label="Instalments"
        rows={rows}
        columns={[
          ["Due", (it) => timeAs("date", it.due) + (it.charged ? " (charged)" : "")],
          ["Instalment", (it) => dollars(it.amount), "number"],
        ]}
      />
    </div>
  );
}

export const commitTo = ({ total }: Quote): string =>
  showsMoney(total) ? `Commit to ${dollars(total)}` : "Commit to it";

export function showQuote(quote: Quote, gpusEach: number): JSX.Element {
  return (
    <>
      <Facts
        of={[
          ["Nodes", `${quote.count} × ${quote.instance_type} in ${quote.zone}`],
          ["Starts", <When time={quote.start} />],
          ["Ends", <When time={quote.end} />],
          showsMoney(quote.rate) && [
            "Rate",
            `${dollars(quote.rate)} a node-hour, ${quote.discount_percent ? `${quote.discount_percent}% off` : "no discount"}`,
          ],
          ...costFacts("Total", quote.total, quote.count * gpusEach * hoursOf(quote)),
        ]}
      />
      <Instalments rows={quote.instalments} />
      <p class="notice">
        {showsMoney(quote.total) ? "Every instalment is owed" : "Every hour counts"}, whether you use the
        nodes or not. A subscription cannot be cancelled.
      </p>
    </>
  );
}

function orderFor({ catalog, pool }: Shop, values: Values): Order<Quote> {
  const { instance_type, zone, gpus } = pool;
  const wish = {
    instance_type,
    zone,
    island: values.text("island") || undefined,
    count: values.number("count"),
    months: values.number("months"),
    start: values.time("start"),
  };
  return {
    title: "Subscribe to these nodes?",
    quote: () => get("/v1/subscription-quote", wish),
    show: (quote) => (
      <>
        {showQuote(quote, gpus)}
        <IdleTerms catalog={catalog} form="subscriptions" />
      </>
    ),
    verb: commitTo,
    place: ({ total }) => ({
      what: `Subscribe to ${wish.count} × ${instance_type} for ${countOf(wish.months, "month")}${forFee(total)}`,
      method: "POST",
      route: "/v1/subscriptions",
      body: { ...wish, max_total: total, tags: values.tags() },
      books: true,
    }),
  };
}

export function Subscriptions(shop: Shop): JSX.Element {
  const [dialog, order] = useOrder();
  return (
    <Card title="Subscribe to nodes">
      <Form stacked onSubmit={(values) => order(orderFor(shop, values))}>
        <PoolChoice {...shop} />
        <Select
          label="Island"
          name="island"
          options={[["", "Any"], ...optionsOf(shop.pool.subscription_islands)]}
        />
        <CountField label="Nodes" name="count" />
        <Select label="Term" name="months" options={termsOf(shop.catalog)} />
        <StartField />
        <NameField />
        <button class="primary">Review</button>
      </Form>
      {dialog}
    </Card>
  );
}
