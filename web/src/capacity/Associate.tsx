import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Change } from "../api/changes";
import { ApiError, list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Cluster, Reservation } from "../api/types";
import { countOf } from "../format";
import { ChangeDialog } from "../parts/dialogs";
import { CountField, Select, type Values } from "../parts/forms";
import { SilenceWarning } from "../parts/silence";
import { Empty, Loaded } from "../parts/states";
import { nameOf, type Props, routeOf, workIn } from "./status";

const countIn = (it: Reservation, name: string): number =>
  it.associations.find(({ cluster }) => cluster === name)?.count ?? 0;

// The count replaces the cluster's present one, so it starts from that: the defaults never take a node away.
function Share({ it, cluster }: { it: Reservation; cluster: string }): JSX.Element {
  const present = countIn(it, cluster);
  const machines = it.associations.reduce((left, { delivered }) => left - delivered, it.used);
  const free = Math.max(
    0,
    it.associations.reduce((left, { count }) => left - count, it.count - machines),
  );
  const [count, setCount] = useState(present + free);
  return (
    <>
      <CountField
        label="Nodes"
        name="count"
        min={0}
        max={it.count}
        initial={present + free}
        hint={`In all for ${cluster}, which has ${present}. ${free} of ${it.count} are free to hand over.`}
        onInput={(event) => setCount(event.currentTarget.valueAsNumber)}
      />
      {count < present && (
        <p class="notice warn">
          This takes {countOf(present - count, "node")} from {cluster}, and ends the {workIn(it, cluster)}{" "}
          that run there.
        </p>
      )}
    </>
  );
}

function Choice({ it, clusters }: { it: Reservation; clusters: string[] }): JSX.Element {
  const [cluster, setCluster] = useState(
    clusters.find((name) => countIn(it, name) === 0) ?? clusters[0] ?? "",
  );
  return (
    <>
      <Select
        label="Cluster"
        name="cluster"
        value={cluster}
        options={clusters.map((name) => [name, `${name} (has ${countIn(it, name)})`])}
        onChange={(event) => setCluster(event.currentTarget.value)}
      />
      <Share key={cluster} it={it} cluster={cluster} />
      <SilenceWarning cluster={cluster} />
    </>
  );
}

export function Associate({ it, onClose }: Props): JSX.Element {
  // A cluster whose grant has been taken back may still have nodes to give up.
  const clusters = useQuery(async () => {
    const usable = await list<Cluster>("/v1/clusters", "clusters");
    return [
      ...new Set([...usable.map(({ name }) => name), ...it.associations.map(({ cluster }) => cluster)]),
    ];
  });
  const change = (values: Values): Change => {
    const [cluster, count] = [values.text("cluster"), values.number("count")];
    if (!cluster) throw new ApiError("There is no cluster to choose.");
    return {
      what: `Let ${cluster} have ${countOf(count, "node")} of ${nameOf(it)}`,
      method: "PUT",
      route: routeOf(it) + path`/associations/${cluster}`,
      body: { count },
    };
  };
  return (
    <ChangeDialog title="Hand nodes to a cluster" verb="Associate" change={change} onClose={onClose}>
      <Loaded query={clusters}>
        {(names) =>
          names.length === 0 ? (
            <Empty title="You have no cluster">
              The operator can add one with <code>berth cluster register</code>.
            </Empty>
          ) : (
            <Choice it={it} clusters={names} />
          )
        }
      </Loaded>
    </ChangeDialog>
  );
}
