// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Activity, Form, Instalment, Money, Names, PodShape, SetAside, State, Tags, Time, TimeOrNull } from "../types";

export interface Lot {
  count: number;
  rate: Money;
  idle_rate: Money;
}

export interface IslandShare {
  name: string;
  count: number;
}

export interface PodTerms {
  cluster: string;
  namespaces: Names;
  shape: PodShape;
  idle_rate: Money;
}

export interface Period {
  start: Time;
  end: Time;
  rate: Money;
  fee: Money;
  bought_at: Time;
}

export interface Association {
  cluster: string;
  count: number;
  delivered: number;
  ready: number;
  waiting_for: string | null;
  nodes: Names;
  sbatch: string | null;
}

export interface DailyIdleCost {
  amount: Money;
  exact: boolean;
}

export interface ChangeTerms {
  free_until: TimeOrNull;
  refund_percent: number;
}

export interface Lending {
  count: number | null;
  credit_percent: number;
  borrowed_gpus: number;
}

export interface Guest {
  account_id: string;
  max_count: number | null;
  rate: Money;
  used: number;
}

export interface Reservation {
  id: string;
  arn: string;
  account_id: string;
  form: Form;
  state: State;
  instance_type: string;
  region: string;
  zone: string;
  open: boolean;
  count: number;
  used: number;
  available: number;
  short_by: number;
  at_risk: number;
  created_at: Time;
  start: Time;
  end: TimeOrNull;
  finished_at: TimeOrNull;
  warn_at: TimeOrNull;
  terminate_at: TimeOrNull;
  rate: Money;
  rates: Lot[];
  set_aside: SetAside | null;
  islands: IslandShare[];
  pods: PodTerms | null;
  fee: Money;
  idle_cost: Money;
  periods: Period[];
  instalments: Instalment[];
  associations: Association[];
  shared_with: Names;
  tags: Tags;
  account_name: string | null;
  platform: string;
  daily_idle_cost: DailyIdleCost;
  gpus: number;
  series_id: string | null;
  change_terms: ChangeTerms | null;
  no_show_at: TimeOrNull;
  part_of: string | null;
  user: string | null;
  personal: boolean;
  no_show_warned: boolean;
  reclaim_idle_after_seconds: number | null;
  activity: Activity | null;
  lending: Lending | null;
  guests: Guest[];
}
