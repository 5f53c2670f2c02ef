import type { JSX } from "preact";
import { list } from "../api/client";
import { type Query, useQuery } from "../api/hooks";
import type { Hold, Island } from "../api/types";
import { Kind, Shortfall, Table, When } from "../parts/display";
import { link } from "../route";

export function useIslands(): Query<Island[]> {
  return useQuery(() => list<Island>("/v1/admin/islands", "islands"));
}

export function pageOf(hold: Hold): string | undefined {
  if (hold.kind === "maintenance") return link("health");
  return hold.id ? link(`capacity/${hold.id}`) : undefined;
}

export function HoldTable({ label, holds }: { label: string; holds: Hold[] }): JSX.Element {
  return (
    <Table
      label={label}
      rows={holds.toSorted((a, b) => a.start.localeCompare(b.start))}
      columns={[
        ["Account", (it) => it.account ?? "–"],
        ["Form", (it) => <Kind kind={it.kind} />],
        ["Id", (it) => it.id && <a href={pageOf(it)}>{it.id}</a>],
        [
          "In use",
          (it) => (
            <>
              {it.used} of {it.count} <Shortfall of={it} />
            </>
          ),
        ],
        ["Starts", (it) => <When time={it.start} />],
        ["Ends", (it) => <When time={it.end} />],
      ]}
    />
  );
}
