// Where hours and bookings go in the week's grid: a column for each local day, and a row for each hour of the
// clock. An hour that a clock change repeats gets a row of its own, and one that it skips leaves a gap.

import { clockAt, dateAt, HOUR_MS } from "../../localTime";

export interface Span {
  start: number;
  end: number;
}

export interface Cell {
  start: number;
  column: number;
  row: number;
}

export interface Layout {
  dates: string[];
  rows: { label: string; repeated: boolean }[];
  /** In the order of time. */
  cells: Cell[];
}

export function layOut(hours: number[]): Layout {
  const seen = new Set<string>();
  const placed = hours.map((start) => {
    const [date, label] = [dateAt(start), clockAt(start)];
    const hour = Number(label.slice(0, 2));
    const repeated = seen.has(`${date} ${hour}`);
    seen.add(`${date} ${hour}`);
    return { start, date, label, repeated, rank: hour * 2 + Number(repeated) };
  });
  const dates = [...new Set(placed.map(({ date }) => date))];
  const ranks = [...new Set(placed.map(({ rank }) => rank))].sort((a, b) => a - b);
  return {
    dates,
    rows: ranks.map((rank) => placed.find((it) => it.rank === rank)!),
    cells: placed.map((it) => ({
      start: it.start,
      column: dates.indexOf(it.date),
      row: ranks.indexOf(it.rank),
    })),
  };
}

/** The part of a span that falls on one day. */
export interface Stretch {
  first: Cell;
  last: Cell;
}

export function stretchesOf({ cells }: Layout, { start, end }: Span): Stretch[] {
  const stretches: Stretch[] = [];
  for (const cell of cells.filter((it) => it.start < end && it.start + HOUR_MS > start)) {
    const open = stretches.at(-1);
    if (open?.first.column === cell.column) open.last = cell;
    else stretches.push({ first: cell, last: cell });
  }
  return stretches;
}

/** Puts stretches that overlap side by side: each gets one of its group's `lanes`. */
export function inLanes<T extends Stretch>(stretches: T[]): (T & { lane: number; lanes: number })[] {
  const placed = stretches.map((it) => ({ ...it, lane: 0, lanes: 1 }));
  let group: typeof placed = [];
  let lastHours: number[] = [];
  for (const it of placed.toSorted((a, b) => a.first.start - b.first.start)) {
    if (lastHours.every((last) => last < it.first.start)) [group, lastHours] = [[], []];
    const free = lastHours.findIndex((last) => last < it.first.start);
    it.lane = free < 0 ? lastHours.length : free;
    lastHours[it.lane] = it.last.start;
    group.push(it);
    for (const member of group) member.lanes = lastHours.length;
  }
  return placed;
}
