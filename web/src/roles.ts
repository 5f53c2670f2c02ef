// What to offer whom. The server decides for itself what it allows.

import type { Reservation, Role, Whoami } from "./api/types";

type Owned = Pick<Reservation, "account_id" | "user">;

const ROLES: Record<Role, string> = {
  viewer: "Reads the account's things",
  member: "Books and launches, and changes what is their own",
  admin: "Changes anything of the account's, and manages its people",
};
const OPERATORS_ROLES: Record<Role, string> = {
  viewer: "Reads everything, of every account",
  member: ROLES.member,
  admin: "Runs the server, and can do anything to every account",
};

export const roleInWords = (role: Role, ofOperator: boolean): string =>
  (ofOperator ? OPERATORS_ROLES : ROLES)[role];

/** Reads every account, and the operator's pages. Only `me.operator` changes anything there. */
export const oversees = (me: Whoami): boolean => me.operator || me.auditor;

export const isAdmin = (me: Whoami): boolean => me.role === "admin";
export const mayBook = (me: Whoami): boolean => me.role !== "viewer";
export const isMine = (me: Whoami, it: Owned): boolean =>
  it.account_id === me.account_id && it.user === me.user;

/** Its people and their allowances. */
export const manages = (me: Whoami, accountName: string): boolean =>
  me.operator || (isAdmin(me) && accountName === me.account_name);

export function mayChange(me: Whoami, it: Owned): boolean {
  return isAdmin(me) ? it.account_id === me.account_id : mayBook(me) && isMine(me, it);
}

/** Another account's reservation is in a tenant's sight only if it is shared with them. */
export function mayLaunchInto(me: Whoami, it: Reservation): boolean {
  if (it.account_id !== me.account_id) return mayBook(me) && !oversees(me);
  return it.personal ? mayChange(me, it) : mayBook(me);
}
