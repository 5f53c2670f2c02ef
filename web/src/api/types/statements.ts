// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Money, Time, TimeOrNull } from "../types";

export interface StatementSummary {
  number: number;
  month: string;
  account_id: string;
  account_name: string;
  closed_at: Time;
  gpu_hours: number;
  total: Money;
}

export interface StatementLine {
  resource: string | null;
  instance_type: string | null;
  user: string | null;
  kind: string;
  description: string;
  gpu_hours: number;
  amount: Money;
}

export interface Statement {
  number: number | null;
  month: string;
  account_id: string;
  account_name: string;
  closed_at: TimeOrNull;
  gpu_hours: number;
  total: Money;
  lines: StatementLine[];
}
