// scripts/generate-api writes this file from src/api.

export type Time = string;
export type TimeOrNull = string | null;
export type Money = string;
export type Months = number;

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
}

export interface CreatedAccount {
  account_id: string;
  name: string;
  access_key_id: string;
  secret_access_key: string;
}

export interface Key {
  access_key_id: string;
  account_id: string;
  name: string;
  cluster: string | null;
  created_at: Time;
  secret_access_key: string | null;
}

// prettier-ignore
export type RecordKind = "reservation" | "instance" | "maintenance";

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
}

export interface SetAsideRecord {
  id: string;
  kind: RecordKind;
  account_id: string | null;
  since: Time;
  reason: string;
}

export interface BillRow {
  key: string | null;
  fees: Money;
  usage: Money;
  idle: Money;
  credits: Money;
  total: Money;
  prepaid_idle: Money;
  accounts: Names;
}

export interface BillTotal {
  key: null;
  fees: Money;
  usage: Money;
  idle: Money;
  credits: Money;
  total: Money;
  prepaid_idle: Money;
}

export interface Bill {
  by: string;
  as_of: Time;
  rows: BillRow[];
  total: BillTotal;
}

export interface UsageDay {
  day: Time;
  capacity_hours: number;
  sold_hours: number;
  used_hours: number;
  idle_hours: number;
  undelivered_hours: number;
  unsold_hours: number;
  spot_hours: number;
  pod_hours: number;
  billed: Money;
  earned: Money;
}

export interface UsageTotal {
  capacity_hours: number;
  sold_hours: number;
  used_hours: number;
  idle_hours: number;
  undelivered_hours: number;
  unsold_hours: number;
  spot_hours: number;
  pod_hours: number;
  billed: Money;
  earned: Money;
}

export interface Usage {
  days: UsageDay[];
  total: UsageTotal;
}

// prettier-ignore
export type Grants = Record<string, string>;

export interface Cluster {
  name: string;
  account_id: string | null;
  connected: boolean;
  nodes: number;
  grants: Grants;
}

// prettier-ignore
export type Form = "on-demand" | "reservations" | "blocks" | "pods" | "subscriptions";

// prettier-ignore
export type State = "scheduled" | "active" | "expired" | "cancelled";

// prettier-ignore
export type InstanceState = "pending" | "running" | "stopping" | "stopped" | "shutting-down" | "terminated";

// prettier-ignore
export type Health = "healthy" | "failed" | "restoring";

// prettier-ignore
export type Names = string[];

// prettier-ignore
export type Tags = Record<string, string>;

export interface PodShape {
  accelerator: string;
  gpus: number;
  millicpus: number;
  memory_mib: number;
}

export interface Instalment {
  due: Time;
  amount: Money;
  charged: boolean;
}

export interface SetAside {
  since: Time;
}

export interface Event {
  version: string;
  id: string;
  "detail-type": string;
  source: string;
  account: string;
  time: Time;
  region: string;
  resources: Names;
  detail: Record<string, string | number>;
}

// prettier-ignore
export type HoldKind = "reservations" | "blocks" | "subscriptions" | "pods" | "on-demand" | "interruptible" | "maintenance";

export interface HeldPods {
  count: number;
  used: number;
  held_from: Time;
}

export interface Hold {
  id: string | null;
  kind: HoldKind;
  account: string | null;
  count: number;
  used: number;
  short_by: number;
  at_risk: number;
  start: Time;
  end: TimeOrNull;
  pods: HeldPods | null;
}

export interface Island {
  name: string;
  instance_type: string;
  region: string;
  zone: string;
  nodes: number;
  spares: number;
  down: number;
  sellable: number;
  sold: number;
  maintenance: number;
  holds: Hold[];
}

export interface Node {
  name: string;
  island: string;
  instance_type: string;
  health: Health;
  reason: string | null;
  cluster: string | null;
  occupant: string | null;
  account: string | null;
  reservation_id: string | null;
  orders: Names;
}

export interface Maintenance {
  id: string;
  island: string;
  state: State;
  count: number;
  node: string | null;
  reason: string | null;
  start: Time;
  end: Time;
  forced: boolean;
  nodes: Names;
}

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
}

export interface Pool {
  instance_type: string;
  region: string;
  zone: string;
  accelerator: string;
  gpus: number;
  vcpus: number;
  memory_mib: number;
  price: Money;
  sells: Form[];
  subscription_islands: Names;
  part_of: string | null;
}

export interface Term {
  months: Months;
  discount_percent: number;
}

export interface Catalog {
  pools: Pool[];
  max_block_size: number;
  booking_horizon_days: number;
  any_block_days: boolean;
  terms: Term[];
  account_block_limit: number;
  terminate_before_seconds: number;
  block_step_seconds: number;
  time_zone: string;
  max_booking_length_seconds: number | null;
  free_cancellation_seconds: number | null;
  give_back_refund_percent: number;
  no_show_after_seconds: number | null;
}

export interface Day {
  start: Time;
  end: Time;
  sellable: number;
  free: number;
  largest_block: number;
  block_rate: Money;
}

export interface PoolCalendar {
  instance_type: string;
  region: string;
  zone: string;
  days: Day[];
}

export interface BlockOffering {
  instance_type: string;
  region: string;
  zone: string;
  offering_id: string;
  count: number;
  start: Time;
  end: Time;
  fee: Money;
}

export interface ExtensionOffering {
  offering_id: string;
  reservation_id: string;
  start: Time;
  end: Time;
  fee: Money;
}

export interface Quote {
  instance_type: string;
  zone: string;
  count: number;
  months: number;
  start: Time;
  end: Time;
  rate: Money;
  discount_percent: number;
  total: Money;
  instalments: Instalment[];
}

export interface PodRates {
  used: Money;
  idle: Money;
}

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
}

export interface DailyIdleCost {
  amount: Money;
  exact: boolean;
}

export interface ChangeTerms {
  free_until: TimeOrNull;
  refund_percent: number;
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
}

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
}
