import type { JSX } from "preact";
import { list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Instance, Reservation } from "../api/types";
import { dollars, timeAs, titleOf } from "../format";
import { Card, Facts, Heading, Kind } from "../parts/display";
import { Select } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { Axis, Scale, ScaleChoice } from "../parts/timeline";
import { choose, link, type Route } from "../route";
import { useNow, useSession } from "../session";
import { Detail } from "./Detail";
import { Feed } from "./Feed";
import { isLive, Machines, Unreserved, useMachines, usageOf } from "./Machines";
import { Countdown, idlePerDay, State } from "./status";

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
  const end = it.finished_at ?? it.end;
  const [left, right] = [scale.at(it.start), scale.at(end)];
  return (
    <li class="lane">
      <div>
        <a href={link(`capacity/${it.id}`)}>{it.tags.Name ?? titleOf(it)}</a> <State of={it} />
        <small>
          <Kind kind={it.form} /> · {it.tags.Name && `${titleOf(it)} · `}
          {it.pods?.cluster ?? it.zone}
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
          {Number(it.idle_cost) > 0 && `${dollars(it.idle_cost)} spent idle · `}
          <Countdown of={it} />
        </small>
      </div>
    </li>
  );
}

function Timeline({ query }: Route): JSX.Element {
  const { me } = useSession();
  const history = query.history ? true : null;
  const reservations = useQuery(
    () => list<Reservation>("/v1/reservations", "reservations", { history }),
    [history],
  );
  const machines = useMachines();
  const now = useNow();
  const scale = new Scale(now, query.days, history ? 6 : 1);
  return (
    <>
      <Heading title="My capacity">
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
      <Unreserved among={machines.data ?? []} />
      <Loaded query={reservations}>
        {(all) => {
          if (all.length === 0) {
            return (
              <Empty
                title={
                  machines.data?.some(isLive) === false ? "You hold no capacity" : "You hold no reservation"
                }
              >
                <a href={link("book")}>See what is free</a>, and book some.
              </Empty>
            );
          }
          const starting = machines.data?.filter(({ state }) => state === "pending") ?? [];
          const own = all.filter((it) => it.account_id === me.account_id);
          const count = (state: string): number => all.filter((it) => it.state === state).length;
          return (
            <>
              <Facts
                look="figures"
                of={[
                  ["Active", count("active")],
                  ["Scheduled", count("scheduled")],
                  [
                    "Short or at risk",
                    all.filter((it) => !it.finished_at && it.short_by + it.at_risk > 0).length,
                  ],
                  ["Idle now, per day", idlePerDay(own)],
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
        }}
      </Loaded>
      <Loaded query={machines}>{(all) => <Machines machines={all} />}</Loaded>
    </>
  );
}

export function Capacity(route: Route): JSX.Element {
  return route.item ? <Detail key={route.item} {...route} /> : <Timeline {...route} />;
}
