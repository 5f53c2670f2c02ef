import type { JSX } from "preact";
import { list, path, send } from "../api/client";
import { useAction, useQuery } from "../api/hooks";
import type { FleetNode, Island } from "../api/types";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { Card, Heading, Table } from "../parts/display";
import { Field, optionsOf, Select } from "../parts/forms";
import { Empty, Loaded, Problem } from "../parts/states";
import { choose, type Route } from "../route";
import { HoldTable, useIslands } from "./holds";
import { MaintenanceWindows } from "./Maintenance";

const ROUTE = "/v1/admin/nodes";

function OutOfService(): JSX.Element {
  const nodes = useQuery(async () => {
    const lists = await Promise.all(
      ["failed", "restoring"].map((health) => list<FleetNode>(ROUTE, "nodes", { health })),
    );
    return lists.flat();
  });
  const { run, error } = useAction();
  const restore = (name: string): JSX.Element => (
    <button
      aria-label={`Restore ${name}`}
      onClick={() => run(() => send("POST", ROUTE + path`/${name}/restore`))}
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
                ["", (it) => (it.health === "failed" ? restore(it.name) : "Being cleaned")],
              ]}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

function Nodes({ islands, island }: { islands: Island[]; island: string }): JSX.Element {
  const nodes = useQuery(() => list<FleetNode>(ROUTE, "nodes", { island }), [island]);
  const [dialog, open] = useDialog();
  const fail = (node: FleetNode): void =>
    open((close) => (
      <ChangeDialog
        title={`Take ${node.name} out of service?`}
        verb="Fail it"
        danger
        act={(values, key) =>
          send("POST", ROUTE + path`/${node.name}/fail`, { reason: values.text("reason") }, key)
        }
        onClose={close}
      >
        <p>
          {node.occupant
            ? `${node.account ?? node.occupant} is using it, and that work ends at once.`
            : "Nothing runs on it."}
        </p>
        <Field label="Reason" name="reason" />
      </ChangeDialog>
    ));
  const look = (node: FleetNode): string =>
    node.health !== "healthy" ? "down" : node.occupant ? "busy" : "free";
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
      <p class="faint">Choose a node to take it out of service.</p>
      <Loaded query={nodes}>
        {(all) => (
          <div class="nodes">
            {all.map((it) => (
              <button
                key={it.name}
                class={look(it)}
                disabled={it.health !== "healthy"}
                onClick={() => fail(it)}
              >
                {it.name}
                <small>
                  {it.health !== "healthy" ? it.health : it.occupant ? (it.account ?? "in use") : "empty"}
                </small>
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
      <Loaded query={islands}>
        {(all) => {
          const troubled = all.flatMap(({ holds }) => holds.filter((it) => it.short_by + it.at_risk > 0));
          return (
            <>
              <Card title="Promises at risk">
                {troubled.length > 0 ? (
                  <HoldTable label="Holds that are short or at risk" holds={troubled} />
                ) : (
                  <Empty title="Every promise can be kept" />
                )}
              </Card>
              <OutOfService />
              <MaintenanceWindows islands={all} />
              <Nodes islands={all} island={query.island ?? all[0]?.name ?? ""} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
