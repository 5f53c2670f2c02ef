import type { JSX } from "preact";
import { type ApiError, get, list, path } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Event, Reservation, WaitOutcome } from "../api/types";
import { samePlace } from "../book/pools";
import { Instalments } from "../book/Subscriptions";
import { reclaimInWords, TermsInWords } from "../book/terms";
import { dollars, shellWord, showsMoney, titleOf } from "../format";
import { Card, Copyable, Facts, Heading, Kind, Table, When } from "../parts/display";
import { Loaded } from "../parts/states";
import { mayLaunchInto, oversees } from "../roles";
import { link, type Route } from "../route";
import { useNow, useSession } from "../session";
import { RequestPage } from "../waiting/Requests";
import { Changes } from "./Changes";
import { Clusters, isInSlurm, SbatchLines } from "./Clusters";
import { BookingLines } from "./Connect";
import { Busy, IdleNotices } from "./idleness";
import { Lending } from "./Lending";
import { Machines, Unreserved, usageOf, useMachines } from "./Machines";
import { Revoked } from "./Revoked";
import { guestOf, GuestTerms, roomFor, Sharing } from "./Sharing";
import { Countdown, isPrepaid, ownerOf, State } from "./status";

function launchCommand(it: Reservation, count: number): string {
  return [
    `aws ec2 run-instances --endpoint-url ${shellWord(location.origin)} --region ${shellWord(it.region)}`,
    `--image-id YOUR_IMAGE --instance-type ${shellWord(it.instance_type)} --count ${count}`,
    ...(it.form === "blocks" ? ["--instance-market-options MarketType=capacity-block"] : []),
    `--capacity-reservation-specification 'CapacityReservationTarget={CapacityReservationId=${it.id}}'`,
  ].join(" \\\n  ");
}

function Launch({ it }: { it: Reservation }): JSX.Element | null {
  const draining = useNow(1000) >= Date.parse(it.terminate_at ?? "") && isPrepaid(it);
  const count = roomFor(it, guestOf(useSession().me, it));
  if (draining || count === 0) return null;
  return (
    <Card title={it.state === "active" ? "Launch" : "Launch, once it is active"}>
      <Copyable label="Launch command" text={launchCommand(it, count)} />
    </Card>
  );
}

function Terms({ it }: { it: Reservation }): JSX.Element {
  const { me } = useSession();
  // A guest has terms of its own.
  const holders = it.account_id === me.account_id || oversees(me);
  const tags = Object.entries(it.tags).map(([key, value]) => (
    <span key={key} class="tag">
      {key} = {value}
    </span>
  ));
  return (
    <Card title="Terms">
      <Facts
        of={[
          ["Whose", ownerOf(me, it)],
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
          holders &&
            it.rates.length > 0 &&
            showsMoney(it.rate) && [
              "Rate",
              it.rates.map(({ count, rate, idle_rate }, index) => (
                <div key={index}>
                  {dollars(rate)} an hour each{it.rates.length > 1 && ` for ${count}`}
                  {it.pods && `, or ${dollars(idle_rate)} idle`}
                </div>
              )),
            ],
          Number(it.fee) > 0 && ["Fee", dollars(it.fee)],
          holders &&
            !it.finished_at &&
            it.change_terms && ["Changes", <TermsInWords terms={it.change_terms} />],
          !it.finished_at &&
            it.reclaim_idle_after_seconds !== null && [
              "If idle",
              `${reclaimInWords(it.reclaim_idle_after_seconds)}, unless its account is exempt.`,
            ],
          it.series_id !== null && ["Series", <code>{it.series_id}</code>],
          tags.length > 0 && ["Tags", tags],
        ]}
      />
      <Instalments rows={it.instalments} />
    </Card>
  );
}

function Events({ id }: { id: string }): JSX.Element {
  const all_accounts = oversees(useSession().me) || null;
  const events = useQuery(() => list<Event>("/v1/events", "events", { resource: id, all_accounts }), [id]);
  const particulars = ({ detail }: Event): string =>
    Object.entries(detail)
      .filter(([, value]) => value !== id)
      .map(([name, value]) => `${name.replaceAll("-", " ")}: ${value}`)
      .join(", ");
  return (
    <Card title="Events" aside={all_accounts && <a href={link("audit", { resource: id })}>Who changed it</a>}>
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

function Notices({ it, booked }: { it: Reservation; booked: boolean }): JSX.Element {
  const live = !it.finished_at;
  return (
    <>
      {booked && live && (
        <p class="notice good" role="status">
          Booked. It is yours from <When time={it.start} />.
        </p>
      )}
      {live && it.short_by + it.at_risk > 0 && (
        <p class="notice bad">
          Nodes are out of service, or will be. While a slot is short, it is{" "}
          {!showsMoney() ? "not counted" : isPrepaid(it) ? "credited" : "not billed"}.
        </p>
      )}
      {it.set_aside && (
        <p class="notice bad">
          What fell due for this at <When time={it.set_aside.since} /> has not happened, because of a bug in
          the server. It keeps trying, and the operator can see why.
        </p>
      )}
      {it.state === "cancelled" && it.finished_at && <Revoked it={it} ended={it.finished_at} />}
      <IdleNotices it={it} />
    </>
  );
}

function Page({ it, booked }: { it: Reservation; booked: boolean }): JSX.Element {
  const { me } = useSession();
  const machines = useMachines(it);
  const all = machines.data ?? [];
  const own = it.account_id === me.account_id;
  const live = !it.finished_at;
  const guest = guestOf(me, it);
  // Machines that an open reservation took in never named it, so once out of it they are known only by type.
  const related = all.filter((one) =>
    one.reservation_id
      ? one.reservation_id === it.id
      : one.target_reservation_id === it.id || (it.open && !one.target_reservation_id && samePlace(one, it)),
  );
  return (
    <>
      <Heading
        title={titleOf(it)}
        about={
          <>
            <Kind kind={it.form} /> · {!own && `${it.account_name ?? "Shared with you"} · `}
            <code>{it.id}</code> <State of={it} />
          </>
        }
      >
        <Changes of={it} />
      </Heading>
      <Notices it={it} booked={booked} />
      <Unreserved among={related} />
      <Facts
        look="figures"
        of={[
          ["Time", <Countdown of={it} />],
          ["In use", usageOf(it, all)],
          (it.activity !== null || (it.state === "active" && it.reclaim_idle_after_seconds !== null)) && [
            "GPUs busy",
            <Busy activity={it.activity} live={live} />,
          ],
          showsMoney(it.idle_cost) && (own || oversees(me))
            ? ["Spent idle", dollars(it.idle_cost)]
            : ["GPUs", it.gpus],
        ]}
      />
      {live && guest && <GuestTerms it={it} guest={guest} />}
      {live && mayLaunchInto(me, it) && !it.pods && it.associations.length === 0 && (
        <Card title="Connect">
          <BookingLines it={it} machines={related} />
        </Card>
      )}
      {isInSlurm(it) && (
        <Card title="Submit a job">
          <SbatchLines it={it} />
        </Card>
      )}
      {live && mayLaunchInto(me, it) && (it.form === "blocks" || it.form === "reservations") && (
        <Launch it={it} />
      )}
      {!it.pods && <Loaded query={machines}>{() => <Machines machines={related} within={it.id} />}</Loaded>}
      {live && (it.form === "subscriptions" || it.associations.length > 0) && <Clusters it={it} />}
      {live && it.lending && <Lending it={it} terms={it.lending} />}
      {live && (own || oversees(me)) && (it.form === "blocks" || it.form === "reservations") && (
        <Sharing it={it} />
      )}
      <Terms it={it} />
      <Events id={it.id} />
    </>
  );
}

/** A request on the wait list has the id that its block will have. */
async function find(id: string): Promise<WaitOutcome> {
  try {
    return { reservation: await get<Reservation>(path`/v1/reservations/${id}`), request: null };
  } catch (thrown) {
    if ((thrown as ApiError).status !== 404) throw thrown;
    return get<WaitOutcome>(path`/v1/wait-list/${id}`).catch((error: ApiError) => {
      throw error.status === 404 ? thrown : error;
    });
  }
}

export function Detail({ item, query }: Route): JSX.Element {
  return (
    <Loaded query={useQuery(() => find(item))}>
      {({ reservation, request }) =>
        reservation ? <Page it={reservation} booked={Boolean(query.booked)} /> : <RequestPage it={request!} />
      }
    </Loaded>
  );
}
