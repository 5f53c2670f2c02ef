// What a block's buyer may do later, in words.

import type { JSX } from "preact";
import type { Catalog, ChangeTerms, Time } from "../api/types";
import { duration, showsMoney, timeAs } from "../format";
import { isoTime } from "../localTime";
import { useNow } from "../session";

export const sellsHours = (catalog: Catalog): boolean => catalog.block_step_seconds === 3600;

/** The terms that a block would get today. Null means that it would be final. */
export function termsFor(catalog: Catalog, start: Time): ChangeTerms | null {
  const { free_cancellation_seconds: notice, give_back_refund_percent: refund_percent } = catalog;
  if (notice === null && refund_percent === 0) return null;
  return { free_until: notice === null ? null : isoTime(Date.parse(start) - notice * 1000), refund_percent };
}

export function TermsInWords({ terms }: { terms: ChangeTerms | null }): JSX.Element {
  const now = useNow();
  if (!terms) return <>A block cannot be cancelled.</>;
  if (!showsMoney()) return <>You may change it, or give back what you do not need.</>;
  const { free_until, refund_percent } = terms;
  const rest = refund_percent > 0 ? `refunded at ${refund_percent}%` : "not refunded";
  if (!free_until || Date.parse(free_until) < now) return <>Time that you give back is {rest}.</>;
  return (
    <>
      Change or cancel it with a full refund until {timeAs("hour", free_until)}. After that, time that you
      give back is {rest}.
    </>
  );
}

export function noShowInWords({ no_show_after_seconds: after }: Catalog): string {
  return after === null
    ? ""
    : `It is released if nothing has run in it ${duration(after * 1000)} after its start.`;
}
