// Joining the wait list, from wherever there turned out to be no room.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, PoolCalendar, WaitBooking, WaitChoice, WaitQuote } from "../api/types";
import { blockLengths, IdleTerms, sellsHours, termsFor, TermsInWords } from "../book/terms";
import { StartFields } from "../book/week/fields";
import type { Span } from "../book/week/layout";
import { countOf, dollars, duration, forFee, hoursOf, showsMoney, spanInWords } from "../format";
import { dateAt, DAY_MS, isoTime, startOfDay } from "../localTime";
import { Buttons, type Closable, Dialog, type Open, type Order, OrderDialog } from "../parts/dialogs";
import { costFacts, Facts } from "../parts/display";
import { MoneyField, NameField } from "../parts/forms";
import { SilenceWarning } from "../parts/silence";
import { Loaded } from "../parts/states";
import { mayBook } from "../roles";
import { useNow, useSession } from "../session";
import { choicesInWords, windowInWords } from "./words";

/** What did not fit. Its span need not be one that is sold. */
export interface Wanted extends Span {
  what: (WaitChoice | { gpus: number; accelerator: string }) & { cluster?: string };
  /** The latest start to propose, if that is not `start`. */
  latest?: number;
}

type Props = Closable & { catalog: Catalog; wanted: Wanted };

interface Proposal {
  /** The start that stands for "as soon as there is room". */
  soonest: number;
  start: number;
  latest: number;
  seconds: number;
}

/** The block that covers what was wanted. `boundary` is any time at which one of the fleet's days begins. */
function propose(catalog: Catalog, wanted: Wanted, boundary: number, now: number): Proposal {
  const [hourly, step] = [sellsHours(catalog), catalog.block_step_seconds * 1000];
  const floor = (time: number): number => {
    const from = hourly ? startOfDay(dateAt(time)) : boundary;
    return from + Math.floor((time - from) / step) * step;
  };
  const next = floor(now) + step;
  const soonest = hourly ? floor(now) : next;
  const start = Math.max(soonest, floor(wanted.start));
  const steps = Math.ceil((wanted.end - (wanted.start > now ? floor(wanted.start) : wanted.start)) / step);
  const sold = hourly ? undefined : blockLengths(catalog).find(([days]) => Number(days) >= steps)?.[0];
  const latest = wanted.latest ?? (wanted.start > now ? start : now + DAY_MS);
  return {
    soonest,
    start,
    latest: Math.max(start, next, floor(latest)),
    seconds: Number(sold ?? steps) * catalog.block_step_seconds,
  };
}

function AtOnce({
  quote,
  block,
  catalog,
}: {
  quote: WaitQuote;
  block: WaitBooking;
  catalog: Catalog;
}): JSX.Element {
  return (
    <>
      <Facts
        of={[
          [
            "You get",
            <>
              A block of {countOf(quote.gpus, "GPU")}
              <small class="under">{choicesInWords({ choices: [block] })}</small>
            </>,
          ],
          ["When", spanInWords(block)],
          ...costFacts("Cost", block.fee, quote.gpus * hoursOf(block)),
        ]}
      />
      <p class="notice">
        There is room then, so it is booked at once and does not wait. To wait for an earlier start, bring the
        latest start forward. If someone takes that time before you confirm, you get the next free time, or
        wait for one
        {showsMoney(quote.highest_total) && `, and pay at most ${dollars(quote.highest_total)}`}.{" "}
        <TermsInWords terms={termsFor(catalog, block.start)} />
      </p>
      <IdleTerms catalog={catalog} form="blocks" />
    </>
  );
}

function Offer({ quote, catalog }: { quote: WaitQuote; catalog: Catalog }): JSX.Element {
  if (quote.booked) return <AtOnce quote={quote} block={quote.booked} catalog={catalog} />;
  return (
    <>
      <Facts
        of={[
          [
            "You wait for",
            <>
              A block of {countOf(quote.gpus, "GPU")} for {duration(quote.seconds * 1000)}
              <small class="under">
                {choicesInWords(quote)}
                {sellsHours(catalog) &&
                  quote.start !== quote.start_by &&
                  ". If it starts between two hours, it runs on to a whole hour."}
              </small>
            </>,
          ],
          ["It starts", windowInWords(quote)],
          ["Place in line", quote.place],
          ...costFacts("At most", quote.highest_total, (quote.gpus * quote.seconds) / 3600),
        ]}
      />
      <p class="notice">
        It is booked{showsMoney(quote.highest_total) && " and charged"} as soon as there is room, with no
        further question, on the terms of that day. For now they are these.{" "}
        <TermsInWords terms={termsFor(catalog, quote.start)} />
      </p>
      <IdleTerms catalog={catalog} form="blocks" />
    </>
  );
}

function Request({ catalog, wanted, boundary, onClose }: Props & { boundary: number }): JSX.Element {
  const now = useNow();
  const [proposal] = useState(() => propose(catalog, wanted, boundary, now));
  const [start, setStart] = useState(proposal.start);
  const [latest, setLatest] = useState(proposal.latest);
  const [most, setMost] = useState("");
  const moveStart = (time: number): void => {
    setStart(time);
    setLatest(Math.max(time, latest));
  };
  const wish = {
    ...wanted.what,
    start: start === proposal.soonest ? undefined : isoTime(start),
    start_by: isoTime(latest),
    seconds: proposal.seconds,
    max_total: most || undefined,
  };
  const order: Order<WaitQuote> = {
    title: "Join the wait list",
    choices: (
      <>
        <div class="fields">
          <StartFields name="Earliest" start={start} hourly={sellsHours(catalog)} onStart={moveStart} />
        </div>
        <div class="fields">
          <StartFields name="Latest" start={latest} hourly={sellsHours(catalog)} onStart={setLatest} />
        </div>
        {showsMoney() && (
          <MoneyField
            label="Highest cost"
            placeholder="The most that it could cost today"
            onInput={(event) => setMost(event.currentTarget.value.trim())}
          />
        )}
      </>
    ),
    question: JSON.stringify(wish),
    quote: () => get("/v1/wait-quote", wish),
    show: (quote) => (
      <>
        <Offer quote={quote} catalog={catalog} />
        <SilenceWarning cluster={wanted.what.cluster} />
      </>
    ),
    fields: <NameField />,
    verb: ({ booked, highest_total: total }) =>
      booked
        ? `Book it${forFee(booked.fee)}`
        : showsMoney(total)
          ? `Join, to pay up to ${dollars(total)}`
          : "Join",
    place: (quote, values) => ({
      what: `Wait for ${choicesInWords(quote)}, for ${duration(quote.seconds * 1000)}`,
      method: "POST",
      route: "/v1/wait-list",
      body: { ...wish, max_total: quote.highest_total, tags: values.tags() },
      books: true,
    }),
  };
  return <OrderDialog order={order} onClose={onClose} />;
}

function Join(props: Props): JSX.Element {
  const boundary = useQuery(
    async () => Date.parse((await list<PoolCalendar>("/v1/calendar", "pools", { days: 1 }))[0]!.days[0]!.end),
    [],
    { live: false },
  );
  if (boundary.data !== undefined) return <Request {...props} boundary={boundary.data} />;
  return (
    <Dialog title="Join the wait list" onClose={props.onClose}>
      <Loaded query={boundary}>{() => null}</Loaded>
      <Buttons onClose={props.onClose} />
    </Dialog>
  );
}

/** Its dialog takes the place of any that `open` has opened. */
export function WaitButton(props: { catalog: Catalog; wanted: Wanted; open: Open }): JSX.Element | null {
  const { catalog, wanted, open } = props;
  if (!mayBook(useSession().me) || catalog.wait_list_limit === 0) return null;
  return (
    <button
      type="button"
      onClick={() => open((close) => <Join catalog={catalog} wanted={wanted} onClose={close} />)}
    >
      Join the wait list
    </button>
  );
}
