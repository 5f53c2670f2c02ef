import type { JSX } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, Form } from "../api/types";
import { KIND_NAMES, showsMoney } from "../format";
import { BudgetLeft } from "../money/BudgetLeft";
import { Heading } from "../parts/display";
import { Empty, Loaded } from "../parts/states";
import { mayBook } from "../roles";
import { link, type Route } from "../route";
import { useSession } from "../session";
import { Blocks } from "./Blocks";
import { Pods } from "./Pods";
import { dearestFirst, type Shop } from "./pools";
import { Reservations } from "./Reservations";
import { Subscriptions } from "./Subscriptions";

interface Tab {
  form: Form;
  about: string;
  View: (shop: Shop) => JSX.Element;
}

const TABS: [Tab, ...Tab[]] = [
  { form: "blocks", about: "Set dates on one fabric", View: Blocks },
  { form: "reservations", about: "By the second, until you cancel", View: Reservations },
  { form: "pods", about: "Room for pods of one shape in your cluster", View: Pods },
  { form: "subscriptions", about: "Nodes on one fabric for 1, 12 or 36 months", View: Subscriptions },
];

export function Book({ item, query }: Route): JSX.Element {
  const catalog = useQuery(() => get<Catalog>("/v1/catalog"));
  const { me } = useSession();
  const tab = TABS.find(({ form }) => form === item) ?? TABS[0];
  return (
    <>
      <Heading
        title="Find and book"
        about={!mayBook(me) && "As a viewer, you can see what is free, but not book it."}
      />
      {mayBook(me) && <BudgetLeft from={query.from} />}
      <nav class="tabs" aria-label="Forms of capacity">
        {TABS.map((it) => (
          <a
            key={it.form}
            href={link(`book/${it.form}`, { type: query.type, zone: query.zone })}
            aria-current={it === tab ? "page" : undefined}
          >
            <strong>{KIND_NAMES[it.form]}</strong>
            <small>
              {it.about}
              {it.form === "blocks" && showsMoney() && ", paid up front"}
            </small>
          </a>
        ))}
      </nav>
      <Loaded query={catalog}>
        {(data) => {
          const pools = data.pools.filter(({ sells }) => sells.includes(tab.form)).sort(dearestFirst);
          const pool =
            pools.find((it) => it.instance_type === query.type && it.zone === query.zone) ?? pools[0];
          if (!pool)
            return (
              <Empty title="This fleet does not sell these">Try another form, or ask its operator.</Empty>
            );
          if (!mayBook(me) && tab.form !== "blocks")
            return (
              <Empty title="Your role cannot book these">
                An admin of {me.account_name} can make you a member.
              </Empty>
            );
          return <tab.View catalog={data} pools={pools} pool={pool} query={query} />;
        }}
      </Loaded>
    </>
  );
}
