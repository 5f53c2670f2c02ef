// What is wrong with the server itself: its clock, its disk, or a bug in its ledger.

import type { JSX } from "preact";
import { useQuery } from "../api/hooks";
import type { SetAsideRecord, Whoami } from "../api/types";
import { duration, timeAs } from "../format";
import { allAccounts } from "../parts/accounts";
import { ChangeDialog, type Closable, useDialog } from "../parts/dialogs";
import { Card, Table, When } from "../parts/display";
import { link } from "../route";
import { useSession } from "../session";

/** In a few words, for every account and page. Empty if all is well. */
export function alarmOf({ clock, disk_full }: Whoami): string {
  if (disk_full) return "Disk full: no changes";
  if (clock.status === "ok") return "";
  return clock.selling ? "Clock in doubt" : "Clock in doubt: no sales";
}

function ConfirmClock({ me: { time, clock }, onClose }: Closable & { me: Whoami }): JSX.Element {
  const confirmed = timeAs("full", clock.machine_time);
  return (
    <ChangeDialog
      title={`Is it really ${confirmed}?`}
      verb="Move the ledger on"
      danger
      change={() => ({
        what: `Confirm that it is ${confirmed}`,
        method: "POST",
        route: "/v1/admin/clock",
        body: { confirm: clock.machine_time },
      })}
      onClose={onClose}
    >
      <p>
        All that falls due in those {duration(Date.parse(clock.machine_time) - Date.parse(time))} happens at
        once, and is billed, for every account. This cannot be undone.
      </p>
    </ChangeDialog>
  );
}

export function Alarms(): JSX.Element {
  const { me } = useSession();
  const [dialog, open] = useDialog();
  const { status, machine_time, selling } = me.clock;
  const times = `The machine says ${timeAs("full", machine_time)}, and the ledger ${timeAs("full", me.time)}.`;
  return (
    <>
      {status === "held" && (
        <div class="notice outcome bad">
          <p>
            <strong>The machine's clock has leapt ahead, and the ledger has not followed.</strong> {times}{" "}
            {!selling && "Nothing new is sold meanwhile. "}Correct the machine's clock, or confirm that it is
            right.
          </p>
          {me.operator && (
            <button onClick={() => open((close) => <ConfirmClock me={me} onClose={close} />)}>
              Confirm…
            </button>
          )}
        </div>
      )}
      {status === "behind" && (
        <p class="notice bad">
          <strong>The machine's clock has gone back.</strong> {times} Nothing starts or ends until it is
          corrected.
        </p>
      )}
      {me.disk_full && (
        <p class="notice bad">
          <strong>The server's disk is full.</strong> It answers only reads until there is room.
        </p>
      )}
      {dialog}
    </>
  );
}

export function SetAsideList({ rows }: { rows: SetAsideRecord[] }): JSX.Element {
  const accounts = useQuery(allAccounts).data;
  const ownerOf = ({ account_id: id }: SetAsideRecord): string =>
    accounts?.find((it) => it.account_id === id)?.name ?? id ?? "–";
  return (
    <Card title="Set aside">
      <p class="notice bad">
        Something fell due for these, and met a bug in Berth. They stand still, and are tried again until it
        works. Please report the reason.
      </p>
      <Table
        label="Things set aside"
        rows={rows}
        columns={[
          [
            "Id",
            ({ id, kind }) =>
              kind === "reservation" ? <a href={link(`capacity/${id}`)}>{id}</a> : <code>{id}</code>,
          ],
          ["Account", ownerOf],
          ["Kind", (it) => it.kind],
          ["Since", (it) => <When time={it.since} />],
          ["Reason", (it) => <span class="prose">{it.reason}</span>],
        ]}
      />
    </Card>
  );
}
