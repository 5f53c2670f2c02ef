// The terms on which an account buys.

import type { JSX } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { AccountTerms, OverBudget } from "../api/types";
import { dollars, showsMoney, timeAs } from "../format";
import type { Fact } from "../parts/display";

export const OVER_BUDGET: Record<OverBudget, string> = {
  allow: "Is warned, and goes on",
  end: "Is warned, and then ended",
};

export const getTerms = (account?: string): Promise<AccountTerms> => get("/v1/terms", { account });

export function owedFact({ owed, max_owed }: AccountTerms): Fact {
  const amount = Number(owed) < 0 ? `${dollars(-Number(owed))} in credit` : dollars(owed);
  return (
    showsMoney(owed) && [
      "Owed",
      `${amount}, ${max_owed === null ? "with no cap" : `against a cap of ${dollars(max_owed)}`}`,
    ]
  );
}

export function ratesFact({ discount_percent, prices }: AccountTerms): Fact {
  const own = prices.map(({ instance_type, price }) => `${instance_type} at ${dollars(price!)} a node-hour`);
  if (discount_percent > 0)
    own.push(`${discount_percent}% off ${own.length > 0 ? "other types" : "every type"}`);
  return (showsMoney() || own.length > 0) && ["Rates", own.join("; ") || "The fleet's"];
}

export function SuspensionNotice({
  terms: { name, suspension },
}: {
  terms: AccountTerms;
}): JSX.Element | null {
  if (!suspension) return null;
  return (
    <p class="notice bad suspension" role="status">
      <strong>
        {name} has been suspended since {timeAs("date", suspension.since)}
        {suspension.reason ? `: ${suspension.reason}` : "."}
      </strong>
      <span class="under">It cannot buy or launch until the operator resumes it. What it holds stays.</span>
    </p>
  );
}

/** For every page of a suspended account. If it cannot be asked, a refusal will say the same. */
export function Suspended(): JSX.Element | null {
  const { data } = useQuery(() => getTerms());
  return data ? <SuspensionNotice terms={data} /> : null;
}
