import type { JSX } from "preact";
import type { Change } from "../api/changes";
import { list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Island, Maintenance } from "../api/types";
import { countOf } from "../format";
import { ChangeDialog, type Closable, useDialog } from "../parts/dialogs";
import { Card, Table, When } from "../parts/display";
import {
  Check,
  CountField,
  Field,
  optionsOf,
  Select,
  StartField,
  TimeField,
  type Values,
} from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { useSession } from "../session";
import { datesOf, explainConflict } from "./Conflict";

const ROUTE = "/v1/admin/maintenance";

const subjectOf = ({ node, island, count }: Pick<Maintenance, "node" | "island" | "count">): string =>
  node || `${countOf(count, "node")} of ${island}`;

function Schedule({ islands, onClose }: Closable & { islands: Island[] }): JSX.Element {
  const schedule = (values: Values): Change => {
    const [node, island, count] = [values.text("node"), values.text("island"), values.number("count")];
    const when = { start: values.time("start"), end: values.time("end") };
    return {
      what: `Schedule maintenance of ${subjectOf({ node, island, count })}`,
      method: "POST",
      route: ROUTE,
      body: {
        ...(node ? { node } : { island, count }),
        ...when,
        reason: values.text("reason"),
        force: values.checked("force"),
      },
    };
  };
  return (
    <ChangeDialog
      title="Schedule maintenance"
      verb="Schedule"
      change={schedule}
      explain={explainConflict}
      onClose={onClose}
    >
      <div class="fields">
        <Select label="Island" name="island" options={optionsOf(islands.map(({ name }) => name))} />
        <CountField label="Nodes" name="count" />
      </div>
      <Field label="Or one node, by name" name="node" />
      <StartField />
      <TimeField label="Ends" name="end" required />
      <Field label="Reason" name="reason" />
      <Check label="Even if it breaks a promise, with credit" name="force" />
    </ChangeDialog>
  );
}

export function MaintenanceWindows({ islands }: { islands: Island[] }): JSX.Element {
  const { me } = useSession();
  const windows = useQuery(() => list<Maintenance>(ROUTE, "maintenance"));
  const [dialog, open] = useDialog();
  const cancel = (it: Maintenance): void =>
    open((close) => (
      <ChangeDialog
        title={`Cancel the maintenance of ${subjectOf(it)}?`}
        verb="Cancel it"
        danger
        change={() => ({
          what: `Cancel the maintenance of ${subjectOf(it)}`,
          method: "DELETE",
          route: ROUTE + path`/${it.id}`,
        })}
        onClose={close}
      >
        <p>
          From {datesOf(it.start, it.end)}
          {it.reason && `: ${it.reason}`}.
        </p>
        <p>Its nodes go back on sale at once.</p>
      </ChangeDialog>
    ));
  const add = (
    <button onClick={() => open((close) => <Schedule islands={islands} onClose={close} />)}>
      Schedule maintenance
    </button>
  );
  return (
    <Card title="Maintenance" aside={me.operator && add}>
      <Loaded query={windows}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="None is scheduled" />
          ) : (
            <Table
              label="Maintenance windows"
              rows={rows}
              columns={[
                ["What", subjectOf],
                ["State", (it) => it.state + (it.forced ? ", forced" : "")],
                ["Starts", (it) => <When time={it.start} />],
                ["Ends", (it) => <When time={it.end} />],
                ["Reason", (it) => <span class="prose">{it.reason ?? "–"}</span>],
                me.operator && ["", (it) => <button onClick={() => cancel(it)}>Cancel</button>],
              ]}
            />
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
