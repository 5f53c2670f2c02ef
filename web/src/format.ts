import type { HoldKind, Money, Reservation, Time } from "./api/types";

export const DAY_MS = 86_400_000;

export const KIND_NAMES: Record<HoldKind, string> = {
  blocks: "Capacity block",
  reservations: "Capacity reservation",
  pods: "Pod reservation",
  subscriptions: "Node subscription",
  "on-demand": "On demand",
  interruptible: "Interruptible",
  maintenance: "Maintenance",
};

const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const whole = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  maximumFractionDigits: 0,
});
const plain = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const dollars = (amount: Money | number): string => cents.format(Number(amount));
export const wholeDollars = (amount: Money | number): string => whole.format(Number(amount));
export const rounded = (value: number): string => plain.format(value);
export const countOf = (count: number, noun: string): string =>
  `${rounded(count)} ${noun}${count === 1 ? "" : "s"}`;

const date = { day: "numeric", month: "short" } as const;
const clock = { hour: "2-digit", minute: "2-digit" } as const;
const formats = {
  day: new Intl.DateTimeFormat("en-GB", { ...date, timeZone: "UTC" }),
  date: new Intl.DateTimeFormat("en-GB", { ...date, year: "numeric", timeZone: "UTC" }),
  weekday: new Intl.DateTimeFormat("en-GB", { weekday: "short", timeZone: "UTC" }),
  utc: new Intl.DateTimeFormat("en-GB", {
    ...date,
    ...clock,
    year: "numeric",
    timeZone: "UTC",
    timeZoneName: "short",
  }),
  clock: new Intl.DateTimeFormat("en-GB", { ...clock, timeZone: "UTC", timeZoneName: "short" }),
  local: new Intl.DateTimeFormat("en-GB", { ...date, ...clock, timeZoneName: "short" }),
};

export function timeAs(format: keyof typeof formats, time: Time | number): string {
  return formats[format].format(new Date(time));
}

/** The two largest units: 6d 23h, 12m 5s. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  const first = parts.findIndex((part) => !part.startsWith("0"));
  if (first < 0) return "0s";
  return parts
    .slice(first, first + 2)
    .filter((part) => !part.startsWith("0"))
    .join(" ");
}

/** From a datetime-local field that is labelled UTC, and back. */
export const fromField = (value: string): Time | null => (value ? `${value.slice(0, 16)}:00Z` : null);
export const toField = (time: Time | null): string => time?.slice(0, 16) ?? "";

export function titleOf({ count, pods, instance_type }: Reservation): string {
  return pods
    ? `${countOf(count, "pod")} of ${pods.shape.gpus} × ${pods.shape.accelerator}`
    : `${count} × ${instance_type}`;
}

/** Safe to paste into a POSIX shell, whatever the fleet calls its types. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
