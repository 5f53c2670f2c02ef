import type { JSX } from "preact";
import { send } from "../api/client";
import { useAction } from "../api/hooks";
import { toField } from "../format";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { TimeField } from "../parts/forms";
import { Problem } from "../parts/states";
import { useSession } from "../session";

const ROUTE = "/v1/admin/clock";

export function SandboxClock(): JSX.Element {
  const { me } = useSession();
  const { run, error } = useAction();
  const [dialog, open] = useDialog();
  const askForTime = (): void =>
    open((close) => (
      <ChangeDialog
        title="Move the sandbox's clock"
        verb="Move it"
        act={(values, key) => send("POST", ROUTE, { set: values.time("time") }, key)}
        onClose={close}
      >
        <TimeField label="To" name="time" defaultValue={toField(me.time)} hint="It cannot go back" required />
      </ChangeDialog>
    ));
  return (
    <span class="clock-buttons" role="group" aria-label="Advance the clock">
      {["10m", "1h", "1d"].map((advance) => (
        <button key={advance} onClick={() => run((key) => send("POST", ROUTE, { advance }, key))}>
          +{advance}
        </button>
      ))}
      <button onClick={askForTime}>Set…</button>
      <Problem error={error} />
      {dialog}
    </span>
  );
}
