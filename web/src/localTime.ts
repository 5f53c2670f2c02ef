// The days and clocks of the fleet's time zone. A date is text, such as 2027-01-04, and a time is milliseconds.

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
const QUARTER_MS = HOUR_MS / 4;

const clockOf = (timeZone: string): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat("en-US", {
    timeZone,
    hourCycle: "h23",
    year: "numeric",
    month: "numeric",
    day: "numeric",
    hour: "numeric",
    minute: "numeric",
  });

let zone = "UTC";
let clock = clockOf(zone);

/** A zone that is newer than the browser leaves times in UTC, as their labels then say. */
export function setTimeZone(name: string): void {
  try {
    [zone, clock] = [name, clockOf(name)];
  } catch {
    [zone, clock] = ["UTC", clockOf("UTC")];
  }
}

export const timeZone = (): string => zone;

/** What the fleet's clocks show, as 2027-01-04T14:00. */
function readingAt(time: number): string {
  const parts = clock.formatToParts(time);
  const part = (type: string): string => parts.find((it) => it.type === type)!.value.padStart(2, "0");
  return `${part("year")}-${part("month")}-${part("day")}T${part("hour")}:${part("minute")}`;
}

export const dateAt = (time: number): string => readingAt(time).slice(0, 10);
export const clockAt = (time: number): string => readingAt(time).slice(11);
export const offsetAt = (time: number): number =>
  Date.parse(`${readingAt(time)}Z`) - (time - (time % 60_000));

/** Also turns away the years that a date field holds while it is being typed. */
export const isDate = (text = ""): boolean =>
  /^2\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

export const addDays = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export const mondayOf = (date: string): string => addDays(date, -((new Date(date).getUTCDay() + 6) % 7));

/** Found by halving, since a clock change may skip midnight. */
export function startOfDay(date: string): number {
  let [before, within] = [Date.parse(date) - 16 * HOUR_MS, Date.parse(date) + 16 * HOUR_MS];
  while (within - before > QUARTER_MS) {
    const middle = (before + within) / 2;
    if (dateAt(middle) < date) before = middle;
    else within = middle;
  }
  return within;
}

/** The same time of day, or the nearest that there is. */
export function daysLater(time: number, days: number): number {
  const later = time + days * DAY_MS;
  const kept = later + offsetAt(time) - offsetAt(later);
  return clockAt(kept) === clockAt(time) ? kept : later;
}

export const isoTime = (time: number): string => new Date(time).toISOString().replace(".000", "");
