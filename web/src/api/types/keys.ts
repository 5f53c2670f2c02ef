// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Time, TimeOrNull } from "../types";

export interface Key {
  access_key_id: string;
  account_id: string;
  name: string;
  cluster: string | null;
  created_at: Time;
  secret_access_key: string | null;
  user: string | null;
  made_by: string | null;
  expires_at: TimeOrNull;
}
