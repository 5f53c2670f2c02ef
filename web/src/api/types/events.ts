// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Names, Time } from "../types";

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
  user?: string;
}
