// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Health, Names, State, Time, TimeOrNull } from "../types";

// prettier-ignore
export type HoldKind = "reservations" | "blocks" | "subscriptions" | "pods" | "on-demand" | "interruptible" | "maintenance" | "leases";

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
  gpus: number;
  cluster: string | null;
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
  node_gpus: number;
  leased: number;
}

export interface NodeMachine {
  id: string;
  account: string | null;
  reservation_id: string | null;
  gpus: number[];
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
  machines: NodeMachine[];
  leased_until: TimeOrNull;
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
