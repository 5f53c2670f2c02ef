// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Names, TimeOrNull } from "../types";

export interface MeasuringProblem {
  problem: string;
  count: number;
  examples: Names;
}

export interface Prometheus {
  url: string | null;
  query: string | null;
  node_label: string | null;
  gpu_label: string | null;
  domain: string | null;
  interval_seconds: number | null;
  user: string | null;
  has_token: boolean;
  custom_ca: boolean;
  asked_at: TimeOrNull;
  error: string | null;
  measured_until: TimeOrNull;
  gpus: number;
  measured_gpus: number;
  problems: MeasuringProblem[];
}
