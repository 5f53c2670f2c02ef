// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Form, Instalment, Money, Months, Names, Time } from "../types";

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
  wait_list_limit: number;
  lend_by_default: boolean;
  lending_credit_percent: number;
  reclaim_idle_after_seconds: number | null;
  idle_exempt: boolean;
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
