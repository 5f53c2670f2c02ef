import type { Whoami } from "./types";

export const STALE_PRICE = "InvalidCapacityBlockOfferingIdExpired";
export const NO_ROOM = "InsufficientInstanceCapacity";
const PATIENCE_MS = 90_000;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code = "",
    readonly status = 0,
  ) {
    super(message);
  }

  /** The server may have acted without our hearing of it. */
  get inDoubt(): boolean {
    return this.code === "NoAnswer" || this.status >= 500;
  }
}

export type Parameters = Record<string, string | number | boolean | null | undefined>;

export type Sender = Pick<Whoami, "account_id" | "user">;

let me: Whoami | undefined;
let onSignedOut = (): void => {};

export function setSession(whoami: Whoami, signedOut: () => void): void {
  me = whoami;
  onSignedOut = signedOut;
}

export const isSignedInAs = ({ account_id, user }: Sender): boolean =>
  me?.account_id === account_id && me.user === user;

/** Leaves out parameters that are empty. */
export function withQuery(path: string, parameters: Parameters = {}): string {
  const query = Object.entries(parameters)
    .filter(([, value]) => value !== undefined && value !== null && value !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return query.length ? `${path}?${query.join("&")}` : path;
}

/** A tag for paths, whose names may come from a link or a form. */
export function path(fixed: TemplateStringsArray, ...names: string[]): string {
  return String.raw(fixed, ...names.map(encodeURIComponent));
}

async function call<T>(url: string, options: RequestInit): Promise<T> {
  const noAnswer = (): never => {
    throw new ApiError("The server did not answer.", "NoAnswer");
  };
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(noAnswer);
  if (response.ok) return (await response.json().catch(noAnswer)) as T;
  if (response.status === 401) onSignedOut();
  const body = (await response.json().catch(() => ({}))) as { error?: { code: string; message: string } };
  // Anything but the API's own refusal may come from a proxy, which does not know what the server did.
  throw new ApiError(
    body.error?.message ?? `The server answered ${response.status}.`,
    body.error?.code ?? "NoAnswer",
    response.status,
  );
}

export function get<T>(route: string, parameters?: Parameters): Promise<T> {
  return call<T>(withQuery(route, parameters), {});
}

/** Follows the pages of the list that the reply calls `name`: all of them, or until there are `enough` items. */
export async function list<T>(
  route: string,
  name: string,
  parameters: Parameters = {},
  enough = Infinity,
): Promise<T[]> {
  const items: T[] = [];
  let after: string | null | undefined;
  do {
    const page: { next?: string | null } & Record<string, unknown> = await get(route, {
      ...parameters,
      after,
    });
    items.push(...(page[name] as T[]));
    after = page.next;
  } while (after && items.length < enough);
  return items;
}

/** However often it is sent with one `key`, it acts once. Changes to the ledger go through useAction(). */
export function send<T>(method: string, route: string, body?: object, key = newKey()): Promise<T> {
  return call<T>(route, {
    method,
    headers: {
      "Content-Type": "application/json",
      "X-CSRF-Token": me?.csrf_token ?? "",
      "Idempotency-Key": key,
    },
    body: body && JSON.stringify(body),
  });
}

// crypto.randomUUID() is missing on plain HTTP.
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export function asApiError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : new ApiError(String(thrown));
}
