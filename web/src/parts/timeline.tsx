import type { JSX } from "preact";
import type { Time } from "../api/types";
import { DAY_MS, timeAs } from "../format";
import { choose } from "../route";
import { Select } from "./forms";

const LENGTHS = [7, 14, 28, 56, 182, 364];
const TICKS = 7;

/** A stretch of whole UTC days, laid out from 0 to 100 per cent. */
export class Scale {
  readonly start: number;
  readonly days: number;

  constructor(now: number, days: string | undefined, daysBefore = 0) {
    this.days = LENGTHS.includes(Number(days)) ? Number(days) : 28;
    this.start = (Math.floor(now / DAY_MS) - daysBefore) * DAY_MS;
  }

  at(time: Time | number | null): number {
    if (time === null) return 100;
    return Math.min(100, Math.max(0, ((new Date(time).getTime() - this.start) / (this.days * DAY_MS)) * 100));
  }
}

export type DayRange = Pick<Scale, "start" | "days">;

export function Axis({ scale }: { scale: DayRange }): JSX.Element {
  return (
    <div class="axis" aria-hidden="true">
      {Array.from({ length: TICKS }, (_, tick) => (
        <span key={tick}>{timeAs("day", scale.start + (tick * scale.days * DAY_MS) / TICKS)}</span>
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
