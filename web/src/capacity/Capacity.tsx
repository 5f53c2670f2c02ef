import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Instance, Reservation, WaitingRequest } from "../api/types";
import { countOf, dollars, timeAs, titleOf } from "../format";
import { Card, Facts, Heading, Kind } from "../parts/display";
import { Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { Axis, Scale, ScaleChoice } from "../parts/timeline";
import { isMine, mayBook } from "../roles";
import { choose, link, type Route } from "../route";
import { useNow, useSession } from "../session";
import { Requests, RULE } from "../waiting/Requests";
import { Detail } from "./Detail";
import { Feed } from "./Feed";
import { warningOf } from "./idleness";
import { isLive, Machines, Unreserved, useMachines, usageOf } from "./Machines";
import { Countdown, idlePerDay, ownerOf, State } from "./status";

function Row({
  reservation: it,
  scale,
  now,
  machines,
}: {
  reservation: Reservation;
  scale: Scale;
  now: number;
  machines: Instance[];
}): JSX.Element {
  const { me } = useSession();
  const end = it.finished_at ?? it.end;
  const [left, right] = [scale.at(it.start), scale.at(end)];
  return (
    <li class="lane">
      <div>
        <a href={link(`capacity/${it.id}`)}>{it.tags.Name ?? titleOf(it)}</a> <State of={it} />
        <small>
          <Kind kind={it.form} /> · {it.tags.Name && `${titleOf(it)} · `}
          {it.pods?.cluster ?? it.zone} · {ownerOf(me, it)}
        </small>
      </div>
      <div>
        <div
          class="track"
          role="img"
          aria-label={`From ${timeAs("full", it.start)} to ${end ? timeAs("full", end) : "no end"}`}
        >
          {right > left && (
            <span class={`bar ${it.form}`} style={{ left: `${left}%`, width: `${right - left}%` }} />
          )}
          <span class="now" style={{ left: `${scale.at(now)}%` }} />
        </div>
        <small>
          {it.state === "active" && `${usageOf(it, machines, " in use")} · `}
          {it.state === "active" &&
            typeof it.activity?.busy_percent === "number" &&
            `${it.activity.busy_percent}% busy · `}
          {Boolean(it.lending?.borrowed_gpus) && `${countOf(it.lending!.borrowed_gpus, "GPU")} lent · `}
          {Number(it.idle_cost) > 0 && `${dollars(it.idle_cost)} spent idle · `}
          <Countdown of={it} />
          {warningOf(it) && <span class="under urgent">{warningOf(it)}</span>}
        </small>
      </div>
    </li>
  );
}

function Lanes({
  all,
  machines,
  scale,
}: {
  all: Reservation[];
  machines: Instance[];
  scale: Scale;
}): JSX.Element {
  const { me } = useSession();
  const now = useNow();
  const starting = machines.filter(({ state }) => state === "pending");
  const count = (state: string): number => all.filter((it) => it.state === state).length;
  return (
    <>
      <Facts
        look="figures"
        of={[
          ["Active", count("active")],
          ["Scheduled", count("scheduled")],
          ["Short or at risk", all.filter((it) => !it.finished_at && it.short_by + it.at_risk > 0).length],
          ["Idle now, per day", idlePerDay(all.filter((it) => it.account_id === me.account_id))],
        ]}
      />
      <Card title="Timeline">
        <div class="lane ruler">
          <span />
          <Axis scale={scale} />
        </div>
        <ul class="lanes">
          {all.map((it) => (
            <Row key={it.id} reservation={it} scale={scale} now={now} machines={starting} />
          ))}
        </ul>
      </Card>
    </>
  );
}

function Choices({ query, scale }: { query: Route["query"]; scale: Scale }): JSX.Element {
  return (
    <Heading title="My capacity">
      <Select
        label="Whose"
        value={query.mine ?? ""}
        options={[
          ["", "Everyone's"],
          ["1", "Only mine"],
        ]}
        onChange={(event) => choose({ mine: event.currentTarget.value })}
      />
      <Select
        label="Include"
        value={query.history ?? ""}
        options={[
          ["", "Current"],
          ["1", "Ended too"],
        ]}
        onChange={(event) => choose({ history: event.currentTarget.value })}
      />
      <ScaleChoice scale={scale} />
      <Feed />
    </Heading>
  );
}

function Timeline({ query }: Route): JSX.Element {
  const { me } = useSession();
  const history = query.history ? true : null;
  const reservations = useQuery(
    () => list<Reservation>("/v1/reservations", "reservations", { history }),
    [history],
  );
  const requests = useQuery(() => list<WaitingRequest>("/v1/wait-list", "requests", { history }), [history]);
  const machines = useMachines();
  const scale = new Scale(useNow(), query.days, history ? 6 : 1);
  const isShown = (it: Reservation | Instance | WaitingRequest): boolean => !query.mine || isMine(me, it);
  const shownMachines = machines.data?.filter(isShown);
  return (
    <>
      <Choices query={query} scale={scale} />
      <Unreserved among={shownMachines ?? []} />
      <Loaded query={reservations}>
        {(all) =>
          all.some(isShown) ? (
            <Lanes all={all.filter(isShown)} machines={machines.data ?? []} scale={scale} />
          ) : (
            <Empty
              title={
                shownMachines?.some(isLive) === false ? "You hold no capacity" : "You hold no reservation"
              }
            >
              <a href={link("book")}>See what is free</a>
              {mayBook(me) && ", and book some"}.
            </Empty>
          )
        }
      </Loaded>
      <Loaded query={requests}>
        {(all) =>
          all.some(isShown) && (
            <Card title="Wait list" aside={<small>{RULE}</small>}>
              <Requests rows={all.filter(isShown)} />
            </Card>
          )
        }
      </Loaded>
      <Loaded query={machines}>
        {(all) => <Machines machines={all.filter(isShown)} reservations={reservations.data} />}
      </Loaded>
    </>
  );
}

export function Capacity(route: Route): JSX.Element {
  return route.item ? <Detail key={route.item} {...route} /> : <Timeline {...route} />;
}
