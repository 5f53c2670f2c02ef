import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Reservation } from "../api/types";
import { titleOf } from "../format";
import { Card, Kind, Shortfall, Table, When } from "../parts/display";
import { Empty, Loaded } from "../parts/states";
import { link } from "../route";

export function Promises(): JSX.Element {
  const troubled = useQuery(async () => {
    const all = await list<Reservation>("/v1/reservations", "reservations", { all_accounts: true });
    return all.filter((it) => it.short_by + it.at_risk > 0);
  });
  return (
    <Card title="Promises at risk">
      <Loaded query={troubled}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="Every promise can be kept" />
          ) : (
            <Table
              label="Reservations that are short or at risk"
              rows={rows}
              columns={[
                ["Account", (it) => it.account_name],
                ["Form", (it) => <Kind kind={it.form} />],
                ["Id", (it) => <a href={link(`capacity/${it.id}`)}>{it.id}</a>],
                [
                  "Holds",
                  (it) => (
                    <>
                      {titleOf(it)} <Shortfall of={it} />
                    </>
                  ),
                ],
                ["Starts", (it) => <When time={it.start} />],
                ["Ends", (it) => <When time={it.end} />],
              ]}
            />
          )
        }
      </Loaded>
    </Card>
  );
}
