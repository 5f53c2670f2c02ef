import type { JSX } from "preact";
import { get, list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Instance, Maintenance, Reservation, Time } from "../api/types";
import { countOf, KIND_NAMES, timeAs, titleOf } from "../format";
import { link } from "../route";

const IDS = /\b((?:cr|sub|pr|i|mw)-[0-9a-f]{17})\b/;

export const datesOf = (start: Time, end: Time | null): string =>
  `${timeAs("full", start)} ${end ? `to ${timeAs("full", end)}` : "with no end"}`;

async function describe(id: string): Promise<string | undefined> {
  if (id.startsWith("i-")) {
    const it = await get<Instance>(path`/v1/instances/${id}`);
    return `${it.account_name}: a machine on ${it.node}, from ${datesOf(it.launched_at, it.terminate_at)}`;
  }
  if (id.startsWith("mw-")) {
    const it = (await list<Maintenance>("/v1/admin/maintenance", "maintenance")).find((one) => one.id === id);
    return it && `maintenance of ${it.node ?? countOf(it.count, "node")}, from ${datesOf(it.start, it.end)}`;
  }
  const it = await get<Reservation>(path`/v1/reservations/${id}`);
  return `${it.account_name}: ${KIND_NAMES[it.form].toLowerCase()}, ${titleOf(it)}, from ${datesOf(it.start, it.end)}`;
}

function Holder({ id }: { id: string }): JSX.Element {
  const { data } = useQuery(() => describe(id), [id]);
  // In a new tab, so that the form is not lost.
  const name = /^(i|mw)-/.test(id) ? (
    id
  ) : (
    <a href={link(`capacity/${id}`)} target="_blank">
      {id}
    </a>
  );
  return (
    <>
      {name}
      {data && ` (${data})`}
    </>
  );
}

/** A refusal that names what is in the way, with whose each thing is and when. */
export function explainConflict(refusal: string): JSX.Element {
  return (
    <>
      {refusal.split(IDS).map((part, index) =>
        index % 2 ? (
          <Holder key={index} id={part} />
        ) : part === ", " ? (
          <>
            ,<br />
          </>
        ) : (
          part
        ),
      )}
    </>
  );
}
