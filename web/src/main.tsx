import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Changes } from "./api/changes";
import { type ApiError, asApiError, get, isSignedInAs, send, setSession } from "./api/client";
import type { Whoami } from "./api/types";
import { setPriced } from "./format";
import { Frame } from "./Frame";
import { setTimeZone } from "./localTime";
import { type Session, SessionContext } from "./session";
import { isBackFromProvider, SignIn } from "./SignIn";

const LINK = "#sign-in=";

function Console(): JSX.Element | null {
  const [session, setState] = useState<Omit<Session, "refresh"> | null>();
  const [error, setError] = useState<ApiError>();

  const enter = (me: Whoami): void => {
    setSession(me, () => setState(null));
    setTimeZone(me.time_zone);
    setPriced(me.priced);
    setState((old) => ({
      me,
      readAt: performance.now(),
      version: (old?.version ?? 0) + 1,
      changes: old && isSignedInAs(old.me) ? old.changes : new Changes(me),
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
    if (isBackFromProvider()) return stayOut();
    if (followLink()) return;
    get<Whoami>("/v1/whoami").then(enter, (error: ApiError) =>
      stayOut(error.status === 401 ? undefined : error),
    );
  }, []);

  if (session === undefined) return null;
  if (session === null) return <SignIn firstError={error} onSignedIn={enter} />;
  return (
    <SessionContext.Provider
      key={`${session.me.account_id} ${session.me.user}`}
      value={{ ...session, refresh }}
    >
      <Frame />
    </SessionContext.Provider>
  );
}

render(<Console />, document.getElementById("console")!);
