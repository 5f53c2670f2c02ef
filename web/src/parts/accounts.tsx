// For the operator's people, who may look at any account.

import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Account } from "../api/types";
import { oversees } from "../roles";
import { choose, type Route } from "../route";
import { useSession } from "../session";
import { optionsOf, Select } from "./forms";

export const allAccounts = (): Promise<Account[]> => list<Account>("/v1/admin/accounts", "accounts");

/** The account that the view's address names, if the reader may choose one. */
export function useChosenAccount(query: Route["query"]): string | undefined {
  return (oversees(useSession().me) && query.account) || undefined;
}

/** `otherwise` says what is shown while none is chosen. Without it, that is the reader's own account. */
export function AccountChoice(props: {
  label?: string;
  chosen?: string;
  otherwise?: string;
}): JSX.Element | null {
  const { me } = useSession();
  const { label = "Account", otherwise, chosen = otherwise ? "" : me.account_name } = props;
  const accounts = useQuery(async () => (oversees(me) ? allAccounts() : []));
  if (!oversees(me)) return null;
  const named = optionsOf([...(accounts.data ?? []).map(({ name }) => name), chosen].filter(Boolean));
  return (
    <Select
      label={label}
      value={chosen}
      hint={accounts.error && "The accounts could not be listed"}
      options={otherwise ? [["", otherwise], ...named] : named}
      onChange={(event) => choose({ account: event.currentTarget.value, after: null })}
    />
  );
}
