// Dragging and the arrow keys both shape a draft: a span of hours, for a new booking or for one that exists.

import type { DOMAttributes } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Reservation } from "../../api/types";
import { daysLater, HOUR_MS } from "../../localTime";
import type { Span } from "./layout";

export interface Draft extends Span {
  booking?: Reservation;
}

export const draftOf = (booking: Reservation): Draft => ({
  booking,
  start: Date.parse(booking.start),
  end: Date.parse(booking.end ?? booking.start),
});

export const hoursBetween = (one: number, other: number): Draft => ({
  start: Math.min(one, other),
  end: Math.max(one, other) + HOUR_MS,
});

export function isChanged(draft: Draft): boolean {
  const before = draft.booking && draftOf(draft.booking);
  return draft.start !== before?.start || draft.end !== before.end;
}

/** If a booking has begun or is final, only its end can move. */
function shifted(draft: Draft, by: number, endOnly: boolean): Draft {
  if (endOnly || draft.booking?.state !== "scheduled" || !draft.booking.change_terms)
    return { ...draft, end: Math.max(draft.start + HOUR_MS, draft.end + by) };
  return { ...draft, start: draft.start + by, end: draft.end + by };
}

/** Where an arrow key leads from an hour. */
export function stepFrom(time: number, key: string): number | undefined {
  if (key === "ArrowUp" || key === "ArrowDown") return time + (key === "ArrowUp" ? -HOUR_MS : HOUR_MS);
  if (key === "ArrowLeft" || key === "ArrowRight") return daysLater(time, key === "ArrowLeft" ? -1 : 1);
  return undefined;
}

export function nudged(draft: Draft, { key, shiftKey }: KeyboardEvent): Draft | undefined {
  const from = shiftKey ? draft.end : draft.start;
  const to = stepFrom(from, key);
  return to === undefined ? undefined : shifted(draft, to - from, shiftKey);
}

function hourUnder({ clientX, clientY }: PointerEvent): number | undefined {
  const cell = document.elementsFromPoint(clientX, clientY).find((it) => it.hasAttribute("data-hour"));
  return cell && Number(cell.getAttribute("data-hour"));
}

// A finger that moves sooner than this is scrolling the page.
const HOLD_MS = 350;
const EDGE_PX = 32;

interface Drag {
  draftAt: (hour: number) => Draft;
  origin: number;
  /** False while a finger may yet be scrolling or tapping. */
  gripped: boolean;
  draft?: Draft;
  timer?: number;
}

export interface Dragging {
  draft?: Draft;
  setDraft: (draft?: Draft) => void;
  /** For the pointer going down on an hour, a booking, or a booking's end. */
  grip: (event: PointerEvent, booking?: Reservation, endOnly?: boolean) => void;
  /** For the element that holds them all. */
  handlers: DOMAttributes<HTMLDivElement>;
}

export function useDragging(onDrop: (draft: Draft) => void): Dragging {
  const [draft, setDraft] = useState<Draft>();
  const self = useRef<{ drag?: Drag; dropped: boolean }>({ dropped: false }).current;
  const shape = (drag: Drag, hour: number): void => setDraft((drag.draft = drag.draftAt(hour)));
  const release = (): void => {
    clearTimeout(self.drag?.timer);
    self.drag = undefined;
    setDraft(undefined);
  };
  const grip: Dragging["grip"] = (event, booking, endOnly = false) => {
    release();
    const origin = hourUnder(event);
    if (origin === undefined || event.button !== 0 || !event.isPrimary) return;
    const draftAt = (hour: number): Draft =>
      booking ? shifted(draftOf(booking), hour - origin, endOnly) : hoursBetween(origin, hour);
    const drag: Drag = { draftAt, origin, gripped: event.pointerType === "mouse" || endOnly };
    self.drag = drag;
    // So that a button let go outside the grid still ends the drag.
    (event.target as Element).setPointerCapture(event.pointerId);
    if (drag.gripped) return;
    drag.timer = setTimeout(() => {
      drag.gripped = true;
      shape(drag, origin);
    }, HOLD_MS);
  };
  // The click that ends a drag must not act too.
  const afterDrop = (event: Event): void => {
    if (!self.dropped) return;
    if (event.cancelable) event.preventDefault();
    event.stopPropagation();
  };
  const handlers: Dragging["handlers"] = {
    onPointerDownCapture: () => (self.dropped = false),
    onKeyDownCapture: ({ key }) => {
      self.dropped = key === "Escape" && self.drag !== undefined;
      if (key === "Escape") release();
    },
    onPointerMove: (event) => {
      if (!self.drag?.gripped) return;
      scrollBy(0, event.clientY < EDGE_PX ? -12 : event.clientY > innerHeight - EDGE_PX ? 12 : 0);
      const hour = hourUnder(event);
      if (hour !== undefined && (self.drag.draft || hour !== self.drag.origin)) shape(self.drag, hour);
    },
    onPointerUp: () => {
      const dropped = self.drag?.draft;
      release();
      self.dropped ||= dropped !== undefined;
      if (dropped && isChanged(dropped)) onDrop(dropped);
    },
    onPointerCancel: release,
    onTouchMove: (event) => self.drag?.gripped && event.cancelable && event.preventDefault(),
    onContextMenu: (event) => self.drag && event.preventDefault(),
    onTouchEnd: afterDrop,
    onClickCapture: afterDrop,
  };
  return { draft, setDraft, grip, handlers };
}
