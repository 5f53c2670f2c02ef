// Buying by the hour. The quote follows the fields, and what is bought is what the quote showed.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { ApiError, get, list, NO_ROOM } from "../../api/client";
import { useQuery } from "../../api/hooks";
import type { BookingAlternative, BookingQuote, Catalog, Cluster } from "../../api/types";
import {
  countOf,
  dollars,
  duration,
  forFee,
  hoursOf,
  showsMoney,
  spanInWords,
  timeAs,
  withPlainTimes,
} from "../../format";
import { addDays, dateAt, HOUR_MS, isDate, isoTime, startOfDay } from "../../localTime";
import { type Closable, type Open, type Order, OrderDialog } from "../../parts/dialogs";
import { costFacts, Facts } from "../../parts/display";
import { Field, NameField, optionsOf, Select } from "../../parts/forms";
import { SilenceWarning } from "../../parts/silence";
import { useNow, useSession } from "../../session";
import { WaitButton } from "../../waiting/Join";
import { IdleTerms, TermsInWords } from "../terms";
import { StartFields, WholeField } from "./fields";
import type { Span } from "./layout";

type Choice = Pick<BookingQuote, "instance_type" | "count" | "zone">;

interface Wish {
  gpus: number;
  start: number;
  hours: number;
  every: string;
  lastDay: string;
  cluster?: string;
  /** An alternative's, in place of the server's own. */
  choice?: Choice;
}

const choiceOf = ({ instance_type, count, zone }: Choice): Choice => ({ instance_type, count, zone });

function timesOf({ start, hours, every, lastDay }: Wish, now: number): Record<string, string | number> {
  const begun = start <= now && now < start + HOUR_MS;
  if (begun && every) throw new ApiError("A repeat starts on the hour. Choose a later one.");
  const once = { start: isoTime(begun ? now - (now % 1000) : start), seconds: hours * 3600 };
  if (!every) return once;
  if (!isDate(lastDay)) throw new ApiError("Choose the last day of the repeats.");
  return { ...once, every, until: isoTime(startOfDay(addDays(lastDay, 1))) };
}

/** Where only whole nodes are sold, someone whose one cluster is Slurm's most likely means to run jobs. */
function usualCluster([only, ...others]: Cluster[], catalog: Catalog, account: string): string | undefined {
  if (only?.scheduler !== "slurm" || others.length > 0) return undefined;
  const hasSizes = catalog.pools.some(({ part_of }) => part_of);
  return !hasSizes && Object.values(only.grants).includes(account) ? only.name : undefined;
}

type ChoicesProps = { wish: Wish; clusters: Cluster[]; change: (changes: Partial<Wish>) => void };

function Choices({ wish, clusters, change }: ChoicesProps): JSX.Element {
  return (
    <>
      <div class="fields compact">
        <WholeField label="GPUs" value={wish.gpus} onValue={(gpus) => change({ gpus, choice: undefined })} />
        <StartFields start={wish.start} hourly onStart={(start) => change({ start })} />
        <WholeField label="Hours" value={wish.hours} onValue={(hours) => change({ hours })} />
      </div>
      <div class="fields">
        <Select
          label="Repeat"
          value={wish.every}
          options={[
            ["", "Never"],
            ["day", "Every day"],
            ["week", `Every ${timeAs("longWeekday", wish.start)}`],
          ]}
          onChange={(event) => change({ every: event.currentTarget.value })}
        />
        {wish.every && (
          <Field
            label="Last day"
            type="date"
            required
            value={wish.lastDay}
            onInput={(event) => change({ lastDay: event.currentTarget.value })}
          />
        )}
        {clusters.length > 0 && (
          <Select
            label="Cluster"
            value={wish.cluster ?? ""}
            options={[["", "None: I log in to machines"], ...optionsOf(clusters.map(({ name }) => name))]}
            onChange={(event) =>
              change({ cluster: event.currentTarget.value || undefined, choice: undefined })
            }
          />
        )}
      </div>
    </>
  );
}

const KINDS: Record<string, string> = {
  earlier: "Earlier",
  later: "Later",
  scattered: "In more machines",
  larger: "More GPUs",
  smaller: "Fewer GPUs",
};

function NoRoom(props: {
  quote: BookingQuote;
  wait: JSX.Element;
  onTake: (it: BookingAlternative) => void;
}): JSX.Element {
  const { code, reason, dates, alternatives } = props.quote;
  const missed = dates.filter(({ fits }) => !fits);
  return (
    <>
      <p class="notice warn" role="status">
        {withPlainTimes(reason ?? "")}
      </p>
      {dates.length > 1 && missed.length > 0 && (
        <Facts of={[["No room on", missed.map(({ start }) => timeAs("day", start)).join(", ")]]} />
      )}
      <div class="alternatives" role="group" aria-label="What would fit">
        {alternatives.map((it, index) => (
          <button key={index} type="button" onClick={() => props.onTake(it)}>
            {KINDS[it.kind] ?? "Instead"}: {spanInWords(it)}
            <small>
              {countOf(it.gpus, "GPU")} as {it.count} × {it.instance_type}
              {showsMoney(it.total) && `, ${dollars(it.total)}`}
            </small>
          </button>
        ))}
      </div>
      {code === NO_ROOM && dates.length <= 1 && props.wait}
    </>
  );
}

function Offer({
  quote,
  wish: { gpus: asked, cluster },
  catalog,
}: {
  quote: BookingQuote;
  wish: Wish;
  catalog: Catalog;
}): JSX.Element {
  const { dates, gpus } = quote;
  const [first, last] = [dates[0]!, dates.at(-1)!];
  const early = Date.parse(first.end) - Date.parse(first.terminate_at);
  return (
    <>
      <Facts
        of={[
          [
            "You get",
            <>
              {gpus} × {quote.accelerator}
              {gpus > asked &&
                `, since ${cluster ? "a cluster takes whole nodes" : `${asked} is not a size that is sold`}`}
              <small class="under">
                {quote.count} × {quote.instance_type} in {quote.zone}
                {cluster && `, handed to ${cluster}`}
              </small>
            </>,
          ],
          [dates.length > 1 ? "First" : "When", spanInWords(first)],
          dates.length > 1 && ["Last", `${spanInWords(last)} (${dates.length} dates)`],
          ...costFacts("Fee", quote.total, gpus * dates.reduce((sum, date) => sum + hoursOf(date), 0)),
        ]}
      />
      <p class="notice">
        {Number(quote.total) > 0 && "The fee is charged now. "}
        <TermsInWords terms={quote.change_terms} /> {dates.length > 1 && "Each date has its own terms. "}
        {early > 0 && `${cluster ? "Its work is" : "Machines are"} ended ${duration(early)} before the end. `}
      </p>
      <SilenceWarning cluster={cluster} />
      <IdleTerms catalog={catalog} form="blocks" />
    </>
  );
}

type Props = Closable & { catalog: Catalog; span: Span; gpus: number; accelerator: string; open: Open };

export function NewBooking({ catalog, span, gpus, accelerator, open, onClose }: Props): JSX.Element {
  const now = useNow(10_000);
  const { me } = useSession();
  const clusters = useQuery(() => list<Cluster>("/v1/clusters", "clusters")).data ?? [];
  const [chosen, setWish] = useState<Wish>({
    gpus,
    start: span.start,
    // One that starts now runs on to a whole hour.
    hours: Math.max(1, Math.floor((span.end - Math.max(span.start, now)) / HOUR_MS)),
    every: "",
    lastDay: addDays(dateAt(span.start), 28),
  });
  const wish = { cluster: usualCluster(clusters, catalog, me.account_id), ...chosen };
  const change = (changes: Partial<Wish>): void => setWish((old) => ({ ...old, ...changes }));
  const take = (it: BookingAlternative): void => {
    // One that starts at once starts within an hour.
    const start = wish.start + Math.floor((Date.parse(it.start) - wish.start) / HOUR_MS) * HOUR_MS;
    change({ gpus: it.gpus, start, choice: choiceOf(it) });
  };
  const what = { ...(wish.choice ?? { gpus: wish.gpus, accelerator }), cluster: wish.cluster };
  const wanted = { what, start: wish.start, end: wish.start + wish.hours * HOUR_MS };
  const order: Order<BookingQuote> = {
    title: `Book ${accelerator} GPUs`,
    choices: <Choices wish={wish} clusters={clusters} change={change} />,
    question: JSON.stringify(wish),
    quote: async () => {
      if (Number.isNaN(wish.gpus + wish.hours)) throw new ApiError("Give whole numbers of GPUs and hours.");
      return get("/v1/booking-quote", { ...what, ...timesOf(wish, now) });
    },
    show: (quote) =>
      quote.fits ? (
        <Offer quote={quote} wish={wish} catalog={catalog} />
      ) : (
        <NoRoom
          quote={quote}
          wait={<WaitButton catalog={catalog} wanted={wanted} open={open} />}
          onTake={take}
        />
      ),
    fields: <NameField />,
    verb: ({ fits, total }) => (!fits ? undefined : Number(total) > 0 ? `Pay ${dollars(total)}` : "Book it"),
    place: (quote, values) => ({
      what:
        `Book ${quote.gpus} × ${quote.accelerator} on ${spanInWords(quote.dates[0]!)}` +
        `${wish.every && ` and every ${wish.every} until ${wish.lastDay}`}${forFee(quote.total)}`,
      method: "POST",
      route: "/v1/bookings",
      body: {
        ...choiceOf(quote),
        ...timesOf(wish, now),
        cluster: wish.cluster,
        max_total: quote.total,
        tags: values.tags(),
      },
      books: true,
    }),
  };
  return <OrderDialog order={order} onClose={onClose} />;
}
