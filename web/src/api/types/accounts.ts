// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Form, Time } from "../types";

// prettier-ignore
export type QuotaName = "instances" | "block-instances" | "spot-instances" | "subscription-nodes" | "pod-gpus" | "gpus";

export interface Quota {
  name: QuotaName;
  limit: number | null;
  used: number;
}

export interface Account {
  account_id: string;
  name: string;
  operator: boolean;
  created_at: Time;
  forms: Form[];
  quotas: Quota[];
  requests_per_second: number | null;
  suspended: boolean;
  idle_exempt: boolean;
}

export interface CreatedAccount {
  account_id: string;
  name: string;
  access_key_id: string;
  secret_access_key: string;
}
