// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Key, Money, Names, Role, Time, TimeOrNull, UserOrigin } from "../types";

// prettier-ignore
export type ImportOutcome = "added" | "changed" | "unchanged";

export interface User {
  name: string;
  account_id: string;
  account_name: string;
  role: Role;
  email: string | null;
  origin: UserOrigin;
  created_at: Time;
  added_by: string | null;
  confirmed_until: TimeOrNull;
}

export interface AddedUser {
  name: string;
  account_id: string;
  account_name: string;
  role: Role;
  email: string | null;
  access_key_id: string;
  secret_access_key: string;
}

export interface LeftBehind {
  id: string;
  instance_type: string;
  count: number;
  state: string;
  start: Time;
  end: TimeOrNull;
  ended: boolean;
  reason: string | null;
  refund: Money;
  forfeit: Money;
}

export interface RemovedUser {
  user: User;
  keys: Key[];
  keys_made: Key[];
  webhooks: Names;
  key_pairs: Names;
  bookings: LeftBehind[];
  machines: LeftBehind[];
  handed_to: string | null;
  users_added: User[];
  open_machines: Names;
  left_without_key: Names;
  account_names: Record<string, string>;
}

export interface Removal {
  removed: RemovedUser[];
  dry_run: boolean;
}

export interface ImportedUser {
  row: number;
  name: string;
  account_name: string;
  role: Role;
  email: string | null;
  outcome: ImportOutcome;
  new_key: boolean;
  access_key_id: string | null;
  secret_access_key: string | null;
}

export interface UserImport {
  users: ImportedUser[];
  notes: Names;
  dry_run: boolean;
}
