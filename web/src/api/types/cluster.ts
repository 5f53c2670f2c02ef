// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Scheduler, TimeOrNull } from "../types";

// prettier-ignore
export type Grants = Record<string, string>;

export interface Cluster {
  name: string;
  account_id: string | null;
  connected: boolean;
  nodes: number;
  grants: Grants;
  scheduler: Scheduler;
  reported_at: TimeOrNull;
  silent: boolean;
}
