import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Hold, HoldKind, Island } from "../api/types";
import { countOf, KIND_NAMES, rounded, timeAs } from "../format";
import { dateAt, isDate, startOfDay } from "../localTime";
import { Facts, Heading, Kind, Shortfall } from "../parts/display";
import { optionsOf, Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { Axis, Scale, ScaleChoice, WeekSteps } from "../parts/timeline";
import { choose, type Route } from "../route";
import { useNow } from "../session";
import { heldFrom, HoldTable, isPart, pageOf, usageOf, useIslands } from "./holds";
import { type Piece, stack } from "./stack";

const LABEL_PX = 14;

function Bar(props: { piece: Piece; scale: Scale; rowPx: number; perNode: number }): JSX.Element | null {
  const { piece, scale, rowPx } = props;
  const { hold } = piece;
  const [left, right] = [scale.at(heldFrom(hold)), scale.at(hold.end)];
  if (right <= left) return null;
  const height = piece.rows * rowPx;
  const holder = hold.account ?? (hold.cluster ? `Queue of ${hold.cluster}` : KIND_NAMES[hold.kind]);
  const nodes = piece.rows / props.perNode;
  const size = isPart(hold)
    ? countOf(hold.gpus, "GPU")
    : `${nodes < hold.count && Number.isInteger(nodes) ? `${nodes} of ` : ""}${hold.count}`;
  const describe = (): string =>
    `${holder}: ${KIND_NAMES[hold.kind]}${hold.id ? ` ${hold.id}` : ""}, ${usageOf(hold)}\n` +
    `${timeAs("full", hold.start)} to ${hold.end ? timeAs("full", hold.end) : "no end"}`;
  return (
    <span
      class={`bar ${hold.kind}${hold.short_by + hold.at_risk > 0 ? " troubled" : ""}`}
      style={{
        left: `${left}%`,
        width: `${right - left}%`,
        top: `${piece.row * rowPx}px`,
        height: `${height}px`,
      }}
      // Thousands of bars would take longer to describe than to draw.
      onPointerEnter={(event) => (event.currentTarget.title = describe())}
      onClick={() => (location.hash = pageOf(hold) ?? location.hash)}
    >
      {height >= LABEL_PX && right - left > 3 && `${holder} · ${size}`}
    </span>
  );
}

function Chart({ island, scale, now }: { island: Island; scale: Scale; now: number }): JSX.Element {
  const [listed, setListed] = useState(false);
  // A row is a node, or where nodes are shared a GPU.
  const perNode = island.holds.some(isPart) ? island.node_gpus : 1;
  const height = Math.min(256, Math.max(72, island.nodes * (perNode > 1 ? perNode * 8 : 4)));
  const total = (lack: "short_by" | "at_risk"): number => island.holds.reduce((sum, it) => sum + it[lack], 0);
  const bars = useMemo(() => {
    const rows = island.nodes * perNode;
    const shown = island.holds.filter((it) => scale.at(heldFrom(it)) < scale.at(it.end));
    const rowsOf = (it: Hold): number => (isPart(it) ? it.gpus : it.count * perNode);
    return stack(shown, rows, island.sellable * perNode, rowsOf).map((piece, index) => (
      <Bar key={index} piece={piece} scale={scale} rowPx={height / rows} perNode={perNode} />
    ));
  }, [island, scale.start, scale.days]);
  return (
    <li class="island">
      <div class="lane">
        <div>
          <h2>{island.name}</h2>
          <small>
            {island.instance_type} · {island.zone}
          </small>
          <small>
            {island.sold - island.maintenance} of {island.sellable} sold now
            {island.holds.some(isPart) && ", in whole or part"}
            {island.leased > 0 && ` · ${island.leased} leased`}
            {island.maintenance > 0 && ` · ${island.maintenance} in maintenance`}
            {island.spares > 0 && ` · ${countOf(island.spares, "spare")}`}
          </small>
          {island.down > 0 && <span class="badge bad">{island.down} down</span>}
          <Shortfall of={{ short_by: total("short_by"), at_risk: total("at_risk") }} />
          {island.holds.length > 0 && (
            <button class="quiet" aria-expanded={listed} onClick={() => setListed(!listed)}>
              {listed ? "Hide" : "List"} {countOf(island.holds.length, "hold")}
            </button>
          )}
        </div>
        <div
          class="track gantt"
          style={{ height: `${height}px` }}
          role="img"
          aria-label={`The holds on ${island.name}, by date`}
        >
          <span class="unsellable" style={{ height: `${(1 - island.sellable / island.nodes) * height}px` }} />
          {bars}
          {now >= scale.start && <span class="now" style={{ left: `${scale.at(now)}%` }} />}
        </div>
      </div>
      {listed && <HoldTable label={`Holds on ${island.name}`} holds={island.holds} />}
    </li>
  );
}

function Totals({ islands }: { islands: Island[] }): JSX.Element {
  const sum = (part: (island: Island) => number): number =>
    islands.reduce((total, it) => total + part(it), 0);
  const used = sum(({ holds, node_gpus }) => {
    const share = (it: Hold): number => (isPart(it) ? it.gpus / it.count / node_gpus : 1);
    const tenants = holds.filter(({ kind }) => kind !== "maintenance" && kind !== "leases");
    return tenants.reduce((total, it) => total + it.used * share(it), 0);
  });
  const leased = sum((it) => it.leased);
  return (
    <Facts
      look="figures"
      of={[
        ["Nodes", rounded(sum((it) => it.nodes))],
        [
          islands.some((it) => it.holds.some(isPart)) ? "Sold now, in whole or part" : "Sold now",
          rounded(sum((it) => it.sold - it.maintenance)),
        ],
        ["Occupied now", used.toLocaleString("en-US", { maximumFractionDigits: 2 })],
        leased > 0 && ["Leased now", rounded(leased)],
        ["Maintenance", rounded(sum((it) => it.maintenance))],
        ["Down", rounded(sum((it) => it.down))],
      ]}
    />
  );
}

const kindsIn = (islands: Island[]): HoldKind[] =>
  (Object.keys(KIND_NAMES) as HoldKind[]).filter(
    (kind) => kind !== "leases" || islands.some((it) => it.leased > 0),
  );

export function Calendar({ query }: Route): JSX.Element {
  const islands = useIslands();
  const now = useNow();
  const today = dateAt(now);
  const from = isDate(query.from) && query.from! > today ? query.from! : today;
  const scale = new Scale(startOfDay(from), query.days);
  const holders = islands.data?.flatMap(({ holds }) => holds.flatMap((it) => it.account ?? [])) ?? [];
  const isChosen = ({ account }: Hold): boolean => account === query.account;
  const narrowed = useMemo(
    () => islands.data?.map((it) => (query.account ? { ...it, holds: it.holds.filter(isChosen) } : it)) ?? [],
    [islands.data, query.account],
  );
  const hasType = (it: Island): boolean => !query.type || it.instance_type === query.type;
  return (
    <>
      <Heading title="Calendar" about="Who holds what on each island. A bar's height is its count of nodes.">
        <Select
          label="Type"
          value={query.type ?? ""}
          options={[["", "All"], ...optionsOf(islands.data?.map((it) => it.instance_type) ?? [])]}
          onChange={(event) => choose({ type: event.currentTarget.value })}
        />
        <Select
          label="Account"
          value={query.account ?? ""}
          options={[["", "All"], ...optionsOf([...new Set(holders.concat(query.account ?? []))].sort())]}
          onChange={(event) => choose({ account: event.currentTarget.value })}
        />
        <ScaleChoice scale={scale} />
        <WeekSteps from={from} first={today} />
      </Heading>
      <Loaded query={islands}>
        {(all) => (
          <>
            <Totals islands={all.filter(hasType)} />
            <section class="card" aria-label="Islands">
              <p class="legend">
                {kindsIn(all).map((kind) => (
                  <Kind key={kind} kind={kind} />
                ))}
                <span class="key spare">Spare or down</span>
              </p>
              <div class="lane ruler">
                <span />
                <Axis scale={scale} />
              </div>
              <ul class="lanes">
                {narrowed.filter(hasType).map((it) => (
                  <Chart key={it.name} island={it} scale={scale} now={now} />
                ))}
              </ul>
            </section>
          </>
        )}
      </Loaded>
    </>
  );
}
