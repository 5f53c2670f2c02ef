// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Time } from "../types";

export interface Hour {
  start: Time;
  free_gpus: number;
  largest_size: number;
}

export interface PoolHours {
  instance_type: string;
  zone: string;
  accelerator: string;
  sellable_gpus: number;
  hours: Hour[];
}

export interface FeedAddress {
  url: string;
}
