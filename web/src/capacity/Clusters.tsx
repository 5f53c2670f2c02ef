// The clusters that a reservation is handed to.

import type { JSX } from "preact";
import type { Reservation } from "../api/types";
import { Card, Copyable, Table } from "../parts/display";
import { Empty } from "../parts/states";
import { mayChange } from "../roles";
import { useNow, useSession } from "../session";

export const isInSlurm = (it: Reservation): boolean => it.associations.some(({ sbatch }) => sbatch);

export function SbatchLines({ it }: { it: Reservation }): JSX.Element {
  const now = useNow();
  if (it.terminate_at && Date.parse(it.terminate_at) <= now) return <p>Its jobs have been ended.</p>;
  return (
    <div class="lines">
      {it.associations.map(
        ({ cluster, sbatch }) =>
          sbatch && <Copyable key={cluster} label={`Submit on ${cluster}`} text={sbatch} />,
      )}
      <small>
        Run it on the cluster, with your script in place of <code>job.sh</code>.
        {it.state === "scheduled" &&
          " Slurm takes it once the nodes are planned, and the job waits for the start."}
        {it.associations.some(({ sbatch }) => sbatch?.includes("--signal")) &&
          " The script gets SIGUSR1 before the end, to save its work."}
      </small>
    </div>
  );
}

export function Clusters({ it }: { it: Reservation }): JSX.Element {
  const { me } = useSession();
  return (
    <Card title="Clusters">
      {it.associations.length === 0 ? (
        <Empty title="No cluster has these nodes yet">
          {mayChange(me, it) && "Choose “Associate a cluster” to hand them over."}
        </Empty>
      ) : (
        <Table
          label="Associations"
          rows={it.associations}
          columns={[
            ["Cluster", ({ cluster }) => cluster],
            [
              "Has",
              ({ ready, count }) => (
                <>
                  {ready} of {count} {ready < count && <span class="badge warn">Waiting</span>}
                </>
              ),
            ],
            isInSlurm(it) && [
              it.state === "scheduled" ? "Planned nodes" : "Nodes",
              ({ nodes }) => <span class="prose">{nodes.join(", ") || "–"}</span>,
            ],
            ["Waiting for", ({ waiting_for }) => <span class="prose">{waiting_for ?? "Nothing"}</span>],
          ]}
        />
      )}
    </Card>
  );
}
