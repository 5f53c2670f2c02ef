// The four limits of a budget, as fields and in words.

import type { JSX } from "preact";
import type { Change } from "../api/changes";
import { ApiError } from "../api/client";
import { useQuery } from "../api/hooks";
import type { BudgetLimits } from "../api/types";
import { dollars, gpuHours, showsMoney } from "../format";
import { ChangeDialog, type Closable } from "../parts/dialogs";
import { Field, MoneyField, type Values } from "../parts/forms";
import { Loaded } from "../parts/states";
import { listBudgets } from "./gauges";
import { getTerms } from "./terms";

const LIMITS = [
  ["gpu_hours_per_week", "week", false],
  ["gpu_hours_per_month", "month", false],
  ["spend_per_week", "week", true],
  ["spend_per_month", "month", true],
] as const;

export function limitsInWords(limits: BudgetLimits): string {
  const set = LIMITS.flatMap(([name, per, money]) => {
    const limit = limits[name];
    return limit === null ? [] : `${(money ? dollars : gpuHours)(Number(limit))} a ${per}`;
  });
  return set.join(", ") || "No limit";
}

/** An empty field means what `otherwise` has, or else no limit. */
export function LimitFields({
  limits,
  otherwise,
}: {
  limits: BudgetLimits;
  otherwise?: BudgetLimits;
}): JSX.Element {
  return (
    <div class="pairs">
      {LIMITS.map(([name, per, money]) => {
        const field = {
          name,
          defaultValue: String(limits[name] ?? ""),
          placeholder: String(otherwise?.[name] ?? "No limit"),
        };
        if (!money) return <Field key={name} label={`GPU-hours a ${per}`} type="number" min={0} {...field} />;
        return (
          (showsMoney() || limits[name] !== null) && (
            <MoneyField key={name} label={`Spend a ${per}`} {...field} />
          )
        );
      })}
    </div>
  );
}

/** Only what was touched, so that a colleague's change in the meantime is not undone. */
export function changedLimits(shown: BudgetLimits, values: Values): Partial<BudgetLimits> | undefined {
  const changed = LIMITS.filter(([name]) => values.text(name) !== String(shown[name] ?? "")).map(
    ([name, , money]) => [
      name,
      values.text(name) === "" ? null : money ? values.text(name) : values.number(name),
    ],
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}

async function presentAllowance(
  account: string,
  user?: string,
): Promise<{ limits: BudgetLimits; otherwise?: BudgetLimits }> {
  const { each_user } = await getTerms(account);
  if (!user) return { limits: each_user };
  const budgets = await listBudgets({ account, user });
  // A budget has the limit in force, and does not say whether that is the default.
  const own = LIMITS.map(([name, per, money]) => {
    const budget = budgets.find((it) => it.user === user && it.per === per)!;
    const limit = money ? budget.spend_limit : budget.gpu_hours_limit;
    return [name, limit === each_user[name] ? null : limit];
  });
  const limits = Object.fromEntries(own) as BudgetLimits;
  return { limits, otherwise: each_user };
}

/** With no `user`, it is the allowance of each person who has none of their own. */
export function Allowance({
  account,
  user,
  onClose,
}: Closable & { account: string; user?: string }): JSX.Element {
  const present = useQuery(() => presentAllowance(account, user), [], { live: false });
  const whose = user ? `the allowance of ${user}` : `the default allowance in ${account}`;
  const change = (values: Values): Change => {
    const limits = changedLimits(present.data!.limits, values);
    if (!limits) throw new ApiError("That is how it is already.");
    return {
      what: `Change ${whose}`,
      method: "PATCH",
      route: "/v1/allowances",
      body: { account, user, limits },
    };
  };
  return (
    <ChangeDialog title={`Change ${whose}`} verb={present.data && "Save"} change={change} onClose={onClose}>
      <Loaded query={present}>{(data) => <LimitFields {...data} />}</Loaded>
      <p class="faint">
        {user
          ? "An empty field follows the account's default."
          : "It is for each person who has no limit of their own. An empty field is no limit."}{" "}
        A lower limit takes away nothing that is booked already.
      </p>
    </ChangeDialog>
  );
}
