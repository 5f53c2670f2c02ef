// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Time, TimeOrNull } from "../types";

export interface Activity {
  measured_at: Time;
  busy_percent: number | null;
  average_busy_percent: number;
  idle_since: TimeOrNull;
  reclaim_at: TimeOrNull;
  reclaimed: boolean;
}
