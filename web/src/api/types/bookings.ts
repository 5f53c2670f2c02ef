// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { ChangeTerms, Money, Time, TimeOrNull } from "../types";

// prettier-ignore
export type AlternativeKind = "earlier" | "later" | "scattered" | "larger" | "smaller";

export interface BookingDate {
  start: Time;
  end: Time;
  terminate_at: Time;
  fee: Money;
  fits: boolean;
}

export interface BookingAlternative {
  kind: AlternativeKind;
  instance_type: string;
  zone: string;
  count: number;
  gpus: number;
  start: Time;
  end: Time;
  total: Money;
}

export interface BookingQuote {
  instance_type: string;
  region: string;
  zone: string;
  accelerator: string;
  count: number;
  gpus: number;
  dates: BookingDate[];
  total: Money;
  fits: boolean;
  code: string | null;
  reason: string | null;
  alternatives: BookingAlternative[];
  change_terms: ChangeTerms | null;
}

export interface ChangeQuote {
  instance_type: string;
  count: number;
  gpus: number;
  start: Time;
  end: Time;
  terminate_at: Time;
  fee: Money;
  refund: Money;
  forfeit: Money;
  total: Money;
  fits: boolean;
  code: string | null;
  reason: string | null;
}

export interface CancelledDate {
  reservation_id: string;
  start: Time;
  end: TimeOrNull;
  used: number;
  refund: Money;
  forfeit: Money;
}

export interface CancellationQuote {
  dates: CancelledDate[];
  refund: Money;
  forfeit: Money;
}
