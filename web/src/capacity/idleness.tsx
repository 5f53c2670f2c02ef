// How busy a booking is, and what becomes of it if it goes unused.

import type { JSX } from "preact";
import type { Activity, Reservation } from "../api/types";
import { timeAs } from "../format";
import { When } from "../parts/display";

/** Missing or stale data is never shown as a figure for now. */
export function Busy({ activity, live }: { activity: Activity | null; live: boolean }): JSX.Element {
  if (!activity) return <>Not measured</>;
  const { busy_percent, average_busy_percent, measured_at } = activity;
  const average = `${average_busy_percent}% on average`;
  if (!live) return <>{average}</>;
  return (
    <>
      {busy_percent === null ? "Not measured now" : `${busy_percent}%`}
      <small class="under">
        {average}
        {busy_percent === null && `, until ${timeAs("hour", measured_at)}`}
      </small>
    </>
  );
}

/** In a few words, once its holder has been warned. */
export function warningOf({ finished_at, no_show_warned, no_show_at, activity }: Reservation): string | null {
  if (finished_at) return null;
  const release = no_show_warned ? no_show_at : null;
  if (activity?.reclaim_at && !(release && release < activity.reclaim_at))
    return `Taken back at ${timeAs("hour", activity.reclaim_at)} if it stays idle`;
  return release && `Released at ${timeAs("hour", release)} unless something runs`;
}

function NoShow({ it }: { it: Reservation }): JSX.Element | null {
  if (!it.no_show_at || it.state === "expired") return null;
  const look = it.no_show_warned && !it.finished_at ? "bad" : it.state === "scheduled" ? "" : "warn";
  return (
    <p class={`notice ${look}`}>
      {it.finished_at ? "It was released, because nothing had" : "It will be released if nothing has"} run in
      it by <When time={it.no_show_at} />.
      {!it.finished_at && it.lending && it.lending.count !== 0 && " A borrower's work does not count."}
    </p>
  );
}

export function IdleNotices({ it }: { it: Reservation }): JSX.Element {
  const { reclaimed, reclaim_at, idle_since = null } = it.activity ?? {};
  if (reclaimed) {
    return (
      <p class="notice warn">
        It was taken back, because its GPUs had been idle since <When time={idle_since} />.
      </p>
    );
  }
  return (
    <>
      <NoShow it={it} />
      {reclaim_at && (
        <p class="notice bad">
          Its GPUs have been idle since <When time={idle_since} />. Unless they do some work, it is taken back
          at <When time={reclaim_at} />, and what runs in it is{" "}
          {it.form === "reservations" ? "stopped" : "ended"}.
        </p>
      )}
    </>
  );
}
