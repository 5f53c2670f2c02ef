import type { JSX } from "preact";
import { get, list, path, withQuery } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Statement, StatementLine, StatementSummary } from "../api/types";
import { dollars, hours, showsMoney, timeAs } from "../format";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { Card, Facts, Heading, Table } from "../parts/display";
import { useReservationNames } from "../parts/names";
import { Empty, Loaded } from "../parts/states";
import { oversees } from "../roles";
import { link, type Route } from "../route";
import { useSession } from "../session";

const ROUTE = "/v1/statements";

const monthInWords = (month: string): string => timeAs("utcMonth", `${month}-01`);

function Subject({ line, names }: { line: StatementLine; names: Map<string, string> }): JSX.Element {
  const { resource, instance_type } = line;
  const about = [names.get(resource ?? ""), instance_type].filter(Boolean).join(" · ");
  return (
    <>
      {resource ? <code>{resource}</code> : "–"}
      {about && <small class="under">{about}</small>}
    </>
  );
}

function Sheet({ it, csv }: { it: Statement; csv: string }): JSX.Element {
  const money = showsMoney(...it.lines.map(({ amount }) => amount));
  const names = useReservationNames({ account: oversees(useSession().me) ? it.account_id : undefined });
  return (
    <>
      <Heading
        title={it.number === null ? "Draft statement" : `Statement ${it.number}`}
        about={`${it.account_name}, ${monthInWords(it.month)}`}
      >
        <button onClick={() => print()}>Print</button>
        <a class="button" href={csv} download={`berth-${it.account_name}-${it.month}.csv`}>
          Download CSV
        </a>
      </Heading>
      {it.number === null && (
        <p class="notice warn">This month is not closed, so these figures may still change.</p>
      )}
      <Facts
        look="figures"
        of={[
          ["Account", it.account_id],
          it.closed_at !== null && ["Closed", timeAs("utcDate", it.closed_at)],
          ["GPU-hours", hours(it.gpu_hours)],
          money && ["Total", dollars(it.total)],
        ]}
      />
      <Card title="Lines" aside={<small>The month is in UTC.{money && " Amounts are in US dollars."}</small>}>
        {it.lines.length === 0 ? (
          <Empty title="Nothing has been charged in this month" />
        ) : (
          <Table
            label="Lines of the statement"
            rows={it.lines}
            whole
            columns={[
              ["What", (line) => <span class="prose">{line.description}</span>],
              ["For", (line) => <Subject line={line} names={names} />],
              ["Person", (line) => line.user ?? "–"],
              ["GPU-hours", (line) => (line.gpu_hours ? hours(line.gpu_hours) : "–"), "number"],
              money && ["Amount", (line) => dollars(line.amount), "number"],
            ]}
          />
        )}
      </Card>
    </>
  );
}

/** `item` is a statement's number, or a month. */
function One({ item, query }: Route): JSX.Element {
  const url = (ending = ""): string => withQuery(ROUTE + path`/${item}` + ending, { account });
  const account = useChosenAccount(query);
  const statement = useQuery(() => get<Statement>(url()), [url()]);
  return <Loaded query={statement}>{(it) => <Sheet it={it} csv={url("/csv")} />}</Loaded>;
}

function All({ query }: Route): JSX.Element {
  const { me } = useSession();
  const account = useChosenAccount(query);
  const scope = { account, all_accounts: (oversees(me) && !account) || null };
  const statements = useQuery(() => list<StatementSummary>(ROUTE, "statements", scope), [scope]);
  return (
    <>
      <Heading
        title="Statements"
        about="Each month is closed once it is over, in UTC, and never changes after that."
      >
        <AccountChoice chosen={account} otherwise="All" />
        {!scope.all_accounts && (
          <a class="button" href={link(`statements/${me.time.slice(0, 7)}`, { account })}>
            This month so far
          </a>
        )}
      </Heading>
      <Loaded query={statements}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty title="There is no statement yet">A month in which nothing was charged has none.</Empty>
          ) : (
            <Card title="Closed">
              <Table
                label="Statements, newest first"
                rows={rows.toReversed()}
                columns={[
                  ["Number", (it) => <a href={link(`statements/${it.number}`)}>Statement {it.number}</a>],
                  ["Month", (it) => monthInWords(it.month)],
                  oversees(me) && ["Account", (it) => it.account_name],
                  ["GPU-hours", (it) => hours(it.gpu_hours), "number"],
                  rows.some(({ total }) => showsMoney(total)) && [
                    "Total",
                    (it) => dollars(it.total),
                    "number",
                  ],
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </>
  );
}

export function Statements(route: Route): JSX.Element {
  return route.item ? <One {...route} /> : <All {...route} />;
}
