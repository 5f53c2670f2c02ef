// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Money, Names, Time, TimeOrNull } from "../types";

export interface BillRow {
  key: string | null;
  fees: Money;
  usage: Money;
  idle: Money;
  credits: Money;
  total: Money;
  prepaid_idle: Money;
  accounts: Names;
  adjustments: Money;
  used_gpu_hours: number;
  idle_gpu_hours: number;
  reserved_use?: Money;
}

export interface BillTotal {
  key: null;
  fees: Money;
  usage: Money;
  idle: Money;
  credits: Money;
  total: Money;
  prepaid_idle: Money;
  adjustments: Money;
  used_gpu_hours: number;
  idle_gpu_hours: number;
  reserved_use?: Money;
}

export interface Bill {
  by: string;
  as_of: Time;
  rows: BillRow[];
  total: BillTotal;
}

export interface GpuHoursRow {
  name: string | null;
  account: string | null;
  booked_gpu_hours: number;
  used_gpu_hours: number;
  idle_gpu_hours: number;
  upcoming_gpu_hours: number;
  undelivered_gpu_hours: number;
  lent_gpu_hours: number;
}

export interface GpuHours {
  month: string;
  by: string;
  time_zone: string;
  as_of: Time;
  rows: GpuHoursRow[];
  total: GpuHoursRow;
  uncounted_hours: number;
}

export interface FleetHours {
  fleet: number;
  worked: number;
  idle: number;
  lent: number;
  unsold: number;
  down: number;
  turned_away: number;
  measured: number;
  measured_idle: number;
  busy_percent: number | null;
  leased: number;
}

export interface UsageDay {
  day: Time;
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

export interface UsageTotal {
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

export interface Usage {
  days: UsageDay[];
  total: UsageTotal;
  daily_gpu_hours: FleetHours[];
  gpu_hours: FleetHours;
  as_of: Time;
  down_known_from: TimeOrNull;
}
