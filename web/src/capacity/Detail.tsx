import type { JSX } from "preact";
import { get, list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Event, Reservation } from "../api/types";
import { Instalments } from "../book/Subscriptions";
import { dollars, shellWord, titleOf } from "../format";
import { Card, Copyable, Facts, Heading, Kind, Table, When } from "../parts/display";
import { Empty, Loaded } from "../parts/states";
import type { Route } from "../route";
import { useSession } from "../session";
import { Changes } from "./Changes";
import { Countdown, State } from "./status";

function launchCommand(it: Reservation): string {
  return [
    `aws ec2 run-instances --endpoint-url ${shellWord(location.origin)} --region ${shellWord(it.region)}`,
    `--image-id YOUR_IMAGE --instance-type ${shellWord(it.instance_type)} --count ${Math.max(1, it.count - it.used - it.short_by)}`,
    ...(it.form === "blocks" ? ["--instance-market-options MarketType=capacity-block"] : []),
    `--capacity-reservation-specification 'CapacityReservationTarget={CapacityReservationId=${it.id}}'`,
  ].join(" \\\n  ");
}

function Terms({ it }: { it: Reservation }): JSX.Element {
  const tags = Object.entries(it.tags).map(([key, value]) => (
    <span key={key} class="tag">
      {key} = {value}
    </span>
  ));
  return (
    <Card title="Terms">
      <Facts
        of={[
          ["Starts", <When time={it.start} />],
          ["Ends", <When time={it.finished_at ?? it.end} />],
          !it.finished_at && it.terminate_at !== null && ["Drain begins", <When time={it.terminate_at} />],
          ["Where", it.pods ? `${it.pods.cluster}: ${it.pods.namespaces.join(", ")}` : it.zone],
          it.pods && [
            "Each pod",
            `${it.pods.shape.millicpus / 1000} vCPU, ${it.pods.shape.memory_mib / 1024} GiB`,
          ],
          it.islands.length > 0 && [
            "Islands",
            it.islands.map(({ name, count }) => `${name} (${count})`).join(", "),
          ],
          [
            "Rate",
            `${dollars(it.rate)} an hour each${it.pods ? `, or ${dollars(it.pods.idle_rate)} idle` : ""}`,
          ],
          Number(it.fee) > 0 && ["Fee", dollars(it.fee)],
          tags.length > 0 && ["Tags", tags],
        ]}
      />
      {it.instalments.length > 0 && <Instalments rows={it.instalments} />}
    </Card>
  );
}

function Clusters({ it }: { it: Reservation }): JSX.Element {
  return (
    <Card title="Clusters">
      {it.associations.length === 0 ? (
        <Empty title="No cluster has these nodes yet">Choose “Associate a cluster” to hand them over.</Empty>
      ) : (
        <Table
          label="Associations"
          rows={it.associations}
          columns={[
            ["Cluster", ({ cluster }) => cluster],
            ["Delivered", ({ delivered, count }) => `${delivered} of ${count}`],
            ["Waiting for", ({ waiting_for }) => <span class="prose">{waiting_for ?? "Nothing"}</span>],
          ]}
        />
      )}
    </Card>
  );
}

function Events({ id }: { id: string }): JSX.Element {
  const all_accounts = useSession().me.operator || null;
  const events = useQuery(() => list<Event>("/v1/events", "events", { resource: id, all_accounts }), [id]);
  const particulars = ({ detail }: Event): string =>
    Object.entries(detail)
      .filter(([, value]) => value !== id)
      .map(([name, value]) => `${name.replaceAll("-", " ")}: ${value}`)
      .join(", ");
  return (
    <Card title="Events">
      <Loaded query={events}>
        {(rows) => (
          <Table
            label="Events, newest first"
            rows={rows.toReversed()}
            columns={[
              ["When", (it) => <When time={it.time} />],
              ["What", (it) => it["detail-type"]],
              ["Detail", (it) => <span class="prose faint">{particulars(it)}</span>],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Detail({ item, query }: Route): JSX.Element {
  const reservation = useQuery(() => get<Reservation>(path`/v1/reservations/${item}`));
  return (
    <Loaded query={reservation}>
      {(it) => (
        <>
          <Heading
            title={titleOf(it)}
            about={
              <>
                <Kind kind={it.form} /> · <code>{it.id}</code> <State of={it} />
              </>
            }
          >
            <Changes of={it} />
          </Heading>
          {query.booked && !it.finished_at && (
            <p class="notice good" role="status">
              Booked. It is yours from <When time={it.start} />.
            </p>
          )}
          {!it.finished_at && it.short_by + it.at_risk > 0 && (
            <p class="notice bad">
              Nodes are out of service. You are credited for every second that a slot is short.
            </p>
          )}
          <Facts
            look="figures"
            of={[
              ["Time", <Countdown of={it} />],
              ["In use", `${it.used} of ${it.count}`],
              ["Spent idle", dollars(it.idle_cost)],
            ]}
          />
          {!it.finished_at && (it.form === "blocks" || it.form === "reservations") && (
            <Card title={it.state === "active" ? "Launch" : "Launch, once it is active"}>
              <Copyable label="Launch command" text={launchCommand(it)} />
            </Card>
          )}
          {!it.finished_at && (it.form === "subscriptions" || it.associations.length > 0) && (
            <Clusters it={it} />
          )}
          <Terms it={it} />
          <Events id={it.id} />
        </>
      )}
    </Loaded>
  );
}
