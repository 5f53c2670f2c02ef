// scripts/generate-api writes this file from src/api.

// prettier-ignore
export type MailTopic = "starting" | "ending" | "changed" | "shortfall" | "budget" | "waiting";

export interface MailChoices {
  enabled: boolean;
  email: string | null;
  on: MailTopic[];
  off: MailTopic[];
}
