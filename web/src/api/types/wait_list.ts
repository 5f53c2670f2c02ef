// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Money, Reservation, Tags, Time, TimeOrNull } from "../types";

// prettier-ignore
export type WaitState = "waiting" | "expired" | "cancelled";

// prettier-ignore
export type Obstacle = "price" | "quota" | "budget" | "account";

export interface WaitChoice {
  instance_type: string;
  zone: string;
  count: number;
}

export interface WaitBooking {
  instance_type: string;
  zone: string;
  count: number;
  start: Time;
  end: Time;
  fee: Money;
}

export interface WaitQuote {
  choices: WaitChoice[];
  gpus: number;
  start: Time;
  start_by: Time;
  seconds: number;
  highest_total: Money;
  place: number | null;
  booked: WaitBooking | null;
}

export interface WaitingRequest {
  id: string;
  account_id: string;
  account_name: string | null;
  user: string | null;
  state: WaitState;
  place: number | null;
  choices: WaitChoice[];
  gpus: number;
  start: Time;
  start_by: Time;
  seconds: number;
  max_total: Money | null;
  highest_total: Money | null;
  passed_over: Obstacle | null;
  created_at: Time;
  finished_at: TimeOrNull;
  reason: string | null;
  tags: Tags;
  cluster: string | null;
}

export interface WaitOutcome {
  request: WaitingRequest | null;
  reservation: Reservation | null;
}

export interface Demand {
  instance_type: string;
  zone: string;
  accelerator: string;
  requests: number;
  gpu_hours: number;
  flexible_gpu_hours: number;
  peak_gpus: number;
  peak_nodes: number;
  longest_wait_seconds: number;
  passed_over: number;
}
