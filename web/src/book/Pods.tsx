import type { JSX } from "preact";
import { get, list, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, Cluster, PodRates } from "../api/types";
import { countOf, dollars, showsMoney } from "../format";
import { type Order, useOrder } from "../parts/dialogs";
import { Card, Facts, When } from "../parts/display";
import {
  CountField,
  Field,
  Form,
  NameField,
  optionsOf,
  Select,
  StartField,
  TimeField,
  type Values,
} from "../parts/forms";
import { SilenceWarning } from "../parts/silence";
import { Empty, Loaded } from "../parts/states";
import { useSession } from "../session";
import { requireSame, type Shop } from "./pools";
import { IdleTerms } from "./terms";

function orderFor(catalog: Catalog, values: Values): Order<PodRates> {
  const shape = {
    accelerator: values.text("accelerator"),
    gpus: values.number("gpus"),
    millicpus: Math.round(values.number("vcpus") * 1000),
    memory_mib: Math.round(values.number("memory") * 1024),
  };
  const wish = {
    cluster: values.text("cluster"),
    namespaces: values
      .text("namespaces")
      .split(/[\s,]+/)
      .filter(Boolean),
    shape,
    count: values.number("count"),
    start: values.time("start"),
    end: values.time("end"),
    tags: values.tags(),
  };
  const rates = (): Promise<PodRates> => get("/v1/pod-rates", { ...shape, cluster: wish.cluster });
  return {
    title: "Reserve room for these pods?",
    quote: () => send("POST", "/v1/pod-reservations", { ...wish, dry_run: true }).then(rates),
    show: ({ used, idle }) => (
      <>
        <Facts
          of={[
            ["Pods", `${wish.count} in ${wish.cluster}`],
            [
              "Each",
              `${shape.gpus} × ${shape.accelerator}, ${values.text("vcpus")} vCPU, ${values.text("memory")} GiB`,
            ],
            ["Starts", <When time={wish.start} otherwise="Now" />],
            ["Ends", <When time={wish.end} otherwise="When you cancel" />],
            ["GPU-hours", `${shape.gpus * wish.count} an hour`],
            showsMoney(idle) && ["All idle", `${dollars(Number(idle) * wish.count)} an hour`],
            showsMoney(used) && [
              "All running",
              <strong>{dollars(Number(used) * wish.count)} an hour</strong>,
            ],
          ]}
        />
        <SilenceWarning cluster={wish.cluster} />
        <IdleTerms catalog={catalog} form="pods" dated={Boolean(wish.start ?? wish.end)} />
      </>
    ),
    verb: () => `Reserve ${countOf(wish.count, "pod")}`,
    place: async (shown) => {
      await requireSame(shown, rates());
      const what = `Reserve ${countOf(wish.count, "pod")} of ${shape.gpus} × ${shape.accelerator} in ${wish.cluster}`;
      return { what, method: "POST", route: "/v1/pod-reservations", body: wish, books: true };
    },
  };
}

export function Pods({ catalog, pools }: Shop): JSX.Element {
  const { me } = useSession();
  const clusters = useQuery(async () => {
    const all = await list<Cluster>("/v1/clusters", "clusters");
    return all
      .filter(({ scheduler }) => scheduler === "kubernetes")
      .filter(({ grants }) => Object.values(grants).includes(me.account_id))
      .map(({ name }) => name);
  });
  const [dialog, order] = useOrder();
  return (
    <Card title="Reserve pods">
      <Loaded query={clusters}>
        {(names) =>
          names.length === 0 ? (
            <Empty title="You have no namespace in any cluster">
              The operator can grant you one with <code>berth cluster grant</code>.
            </Empty>
          ) : (
            <Form stacked onSubmit={(values) => order(orderFor(catalog, values))}>
              <Select label="Cluster" name="cluster" options={optionsOf(names)} />
              <Field label="Namespaces" name="namespaces" hint="Leave empty for all of yours" />
              <CountField label="Pods" name="count" />
              <Select
                label="GPU model"
                name="accelerator"
                options={optionsOf(pools.map((it) => it.accelerator))}
              />
              <div class="fields">
                <CountField label="GPUs each" name="gpus" />
                <CountField label="vCPUs each" name="vcpus" initial={8} min={0} step="any" />
                <CountField label="GiB each" name="memory" initial={32} min={0} step="any" />
              </div>
              <StartField />
              <TimeField label="Ends" name="end" hint="Leave empty for no end" />
              <NameField />
              <button class="primary">Review</button>
            </Form>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
