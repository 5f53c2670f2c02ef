// The week's hours, with the account's bookings laid over them.

import type { CSSProperties, JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Reservation } from "../../api/types";
import { countOf, spanInWords, timeAs } from "../../format";
import { clockAt, dateAt, HOUR_MS, startOfDay } from "../../localTime";
import { isMine, mayBook, mayChange } from "../../roles";
import { useNow, useSession } from "../../session";
import {
  type Draft,
  type Dragging,
  draftOf,
  hoursBetween,
  isChanged,
  nudged,
  stepFrom,
  useDragging,
} from "./gestures";
import { inLanes, type Layout, layOut, type Stretch, stretchesOf } from "./layout";

export interface FreeHour {
  start: number;
  free: number;
  /** From 0, if what is wanted does not fit, up to 4, if all is free. */
  level: number;
}

interface GridProps {
  hours: FreeHour[];
  wanted: number;
  bookings: Reservation[];
  onDraft: (draft: Draft) => void;
  onOpen: (booking: Reservation) => void;
}

type Parts = GridProps & { layout: Layout; dragging: Dragging };

// The first row and column are labels.
const areaOf = ({ first, last }: Stretch): CSSProperties => ({
  gridArea: `${first.row + 2} / ${first.column + 2} / ${last.row + 3}`,
});

function Labels({ layout }: { layout: Layout }): JSX.Element {
  const today = dateAt(useNow());
  return (
    <>
      {layout.dates.map((date, column) => (
        <div
          key={date}
          class={date === today ? "day today" : "day"}
          style={{ gridArea: `1 / ${column + 2}` }}
        >
          <small>{timeAs("weekday", startOfDay(date))}</small> {timeAs("day", startOfDay(date))}
        </div>
      ))}
      {layout.rows.map(({ label, repeated }, row) => (
        <small key={row} class="hour" style={{ gridArea: `${row + 2} / 1` }} aria-hidden="true">
          {repeated ? "again" : label}
        </small>
      ))}
    </>
  );
}

/** They are one tab stop, and arrows move within it. */
function Hours({ hours, wanted, layout, dragging, onDraft }: Parts): JSX.Element {
  const now = useNow();
  const books = mayBook(useSession().me);
  const [visited, setVisited] = useState<number>();
  const anchor = useRef(0);
  const names = useMemo(() => layout.cells.map(({ start }) => timeAs("hour", start)), [layout]);
  const open = layout.cells.map(({ start }) => start).filter((start) => start + HOUR_MS > now);
  const stop = open.find((start) => start === visited) ?? open[0];
  const selection = dragging.draft?.booking ? undefined : dragging.draft;
  const onKeyDown = (event: KeyboardEvent, from: number): void => {
    const to = stepFrom(from, event.key);
    if (to === undefined) return;
    event.preventDefault();
    if (!open.includes(to)) return;
    if (!selection) anchor.current = from;
    dragging.setDraft(books && event.shiftKey ? hoursBetween(anchor.current, to) : undefined);
    document.querySelector<HTMLElement>(`[data-hour="${to}"]`)?.focus();
  };
  return (
    <>
      {layout.cells.map((cell, index) => {
        const { start, free, level } = hours[index]!;
        const style = areaOf({ first: cell, last: cell });
        if (start + HOUR_MS <= now)
          return <span key={start} class="cell over" style={style} data-hour={start} />;
        const apart = level === 0 && free >= wanted ? `, but not ${wanted} together` : "";
        return (
          <button
            key={start}
            class={`cell heat-${level}${start <= now ? " present" : ""}`}
            style={style}
            data-hour={start}
            aria-label={`${names[index]}: ${countOf(free, "GPU")} free${apart}`}
            tabIndex={start === stop ? 0 : -1}
            onFocus={() => setVisited(start)}
            onKeyDown={(event) => onKeyDown(event, start)}
            aria-disabled={!books || undefined}
            onPointerDown={(event) => books && dragging.grip(event)}
            onClick={() => books && onDraft(selection ?? hoursBetween(start, start))}
          >
            {free}
          </button>
        );
      })}
    </>
  );
}

function Bookings({ bookings, layout, dragging, onDraft, onOpen }: Parts): JSX.Element {
  const { me } = useSession();
  const { draft, grip, setDraft } = dragging;
  const pieces = inLanes(
    bookings.flatMap((booking) => stretchesOf(layout, draftOf(booking)).map((it) => ({ ...it, booking }))),
  );
  return (
    <>
      {pieces.map((piece) => {
        const { booking, lane, lanes } = piece;
        const held = draftOf(booking);
        const own = draft?.booking?.id === booking.id ? draft : undefined;
        const [mine, movable] = [isMine(me, booking), mayChange(me, booking)];
        const owner = booking.user ?? me.account_name;
        const size = countOf(booking.gpus, "GPU");
        const onKeyDown = (event: KeyboardEvent): void => {
          const next = nudged(own ?? held, event);
          if (!next || !movable) return;
          event.preventDefault();
          setDraft(next);
        };
        return (
          <button
            key={`${booking.id} ${piece.first.column}`}
            class={`booking${mine ? "" : " theirs"}${movable ? "" : " fixed"}${own ? " lifted" : ""}`}
            style={{ ...areaOf(piece), "--lane": lane, "--lanes": lanes }}
            aria-label={`${mine ? "Your" : `${owner}'s`} booking ${booking.tags.Name ?? booking.id}: ${size}, ${spanInWords(held)}`}
            onKeyDown={onKeyDown}
            onPointerDown={(event) =>
              movable && grip(event, booking, event.target instanceof HTMLSpanElement)
            }
            onClick={() => (own && isChanged(own) ? onDraft(own) : onOpen(booking))}
          >
            <b>{size}</b>
            {!mine && <small>{owner}</small>}
            <small>{booking.tags.Name}</small>
            {movable && piece.last.start + HOUR_MS >= held.end && <span class="end" />}
          </button>
        );
      })}
    </>
  );
}

export function Grid(props: GridProps): JSX.Element {
  const dragging = useDragging(props.onDraft);
  const { draft, setDraft } = dragging;
  const layout = useMemo(() => layOut(props.hours.map(({ start }) => start)), [props.hours[0]?.start]);
  const onDraft = (chosen: Draft): void => {
    setDraft(undefined);
    props.onDraft(chosen);
  };
  const parts = { ...props, layout, dragging, onDraft };
  return (
    <div
      class="week"
      role="group"
      aria-label="Free GPUs by the hour"
      aria-describedby="week-help"
      {...dragging.handlers}
      onFocusOut={({ currentTarget, relatedTarget }) =>
        currentTarget.contains(relatedTarget as Node | null) || setDraft(undefined)
      }
    >
      <Labels layout={layout} />
      <Hours {...parts} />
      <Bookings {...parts} />
      {draft &&
        stretchesOf(layout, draft).map((stretch, index) => (
          <div key={index} class="draft" style={areaOf(stretch)} aria-hidden="true">
            {index === 0 && `${clockAt(draft.start)}–\u200b${clockAt(draft.end)}`}
          </div>
        ))}
      <span class="unseen" role="status">
        {draft && spanInWords(draft)}
      </span>
    </div>
  );
}
