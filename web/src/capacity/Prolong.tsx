// More time for what is prepaid: a block's extension, or a subscription's renewal.

import type { JSX } from "preact";
import { ApiError, get, list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, ExtensionOffering, Quote, Reservation } from "../api/types";
import { commitTo, showQuote, termsOf } from "../book/Subscriptions";
import { blockLengths, sellsHours } from "../book/terms";
import { countOf, forFee, payOr, showsMoney, timeAs } from "../format";
import { Buttons, Dialog, type Order, OrderDialog, useDialog } from "../parts/dialogs";
import { costFacts, Facts, When } from "../parts/display";
import { Form, Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { useNow } from "../session";
import { nameOf, type Props, routeOf } from "./status";

function extension(it: Reservation, hours: number): Order<ExtensionOffering> {
  return {
    title: "Buy this extension?",
    quote: async () => {
      const [offering] = await list<ExtensionOffering>(`${routeOf(it)}/extension-offerings`, "offerings", {
        hours,
      });
      if (!offering)
        throw new ApiError("The block's island is sold for some of that time. Try a shorter time.");
      return offering;
    },
    show: ({ end, fee }) => (
      <>
        <Facts of={[["New end", <When time={end} />], ...costFacts("Fee", fee, it.gpus * hours)]} />
        <p class="notice">
          {showsMoney(fee) && "The fee is charged now. "}Your instances keep running on the same nodes.
        </p>
      </>
    ),
    verb: ({ fee }) => payOr("Extend it", fee),
    place: ({ offering_id, end, fee }) => ({
      what: `Extend ${nameOf(it)} to ${timeAs("full", end)}${forFee(fee)}`,
      method: "POST",
      route: `${routeOf(it)}/extensions`,
      body: { offering_id },
    }),
  };
}

function renewal(it: Reservation, months: number): Order<Quote> {
  return {
    title: "Add this term?",
    quote: () => get(`${routeOf(it)}/renewal-quote`, { months }),
    show: (quote) => showQuote(quote, it.gpus / it.count),
    verb: commitTo,
    place: ({ total }) => ({
      what: `Renew ${nameOf(it)} for ${countOf(months, "month")}${forFee(total)}`,
      method: "POST",
      route: `${routeOf(it)}/renewals`,
      body: { months, max_total: total },
    }),
  };
}

function hoursToAdd(catalog: Catalog): [string, string][] {
  const hours = Array.from({ length: sellsHours(catalog) ? 23 : 0 }, (_, index) => index + 1);
  return [
    ...hours.map((count): [string, string] => [String(count), countOf(count, "hour")]),
    ...blockLengths(catalog).map(([days, name]): [string, string] => [String(Number(days) * 24), name]),
  ];
}

function Length({ it, onClose, onChosen }: Props & { onChosen: (length: number) => void }): JSX.Element {
  const catalog = useQuery(() => get<Catalog>("/v1/catalog"));
  return (
    <Dialog title="For how much longer?" onClose={onClose}>
      <Form stacked onSubmit={(values) => onChosen(values.number("length"))}>
        <Loaded query={catalog}>
          {(data) => (
            <Select
              label="Add"
              name="length"
              options={it.form === "blocks" ? hoursToAdd(data) : termsOf(data)}
            />
          )}
        </Loaded>
        <Buttons verb={catalog.data && (showsMoney() ? "See the price" : "Review")} onClose={onClose} />
      </Form>
    </Dialog>
  );
}

/** The ledger sells no more time once it has warned of the end. */
export function Prolong({ it }: { it: Reservation }): JSX.Element {
  const [dialog, open] = useDialog();
  const late = useNow(1000) >= Date.parse(it.warn_at ?? "");
  const verb = it.form === "blocks" ? "Extend" : "Renew";
  const price = (length: number): void =>
    open((close) =>
      it.form === "blocks" ? (
        <OrderDialog order={extension(it, length)} onClose={close} />
      ) : (
        <OrderDialog order={renewal(it, length)} onClose={close} />
      ),
    );
  return (
    <>
      {it.warn_at && (
        <small class="deadline">
          {late ? `Too late to ${verb.toLowerCase()} since` : `${verb} by`} {timeAs("clock", it.warn_at)},{" "}
          {timeAs("date", it.warn_at)}
        </small>
      )}
      <button
        disabled={late}
        onClick={() => open((close) => <Length it={it} onClose={close} onChosen={price} />)}
      >
        {verb}
      </button>
      {dialog}
    </>
  );
}
