// scripts/generate-api writes this file from src/api.

export type * from "./types/accounts";
export type * from "./types/activity";
export type * from "./types/admin";
export type * from "./types/billing";
export type * from "./types/bookings";
export type * from "./types/budgets";
export type * from "./types/calendars";
export type * from "./types/cluster";
export type * from "./types/common";
export type * from "./types/events";
export type * from "./types/fleet";
export type * from "./types/instances";
export type * from "./types/keys";
export type * from "./types/mail";
export type * from "./types/market";
export type * from "./types/prometheus";
export type * from "./types/reservations";
export type * from "./types/session";
export type * from "./types/sso";
export type * from "./types/statements";
export type * from "./types/users";
export type * from "./types/wait_list";

export type Time = string;
export type TimeOrNull = string | null;
export type Money = string;
export type Months = number;
