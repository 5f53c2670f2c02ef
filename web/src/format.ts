import type { HoldKind, Money, Reservation, Time } from "./api/types";
import { clockAt, dateAt, HOUR_MS, offsetAt, timeZone } from "./localTime";

export const KIND_NAMES: Record<HoldKind, string> = {
  blocks: "Capacity block",
  reservations: "Capacity reservation",
  pods: "Pod reservation",
  subscriptions: "Node subscription",
  "on-demand": "On demand",
  interruptible: "Interruptible",
  maintenance: "Maintenance",
  leases: "Slurm's queue",
};

const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const whole = new Intl.NumberFormat("en-US", {
  style: "currency",
  currency: "USD",
  maximumFractionDigits: 0,
});
const plain = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

let priced = true;

export function setPriced(value: boolean): void {
  priced = value;
}

/** Where everything is free, money is spoken of only if there is some, as after a charge made by hand. */
export const showsMoney = (...amounts: (Money | number)[]): boolean =>
  priced || amounts.some((amount) => Number(amount) !== 0);

export const dollars = (amount: Money | number): string => cents.format(Number(amount));
export const wholeDollars = (amount: Money | number): string => whole.format(Number(amount));
export const rounded = (value: number): string => plain.format(value);
export const hours = (value: number): string => tenths.format(value);
export const gpuHours = (value: number): string => `${hours(value)} GPU-hour${value === 1 ? "" : "s"}`;
export const forFee = (fee: Money): string => (showsMoney(fee) ? ` for ${dollars(fee)}` : "");
export const payOr = (verb: string, fee: Money): string => (showsMoney(fee) ? `Pay ${dollars(fee)}` : verb);
export const countOf = (count: number, noun: string): string =>
  `${rounded(count)} ${noun}${count === 1 ? "" : "s"}`;

const date = { day: "numeric", month: "short" } as const;
const clock = { hour: "2-digit", minute: "2-digit" } as const;
const zoned = { ...clock, timeZoneName: "short" } as const;
// In the fleet's zone, unless they say otherwise.
const FORMATS = {
  day: date,
  date: { ...date, year: "numeric" },
  weekday: { weekday: "short" },
  longWeekday: { weekday: "long" },
  full: { ...date, ...zoned, year: "numeric" },
  hour: { ...date, ...zoned, weekday: "short" },
  clock: zoned,
  local: { ...date, ...zoned, timeZone: undefined },
  utcDay: { ...date, timeZone: "UTC" },
  utcDate: { ...date, year: "numeric", timeZone: "UTC" },
  month: { month: "long" },
  utcMonth: { month: "long", year: "numeric", timeZone: "UTC" },
} satisfies Record<string, Intl.DateTimeFormatOptions>;
const formatters: Record<string, Intl.DateTimeFormat> = {};

export function timeAs(format: keyof typeof FORMATS, time: Time | number): string {
  const formatter = (formatters[`${format} ${timeZone()}`] ??= new Intl.DateTimeFormat("en-GB", {
    timeZone: timeZone(),
    ...FORMATS[format],
  }));
  return formatter.format(new Date(time));
}

/** Whether the reader's clock shows the fleet's time, so that their own time would add nothing. */
export function isReadersTime(time: Time | number): boolean {
  const date = new Date(time);
  return offsetAt(date.getTime()) === -date.getTimezoneOffset() * 60_000;
}

/** A sentence of the server's, with its times as the console writes them. */
export const withPlainTimes = (text: string): string =>
  text.replaceAll(/\d{4}-\d\d-\d\dT[\d:]{8}(Z|[+-]\d\d:\d\d)/g, (time) => timeAs("hour", time));

/** Tue 5 Jan, 14:00 to 18:00 CET. */
export function spanInWords(span: { start: Time | number; end: Time | number }): string {
  const [start, end] = [new Date(span.start).getTime(), new Date(span.end).getTime()];
  if (dateAt(start) !== dateAt(end) || offsetAt(start) !== offsetAt(end))
    return `${timeAs("hour", start)} to ${timeAs("hour", end)}`;
  return `${timeAs("weekday", start)} ${timeAs("day", start)}, ${clockAt(start)} to ${timeAs("clock", end)}`;
}

export const hoursOf = ({ start, end }: { start: Time; end: Time }): number =>
  (Date.parse(end) - Date.parse(start)) / HOUR_MS;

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

type Typed = Pick<Reservation, "part_of">;

/** What one instance of a pool or reservation is called. That of a size is only part of a node. */
export const unitOf = ({ part_of }: Typed): string => (part_of ? "machine" : "node");

/** The same, as the name of a count. */
export const unitsOf = ({ part_of }: Typed): string => (part_of ? "Machines" : "Nodes");

export function titleOf({ count, pods, instance_type, gpus, part_of }: Reservation): string {
  if (pods) return `${countOf(count, "pod")} of ${pods.shape.gpus} × ${pods.shape.accelerator}`;
  const instances = `${count} × ${instance_type}`;
  return part_of ? `${countOf(gpus, "GPU")} (${instances})` : instances;
}

/** Safe to paste into a POSIX shell, whatever the fleet calls its types. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
