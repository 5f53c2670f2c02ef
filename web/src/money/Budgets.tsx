import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useQuery } from "../api/hooks";
import type { AccountTerms, Budget, BudgetPeriod } from "../api/types";
import { showsMoney, timeAs } from "../format";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { useDialog } from "../parts/dialogs";
import { Card, type Column, Facts, Heading, Table } from "../parts/display";
import { Field } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { isAdmin, manages, oversees } from "../roles";
import { choose, link, type Route } from "../route";
import { useSession } from "../session";
import { type Gauge, gaugesOf, leftOf, listBudgets, lookOf } from "./gauges";
import { Allowance, limitsInWords } from "./limits";
import { getTerms, OVER_BUDGET, owedFact, ratesFact } from "./terms";

// A longer list is not read again at every event.
const MOST_LIVE = 500;

function shownGauges(budget: Budget): Gauge[] {
  const [hours, money] = gaugesOf(budget);
  return showsMoney(money.used) ? [hours, money] : [hours];
}

function Meter({ gauge }: { gauge: Gauge }): JSX.Element {
  const { used, limit, full, short } = gauge;
  if (limit === null)
    return (
      <p>
        {full(used)} <span class="faint">taken, with no limit</span>
      </p>
    );
  return (
    <div>
      <p>
        <strong>{full(leftOf(gauge))} left</strong>{" "}
        <span class="faint">
          · {short(used)} of {short(limit)} taken
        </span>
      </p>
      <span class="meter" aria-hidden="true">
        <span
          class={lookOf(gauge) || "blocks"}
          style={{ width: `${used >= limit ? 100 : (used / limit) * 100}%` }}
        />
      </span>
    </div>
  );
}

function Periods({ title, budgets }: { title: string; budgets: Budget[] }): JSX.Element {
  return (
    <Card title={title}>
      <div class="periods">
        {budgets.map((it) => (
          <div key={it.per} role="group" aria-label={`This ${it.per}`}>
            <small>
              This {it.per} · renews {timeAs("hour", it.renews_at)}
            </small>
            {shownGauges(it).map((gauge, index) => (
              <Meter key={index} gauge={gauge} />
            ))}
          </div>
        ))}
      </div>
    </Card>
  );
}

export function TermsFacts({ terms }: { terms: AccountTerms }): JSX.Element {
  return (
    <Facts
      of={[
        owedFact(terms),
        ["Budget", limitsInWords(terms.limits)],
        ["Each person", limitsInWords(terms.each_user)],
        [
          "Over budget",
          `Use with no end date ${OVER_BUDGET[terms.over_budget].toLowerCase()}. A dated booking is always delivered.`,
        ],
        ratesFact(terms),
      ]}
    />
  );
}

type Person = { name: string } & Partial<Record<BudgetPeriod, Budget>>;

function byPerson(budgets: Budget[]): Person[] {
  const people = new Map<string, Person>();
  for (const it of budgets)
    if (it.user) people.set(it.user, { ...people.get(it.user), name: it.user, [it.per]: it });
  return [...people.values()].sort(
    (one, other) => (other.month?.gpu_hours ?? 0) - (one.month?.gpu_hours ?? 0),
  );
}

function periodColumn(per: BudgetPeriod): Column<Person> {
  const line = (gauge: Gauge, index: number): JSX.Element => (
    <span key={index} class={`under ${lookOf(gauge) && `spent ${lookOf(gauge)}`}`}>
      {gauge.limit === null
        ? gauge.full(gauge.used)
        : `${gauge.short(gauge.used)} of ${gauge.full(gauge.limit)}`}
    </span>
  );
  return [`This ${per}`, (it) => it[per] && shownGauges(it[per]).map(line), "number"];
}

function Everyone({ account, search = "" }: { account: string; search?: string }): JSX.Element {
  const { me } = useSession();
  const size = useRef(0);
  const people = useQuery(async () => byPerson(await listBudgets({ account, all_users: true })), [account], {
    live: size.current <= MOST_LIVE,
  });
  size.current = people.data?.length ?? 0;
  const [dialog, open] = useDialog();
  const allow = (user?: string): void =>
    open((close) => <Allowance account={account} user={user} onClose={close} />);
  const tools = (
    <div class="fields toolbar">
      <Field
        label="Find"
        type="search"
        placeholder="Name"
        defaultValue={search}
        onInput={(event) => choose({ search: event.currentTarget.value.trim() })}
      />
      {manages(me, account) && <button onClick={() => allow()}>Default allowance</button>}
    </div>
  );
  return (
    <Card title="Everyone" aside={tools}>
      <Loaded query={people}>
        {(all) => {
          const rows = all.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
          return rows.length === 0 ? (
            <Empty title={search ? `No name has “${search}” in it` : "Nobody is here"} />
          ) : (
            <Table
              label="Each person's budgets, most hours first"
              rows={rows}
              columns={[
                ["Person", ({ name }) => <span class="prose">{name}</span>],
                periodColumn("week"),
                periodColumn("month"),
                manages(me, account) && [
                  "",
                  ({ name }) => (
                    <button aria-label={`Allowance: ${name}`} onClick={() => allow(name)}>
                      Allowance
                    </button>
                  ),
                ],
              ]}
            />
          );
        }}
      </Loaded>
      {dialog}
    </Card>
  );
}

export function Budgets({ query }: Route): JSX.Element {
  const { me } = useSession();
  const account = useChosenAccount(query) ?? me.account_name;
  const budgets = useQuery(() => listBudgets({ account }), [account]);
  const terms = useQuery(() => getTerms(account), [account]);
  return (
    <>
      <Heading
        title="Budgets"
        about="Hours count in the week and month in which they fall, from when they are booked."
      >
        <AccountChoice chosen={account} />
      </Heading>
      <Loaded query={budgets}>
        {(all) => (
          <>
            {account === me.account_name && (
              <Periods title="Yours" budgets={all.filter(({ user }) => user)} />
            )}
            <Periods title={`All of ${account}`} budgets={all.filter(({ user }) => !user)} />
          </>
        )}
      </Loaded>
      <Card
        title="Terms"
        aside={me.operator && <a href={link(`accounts/${encodeURIComponent(account)}`)}>Change them</a>}
      >
        <Loaded query={terms}>{(data) => <TermsFacts terms={data} />}</Loaded>
      </Card>
      {(isAdmin(me) || oversees(me)) && <Everyone account={account} search={query.search} />}
    </>
  );
}
