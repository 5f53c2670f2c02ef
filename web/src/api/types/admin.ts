// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Names, Time } from "../types";

// prettier-ignore
export type RecordKind = "reservation" | "instance" | "maintenance" | "budget" | "request";

export interface AuditRecord {
  time: Time;
  account_id: string;
  key_id: string;
  action: string;
  resources: Names;
  detail: string;
  request_id: string;
  account_name: string | null;
  key_name: string | null;
  owner_name: string | null;
  user: string | null;
}

export interface SetAsideRecord {
  id: string;
  kind: RecordKind;
  account_id: string | null;
  since: Time;
  reason: string;
}
