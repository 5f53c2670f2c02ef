import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, send } from "./api/client";
import type { Whoami } from "./api/types";
import { Book } from "./book/Book";
import { Capacity } from "./capacity/Capacity";
import { isReadersTime, timeAs } from "./format";
import { Bill } from "./money/Bill";
import { Budgets } from "./money/Budgets";
import { GpuHours } from "./money/GpuHours";
import { Statements } from "./money/Statements";
import { Suspended } from "./money/terms";
import { Accounts } from "./operator/accounts/Accounts";
import { alarmOf } from "./operator/Alarms";
import { Audit } from "./operator/Audit";
import { Calendar } from "./operator/Calendar";
import { Health } from "./operator/Health";
import { MeasuringAlarm } from "./operator/Measuring";
import { SandboxClock } from "./operator/SandboxClock";
import { Usage } from "./operator/Usage";
import { WaitList } from "./operator/WaitList";
import { Outcomes } from "./Outcomes";
import { Empty, Problem } from "./parts/states";
import { Me } from "./people/Me";
import { People } from "./people/People";
import { isAdmin, oversees } from "./roles";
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
  { name: "budgets", title: "Budgets", View: Budgets },
  { name: "gpu-hours", title: "GPU-hours", View: GpuHours },
  { name: "bill", title: "Bill", View: Bill },
  { name: "statements", title: "Statements", View: Statements },
];
const PEOPLE: Page = { name: "people", title: "People", View: People };
const ME: Page = { name: "me", title: "You", View: Me };
const OPERATORS: Page[] = [
  { name: "calendar", title: "Calendar", View: Calendar },
  { name: "usage", title: "Usage", View: Usage },
  { name: "wait-list", title: "Wait list", View: WaitList },
  { name: "health", title: "Health", View: Health },
  { name: "accounts", title: "Accounts", View: Accounts },
  { name: "audit", title: "Audit", View: Audit },
];

function pagesOf(me: Whoami): Page[] {
  if (oversees(me)) return [...OPERATORS, ...EVERYONES, PEOPLE];
  return isAdmin(me) ? [...EVERYONES, PEOPLE] : EVERYONES;
}

function StatusLine(): JSX.Element {
  const { me, refresh } = useSession();
  const now = useNow(10_000);
  const live = useLiveUpdates(oversees(me), refresh);
  return (
    <div class="clock">
      {me.sandbox && <span class="badge warn">Sandbox</span>}
      {alarmOf(me) && (
        <a class="badge bad" href={oversees(me) ? link("health") : undefined}>
          {alarmOf(me)}
        </a>
      )}
      {oversees(me) && <MeasuringAlarm />}
      <span>
        {timeAs("full", now)}{" "}
        {!isReadersTime(now) && <span class="faint">· {timeAs("local", now)} here</span>}
      </span>
      {me.sandbox && me.operator && <SandboxClock />}
      <span role="status" class={live ? "live" : "live lost"}>
        {live ? "Live" : "Reconnecting…"}
      </span>
    </div>
  );
}

export function Frame(): JSX.Element {
  const { me, refresh } = useSession();
  const route = useRoute();
  const [signOutError, setSignOutError] = useState<ApiError>();
  const signOut = (): void => void send("DELETE", "/v1/session").catch(setSignOutError).finally(refresh);
  const main = useRef<HTMLElement>(null);
  const pages = pagesOf(me);
  const page = route.page ? [...pages, ME].find(({ name }) => name === route.page) : pages[0];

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
          <nav aria-label="Pages" class={oversees(me) ? "long" : undefined}>
            {pages.map((it) => (
              <a key={it.name} href={link(it.name)} aria-current={it === page ? "page" : undefined}>
                {it.title}
              </a>
            ))}
          </nav>
          <span class="account">
            <a href={link("me")} aria-current={page === ME ? "page" : undefined}>
              {me.user}
              <small>
                {me.auditor ? "auditor" : me.role} · {me.account_name}
              </small>
            </a>
            <button onClick={signOut}>Sign out</button>
          </span>
        </div>
        <StatusLine />
      </header>
      <main ref={main} tabIndex={-1}>
        <Problem error={signOutError} explain={(message) => `You are still signed in. ${message}`} />
        <Outcomes />
        <Suspended />
        {page ? (
          <page.View {...route} />
        ) : (
          <Empty title="There is no such page for this account and role">
            Go to <a href={link("")}>the first page</a>, or sign in as someone else.
          </Empty>
        )}
      </main>
    </>
  );
}
