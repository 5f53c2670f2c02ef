// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Activity, InstanceState, Money, SetAside, Tags, Time, TimeOrNull } from "../types";

// prettier-ignore
export type Market = "on-demand" | "spot" | "capacity-block";

export interface Instance {
  id: string;
  account_id: string;
  instance_type: string;
  region: string;
  zone: string;
  state: InstanceState;
  market: Market;
  reason: string | null;
  island: string | null;
  node: string | null;
  reservation_id: string | null;
  interruptible: boolean;
  launched_at: Time;
  warn_at: TimeOrNull;
  terminate_at: TimeOrNull;
  noticed: boolean;
  tags: Tags;
  account_name: string;
  target_reservation_id: string | null;
  rate: Money;
  set_aside: SetAside | null;
  waiting_for: string | null;
  address: string | null;
  port: number | null;
  login: string | null;
  note: string | null;
  gpus: number[];
  user: string | null;
  sublet_rate: Money;
  reclaim_idle_after_seconds: number | null;
  activity: Activity | null;
}
