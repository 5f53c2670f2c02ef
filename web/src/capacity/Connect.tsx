// The lines that lead to a shell.

import type { JSX } from "preact";
import type { Instance, Reservation } from "../api/types";
import { shellWord } from "../format";
import { Copyable } from "../parts/display";

/** Nothing until the machine runs, and its address is known. */
function sshLine({ state, address, port, login }: Instance): string | undefined {
  if (state !== "running" || !address) return undefined;
  const target = login ? `${login}@${address}` : address;
  const options = [port && port !== 22 && `-p ${port}`, target.startsWith("-") && "--"];
  return ["ssh", ...options.filter(Boolean), shellWord(target)].join(" ");
}

export function MachineLines({ it }: { it: Instance }): JSX.Element {
  const direct = sshLine(it);
  const usable = it.state === "pending" || it.state === "running";
  if (!usable && !it.note) return <>–</>;
  return (
    <div class="lines">
      {usable && <Copyable short label={`Connect to ${it.id}`} text={`berth ssh ${it.id}`} />}
      {direct && <Copyable short label={`Connect to ${it.id} with ssh alone`} text={direct} />}
      {it.note && <small class="prose">{it.note}</small>}
    </div>
  );
}

export function BookingLines({ it, machines }: { it: Reservation; machines: Instance[] }): JSX.Element {
  const reachable = machines.filter((one) => one.reservation_id === it.id && sshLine(one));
  // With several, each has its line among the machines.
  const only = reachable.length === 1 ? reachable[0] : undefined;
  return (
    <div class="lines">
      <Copyable short label="Connect" text={`berth ssh ${it.id}`} />
      {only && <Copyable short label="Connect with ssh alone" text={sshLine(only)!} />}
      <small>
        {only
          ? only.note
          : `${it.state === "active" ? "This" : "Once it has begun, this"} launches a machine with your public key if none runs yet, and opens a shell.`}
      </small>
    </div>
  );
}
