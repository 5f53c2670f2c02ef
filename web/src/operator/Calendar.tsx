import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { HoldKind, Island } from "../api/types";
import { countOf, KIND_NAMES, rounded, timeAs } from "../format";
import { Facts, Heading, Kind, Shortfall } from "../parts/display";
import { optionsOf, Select } from "../parts/forms";
import { Loaded } from "../parts/states";
import { Axis, Scale, ScaleChoice } from "../parts/timeline";
import { choose, type Route } from "../route";
import { useNow } from "../session";
import { heldFrom, HoldTable, pageOf, usageOf, useIslands } from "./holds";
import { type Piece, stack } from "./stack";

const LABEL_PX = 14;

function Bar({ piece, scale, rowPx }: { piece: Piece; scale: Scale; rowPx: number }): JSX.Element | null {
  const { hold } = piece;
  const [left, right] = [scale.at(heldFrom(hold)), scale.at(hold.end)];
  if (right <= left) return null;
  const height = piece.rows * rowPx;
  const holder = hold.account ?? KIND_NAMES[hold.kind];
  const describe = (): string =>
    `${holder}: ${KIND_NAMES[hold.kind]}${hold.id ? ` ${hold.id}` : ""}, ${usageOf(hold)}\n` +
    `${timeAs("utc", hold.start)} to ${hold.end ? timeAs("utc", hold.end) : "no end"}`;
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
      {height >= LABEL_PX &&
        right - left > 3 &&
        `${holder} · ${piece.rows < hold.count ? `${piece.rows} of ` : ""}${hold.count}`}
    </span>
  );
}

function Chart({ island, scale, now }: { island: Island; scale: Scale; now: number }): JSX.Element {
  const [listed, setListed] = useState(false);
  const height = Math.min(256, Math.max(72, island.nodes * 4));
  const total = (lack: "short_by" | "at_risk"): number => island.holds.reduce((sum, it) => sum + it[lack], 0);
  const rowPx = height / island.nodes;
  const bars = useMemo(
    () =>
      stack(island.holds, island.nodes).map((piece, index) => (
        <Bar key={index} piece={piece} scale={scale} rowPx={rowPx} />
      )),
    [island, scale.start, scale.days],
  );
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
          <span class="unsellable" style={{ height: `${(island.nodes - island.sellable) * rowPx}px` }} />
          {bars}
          <span class="now" style={{ left: `${scale.at(now)}%` }} />
        </div>
      </div>
      {listed && <HoldTable label={`Holds on ${island.name}`} holds={island.holds} />}
    </li>
  );
}

function Totals({ islands }: { islands: Island[] }): JSX.Element {
  const sum = (part: (island: Island) => number): number =>
    islands.reduce((total, it) => total + part(it), 0);
  const used = sum(({ holds }) =>
    holds.reduce((total, it) => total + (it.kind === "maintenance" ? 0 : it.used), 0),
  );
  return (
    <Facts
      look="figures"
      of={[
        ["Nodes", rounded(sum((it) => it.nodes))],
        ["Sold now", rounded(sum((it) => it.sold - it.maintenance))],
        ["Occupied now", rounded(used)],
        ["Maintenance", rounded(sum((it) => it.maintenance))],
        ["Down", rounded(sum((it) => it.down))],
      ]}
    />
  );
}

export function Calendar({ query }: Route): JSX.Element {
  const islands = useIslands();
  const now = useNow();
  const scale = new Scale(now, query.days);
  return (
    <>
      <Heading title="Calendar" about="Who holds what on each island. A bar's height is its count of nodes.">
        <Select
          label="Type"
          value={query.type ?? ""}
          options={[["", "All"], ...optionsOf(islands.data?.map((it) => it.instance_type) ?? [])]}
          onChange={(event) => choose({ type: event.currentTarget.value })}
        />
        <ScaleChoice scale={scale} />
      </Heading>
      <Loaded query={islands}>
        {(all) => {
          const shown = all.filter((it) => !query.type || it.instance_type === query.type);
          return (
            <>
              <Totals islands={shown} />
              <section class="card" aria-label="Islands">
                <p class="legend">
                  {(Object.keys(KIND_NAMES) as HoldKind[]).map((kind) => (
                    <Kind key={kind} kind={kind} />
                  ))}
                  <span class="key spare">Spare or down</span>
                </p>
                <div class="lane ruler">
                  <span />
                  <Axis scale={scale} />
                </div>
                <ul class="lanes">
                  {shown.map((it) => (
                    <Chart key={it.name} island={it} scale={scale} now={now} />
                  ))}
                </ul>
              </section>
            </>
          );
        }}
      </Loaded>
    </>
  );
}
