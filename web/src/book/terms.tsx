// The terms on which things are sold, and the same in words.

import type { JSX } from "preact";
import type { Catalog, ChangeTerms, Form, Time } from "../api/types";
import { countOf, duration, showsMoney, timeAs } from "../format";
import { isoTime } from "../localTime";
import { useNow } from "../session";

export const sellsHours = (catalog: Catalog): boolean => catalog.block_step_seconds === 3600;

const LONGEST_DAYS = 182;

export function blockLengths(catalog: Catalog): [string, string][] {
  return Array.from({ length: LONGEST_DAYS }, (_, index) => index + 1)
    .filter((days) => catalog.any_block_days || days <= 14 || days % 7 === 0)
    .map((days) => [String(days), countOf(days, "day")]);
}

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

export const loanInWords = (percent: number): string =>
  "Your own launch takes a lent slot back, after two minutes' notice to the borrower." +
  (showsMoney() ? ` You are credited ${percent}% of what a borrower pays.` : "");

export const reclaimInWords = (seconds: number): string =>
  `It is taken back if its GPUs are measured as idle for ${duration(seconds * 1000)}`;

/** What becomes of a purchase that goes unused. One that starts now and has no end is not `dated`. */
export function IdleTerms(props: { catalog: Catalog; form: Form; dated?: boolean }): JSX.Element | null {
  const { catalog, form, dated = true } = props;
  const { no_show_after_seconds: noShow, reclaim_idle_after_seconds: idle } = catalog;
  const losses = [
    dated && noShow && `It is released if nothing has run in it ${duration(noShow * 1000)} after its start.`,
    idle && `${reclaimInWords(idle)}${catalog.idle_exempt ? ", though your account is exempt for now" : ""}.`,
  ].filter((words) => words && form !== "subscriptions");
  const refund =
    catalog.give_back_refund_percent > 0
      ? `refunded at ${catalog.give_back_refund_percent}%`
      : "not refunded";
  const warning = `You are warned halfway${form === "blocks" && showsMoney() ? `, and time that you lose is ${refund}` : ""}.`;
  const lending = catalog.lend_by_default
    ? `Its idle slots are lent to interruptible work until you stop that. ${loanInWords(catalog.lending_credit_percent)}`
    : `You may lend its idle slots${showsMoney() ? `, for ${catalog.lending_credit_percent}% of what a borrower pays` : ""}.`;
  const all = [...losses, losses.length > 0 && warning, form !== "pods" && lending].filter(Boolean);
  return all.length > 0 ? <p class="notice">{all.join(" ")}</p> : null;
}
