import { useEffect, useRef, useState } from "preact/hooks";
import { useSession } from "../session";
import { type ApiError, asApiError, newKey } from "./client";

export interface Query<T> {
  data?: T;
  error?: ApiError;
}

/** Loads again when `inputs` change, and whenever the ledger has. A late answer to an old question is dropped. */
export function useQuery<T>(load: () => Promise<T>, inputs: unknown[] = []): Query<T> {
  const { version } = useSession();
  const question = JSON.stringify(inputs);
  const [state, setState] = useState<Query<T> & { question?: string }>({});
  const turns = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    const turn = ++turns.asked;
    const show = (change: (old: Query<T>) => Query<T>): void => {
      if (turn < turns.shown) return;
      turns.shown = turn;
      setState((old) => ({ ...change(old.question === question ? old : {}), question }));
    };
    load().then(
      (data) => show(() => ({ data })),
      // What was on screen stays through an outage, with the error above it.
      (thrown) =>
        show((old) => ({
          data: asApiError(thrown).inDoubt ? old.data : undefined,
          error: asApiError(thrown),
        })),
    );
  }, [question, version]);
  return state.question === question ? state : {};
}

export interface Action {
  busy: boolean;
  error?: ApiError;
  run: (act: (key: string) => Promise<unknown>) => void;
}

/** Runs one change at a time. While an outcome is in doubt, the next try carries the same key. */
export function useAction(): Action {
  const { refresh } = useSession();
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const attempt = useRef({ running: false, key: newKey() }).current;
  const finish = (error?: ApiError): void => {
    attempt.running = false;
    if (!error?.inDoubt) attempt.key = newKey();
    setState({ busy: false, error });
    refresh();
  };
  const run: Action["run"] = (act) => {
    if (attempt.running) return;
    attempt.running = true;
    setState({ busy: true });
    act(attempt.key).then(
      () => finish(),
      (thrown) => finish(asApiError(thrown)),
    );
  };
  return { ...state, run };
}
