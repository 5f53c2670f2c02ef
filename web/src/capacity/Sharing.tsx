// The accounts that may launch into another's reservation, and on what terms.

import type { JSX } from "preact";
import type { Change } from "../api/changes";
import { ApiError } from "../api/client";
import type { Guest, Reservation, Whoami } from "../api/types";
import { countOf, dollars, showsMoney, unitOf, unitsOf } from "../format";
import { ChangeDialog, useDialog } from "../parts/dialogs";
import { Card, Facts, Table } from "../parts/display";
import { Field, MoneyField, type Values } from "../parts/forms";
import { mayChange } from "../roles";
import { useSession } from "../session";
import { Credited } from "./Credited";
import { nameOf, type Props, routeOf } from "./status";

export const guestOf = (me: Whoami, it: Reservation): Guest | undefined =>
  it.guests.find(({ account_id }) => account_id === me.account_id);

/** How many a launch could ask for. */
export function roomFor(it: Reservation, guest?: Guest): number {
  const free =
    it.state === "active"
      ? it.available
      : it.associations.reduce((left, { count }) => left - count, it.count);
  return guest?.max_count ? Math.max(0, Math.min(free, guest.max_count - guest.used)) : free;
}

function sharing(it: Reservation, what: string, body: object): Change {
  return { what, method: "POST", route: `${routeOf(it)}/share`, body };
}

function Share({ it, guest, onClose }: Props & { guest?: Guest }): JSX.Element {
  const [cap, rate] = [String(guest?.max_count ?? ""), Number(guest?.rate) > 0 ? guest!.rate : ""];
  // Only what was touched is sent, so that a colleague's change in the meantime is not undone.
  const change = (values: Values): Change => {
    const account = guest?.account_id ?? values.text("account");
    const max_count = values.text("cap") === cap ? undefined : values.number("cap") || null;
    const newRate = values.text("rate") === rate ? undefined : values.text("rate") || "0";
    if (guest && max_count === undefined && !newRate) throw new ApiError("That is how they are already.");
    return sharing(it, `Share ${nameOf(it)} with ${account}`, { add: [account], max_count, rate: newRate });
  };
  return (
    <ChangeDialog
      title={guest ? `Terms for ${guest.account_id}` : "Share with an account"}
      verb={guest ? "Save" : "Share it"}
      change={change}
      onClose={onClose}
    >
      {!guest && <Field label="Account" name="account" hint="Its name or id" required />}
      <Field
        label={`${unitsOf(it)} at most`}
        name="cap"
        type="number"
        min={1}
        placeholder="No cap"
        defaultValue={cap}
        hint="At one time. With no cap, a guest can take them all."
      />
      {showsMoney(rate) && (
        <MoneyField
          label="Rate"
          name="rate"
          placeholder="Free"
          defaultValue={rate}
          hint={`What the guest pays you for each ${unitOf(it)}-hour`}
        />
      )}
      {guest && <p class="notice">New terms apply to later launches. What runs now goes on as it is.</p>}
    </ChangeDialog>
  );
}

function Unshare({ it, guest, onClose }: Props & { guest: Guest }): JSX.Element {
  const what = `Stop sharing ${nameOf(it)} with ${guest.account_id}`;
  return (
    <ChangeDialog
      title={`Stop sharing with ${guest.account_id}?`}
      verb="Stop sharing"
      danger
      change={() => sharing(it, what, { remove: [guest.account_id] })}
      onClose={onClose}
    >
      <p>Whatever it runs here loses its place, and may be ended.</p>
    </ChangeDialog>
  );
}

export function Sharing({ it }: { it: Reservation }): JSX.Element | null {
  const own = mayChange(useSession().me, it);
  const [dialog, open] = useDialog();
  if (!own && it.guests.length === 0) return null;
  const share = (guest?: Guest): void => open((close) => <Share it={it} guest={guest} onClose={close} />);
  const buttons = (guest: Guest): JSX.Element => (
    <div class="actions">
      <button onClick={() => share(guest)}>Terms</button>
      <button onClick={() => open((close) => <Unshare it={it} guest={guest} onClose={close} />)}>
        Remove
      </button>
    </div>
  );
  return (
    <Card title="Sharing" aside={own && <button onClick={() => share()}>Share</button>}>
      {it.guests.length === 0 ? (
        <p class="faint">No other account may launch into it.</p>
      ) : (
        <Table
          label="Guests"
          rows={it.guests}
          columns={[
            ["Account", ({ account_id }) => <code>{account_id}</code>],
            ["Uses", ({ used }) => used, "number"],
            ["At most", ({ max_count }) => max_count ?? "No cap", "number"],
            showsMoney(...it.guests.map(({ rate }) => rate)) && [
              `Pays a ${unitOf(it)}-hour`,
              ({ rate }) => dollars(rate),
              "number",
            ],
            own && ["", buttons],
          ]}
        />
      )}
      {it.guests.some(({ rate }) => Number(rate) > 0) && (
        <Facts of={[["This month", <Credited it={it} kind="sublet-credit" />]]} />
      )}
      {dialog}
    </Card>
  );
}

export function GuestTerms({ it, guest }: { it: Reservation; guest: Guest }): JSX.Element {
  const unit = unitOf(it);
  const toHolder = Number(guest.rate) > 0 ? `${dollars(guest.rate)} a ${unit}-hour` : "Nothing";
  return (
    <Card title="Your terms as a guest">
      <Facts
        of={[
          [
            "You may use",
            guest.max_count ? `Up to ${countOf(guest.max_count, unit)} at one time` : `Any free ${unit}`,
          ],
          ["You use", countOf(guest.used, unit)],
          showsMoney(guest.rate) && [
            "You pay",
            <>
              <strong>{toHolder}</strong> to its holder
              {it.form === "reservations" && `, besides the ${unit}'s own ${dollars(it.rate)} an hour`}
            </>,
          ],
        ]}
      />
      <p class="faint">The holder may change these for later launches, or stop sharing at any time.</p>
    </Card>
  );
}
