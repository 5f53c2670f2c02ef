export const STALE_PRICE = "InvalidCapacityBlockOfferingIdExpired";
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

let csrfToken = "";
let onSignedOut = (): void => {};

export function setSession(token: string, signedOut: () => void): void {
  csrfToken = token;
  onSignedOut = signedOut;
}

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
  throw new ApiError(
    body.error?.message ?? `The server answered ${response.status}.`,
    body.error?.code,
    response.status,
  );
}

export function get<T>(route: string, parameters?: Parameters): Promise<T> {
  return call<T>(withQuery(route, parameters), {});
}

/** Follows every page of the list that the reply calls `name`. */
export async function list<T>(route: string, name: string, parameters: Parameters = {}): Promise<T[]> {
  const items: T[] = [];
  let after: string | null | undefined;
  do {
    const page: { next?: string | null } & Record<string, unknown> = await get(route, {
      ...parameters,
      after,
    });
    items.push(...(page[name] as T[]));
    after = page.next;
  } while (after);
  return items;
}

/** However often it is sent with one `key`, it acts once. */
export function send<T>(method: string, route: string, body?: object, key = newKey()): Promise<T> {
  return call<T>(route, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrfToken, "Idempotency-Key": key },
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
