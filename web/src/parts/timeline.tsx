import type { JSX } from "preact";
import type { Time } from "../api/types";
import { timeAs } from "../format";
import { addDays, dateAt, DAY_MS, startOfDay } from "../localTime";
import { choose } from "../route";
import { Select } from "./forms";

const LENGTHS = [7, 14, 28, 56, 182, 364];
const TICKS = 7;

/** A stretch of the fleet's days, laid out from 0 to 100 per cent. */
export class Scale {
  readonly start: number;
  readonly end: number;
  readonly days: number;

  constructor(now: number, days: string | undefined, daysBefore = 0) {
    this.days = LENGTHS.includes(Number(days)) ? Number(days) : 28;
    this.start = startOfDay(addDays(dateAt(now), -daysBefore));
    this.end = startOfDay(addDays(dateAt(now), this.days - daysBefore));
  }

  at(time: Time | number | null): number {
    if (time === null) return 100;
    return Math.min(
      100,
      Math.max(0, ((new Date(time).getTime() - this.start) / (this.end - this.start)) * 100),
    );
  }
}

/** Of UTC days, unless it is a Scale. */
export type DayRange = Pick<Scale, "start" | "days">;

export function Axis({ scale }: { scale: DayRange }): JSX.Element {
  const first = scale instanceof Scale ? Date.parse(dateAt(scale.start)) : scale.start;
  return (
    <div class="axis" aria-hidden="true">
      {Array.from({ length: TICKS }, (_, tick) => (
        <span key={tick}>{timeAs("utcDay", first + (tick * scale.days * DAY_MS) / TICKS)}</span>
      ))}
    </div>
  );
}

/** `other` names what is shown when no length is chosen, if that is not a length. */
export function ScaleChoice({ scale, other }: { scale?: DayRange; other?: string }): JSX.Element {
  const lengths = LENGTHS.map((days): [string, string] => [
    String(days),
    days === 7 ? "1 week" : `${days / 7} weeks`,
  ]);
  return (
    <Select
      label="Show"
      value={String(scale?.days ?? "")}
      options={other ? [["", other], ...lengths] : lengths}
      onChange={(event) => choose({ days: event.currentTarget.value })}
    />
  );
}

/** Steps the date that the view's address calls `from`, between `first` and `last`. */
export function WeekSteps({
  from,
  first,
  last,
}: {
  from: string;
  first: string;
  last?: string;
}): JSX.Element {
  const go = (date: string): void => choose({ from: date > first ? date : null });
  const atEnd = last !== undefined && addDays(from, 7) > last;
  return (
    <div class="steps" role="group" aria-label="Weeks">
      <button aria-label="Previous week" aria-disabled={from <= first} onClick={() => go(addDays(from, -7))}>
        ‹
      </button>
      <button onClick={() => go(first)}>Today</button>
      <button aria-label="Next week" aria-disabled={atEnd} onClick={() => atEnd || go(addDays(from, 7))}>
        ›
      </button>
    </div>
  );
}
