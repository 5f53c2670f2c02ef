// Changes of mind about a block. Each shows what it costs or refunds, and is refused if that gets worse.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ApiError, get, STALE_PRICE } from "../api/client";
import { useQuery } from "../api/hooks";
import type { CancellationQuote, Catalog, ChangeQuote, Reservation } from "../api/types";
import { TermsInWords } from "../book/terms";
import { StartFields, WholeField } from "../book/week/fields";
import { draftOf } from "../book/week/gestures";
import type { Span } from "../book/week/layout";
import { countOf, dollars, showsMoney, spanInWords, timeAs, withPlainTimes } from "../format";
import { HOUR_MS, isoTime } from "../localTime";
import { Buttons, Dialog, type Order, OrderDialog } from "../parts/dialogs";
import { Facts } from "../parts/display";
import { Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { useNow } from "../session";
import { nameOf, type Props, routeOf } from "./status";

function Changed({ it, quote }: { it: Reservation; quote: ChangeQuote }): JSX.Element {
  const total = Number(quote.total);
  if (!quote.fits) {
    return (
      <p class="notice warn" role="status">
        {withPlainTimes(quote.reason ?? "")}
      </p>
    );
  }
  return (
    <>
      <Facts
        of={[
          ["Now", `${countOf(it.gpus, "GPU")}, ${spanInWords(draftOf(it))}`],
          [
            "Becomes",
            <>
              {countOf(quote.gpus, "GPU")}, {spanInWords(quote)}
              <small class="under">
                {quote.count} × {quote.instance_type}
              </small>
            </>,
          ],
          Number(quote.fee) > 0 && ["Fee", dollars(quote.fee)],
          Number(quote.refund) > 0 && ["Refund", dollars(quote.refund)],
          Number(quote.forfeit) > 0 && ["Not refunded", dollars(quote.forfeit)],
          showsMoney(total) && [
            total < 0 ? "You get back" : "You pay",
            <strong>{dollars(Math.abs(total))}</strong>,
          ],
        ]}
      />
      <p class="notice">
        <TermsInWords terms={it.change_terms} />
      </p>
    </>
  );
}

function verbFor({ fits, total }: ChangeQuote): string | undefined {
  if (!fits) return undefined;
  return Number(total) > 0 ? `Change it for ${dollars(total)}` : "Change it";
}

function Reshape({ it, to, stepMs, onClose }: Props & { to?: Span; stepMs: number }): JSX.Element {
  const shapeOf = ({ start, end }: Span): { start: number; steps: number; gpus: number } => ({
    start,
    steps: Math.max(1, Math.floor((end - start) / stepMs)),
    gpus: it.gpus,
  });
  // Only what was touched is sent, so that a colleague's change in the meantime is not undone.
  const [before] = useState(shapeOf(draftOf(it)));
  const [wish, setWish] = useState(to ? shapeOf(to) : before);
  const body = {
    start: wish.start === before.start ? undefined : isoTime(wish.start),
    seconds: wish.steps === before.steps ? undefined : (wish.steps * stepMs) / 1000,
    gpus: wish.gpus === before.gpus ? undefined : wish.gpus,
  };
  const untouched = Object.values(body).every((value) => value === undefined);
  const ask = (): Promise<ChangeQuote> => get(`${routeOf(it)}/change-quote`, body);
  const hourly = stepMs === HOUR_MS;
  const order: Order<ChangeQuote | "untouched"> = {
    title: "Change this booking",
    choices: (
      <div class="fields compact">
        <WholeField label="GPUs" value={wish.gpus} onValue={(gpus) => setWish({ ...wish, gpus })} />
        {it.state === "scheduled" && (
          <StartFields start={wish.start} hourly={hourly} onStart={(start) => setWish({ ...wish, start })} />
        )}
        <WholeField
          label={hourly ? "Hours" : "Days"}
          value={wish.steps}
          onValue={(steps) => setWish({ ...wish, steps })}
        />
      </div>
    ),
    question: JSON.stringify(wish),
    quote: async () => {
      if (Number.isNaN(wish.gpus + wish.steps)) throw new ApiError("Give whole numbers.");
      return untouched ? "untouched" : ask();
    },
    show: (quote) =>
      quote === "untouched" ? (
        <p class="notice">
          Edit a field to see {showsMoney() ? "the price" : "whether it fits"}.{" "}
          <TermsInWords terms={it.change_terms} />
        </p>
      ) : (
        <Changed it={it} quote={quote} />
      ),
    verb: (quote) => (quote === "untouched" ? undefined : verbFor(quote)),
    place: async (shown) => {
      const quote = shown as ChangeQuote;
      // A total can be capped but a refund cannot, so it is read once more, in case the deadline has passed.
      const awaitsRefund = it.state === "scheduled" && Number(quote.total) < 0;
      if (awaitsRefund && Number((await ask()).total) > Number(quote.total))
        throw new ApiError("", STALE_PRICE);
      return {
        what: `Change ${nameOf(it)} to ${countOf(quote.gpus, "GPU")}, ${spanInWords(quote)}`,
        method: "POST",
        route: `${routeOf(it)}/changes`,
        body: { ...body, max_total: Number(quote.total) > 0 ? quote.total : "0" },
      };
    },
  };
  return <OrderDialog order={order} onClose={onClose} />;
}

/** Moves, lengthens, shortens or resizes a block. The fields start from `to`, if it is given. */
export function ChangeBlock(props: Props & { to?: Span }): JSX.Element {
  const catalog = useQuery(() => get<Catalog>("/v1/catalog"));
  if (catalog.data) return <Reshape {...props} stepMs={catalog.data.block_step_seconds * 1000} />;
  return (
    <Dialog title="Change this booking" onClose={props.onClose}>
      <Loaded query={catalog}>{() => null}</Loaded>
      <Buttons onClose={props.onClose} />
    </Dialog>
  );
}

export const cancelVerb = ({ state }: Reservation): string => (state === "active" ? "Give back" : "Cancel");

function Cancelled({ it, quote }: { it: Reservation; quote: CancellationQuote }): JSX.Element {
  const { dates, refund, forfeit } = quote;
  const used = dates.reduce((sum, date) => sum + date.used, 0);
  return (
    <>
      <Facts
        of={[
          ["Booking", nameOf(it)],
          dates.length === 1 && dates[0]!.reservation_id === it.id
            ? ["When", spanInWords(draftOf(it))]
            : [countOf(dates.length, "date"), dates.map(({ start }) => timeAs("day", start)).join(", ")],
          showsMoney(refund) && ["Refund", <strong>{dollars(refund)}</strong>],
          Number(forfeit) > 0 && ["Not refunded", dollars(forfeit)],
        ]}
      />
      {used > 0 && (
        <p class="notice warn">
          The work on {countOf(used, it.associations.length > 0 ? "node" : "machine")} ends within two
          minutes.
        </p>
      )}
      <p class="notice">
        Anyone may then take the GPUs.
        {it.state === "active" && Number(refund) > 0 && " The refund falls as the booking runs."}
      </p>
    </>
  );
}

const READING_MS = 5 * 60_000;

/** The refund of a booking that has begun falls by the second, so the time to read it is allowed for. */
function leastRefund({ dates }: CancellationQuote, now: number): string {
  const later = now + READING_MS;
  const micros = dates.map(({ start, end, refund }) => {
    const [from, to] = [Math.max(now, Date.parse(start)), Date.parse(end ?? start)];
    const left = from > now ? 1 : to > later ? (to - later) / (to - now) : 0;
    return Math.floor(Math.round(Number(refund) * 1e6) * left);
  });
  return (micros.reduce((sum, part) => sum + part, 0) / 1e6).toFixed(6);
}

export function CancelBlock({ it, onClose }: Props): JSX.Element {
  const now = useNow();
  const [series, setSeries] = useState(false);
  const begun = it.state === "active" && !series;
  const order: Order<CancellationQuote> = {
    title: begun ? "Give back the rest?" : "Cancel this booking?",
    danger: true,
    choices: it.series_id && (
      <Select
        label="Which dates"
        value={series ? "all" : ""}
        options={[
          ["", "Only this one"],
          ["all", "All that are left of the series"],
        ]}
        onChange={(event) => setSeries(event.currentTarget.value === "all")}
      />
    ),
    question: String(series),
    quote: () => get(`${routeOf(it)}/cancellation-quote`, { series }),
    show: (quote) => <Cancelled it={it} quote={quote} />,
    verb: ({ dates }) =>
      begun ? "Give it back" : series ? `Cancel ${countOf(dates.length, "date")}` : "Cancel it",
    place: (quote) => ({
      what: `Cancel ${series ? "the series of " : ""}${nameOf(it)}`,
      method: "POST",
      route: `${routeOf(it)}/cancel`,
      body: { series, min_refund: leastRefund(quote, now) },
    }),
  };
  return <OrderDialog order={order} onClose={onClose} />;
}
