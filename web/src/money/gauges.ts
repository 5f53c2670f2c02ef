import { list, type Parameters } from "../api/client";
import type { Budget } from "../api/types";
import { dollars, gpuHours, hours, timeAs } from "../format";

/** One limit of a budget, or one thing that it counts with no limit. */
export interface Gauge {
  used: number;
  limit: number | null;
  /** With its unit, and without where that can be left to follow. */
  full: (value: number) => string;
  short: (value: number) => string;
}

const NEARLY_SPENT = 0.8;

export const listBudgets = (wish: Parameters): Promise<Budget[]> => list("/v1/budgets", "budgets", wish);

export function gaugesOf(it: Budget): [hours: Gauge, money: Gauge] {
  const limit = it.spend_limit === null ? null : Number(it.spend_limit);
  return [
    { used: it.gpu_hours, limit: it.gpu_hours_limit, full: gpuHours, short: hours },
    { used: Number(it.spend), limit, full: dollars, short: dollars },
  ];
}

export const leftOf = ({ used, limit }: Gauge): number => Math.max(0, (limit ?? Infinity) - used);

export function lookOf({ used, limit }: Gauge): "" | "warn" | "bad" {
  if (limit === null) return "";
  return used >= limit ? "bad" : used >= limit * NEARLY_SPENT ? "warn" : "";
}

export function periodOf({ per, start }: Budget, now: number): string {
  if (Date.parse(start) <= now) return `this ${per}`;
  return per === "week" ? `in the week of ${timeAs("day", start)}` : `in ${timeAs("month", start)}`;
}
