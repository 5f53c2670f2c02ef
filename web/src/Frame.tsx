import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, send } from "./api/client";
import { Book } from "./book/Book";
import { Bill } from "./capacity/Bill";
import { Capacity } from "./capacity/Capacity";
import { isReadersTime, timeAs } from "./format";
import { Accounts } from "./operator/Accounts";
import { alarmOf } from "./operator/Alarms";
import { Audit } from "./operator/Audit";
import { Calendar } from "./operator/Calendar";
import { Health } from "./operator/Health";
import { SandboxClock } from "./operator/SandboxClock";
import { Usage } from "./operator/Usage";
import { Outcomes } from "./Outcomes";
import { Empty, Problem } from "./parts/states";
import { link, type Route, useRoute } from "./route";
import { useLiveUpdates, useNow, useSession } from "./session";

interface Page {
  name: string;
  title: string;
  View: (route: Route) => JSX.Element;
}

const EVERYONES: Page[] = [
  { name: "book", title: "Find and book", View: Book },
  { name: "capacity", title: "My capacity", View: Capacity },
  { name: "bill", title: "Bill", View: Bill },
];
const OPERATORS: Page[] = [
  { name: "calendar", title: "Calendar", View: Calendar },
  { name: "usage", title: "Usage", View: Usage },
  { name: "health", title: "Health", View: Health },
  { name: "accounts", title: "Accounts", View: Accounts },
  { name: "audit", title: "Audit", View: Audit },
];

export function Frame(): JSX.Element {
  const { me, refresh } = useSession();
  const route = useRoute();
  const now = useNow(10_000);
  const live = useLiveUpdates(me.operator, refresh);
  const [signOutError, setSignOutError] = useState<ApiError>();
  const signOut = (): void => void send("DELETE", "/v1/session").catch(setSignOutError).finally(refresh);
  const main = useRef<HTMLElement>(null);
  const pages = me.operator ? [...OPERATORS, ...EVERYONES] : EVERYONES;
  const page = route.page ? pages.find(({ name }) => name === route.page) : pages[0];

  useEffect(() => {
    document.title = `${page?.title ?? "Not found"} · Berth`;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [page, route.item]);

  return (
    <>
      <header>
        <div class="masthead">
          <a class="brand" href={link("")}>
            <img src="/icon.svg" alt="" width={24} height={24} />
            Berth
          </a>
          <nav aria-label="Pages">
            {pages.map((it) => (
              <a key={it.name} href={link(it.name)} aria-current={it === page ? "page" : undefined}>
                {it.title}
              </a>
            ))}
          </nav>
          <span class="account">
            <span>{me.account_name}</span>
            <button onClick={signOut}>Sign out</button>
          </span>
        </div>
        <div class="clock">
          {me.sandbox && <span class="badge warn">Sandbox</span>}
          {alarmOf(me) && (
            <a class="badge bad" href={me.operator ? link("health") : undefined}>
              {alarmOf(me)}
            </a>
          )}
          <span>
            {timeAs("full", now)}{" "}
            {!isReadersTime(now) && <span class="faint">· {timeAs("local", now)} here</span>}
          </span>
          {me.sandbox && me.operator && <SandboxClock />}
          <span role="status" class={live ? "live" : "live lost"}>
            {live ? "Live" : "Reconnecting…"}
          </span>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Problem error={signOutError} explain={(message) => `You are still signed in. ${message}`} />
        <Outcomes />
        {page ? (
          <page.View {...route} />
        ) : (
          <Empty title="There is no such page for this account">
            Go to <a href={link("")}>the first page</a>, or sign in with the operator's key.
          </Empty>
        )}
      </main>
    </>
  );
}
