import type { Hold } from "../api/types";
import { heldFrom } from "./holds";

/** Part of a hold, on neighbouring rows. */
export interface Piece {
  hold: Hold;
  row: number;
  rows: number;
}

/**
 * Gives each hold its rows, in one piece where a gap allows. A row is no particular node or GPU: the calendar
 * sells counts. Interruptible work takes the last `sellable` rows, since it uses no spares, and so may lie
 * under later holds.
 */
export function stack(
  holds: Hold[],
  rows: number,
  sellable: number,
  rowsOf: (hold: Hold) => number,
): Piece[] {
  const takenUntil = new Array<number>(rows).fill(0);
  const spans = holds.map((hold) => ({
    hold,
    start: Date.parse(heldFrom(hold)),
    end: hold.end ? Date.parse(hold.end) : Infinity,
    yields: hold.kind === "interruptible",
  }));
  spans.sort((a, b) => a.start - b.start || rowsOf(b.hold) - rowsOf(a.hold));
  const pieces: Piece[] = [];
  for (const { hold, start, end, yields } of spans) {
    if (yields) continue;
    const gaps = gapsAt(takenUntil, start);
    const whole = gaps.find((gap) => gap.rows >= rowsOf(hold));
    let left = rowsOf(hold);
    for (const gap of whole ? [whole] : gaps) {
      if (left === 0) break;
      const piece = { hold, row: gap.row, rows: Math.min(left, gap.rows) };
      takenUntil.fill(end, piece.row, piece.row + piece.rows);
      pieces.push(piece);
      left -= piece.rows;
    }
  }
  let row = sellable;
  const beneath = spans
    .filter(({ yields }) => yields)
    .map(({ hold }) => ({ hold, row: (row -= rowsOf(hold)), rows: rowsOf(hold) }));
  return [...beneath, ...pieces];
}

function gapsAt(takenUntil: number[], time: number): { row: number; rows: number }[] {
  const gaps: { row: number; rows: number }[] = [];
  takenUntil.forEach((until, row) => {
    if (until > time) return;
    const last = gaps.at(-1);
    if (last && last.row + last.rows === row) last.rows++;
    else gaps.push({ row, rows: 1 });
  });
  return gaps;
}
