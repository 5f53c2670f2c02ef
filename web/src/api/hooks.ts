import { useEffect, useRef, useState } from "preact/hooks";
import { useSession } from "../session";
import { type Change, type Changes, importedKeysOf, NOT_DONE, secretOf } from "./changes";
import { ApiError, asApiError, newKey } from "./client";

export interface Query<T> {
  data?: T;
  error?: ApiError;
}

/**
 * Loads again when `inputs` change, and whenever the ledger has. A late answer to an old question is dropped.
 * What is costly to ask need not be `live`, and then only a change made here, or no answer, renews it.
 */
export function useQuery<T>(load: () => Promise<T>, inputs: unknown[] = [], { live = true } = {}): Query<T> {
  const { version, changes } = useSession();
  const question = JSON.stringify(inputs);
  const [state, setState] = useState<Query<T> & { question?: string }>({});
  const turns = useRef({ asked: 0, shown: 0, done: 0 }).current;
  useEffect(() => {
    const known = state.question === question && turns.done === changes.done && !state.error?.inDoubt;
    if (known && !live) return;
    turns.done = changes.done;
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

/** This person's changes, drawn again whenever more is known of them. */
export function useChanges(): Changes {
  const { changes } = useSession();
  const [, setTurn] = useState(0);
  useEffect(() => {
    const update = (): void => setTurn((turn) => turn + 1);
    changes.addEventListener("update", update);
    return () => changes.removeEventListener("update", update);
  }, [changes]);
  return changes;
}

export interface Action {
  busy: boolean;
  error?: ApiError;
  /** `prepare` may read from the server, and may throw to send nothing. */
  run: <Reply>(
    prepare: () => Change | Promise<Change>,
    done?: (reply: Reply, change: Change) => void,
  ) => void;
}

const STILL_IN_DOUBT =
  "This was not sent, because an earlier request is still unanswered. It may have gone through.";
const IN_DOUBT = "It may have gone through. Try again or go back: it will not be done twice.";

const adding = (words: string, { message }: ApiError): ApiError => new ApiError(`${message} ${words}`);

/** Makes one change at a time, and only once every earlier one is known not to have gone through unseen. */
export function useAction(): Action {
  const { me, refresh } = useSession();
  const changes = useChanges();
  const [state, setState] = useState<{ busy: boolean; error?: ApiError; lost?: string }>({ busy: false });
  const self = useRef({ running: false, mounted: true, lost: "" }).current;
  useEffect(
    () => () => {
      self.mounted = false;
      // Outcomes keeps trying if this fails.
      if (self.lost) changes.settle().catch(() => {});
    },
    [],
  );

  const attempt = async (...[prepare, done]: Parameters<Action["run"]>): Promise<void> => {
    // It would be refused, and so would its withdrawal, which would leave it in doubt.
    if (me.disk_full) throw new ApiError("This was not sent, because the server's disk is full.");
    const seen = changes.outcomes.filter((it) => !secretOf(it) && !importedKeysOf(it));
    changes.recall();
    const clear = await changes.settle().catch((thrown) => {
      throw adding(STILL_IN_DOUBT, asApiError(thrown));
    });
    if (!clear) return;
    const change = await (async () => prepare())().catch((thrown) => {
      throw asApiError(thrown).inDoubt ? adding("Nothing was sent.", asApiError(thrown)) : thrown;
    });
    if (!self.mounted) return;
    // Old news would mislead beside this change's result, and so would the failure of its first try.
    changes.dismiss(
      (it) =>
        seen.includes(it) ||
        it.sent.key === self.lost ||
        (it.fate === "not done" && it.sent.what === change.what),
    );
    const key = newKey();
    self.lost = "";
    const reply = await changes
      .make(change, key, () => self.mounted)
      .catch((error: ApiError) => {
        if (!error.inDoubt) throw error;
        self.lost = key;
        throw adding(IN_DOUBT, error);
      });
    if (self.mounted) done?.(reply, change);
  };
  const finish = (error?: ApiError): void => {
    self.running = false;
    setState({ busy: false, error, lost: error && self.lost });
    refresh();
  };
  const run: Action["run"] = (prepare, done) => {
    if (self.running) return;
    self.running = true;
    setState({ busy: true });
    attempt(prepare, done as Parameters<Action["run"]>[1]).then(
      () => finish(),
      (thrown) => finish(asApiError(thrown)),
    );
  };
  const fate = state.lost && changes.fateOf(state.lost);
  const error = !fate ? state.error : fate === "not done" ? new ApiError(NOT_DONE) : undefined;
  return { busy: state.busy, error, run };
}
