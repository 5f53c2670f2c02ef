import type { JSX } from "preact";
import { list } from "../api/client";
import { type Query, useQuery } from "../api/hooks";
import type { Instance, Reservation } from "../api/types";
import { countOf, dollars, duration, showsMoney, timeAs } from "../format";
import { Card, Table } from "../parts/display";
import { namesOf } from "../parts/names";
import { mayChange, oversees } from "../roles";
import { link } from "../route";
import { useSession } from "../session";
import { MachineLines } from "./Connect";
import { ownerOf } from "./status";

/** The signed-in account's, or for the operator those of the reservation's owner. */
export function useMachines(of?: Reservation): Query<Instance[]> {
  const account = oversees(useSession().me) ? of?.account_id : undefined;
  return useQuery(() => list<Instance>("/v1/instances", "instances", { account }), [account]);
}

export const isLive = ({ state }: Instance): boolean => state === "pending" || state === "running";

const hourlyCost = (machines: Instance[]): number =>
  machines.filter(isLive).reduce((sum, it) => sum + Number(it.rate) + Number(it.sublet_rate), 0);

/** "14 of 16, 2 starting": a slot is taken from the launch, and from the choice of a cluster's node. */
export function usageOf(it: Reservation, machines: Instance[], words = ""): string {
  const pending = machines.filter(
    ({ state, reservation_id }) => state === "pending" && reservation_id === it.id,
  );
  const starting = it.associations.reduce((sum, one) => sum + one.delivered - one.ready, pending.length);
  return `${Math.max(0, it.used - starting)} of ${it.count}${words}${starting > 0 ? `, ${starting} starting` : ""}`;
}

/** Says so if machines are billing with no reservation, as they do after theirs has ended or shrunk. */
export function Unreserved({ among }: { among: Instance[] }): JSX.Element | null {
  const machines = among.filter((it) => isLive(it) && !it.reservation_id);
  if (machines.length === 0) return null;
  const cost = hourlyCost(machines);
  return (
    <p class="notice warn">
      <strong>
        {countOf(machines.length, "machine")} outside any reservation
        {showsMoney(cost) && `, at ${dollars(cost)} an hour`}.
      </strong>{" "}
      A machine {showsMoney(cost) ? "bills" : "uses GPU-hours"} until it is stopped or terminated, as with{" "}
      <code>aws ec2 terminate-instances</code>.
    </p>
  );
}

function remark(it: Instance): string {
  if (it.set_aside) return `Set aside since ${timeAs("full", it.set_aside.since)}, by a bug in the server`;
  if (it.waiting_for) return `Waiting for ${it.waiting_for}`;
  if (!isLive(it)) return it.reason ?? "–";
  if (it.noticed && it.terminate_at) return `Ends at ${timeAs("full", it.terminate_at)}`;
  if (it.activity?.reclaim_at) return `Stopped at ${timeAs("hour", it.activity.reclaim_at)} if it stays idle`;
  if (it.interruptible) return "Can be ended at two minutes' notice";
  const idle = it.reclaim_idle_after_seconds;
  return idle ? `Can be stopped after ${duration(idle * 1000)} of idle GPUs` : "–";
}

function Why({ it }: { it: Instance }): JSX.Element {
  const words = remark(it);
  // Room for prose would push the last columns out of sight.
  if (words === "–") return <>–</>;
  return <span class={isLive(it) && it.activity?.reclaim_at ? "prose urgent" : "prose"}>{words}</span>;
}

const LOOKS: Partial<Record<Instance["state"], string>> = { running: "good", pending: "warn" };

function State({ it }: { it: Instance }): JSX.Element {
  const busy = it.activity?.busy_percent;
  return (
    <>
      <span class={`badge ${LOOKS[it.state] ?? ""}`}>{it.state}</span>
      {it.state === "running" && it.activity && (
        <small class="under">{busy === null ? "Not measured" : `${busy}% busy`}</small>
      )}
    </>
  );
}

export function Machines({
  machines,
  within,
  reservations = [],
}: {
  machines: Instance[];
  within?: string;
  reservations?: Reservation[];
}): JSX.Element | null {
  const { me } = useSession();
  if (machines.length === 0) return null;
  const names = namesOf(reservations);
  const slot = ({ reservation_id: id }: Instance): JSX.Element | string =>
    id === within ? "This one" : id ? <a href={link(`capacity/${id}`)}>{names.get(id) ?? id}</a> : "None";
  return (
    <Card title="Machines" aside={<small>One that has terminated stays listed for an hour.</small>}>
      <Table
        label="Machines, newest first"
        rows={machines.toReversed()}
        columns={[
          [
            "Machine",
            (it) => (
              <>
                <code>{it.id}</code>
                <small class="under">
                  {it.tags.Name ?? it.instance_type}
                  {it.gpus.length > 0 && ` · ${countOf(it.gpus.length, "GPU")}`}
                </small>
              </>
            ),
          ],
          ["Whose", (it) => ownerOf(me, it)],
          ["Node", (it) => it.node ?? "–"],
          ["State", (it) => <State it={it} />],
          ["Why", (it) => <Why it={it} />],
          ["Connect", (it) => (mayChange(me, it) ? <MachineLines it={it} /> : "–")],
          ["Reservation", slot],
          showsMoney(hourlyCost(machines)) && [
            "An hour",
            (it) => (hourlyCost([it]) > 0 ? dollars(hourlyCost([it])) : "–"),
            "number",
          ],
        ]}
      />
    </Card>
  );
}
