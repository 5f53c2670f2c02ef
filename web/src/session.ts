import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Changes } from "./api/changes";
import { withQuery } from "./api/client";
import type { Whoami } from "./api/types";

export interface Session {
  me: Whoami;
  /** When `me.time` was read, by performance.now(). */
  readAt: number;
  /** Goes up whenever what is shown may be out of date. */
  version: number;
  refresh: () => void;
  changes: Changes;
}

export const SessionContext = createContext<Session>(null as never);

export function useSession(): Session {
  return useContext(SessionContext);
}

/** The server's time, in milliseconds. It stands still in a sandbox, on a full disk, and after a step back. */
export function useNow(tickMs = 60_000): number {
  const { me, readAt } = useSession();
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(performance.now()), tickMs);
    return () => clearInterval(timer);
  }, [tickMs]);
  const still = me.sandbox || me.disk_full || me.clock.status === "behind";
  return Date.parse(me.time) + (still ? 0 : performance.now() - readAt);
}

// Other tenants' bookings change what is free, and send us no event.
const POLL_MS = 30_000;
const BURST_MS = 400;
const RECONNECT_MS = 3000;

/**
 * Calls `changed` after events, and says whether they are arriving. A hidden tab holds no stream, since a
 * browser has only six connections for one server.
 */
export function useLiveUpdates(allAccounts: boolean, changed: () => void): boolean {
  const [live, setLive] = useState(true);
  useEffect(() => {
    let stream: EventSource | undefined;
    let burst: number | undefined;
    let retry: number | undefined;
    const soon = (): void => {
      burst ??= setTimeout(() => {
        burst = undefined;
        changed();
      }, BURST_MS);
    };
    const connect = (): void => {
      stream?.close();
      clearTimeout(retry);
      if (document.hidden) return;
      stream = new EventSource(withQuery("/v1/events/stream", { all_accounts: allAccounts || null }));
      stream.onmessage = soon;
      stream.onopen = () => {
        setLive(true);
        soon();
      };
      stream.onerror = () => {
        setLive(false);
        stream?.close();
        soon();
        retry = setTimeout(connect, RECONNECT_MS);
      };
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    const poll = setInterval(() => document.hidden || soon(), POLL_MS);
    return () => {
      document.removeEventListener("visibilitychange", connect);
      stream?.close();
      [burst, retry, poll].forEach(clearTimeout);
    };
  }, [allAccounts]);
  return live;
}
