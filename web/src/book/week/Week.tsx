// Booking on a fleet that sells blocks by the hour.

import type { JSX } from "preact";
import { list } from "../../api/client";
import { useQuery } from "../../api/hooks";
import type { Pool, PoolHours, Reservation } from "../../api/types";
import { isInSlurm, SbatchLines } from "../../capacity/Clusters";
import { BookingLines } from "../../capacity/Connect";
import { Feed } from "../../capacity/Feed";
import { warningOf } from "../../capacity/idleness";
import { useMachines } from "../../capacity/Machines";
import { CancelBlock, cancelVerb, ChangeBlock } from "../../capacity/Rebook";
import { ownerOf, type Props, State } from "../../capacity/status";
import { spanInWords, timeAs, titleOf } from "../../format";
import { addDays, dateAt, isDate, isoTime, mondayOf, startOfDay, timeZone } from "../../localTime";
import { Dialog, useDialog } from "../../parts/dialogs";
import { Card, Facts } from "../../parts/display";
import { AddressField, optionsOf, Select } from "../../parts/forms";
import { Loaded } from "../../parts/states";
import { WeekSteps } from "../../parts/timeline";
import { isMine, mayBook, mayChange, mayLaunchInto } from "../../roles";
import { choose, link } from "../../route";
import { useNow, useSession } from "../../session";
import { HeatLegend, LEVELS } from "../HeatMap";
import { samePlace, type Shop } from "../pools";
import { TermsInWords } from "../terms";
import { type Draft, draftOf } from "./gestures";
import { type FreeHour, Grid } from "./Grid";
import { NewBooking } from "./NewBooking";

/** GPUs that one node could hold are wanted together. More than that may be on any nodes of one pool. */
function sumOf(free: PoolHours[], pools: Pool[], wanted: number): FreeHour[] {
  const sellable = free.reduce((sum, it) => sum + it.sellable_gpus, 0);
  const onOneNode = free.map((it) => wanted <= (pools.find((pool) => samePlace(pool, it))?.gpus ?? 0));
  return (free[0]?.hours ?? []).map(({ start }, index) => {
    const hours = free.map((it) => it.hours[index]!);
    const gpus = hours.reduce((sum, it) => sum + it.free_gpus, 0);
    const fits = hours.some((it, pool) => (onOneNode[pool] ? it.largest_size : it.free_gpus) >= wanted);
    return { start: Date.parse(start), free: gpus, level: fits ? Math.ceil((gpus / sellable) * LEVELS) : 0 };
  });
}

type View = (props: Props) => JSX.Element;

function Booking({ it, onClose, onNext }: Props & { onNext: (view: View) => void }): JSX.Element {
  const { me } = useSession();
  const machines = useMachines(it);
  return (
    <Dialog title={it.tags.Name ?? titleOf(it)} onClose={onClose}>
      <Facts
        of={[
          ["When", spanInWords(draftOf(it))],
          ["Whose", ownerOf(me, it)],
          ["What", `${titleOf(it)} in ${it.zone}`],
          [
            "Booking",
            <>
              <a href={link(`capacity/${it.id}`)}>{it.id}</a> <State of={it} />
            </>,
          ],
        ]}
      />
      {warningOf(it) && <p class="notice bad">{warningOf(it)}.</p>}
      {isInSlurm(it) && <SbatchLines it={it} />}
      {mayLaunchInto(me, it) && it.associations.length === 0 && (
        <BookingLines it={it} machines={machines.data ?? []} />
      )}
      {mayChange(me, it) && (
        <p class="notice">
          <TermsInWords terms={it.change_terms} />
        </p>
      )}
      <div class="buttons">
        <button onClick={onClose}>Back</button>
        {mayChange(me, it) && it.change_terms && (
          <button onClick={() => onNext(CancelBlock)}>{cancelVerb(it)}</button>
        )}
        {mayChange(me, it) && (
          <button class="primary" onClick={() => onNext(ChangeBlock)}>
            Change
          </button>
        )}
      </div>
    </Dialog>
  );
}

function Legend({ teammates }: { teammates?: boolean }): JSX.Element {
  return (
    <HeatLegend least="No room">
      <span class="key mine">Yours</span>
      {teammates && <span class="key theirs">A teammate's</span>}
    </HeatLegend>
  );
}

function Help({ waits }: { waits: boolean }): JSX.Element {
  const { me } = useSession();
  return (
    <p class="faint" id="week-help">
      Each hour shows its free GPUs, in {timeZone().replaceAll("_", " ")} time.{" "}
      {mayBook(me) && (
        <>
          {waits && "Choose hours that have no room to join the wait list. "}
          <span class="by-mouse">
            Drag over hours to book them. Drag your booking to move it, or its lower edge to change its
            length. With keys: arrows move, Shift and arrows set the length, and Enter shows the terms.
          </span>
          <span class="by-touch">
            Tap an hour to book, or hold and drag. Tap your booking to change it, or hold and drag to move it.
          </span>
        </>
      )}
    </p>
  );
}

export function Week({ catalog, pools, pool, query }: Shop): JSX.Element {
  const { me } = useSession();
  const today = dateAt(useNow());
  const models = pools.filter(({ gpus }) => gpus > 0).map((it) => it.accelerator);
  const accelerator = [query.model, pool.accelerator].find((it) => models.includes(it ?? "")) ?? models[0]!;
  const gpus = /^[1-9]\d*$/.test(query.gpus ?? "") ? Number(query.gpus) : 1;
  const first = mondayOf(today);
  const from = isDate(query.from) && query.from! > first ? mondayOf(query.from!) : first;
  const week = { accelerator, start: isoTime(startOfDay(from)), end: isoTime(startOfDay(addDays(from, 7))) };
  const free = useQuery(() => list<PoolHours>("/v1/calendar/hours", "pools", week), [week]);
  const blocks = useQuery(() => list<Reservation>("/v1/reservations", "reservations", { form: "blocks" }));
  const isShown = (it: Reservation): boolean =>
    it.account_id === me.account_id && pools.find((one) => samePlace(one, it))?.accelerator === accelerator;

  const [dialog, open] = useDialog();
  const onDraft = ({ booking, ...span }: Draft): void =>
    open((close) =>
      booking ? (
        <ChangeBlock it={booking} to={span} onClose={close} />
      ) : (
        <NewBooking
          catalog={catalog}
          span={span}
          gpus={gpus}
          accelerator={accelerator}
          open={open}
          onClose={close}
        />
      ),
    );
  const onOpen = (it: Reservation): void => {
    const onNext = (Next: View): void => open((close) => <Next it={it} onClose={close} />);
    open((close) => <Booking it={it} onNext={onNext} onClose={close} />);
  };
  return (
    <Card
      title={`Week of ${timeAs("date", week.start)}`}
      aside={<Legend teammates={blocks.data?.some((it) => isShown(it) && !isMine(me, it))} />}
    >
      <div class="fields compact toolbar">
        <Select
          label="GPU model"
          value={accelerator}
          options={optionsOf(models)}
          onChange={(event) => choose({ model: event.currentTarget.value })}
        />
        <AddressField label="How many" name="gpus" min={1} chosen={query.gpus} otherwise="1" />
        <WeekSteps from={from} first={first} last={addDays(today, catalog.booking_horizon_days)} />
        <Feed />
      </div>
      <Help waits={catalog.wait_list_limit > 0} />
      <Loaded query={blocks}>{() => null}</Loaded>
      <Loaded query={free}>
        {(data) => (
          <Grid
            hours={sumOf(data, pools, gpus)}
            wanted={gpus}
            bookings={blocks.data?.filter(isShown) ?? []}
            onDraft={onDraft}
            onOpen={onOpen}
          />
        )}
      </Loaded>
      <p class="faint">
        For weeks at a time, <a href={link("book/blocks", { by: "day" })}>see what is free by the day</a>.
      </p>
      {dialog}
    </Card>
  );
}
