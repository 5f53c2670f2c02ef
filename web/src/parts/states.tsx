import type { ComponentChildren, JSX } from "preact";
import type { ApiError } from "../api/client";
import type { Query } from "../api/hooks";
import { useSession } from "../session";

/** Why a change failed. `explain` may make more of the message than plain text. */
export function Problem({
  error,
  explain,
}: {
  error?: ApiError;
  explain?: (message: string) => ComponentChildren;
}): JSX.Element | null {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      {explain ? explain(error.message) : error.message}
    </p>
  );
}

export function Loaded<T>(props: { query: Query<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  const { refresh } = useSession();
  const { data, error } = props.query;
  return (
    <>
      {error && (
        <p class="notice bad" role="alert">
          {error.message} {data !== undefined && "What follows may be out of date. "}
          {(error.inDoubt || error.status === 429) && (
            <button type="button" onClick={refresh}>
              Try again
            </button>
          )}
        </p>
      )}
      {data !== undefined && props.children(data)}
      {data === undefined && !error && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

export function Empty(props: {
  title: string;
  action?: ComponentChildren;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
      {props.action}
    </div>
  );
}
