import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useQuery } from "../api/hooks";
import type { Budget } from "../api/types";
import { timeAs } from "../format";
import { isDate, isoTime, startOfDay } from "../localTime";
import { Problem } from "../parts/states";
import { useNow, useSession } from "../session";
import { gaugesOf, leftOf, listBudgets, lookOf, periodOf } from "./gauges";

function Line({ budget, now }: { budget: Budget; now: number }): JSX.Element {
  const { me } = useSession();
  const gauges = gaugesOf(budget).filter(({ limit }) => limit !== null);
  const looks = gauges.map(lookOf);
  return (
    <li class={`notice ${looks.includes("bad") ? "bad" : looks.includes("warn") ? "warn" : ""}`}>
      {budget.user ? "You have" : `${me.account_name} has`}{" "}
      <strong>{gauges.map((it) => it.full(leftOf(it))).join(" and ")}</strong> left {periodOf(budget, now)}.{" "}
      <small>Renews {timeAs("day", budget.renews_at)}</small>
    </li>
  );
}

/** What is left of each limit on the reader. `from` is the date or time that they are looking at. */
export function BudgetLeft({ from = "" }: { from?: string }): JSX.Element | null {
  const now = useNow();
  const chosen = isDate(from) ? startOfDay(from) : Date.parse(from);
  const at = chosen > now ? isoTime(chosen) : undefined;
  const budgets = useQuery(() => listBudgets({ at }), [at]);
  // The last answer stays while the next is on its way, so that the calendar does not jump under the pointer.
  const last = useRef<Budget[]>([]);
  last.current = budgets.data ?? last.current;
  if (budgets.error)
    return (
      <Problem error={budgets.error} explain={(why) => `What is left of your budgets is not known. ${why}`} />
    );
  const limited = last.current.filter((it) => (it.gpu_hours_limit ?? it.spend_limit) !== null);
  if (limited.length === 0) return null;
  return (
    <ul class="left" aria-label="What is left of your budgets">
      {limited
        .toSorted((one, other) => Number(!one.user) - Number(!other.user))
        .map((it) => (
          <Line key={`${it.user} ${it.per}`} budget={it} now={now} />
        ))}
    </ul>
  );
}
