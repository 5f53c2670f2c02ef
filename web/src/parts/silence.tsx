// Clusters whose controllers have stopped reporting, so that no new booking reaches them.

import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Cluster } from "../api/types";
import { timeAs } from "../format";

export async function silentClusters(): Promise<Cluster[]> {
  return (await list<Cluster>("/v1/clusters", "clusters")).filter(({ silent }) => silent);
}

export function Silence({ of, children }: { of: Cluster; children: string }): JSX.Element {
  const lasting = of.reported_at ? `since ${timeAs("full", of.reported_at)}` : "for over two minutes";
  return (
    <p class="notice warn">
      <strong>
        The controller of {of.name} has not reported {lasting}.
      </strong>{" "}
      {children}
    </p>
  );
}

/** For someone who is about to give `cluster` a booking. */
export function SilenceWarning({ cluster }: { cluster?: string }): JSX.Element | null {
  const { data } = useQuery(async () => (cluster ? silentClusters() : []), [cluster]);
  const silent = data?.find(({ name }) => name === cluster);
  if (!silent) return null;
  return (
    <Silence of={silent}>
      The cluster gets no new booking until it is back, though you pay from the start. Tell the operator.
    </Silence>
  );
}
