import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Reservation, SetAsideRecord } from "../api/types";
import { titleOf } from "../format";
import { Card, Kind, Shortfall, Table, When } from "../parts/display";
import { Silence, silentClusters } from "../parts/silence";
import { Empty, Loaded } from "../parts/states";
import { link } from "../route";
import { useSession } from "../session";
import { alarmOf, Alarms, SetAsideList } from "./Alarms";

export function Promises(): JSX.Element {
  const { me } = useSession();
  const troubled = useQuery(async () => {
    const [all, setAside, silent] = await Promise.all([
      list<Reservation>("/v1/reservations", "reservations", { all_accounts: true }),
      list<SetAsideRecord>("/v1/admin/set-aside", "set_aside"),
      silentClusters(),
    ]);
    return { rows: all.filter((it) => it.short_by + it.at_risk > 0), setAside, silent };
  });
  return (
    <>
      <Alarms />
      {troubled.data?.silent.map((it) => (
        <Silence key={it.name} of={it}>
          Until it is back, the cluster gets no new booking, and its failed nodes go unnoticed.
        </Silence>
      ))}
      {troubled.data?.setAside[0] && <SetAsideList rows={troubled.data.setAside} />}
      <Card title="Promises at risk">
        <Loaded query={troubled}>
          {({ rows, setAside, silent }) =>
            rows.length === 0 ? (
              <Empty
                title={
                  alarmOf(me) || setAside.length + silent.length > 0
                    ? "No promise lacks nodes, but see above"
                    : "Every promise can be kept"
                }
              />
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
    </>
  );
}
