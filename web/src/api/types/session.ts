// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Role, Time, UserOrigin } from "../types";

// prettier-ignore
export type ClockStatus = "ok" | "held" | "behind";

export interface MachineClock {
  status: ClockStatus;
  machine_time: Time;
  selling: boolean;
}

export interface Whoami {
  account_id: string;
  account_name: string;
  key_id: string;
  operator: boolean;
  sandbox: boolean;
  cluster: string | null;
  time: Time;
  csrf_token: string | null;
  clock: MachineClock;
  disk_full: boolean;
  time_zone: string;
  user: string | null;
  role: Role | null;
  origin: UserOrigin | null;
  auditor: boolean;
  priced: boolean;
}
