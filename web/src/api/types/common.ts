// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Money, Time } from "../types";

// prettier-ignore
export type Form = "on-demand" | "reservations" | "blocks" | "pods" | "subscriptions";

// prettier-ignore
export type State = "scheduled" | "active" | "expired" | "cancelled";

// prettier-ignore
export type InstanceState = "pending" | "running" | "stopping" | "stopped" | "shutting-down" | "terminated";

// prettier-ignore
export type Health = "healthy" | "failed" | "restoring";

// prettier-ignore
export type Scheduler = "kubernetes" | "slurm";

// prettier-ignore
export type Role = "viewer" | "member" | "admin";

// prettier-ignore
export type UserOrigin = "added" | "key" | "single-sign-on";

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
