import type { JSX } from "preact";
import { path } from "../api/client";
import type { Instance, Reservation, WaitingRequest, Whoami } from "../api/types";
import { dollars, duration, gpuHours, showsMoney, timeAs, titleOf } from "../format";
import type { Closable } from "../parts/dialogs";
import { Shortfall } from "../parts/display";
import { isMine } from "../roles";
import { useNow } from "../session";
import { warningOf } from "./idleness";

/** What a dialog about one reservation is given. */
export type Props = Closable & { it: Reservation };

export const routeOf = (it: Reservation): string => path`/v1/reservations/${it.id}`;
export const nameOf = (it: Reservation): string => `${it.tags.Name ?? titleOf(it)} (${it.id})`;
export const isPrepaid = ({ form }: Reservation): boolean => form === "blocks" || form === "subscriptions";

/** What its clusters run, or one of them. */
export function workIn(it: Reservation, cluster?: string): string {
  const chosen = it.associations.filter((one) => !cluster || one.cluster === cluster);
  return [...new Set(chosen.map(({ sbatch }) => (sbatch ? "jobs" : "pods")))].join(" and ");
}

export function ownerOf(me: Whoami, it: Reservation | Instance | WaitingRequest): string {
  if (isMine(me, it)) return "You";
  return it.user ?? it.account_name ?? "Shared with you";
}

export function idlePerDay(all: Reservation[]): string {
  const costs = all.map((it) => it.daily_idle_cost);
  const total = costs.reduce((sum, { amount }) => sum + Number(amount), 0);
  if (!showsMoney(total)) {
    const active = all.filter(({ state }) => state === "active");
    return gpuHours(24 * active.reduce((sum, it) => sum + (it.gpus / it.count) * it.available, 0));
  }
  return `${costs.every(({ exact }) => exact) ? "" : "Up to "}${dollars(total)}`;
}

export function State({ of }: { of: Reservation }): JSX.Element {
  return (
    <>
      <span class={of.state === "active" ? "badge good" : "badge"}>{of.state}</span>
      {!of.finished_at && <Shortfall of={of} />}
      {of.set_aside && <span class="badge bad">set aside</span>}
      {warningOf(of) && <span class="badge bad">unused</span>}
    </>
  );
}

export function Countdown({ of }: { of: Reservation }): JSX.Element {
  const now = useNow(1000);
  if (of.finished_at) return <>Ended {timeAs("date", of.finished_at)}</>;
  if (of.set_aside) return <span class="urgent">Overdue</span>;
  if (of.state === "scheduled") return <>Starts in {duration(Date.parse(of.start) - now)}</>;
  if (!of.terminate_at) return <>No end</>;
  const left = Date.parse(of.terminate_at) - now;
  return (
    <span class={left < 3_600_000 ? "urgent" : undefined}>
      {left > 0 ? `Drains in ${duration(left)}` : "Draining"}
    </span>
  );
}
