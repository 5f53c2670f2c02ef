import type { JSX } from "preact";
import { useQuery } from "../api/hooks";
import { timeAs } from "../format";
import { isDate, isoTime, startOfDay } from "../localTime";
import { Loaded } from "../parts/states";
import { useNow, useSession } from "../session";
import { gaugesOf, leftOf, listBudgets, lookOf, periodOf } from "./gauges";

/** What is left of each limit on the reader. `from` is the date or time that they are looking at. */
export function BudgetLeft({ from = "" }: { from?: string }): JSX.Element {
  const { me } = useSession();
  const now = useNow();
  const chosen = isDate(from) ? startOfDay(from) : Date.parse(from);
  const at = chosen > now ? isoTime(chosen) : undefined;
  const budgets = useQuery(() => listBudgets({ at }), [at]);
  // Most have no limit, so nothing holds their place.
  if (!budgets.data && !budgets.error) return <></>;
  const lines = budgets.data?.flatMap((budget) =>
    gaugesOf(budget).flatMap((gauge, index) =>
      gauge.limit === null ? (
        []
      ) : (
        <li key={`${budget.user} ${budget.per} ${index}`} class={`notice ${lookOf(gauge)}`}>
          {budget.user ? "You have" : `${me.account_name} has`} <strong>{gauge.full(leftOf(gauge))}</strong>{" "}
          left {periodOf(budget, now)}. <small>Renews {timeAs("day", budget.renews_at)}</small>
        </li>
      ),
    ),
  );
  return (
    <Loaded query={budgets} about="What is left of your budgets is not known.">
      {() =>
        lines?.[0] && (
          <ul class="left" aria-label="What is left of your budgets">
            {lines}
          </ul>
        )
      }
    </Loaded>
  );
}
