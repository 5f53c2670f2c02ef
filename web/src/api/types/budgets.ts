// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Money, Time } from "../types";

// prettier-ignore
export type BudgetPeriod = "week" | "month";

// prettier-ignore
export type OverBudget = "allow" | "end";

// prettier-ignore
export type AdjustmentKind = "credit" | "charge" | "payment" | "payment-reversal";

export interface BudgetLimits {
  gpu_hours_per_week: number | null;
  gpu_hours_per_month: number | null;
  spend_per_week: Money | null;
  spend_per_month: Money | null;
}

export interface Budget {
  user: string | null;
  per: BudgetPeriod;
  start: Time;
  renews_at: Time;
  gpu_hours: number;
  gpu_hours_limit: number | null;
  spend: Money;
  spend_limit: Money | null;
}

export interface OwnPrice {
  instance_type: string;
  price: Money | null;
}

export interface Suspension {
  since: Time;
  reason: string;
}

export interface AccountTerms {
  account_id: string;
  name: string;
  limits: BudgetLimits;
  each_user: BudgetLimits;
  over_budget: OverBudget;
  owed: Money;
  max_owed: Money | null;
  discount_percent: number;
  prices: OwnPrice[];
  suspension: Suspension | null;
}
