import type { Obstacle, WaitingRequest, WaitQuote } from "../api/types";
import { countOf, duration, spanInWords, timeAs } from "../format";

const MOST_CHOICES_NAMED = 3;

export const OBSTACLES: Record<Obstacle, string> = {
  price: "it would have cost more than its highest cost",
  quota: "it would have gone over a quota",
  budget: "it would have gone over a budget",
  account: "the account could not buy it",
};

export function choicesInWords({ choices }: Pick<WaitQuote, "choices">): string {
  const named = choices
    .slice(0, MOST_CHOICES_NAMED)
    .map((it) => `${it.count} × ${it.instance_type} in ${it.zone}`);
  const rest = choices.length - named.length;
  return [...named, ...(rest > 0 ? [countOf(rest, "other")] : [])].join(", or ");
}

export function windowInWords({ start, start_by }: Pick<WaitQuote, "start" | "start_by">): string {
  return start === start_by
    ? timeAs("hour", start)
    : `Any time from ${spanInWords({ start, end: start_by })}`;
}

export const wishOf = ({ gpus, seconds }: WaitingRequest): string =>
  `${countOf(gpus, "GPU")} for ${duration(seconds * 1000)}`;
