// The parts of docs/openapi.yaml that the console reads.

export type Time = string;
export type Money = string;
export type Form = "on-demand" | "reservations" | "blocks" | "pods" | "subscriptions";

export interface Whoami {
  account_id: string;
  account_name: string;
  key_id: string;
  operator: boolean;
  sandbox: boolean;
  time: Time;
  csrf_token: string | null;
  clock: { status: "ok" | "held" | "behind"; machine_time: Time; selling: boolean };
  disk_full: boolean;
}

export interface SetAside {
  id: string;
  kind: "reservation" | "instance" | "maintenance";
  account_id: string | null;
  since: Time;
  reason: string;
}

export interface Place {
  instance_type: string;
  region: string;
  zone: string;
}

export interface Pool extends Place {
  accelerator: string;
  gpus: number;
  price: Money;
  sells: Form[];
  subscription_islands: string[];
}

export interface Catalog {
  pools: Pool[];
  max_block_size: number;
  booking_horizon_days: number;
  any_block_days: boolean;
  account_block_limit: number;
  terminate_before_seconds: number;
  terms: { months: number; discount_percent: number }[];
}

export interface Day {
  start: Time;
  end: Time;
  sellable: number;
  free: number;
  largest_block: number;
  block_rate: Money;
}

export interface PoolCalendar extends Place {
  days: Day[];
}

export interface Offering {
  offering_id: string;
  start: Time;
  end: Time;
  fee: Money;
}

export interface BlockOffering extends Offering, Place {
  count: number;
}

export interface Instalment {
  due: Time;
  amount: Money;
  charged: boolean;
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

export interface PodShape {
  accelerator: string;
  gpus: number;
  millicpus: number;
  memory_mib: number;
}

export interface Reservation extends Place {
  id: string;
  account_id: string;
  account_name: string | null;
  form: Exclude<Form, "on-demand">;
  state: "scheduled" | "active" | "expired" | "cancelled";
  open: boolean;
  count: number;
  used: number;
  available: number;
  short_by: number;
  at_risk: number;
  start: Time;
  end: Time | null;
  finished_at: Time | null;
  warn_at: Time | null;
  terminate_at: Time | null;
  rates: { count: number; rate: Money; idle_rate: Money }[];
  fee: Money;
  idle_cost: Money;
  instalments: Instalment[];
  islands: { name: string; count: number }[];
  associations: {
    cluster: string;
    count: number;
    delivered: number;
    ready: number;
    waiting_for: string | null;
  }[];
  pods: { cluster: string; namespaces: string[]; shape: PodShape } | null;
  tags: Record<string, string>;
  set_aside: { since: Time } | null;
}

export interface Instance extends Place {
  id: string;
  account_name: string;
  state: "pending" | "running" | "stopping" | "stopped" | "shutting-down" | "terminated";
  reason: string | null;
  waiting_for: string | null;
  node: string | null;
  reservation_id: string | null;
  target_reservation_id: string | null;
  interruptible: boolean;
  launched_at: Time;
  terminate_at: Time | null;
  noticed: boolean;
  rate: Money;
  tags: Record<string, string>;
  set_aside: { since: Time } | null;
}

export interface Cluster {
  name: string;
  grants: Record<string, string>;
}

export interface Event {
  id: string;
  time: Time;
  "detail-type": string;
  detail: Record<string, string | number>;
}

export interface Amounts {
  fees: Money;
  usage: Money;
  idle: Money;
  credits: Money;
  total: Money;
  prepaid_idle: Money;
}

export interface BillRow extends Amounts {
  key: string | null;
  accounts: string[];
}

export interface Bill {
  rows: BillRow[];
  total: Amounts;
}

export type HoldKind = Form | "interruptible" | "maintenance";

export interface Hold {
  id: string | null;
  kind: HoldKind;
  account: string | null;
  count: number;
  used: number;
  short_by: number;
  at_risk: number;
  start: Time;
  end: Time | null;
  pods: { count: number; used: number; held_from: Time } | null;
}

export interface Island extends Place {
  name: string;
  nodes: number;
  spares: number;
  down: number;
  sellable: number;
  sold: number;
  maintenance: number;
  holds: Hold[];
}

export interface FleetNode {
  name: string;
  island: string;
  health: "healthy" | "failed" | "restoring";
  reason: string | null;
  occupant: string | null;
  account: string | null;
  reservation_id: string | null;
}

export interface Maintenance {
  id: string;
  island: string;
  state: string;
  count: number;
  node: string | null;
  reason: string | null;
  start: Time;
  end: Time;
  forced: boolean;
}

export interface UsageFigures {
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

export interface UsageReport {
  days: (UsageFigures & { day: Time })[];
  total: UsageFigures;
}

export interface Account {
  account_id: string;
  name: string;
  operator: boolean;
  forms: Form[];
  quotas: { name: string; limit: number | null; used: number }[];
}

export interface Key {
  access_key_id: string;
  account_id: string;
  name: string;
  cluster: string | null;
  created_at: Time;
}

export interface AuditRecord {
  time: Time;
  account_name: string | null;
  key_id: string;
  key_name: string | null;
  action: string;
  resources: string[];
  owner_name: string | null;
  detail: string;
}

export interface NewKey {
  access_key_id: string;
  secret_access_key: string;
}
