// Whether the site's Prometheus tells how busy the GPUs are.

import type { JSX } from "preact";
import { get } from "../api/client";
import { type Query, useQuery } from "../api/hooks";
import type { Prometheus } from "../api/types";
import { rounded } from "../format";
import { Card, Facts, Table, When } from "../parts/display";
import { Empty, Loaded } from "../parts/states";
import { link } from "../route";
import { useSession } from "../session";

const usePrometheus = (): Query<Prometheus> => useQuery(() => get<Prometheus>("/v1/admin/prometheus"));

/** For the top of the operator's every page. */
export function MeasuringAlarm(): JSX.Element | null {
  if (!usePrometheus().data?.error) return null;
  return (
    <a class="badge warn" href={link("health")}>
      Use is not measured
    </a>
  );
}

function Status({ it }: { it: Prometheus }): JSX.Element {
  const { me } = useSession();
  return (
    <>
      {it.error && (
        <p class="notice bad">
          <strong>Nothing is measured, so nothing is taken back for being idle.</strong> {it.error}
        </p>
      )}
      {me.sandbox && <p class="notice">A sandbox's clock is not Prometheus's, so no booking is measured.</p>}
      <Facts
        of={[
          ["Prometheus", it.url],
          ["Query", <code>{it.query}</code>],
          ["Last asked", <When time={it.asked_at} otherwise="Not yet" />],
          ["Measured to", <When time={it.measured_until} otherwise="Nothing yet" />],
          it.asked_at !== null &&
            !it.error && ["GPUs", `${rounded(it.measured_gpus)} of ${rounded(it.gpus)} are measured`],
        ]}
      />
      {it.problems.length > 0 && (
        <Table
          label="What was not used of its last answer"
          rows={it.problems}
          columns={[
            ["Not used", ({ problem }) => <span class="prose">{problem}</span>],
            ["Such as", ({ examples }) => <span class="prose">{examples.join(", ")}</span>],
            ["How many", ({ count }) => rounded(count), "number"],
          ]}
        />
      )}
    </>
  );
}

export function Measuring(): JSX.Element {
  return (
    <Card title="Measured use">
      <Loaded query={usePrometheus()}>
        {(it) =>
          it.url ? (
            <Status it={it} />
          ) : (
            <Empty title="Nothing measures how busy the GPUs are">
              Name a Prometheus with <code>berth admin prometheus set</code>.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
