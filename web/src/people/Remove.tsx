// Removing someone. The server rehearses each choice, so the dialog shows what would really happen.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { list, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { LeftBehind, Removal, RemovedUser, User } from "../api/types";
import { countOf, dollars, timeAs } from "../format";
import { ChangeDialog, type Closable } from "../parts/dialogs";
import { type Fact, Facts, Table } from "../parts/display";
import { Field, Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { useSession } from "../session";
import { routeOf } from "./edit";

const MOST_NAMED = 5;

function some(names: string[]): string {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${countOf(rest, "other")}` : "");
}

function Ending({ of }: { of: RemovedUser }): JSX.Element {
  const fact = (name: string, names: string[]): Fact => names.length > 0 && [name, some(names)];
  return (
    <>
      <p>Every session and stream of theirs ends at once{of.keys.length > 0 ? ", and so do these:" : "."}</p>
      <Facts
        of={[
          fact(
            "Their keys",
            of.keys.map(({ name }) => name),
          ),
          fact(
            "Keys they made",
            of.keys_made.map(({ name, user, cluster }) => `${name} (${user ?? cluster})`),
          ),
          fact("Webhooks", of.webhooks),
          fact("SSH key pairs", of.key_pairs),
        ]}
      />
      {of.users_added.length > 0 && (
        <p class="notice">
          The people whom they added stay, though they may need new keys:{" "}
          {some(of.users_added.map(({ name }) => name))}.
        </p>
      )}
    </>
  );
}

function Holdings({ of }: { of: RemovedUser }): JSX.Element {
  const rows = [...of.bookings, ...of.machines];
  if (rows.length === 0) return <p>They have no booking or machine.</p>;
  const fate = ({ ended, reason, refund, forfeit }: LeftBehind): JSX.Element => (
    <>
      {ended ? "Ends" : `Goes to ${of.handed_to ?? of.user.account_name}`}
      {Number(refund) > 0 && <small class="under">{dollars(refund)} refunded</small>}
      {Number(forfeit) > 0 && <small class="under">{dollars(forfeit)} not refunded</small>}
      {reason && <small class="under prose">{reason}</small>}
    </>
  );
  const what = (it: LeftBehind): JSX.Element => (
    <>
      <code>{it.id}</code>
      <small class="under">
        {it.count} × {it.instance_type}, {it.state}
        {it.end && `, until ${timeAs("day", it.end)}`}
      </small>
    </>
  );
  return (
    <>
      <div class="short">
        <Table
          label="Their bookings and machines"
          rows={rows}
          columns={[
            ["Booking or machine", what],
            ["What happens", fate],
          ]}
        />
      </div>
      {of.open_machines.length > 0 && (
        <p class="notice warn">
          They may still get into these by SSH, for as long as they run: {some(of.open_machines)}.
        </p>
      )}
    </>
  );
}

/** Suggests names as they are typed, since an account may have too many to list. */
function HeirField({ leaver, onName }: { leaver: User; onName: (name: string) => void }): JSX.Element {
  const [typed, setTyped] = useState("");
  const wish = { account: leaver.account_id, search: typed, limit: 20 };
  const { data, error } = useQuery(() => list<User>("/v1/users", "users", wish, 1), [wish]);
  const names = data?.filter((it) => it.name !== leaver.name && it.role !== "viewer").map(({ name }) => name);
  useEffect(() => onName(names?.includes(typed) ? typed : ""), [names?.includes(typed), typed]);
  return (
    <>
      <Field
        label="To"
        list="heirs"
        autocomplete="off"
        hint={error?.message ?? `The name of another member or admin of ${leaver.account_name}`}
        onInput={(event) => setTyped(event.currentTarget.value.trim())}
      />
      <datalist id="heirs">
        {names?.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

export function Remove({ it, onClose }: Closable & { it: User }): JSX.Element {
  const { me } = useSession();
  const [fate, setFate] = useState("account");
  const [heir, setHeir] = useState("");
  const route = `${routeOf(it)}/removal`;
  const body = {
    account: it.account_id,
    end: fate === "end",
    hand_over_to: fate === "person" ? heir : undefined,
  };
  const ready = body.hand_over_to !== "";
  const rehearsal = useQuery(
    async () => (ready ? (await send<Removal>("POST", route, { ...body, dry_run: true })).removed[0] : null),
    [body],
  );
  const what = `Remove ${it.name} from ${it.account_name}`;
  return (
    <ChangeDialog
      title={`${what}?`}
      verb={rehearsal.data ? `Remove ${it.name}` : undefined}
      danger
      change={() => ({ what, method: "POST", route, body })}
      onClose={onClose}
    >
      {it.account_id === me.account_id && it.name === me.user && (
        <p class="notice warn">This is you. You will be signed out.</p>
      )}
      {it.origin === "single-sign-on" && (
        <p class="notice warn">
          They can sign in again for as long as the identity provider has them in a group of this account.
        </p>
      )}
      <Select
        label="Their bookings and machines"
        value={fate}
        options={[
          ["account", `Hand them to the account's admins`],
          ["person", "Hand them to a person"],
          ["end", "End them"],
        ]}
        onChange={(event) => setFate(event.currentTarget.value)}
      />
      {fate === "person" && <HeirField leaver={it} onName={setHeir} />}
      {ready && (
        <Loaded query={rehearsal}>
          {(removed) =>
            removed && (
              <>
                <Holdings of={removed} />
                <Ending of={removed} />
              </>
            )
          }
        </Loaded>
      )}
    </ChangeDialog>
  );
}
