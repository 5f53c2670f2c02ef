import type { JSX } from "preact";
import { get, list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Demand, WaitingRequest } from "../api/types";
import { countOf, duration, hours, rounded } from "../format";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { Card, Heading, Table } from "../parts/display";
import { Empty, Loaded } from "../parts/states";
import type { Route } from "../route";
import { Requests, RULE } from "../waiting/Requests";

// The list is read again after every event, and may have tens of thousands.
const MOST_READ = 500;

function WhatToBuy({ rows }: { rows: Demand[] }): JSX.Element {
  const noted = (figure: string, note: string | false): JSX.Element => (
    <>
      {figure}
      {note && <small class="under">{note}</small>}
    </>
  );
  return (
    <Card title="What to buy next" aside={<small>Each request counts once, under its first choice.</small>}>
      <Table
        label="What waits, most GPU-hours first"
        rows={rows}
        columns={[
          ["Type of node", (it) => noted(it.instance_type, `${it.accelerator} · ${it.zone}`)],
          [
            "Requests",
            (it) =>
              noted(rounded(it.requests), it.passed_over > 0 && `and ${rounded(it.passed_over)} passed over`),
            "number",
          ],
          [
            "GPU-hours",
            (it) =>
              noted(
                hours(it.gpu_hours),
                it.flexible_gpu_hours > 0 && `${hours(it.flexible_gpu_hours)} could go elsewhere`,
              ),
            "number",
          ],
          [
            "Most wanted at once",
            (it) => noted(countOf(it.peak_gpus, "GPU"), countOf(it.peak_nodes, "node")),
            "number",
          ],
          [
            "Longest wait",
            (it) => (it.requests > 0 ? duration(it.longest_wait_seconds * 1000) : "–"),
            "number",
          ],
        ]}
      />
    </Card>
  );
}

export function WaitList({ query }: Route): JSX.Element {
  const account = useChosenAccount(query);
  const scope = { account, all_accounts: !account || null, limit: MOST_READ };
  const demand = useQuery(() => list<Demand>("/v1/admin/demand", "demand"));
  const line = useQuery(
    () => get<{ requests: WaitingRequest[]; next: string | null }>("/v1/wait-list", scope),
    [scope],
  );
  return (
    <>
      <Heading title="Wait list" about={RULE} />
      <Loaded query={demand}>{(rows) => rows.length > 0 && <WhatToBuy rows={rows} />}</Loaded>
      <Card title="Who waits" aside={<AccountChoice chosen={account} otherwise="All" />}>
        <Loaded query={line}>
          {({ requests, next }) => (
            <>
              {requests.length > 0 && <Requests rows={requests} ofAll />}
              {next && <p class="faint">These are the oldest. Choose an account to see its later ones.</p>}
              {requests.length === 0 && !next && (
                <Empty title={account ? `Nothing of ${account}'s waits` : "Nobody waits"} />
              )}
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
