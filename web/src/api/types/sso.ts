// scripts/generate-api writes this file from src/api.

// prettier-ignore
import type { Role } from "../types";

export interface SsoStatus {
  enabled: boolean;
}

export interface SsoAccount {
  name: string;
  role: Role;
}

export interface SsoStep {
  url: string | null;
  accounts: SsoAccount[];
  signed_in: boolean;
}
