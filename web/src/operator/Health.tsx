import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { list, path } from "../api/client";
import { useAction, useQuery } from "../api/hooks";
import type { Island, Node as FleetNode } from "../api/types";
import { timeAs } from "../format";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { Card, Heading, Table } from "../parts/display";
import { Field, optionsOf, Select } from "../parts/forms";
import { Empty, Loaded, Problem } from "../parts/states";
import { choose, type Route } from "../route";
import { useSession } from "../session";
import { useIslands } from "./holds";
import { MaintenanceWindows } from "./Maintenance";
import { Measuring } from "./Measuring";
import { Promises } from "./Promises";

const ROUTE = "/v1/admin/nodes";

function OutOfService(): JSX.Element {
  // A restored node keeps its row, so that the next one's button does not slide under the pointer or the focus.
  const seen = useRef(new Map<string, FleetNode>()).current;
  const nodes = useQuery(async () => {
    const lists = await Promise.all(
      ["failed", "restoring"].map((health) => list<FleetNode>(ROUTE, "nodes", { health })),
    );
    for (const node of [...seen.values()]) seen.set(node.name, { ...node, health: "healthy" });
    for (const node of lists.flat()) seen.set(node.name, node);
    return [...seen.values()];
  });
  const { me } = useSession();
  const { run, error } = useAction();
  const restore = (name: string): JSX.Element => (
    <button
      aria-label={`Restore ${name}`}
      // The cards above can shrink between the halves of a double click.
      onClick={({ detail }) =>
        detail < 2 &&
        run(() => ({ what: `Restore ${name}`, method: "POST", route: ROUTE + path`/${name}/restore` }))
      }
    >
      Restore
    </button>
  );
  return (
    <Card title="Out of service">
      <Problem error={error} />
      <Loaded query={nodes}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="Every node is in service" />
          ) : (
            <Table
              label="Nodes out of service"
              rows={rows}
              columns={[
                ["Node", (it) => it.name],
                ["Island", (it) => it.island],
                ["Reason", (it) => <span class="prose">{it.reason ?? "–"}</span>],
                [
                  "",
                  (it) =>
                    it.health === "failed"
                      ? me.operator && restore(it.name)
                      : it.health === "restoring"
                        ? "Being cleaned"
                        : "Back in service",
                ],
              ]}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

/** How a node looks, and what is lost if it fails. */
function roleOf(node: FleetNode): {
  look: string;
  label: string;
  loss?: string;
} {
  const { health, reason, occupant, account, reservation_id, machines, cluster, leased_until } = node;
  if (health !== "healthy") return { look: "down", label: health };
  if (reason) return { look: "down", label: "release failed" };
  if (!occupant) return { look: "free", label: "empty", loss: "Nothing runs on it." };
  if (occupant.startsWith("mw-")) {
    return {
      look: "maintenance",
      label: "maintenance",
      loss: "It is under maintenance, and nothing runs on it.",
    };
  }
  if (machines.length > 0) {
    const users = machines.map((it) => `${it.account} (${it.id}, GPU ${it.gpus.join(", ")})`);
    return {
      look: "busy",
      label: [...new Set(machines.map((it) => it.account))].join(", "),
      loss: `It is shared, and the work of each ends at once: ${users.join("; ")}.`,
    };
  }
  if (leased_until) {
    return {
      look: "leased",
      label: cluster ? `queue of ${cluster}` : "joining a queue",
      loss: `Slurm's queue has it until ${timeAs("full", leased_until)}. Its jobs there may be ended.`,
    };
  }
  if (!account) {
    return {
      look: "busy",
      label: "held for pods",
      loss: "It is held for pods. Any that run on it end at once, and their reservations may fall short.",
    };
  }
  const within = reservation_id ? ` in ${reservation_id}` : "";
  return {
    look: "busy",
    label: account,
    loss: `${account} is using it${within}, and that work ends at once.`,
  };
}

function Nodes({ islands, island }: { islands: Island[]; island: string }): JSX.Element {
  const { me } = useSession();
  const nodes = useQuery(() => list<FleetNode>(ROUTE, "nodes", { island }), [island]);
  const [dialog, open] = useDialog();
  const fail = (node: FleetNode): void =>
    open((close) => (
      <ChangeDialog
        title={`Take ${node.name} out of service?`}
        verb="Fail it"
        danger
        change={(values) => ({
          what: `Take ${node.name} out of service`,
          method: "POST",
          route: ROUTE + path`/${node.name}/fail`,
          body: { reason: values.text("reason") },
        })}
        onClose={close}
      >
        <p>{roleOf(node).loss}</p>
        <Field label="Reason" name="reason" />
      </ChangeDialog>
    ));
  const release = (node: FleetNode): void =>
    open((close) => (
      <ChangeDialog
        title={`Restore ${node.name}?`}
        verb="Restore it"
        change={() => ({
          what: `Restore ${node.name}`,
          method: "POST",
          route: ROUTE + path`/${node.name}/restore`,
        })}
        onClose={close}
      >
        <p>{node.reason}. Mend the cause first. Restoring tries again, and other work on the node goes on.</p>
      </ChangeDialog>
    ));
  const choice = (
    <Select
      label="Island"
      value={island}
      options={optionsOf(islands.map(({ name }) => name))}
      onChange={(event) => choose({ island: event.currentTarget.value })}
    />
  );
  return (
    <Card title="Nodes" aside={choice}>
      {me.operator && <p class="faint">Choose a node to take it out of service.</p>}
      <Loaded query={nodes}>
        {(all) => (
          <div class="nodes">
            {all.map((it) => (
              <button
                key={it.name}
                class={roleOf(it).look}
                disabled={!me.operator || it.health !== "healthy"}
                onClick={() => (it.reason ? release(it) : fail(it))}
              >
                {it.name}
                <small>{roleOf(it).label}</small>
              </button>
            ))}
          </div>
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

export function Health({ query }: Route): JSX.Element {
  const islands = useIslands();
  return (
    <>
      <Heading title="Health" />
      <Promises />
      <OutOfService />
      <Measuring />
      <Loaded query={islands}>
        {(all) => (
          <>
            <MaintenanceWindows islands={all} />
            <Nodes islands={all} island={query.island ?? all[0]?.name ?? ""} />
          </>
        )}
      </Loaded>
    </>
  );
}
