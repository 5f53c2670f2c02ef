import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Bill, Reservation, Time } from "../api/types";
import { dollars } from "../format";
import { actorOf, detailOf, newestEntries } from "../operator/Audit";
import { Loaded } from "../parts/states";
import { oversees } from "../roles";
import { link } from "../route";
import { useSession } from "../session";
import { isPrepaid } from "./status";

async function fromTheTrail({ id }: Reservation): Promise<JSX.Element | null> {
  const [last] = await newestEntries({ resource: id }, 1);
  if (last?.action !== "revoke") return null;
  return (
    <>
      Revoked by {actorOf(last)}. {detailOf(last)}
    </>
  );
}

// The operator's reason is for the audit trail, which a tenant cannot read. So only of a final promise is it
// known who ended it.
async function fromTheBill(it: Reservation, ended: Time): Promise<JSX.Element | null> {
  if (!isPrepaid(it)) return null;
  const month = ended.slice(0, 7);
  const credits = (await get<Bill>("/v1/bill", { month })).rows.find(({ key }) => key === it.id)?.credits;
  return (
    <>
      {it.change_terms || it.no_show_at || it.activity?.reclaimed
        ? "This was cancelled."
        : "The operator revoked this."}
      {Number(credits) < 0 && (
        <>
          {" "}
          Its refund and credits come to {dollars(-Number(credits))} on{" "}
          <a href={link("bill", { month })}>that month's bill</a>.
        </>
      )}
    </>
  );
}

/** Says so if a cancelled reservation was ended by the operator. */
export function Revoked({ it, ended }: { it: Reservation; ended: Time }): JSX.Element {
  const { me } = useSession();
  // The answer cannot change, and may take a long read.
  const known = useMemo<{ words?: JSX.Element | null }>(() => ({}), [it.id]);
  const words = useQuery(async () => {
    if (known.words === undefined)
      known.words = await (oversees(me) ? fromTheTrail(it) : fromTheBill(it, ended));
    return known.words;
  });
  return <Loaded query={words}>{(said) => said && <p class="notice warn">{said}</p>}</Loaded>;
}
