import type { JSX } from "preact";
import type { Change } from "../api/changes";
import { useAction } from "../api/hooks";
import { toField } from "../format";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { TimeField } from "../parts/forms";
import { Problem } from "../parts/states";
import { useSession } from "../session";

function move(how: string, body: object): Change {
  return { what: `Move the sandbox's clock ${how}`, method: "POST", route: "/v1/admin/clock", body };
}

export function SandboxClock(): JSX.Element {
  const { me } = useSession();
  const { run, error } = useAction();
  const [dialog, open] = useDialog();
  const askForTime = (): void =>
    open((close) => (
      <ChangeDialog
        title="Move the sandbox's clock"
        verb="Move it"
        change={(values) => move(`to ${values.time("time")}`, { set: values.time("time") })}
        onClose={close}
      >
        <TimeField label="To" name="time" defaultValue={toField(me.time)} hint="It cannot go back" required />
      </ChangeDialog>
    ));
  return (
    <span class="clock-buttons" role="group" aria-label="Advance the clock">
      {["10m", "1h", "1d"].map((advance) => (
        <button key={advance} onClick={() => run(() => move(`by ${advance}`, { advance }))}>
          +{advance}
        </button>
      ))}
      <button onClick={askForTime}>Set…</button>
      <Problem error={error} />
      {dialog}
    </span>
  );
}
