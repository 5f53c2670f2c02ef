import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Changes } from "./api/changes";
import { type ApiError, asApiError, get, send, setSession } from "./api/client";
import type { Whoami } from "./api/types";
import { Frame } from "./Frame";
import { setTimeZone } from "./localTime";
import { type Session, SessionContext } from "./session";
import { SignIn } from "./SignIn";

const LINK = "#sign-in=";

function Console(): JSX.Element | null {
  const [session, setState] = useState<Omit<Session, "refresh"> | null>();
  const [error, setError] = useState<ApiError>();

  const enter = (me: Whoami): void => {
    setSession(me.account_id, me.csrf_token ?? "", () => setState(null));
    setTimeZone(me.time_zone);
    setState((old) => ({
      me,
      readAt: performance.now(),
      version: (old?.version ?? 0) + 1,
      changes: old?.me.account_id === me.account_id ? old.changes : new Changes(me.account_id),
    }));
  };
  const stayOut = (reason?: ApiError): void => {
    setError(reason);
    setState(null);
  };
  // If the server is away, each view finds that out for itself and says so.
  const refresh = (): void => {
    get<Whoami>("/v1/whoami").then(enter, () =>
      setState((old) => old && { ...old, version: old.version + 1 }),
    );
  };
  const followLink = (): boolean => {
    if (!location.hash.startsWith(LINK)) return false;
    const link = location.hash.slice(LINK.length);
    location.replace("#/");
    send<Whoami>("POST", "/v1/session", { link }).then(enter, (thrown) => stayOut(asApiError(thrown)));
    return true;
  };

  useEffect(() => {
    addEventListener("hashchange", followLink);
    if (followLink()) return;
    get<Whoami>("/v1/whoami").then(enter, (error: ApiError) =>
      stayOut(error.status === 401 ? undefined : error),
    );
  }, []);

  if (session === undefined) return null;
  if (session === null) return <SignIn firstError={error} onSignedIn={enter} />;
  return (
    <SessionContext.Provider key={session.me.account_id} value={{ ...session, refresh }}>
      <Frame />
    </SessionContext.Provider>
  );
}

render(<Console />, document.getElementById("console")!);
