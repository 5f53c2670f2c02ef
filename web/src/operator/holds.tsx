import type { JSX } from "preact";
import { list } from "../api/client";
import { type Query, useQuery } from "../api/hooks";
import type { Hold, Island, Time } from "../api/types";
import { countOf, timeAs } from "../format";
import { Kind, Shortfall, Table, When } from "../parts/display";
import { link } from "../route";

export function useIslands(): Query<Island[]> {
  return useQuery(() => list<Island>("/v1/admin/islands", "islands"));
}

export function pageOf(hold: Hold): string | undefined {
  if (hold.kind === "maintenance") return link("health");
  return hold.id ? link(`capacity/${hold.id}`) : undefined;
}

/** Pods' nodes may be held from before the start. */
export const heldFrom = (hold: Hold): Time => hold.pods?.held_from ?? hold.start;

/** Whether it is made of parts of nodes. */
export const isPart = ({ gpus }: Hold): boolean => gpus > 0;

export function usageOf(hold: Hold): string {
  const { kind, count, used, pods } = hold;
  if (isPart(hold)) return `${countOf(hold.gpus, "GPU")} in ${countOf(count, "part")}, ${used} occupied`;
  if (kind === "maintenance") return `${countOf(count, "node")}, ${used} taken out`;
  if (kind === "leases") return `${countOf(count, "node")}, leased to ${hold.cluster}`;
  if (!pods) return `${countOf(count, "node")}, ${used} occupied`;
  if (pods.count === 0) return count > 0 ? `${countOf(count, "node")}, with no pod` : "No node";
  const where = count > 0 ? countOf(count, "node") : "others' nodes";
  return `${countOf(pods.count, "pod")} on ${where}, ${pods.used} running`;
}

export function HoldTable({ label, holds }: { label: string; holds: Hold[] }): JSX.Element {
  return (
    <Table
      label={label}
      rows={holds.toSorted((a, b) => a.start.localeCompare(b.start))}
      columns={[
        ["Account", (it) => it.account ?? "–"],
        ["Form", (it) => <Kind kind={it.kind} />],
        ["Id", (it) => it.id && <a href={pageOf(it)}>{it.id}</a>],
        [
          "Holds",
          (it) => (
            <span class="prose">
              {usageOf(it)} <Shortfall of={it} />
            </span>
          ),
        ],
        [
          "Starts",
          (it) => (
            <>
              <When time={it.start} />
              {heldFrom(it) < it.start && (
                <small class="under">Held since {timeAs("date", heldFrom(it))}</small>
              )}
            </>
          ),
        ],
        ["Ends", (it) => <When time={it.end} />],
      ]}
    />
  );
}
