import type { JSX } from "preact";
import { get, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Reservation, Statement } from "../api/types";
import { dollars, timeAs } from "../format";
import { oversees } from "../roles";
import { useSession } from "../session";

/** What borrowers or guests have earned a reservation's holder this month. The bill would mix it with refunds. */
export function Credited(props: { it: Reservation; kind: "lending-credit" | "sublet-credit" }): JSX.Element {
  const { it, kind } = props;
  const { me } = useSession();
  const account = oversees(me) ? it.account_id : undefined;
  // That reads the account's whole month, so it is asked once in a minute at most.
  const minute = me.time.slice(0, 16);
  const { data, error } = useQuery(
    async () => {
      const { lines } = await get<Statement>(path`/v1/statements/${minute.slice(0, 7)}`, { account });
      const own = lines.filter((line) => line.resource === it.id && line.kind === kind);
      return own.reduce((sum, { amount }) => sum - Number(amount), 0);
    },
    [minute],
    { live: false },
  );
  if (data === undefined) return <>{error ? `Not known. ${error.message}` : "…"}</>;
  return (
    <>
      {dollars(data)} credited by {timeAs("clock", me.time)}
    </>
  );
}
