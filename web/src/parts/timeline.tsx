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

export function Axis({ scale }: { scale: Scale }): JSX.Element {
  return (
    <div class="axis" aria-hidden="true">
      {Array.from({ length: TICKS }, (_, tick) => (
        <span key={tick}>{timeAs("day", scale.start + (tick * scale.days * DAY_MS) / TICKS)}</span>
      ))}
    </div>
  );
}

export function ScaleChoice({ scale }: { scale: Scale }): JSX.Element {
  return (
    <Select
      label="Show"
      value={String(scale.days)}
      options={LENGTHS.map((days) => [String(days), days === 7 ? "1 week" : `${days / 7} weeks`])}
      onChange={(event) => choose({ days: event.currentTarget.value })}
    />
  );
}
