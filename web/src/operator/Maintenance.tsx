import type { JSX } from "preact";
import { list, path, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Island, Maintenance } from "../api/types";
import { countOf } from "../format";
import { ChangeDialog, type Closable, useDialog } from "../parts/dialogs";
import { Card, Table, When } from "../parts/display";
import { Check, CountField, Field, optionsOf, Select, TimeField, type Values } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";

const ROUTE = "/v1/admin/maintenance";

function Schedule({ islands, onClose }: Closable & { islands: Island[] }): JSX.Element {
  const schedule = (values: Values, key: string): Promise<unknown> => {
    const what = values.text("node")
      ? { node: values.text("node") }
      : { island: values.text("island"), count: values.number("count") };
    const when = { start: values.time("start"), end: values.time("end") };
    return send(
      "POST",
      ROUTE,
      { ...what, ...when, reason: values.text("reason"), force: values.checked("force") },
      key,
    );
  };
  return (
    <ChangeDialog title="Schedule maintenance" verb="Schedule" act={schedule} onClose={onClose}>
      <div class="fields">
        <Select label="Island" name="island" options={optionsOf(islands.map(({ name }) => name))} />
        <CountField label="Nodes" name="count" />
      </div>
      <Field label="Or one node, by name" name="node" />
      <TimeField label="Starts" name="start" hint="Leave empty to start at once" />
      <TimeField label="Ends" name="end" required />
      <Field label="Reason" name="reason" />
      <Check label="Even if it breaks a promise, with credit" name="force" />
    </ChangeDialog>
  );
}

export function MaintenanceWindows({ islands }: { islands: Island[] }): JSX.Element {
  const windows = useQuery(() => list<Maintenance>(ROUTE, "maintenance"));
  const [dialog, open] = useDialog();
  const cancel = ({ id }: Maintenance): void =>
    open((close) => (
      <ChangeDialog
        title="Cancel this window?"
        verb="Cancel it"
        danger
        act={(_, key) => send("DELETE", ROUTE + path`/${id}`, undefined, key)}
        onClose={close}
      >
        <p>Its nodes go back on sale at once.</p>
      </ChangeDialog>
    ));
  const add = (
    <button onClick={() => open((close) => <Schedule islands={islands} onClose={close} />)}>
      Schedule maintenance
    </button>
  );
  return (
    <Card title="Maintenance" aside={add}>
      <Loaded query={windows}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="None is scheduled" />
          ) : (
            <Table
              label="Maintenance windows"
              rows={rows}
              columns={[
                ["What", (it) => it.node ?? `${countOf(it.count, "node")} of ${it.island}`],
                ["State", (it) => it.state + (it.forced ? ", forced" : "")],
                ["Starts", (it) => <When time={it.start} />],
                ["Ends", (it) => <When time={it.end} />],
                ["Reason", (it) => <span class="prose">{it.reason ?? "–"}</span>],
                ["", (it) => <button onClick={() => cancel(it)}>Cancel</button>],
              ]}
            />
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
