// What can be done with a reservation, by its owner and by the operator.

import type { JSX } from "preact";
import { ApiError, get, list, path, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { Catalog, Cluster, Money, Offering, Quote, Reservation } from "../api/types";
import { blockLengths } from "../book/Blocks";
import { showQuote, termsOf } from "../book/Subscriptions";
import { dollars, toField } from "../format";
import { ChangeDialog, type Closable, type Order, OrderDialog, useDialog } from "../parts/dialogs";
import { Facts, When } from "../parts/display";
import { CountField, Field, optionsOf, Select, TimeField } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { useSession } from "../session";

type Props = Closable & { it: Reservation };

const routeOf = (it: Reservation): string => path`/v1/reservations/${it.id}`;

function extension(it: Reservation, days: number): Order<Offering> {
  return {
    title: "Buy this extension?",
    quote: async () => {
      const [offering] = await list<Offering>(`${routeOf(it)}/extension-offerings`, "offerings", { days });
      if (!offering) throw new ApiError("The block's island is sold for some of that time. Try fewer days.");
      return offering;
    },
    show: ({ end, fee }) => (
      <>
        <Facts
          of={[
            ["New end", <When time={end} />],
            ["Fee", <strong>{dollars(fee)}</strong>],
          ]}
        />
        <p class="notice">The fee is charged now. Your instances keep running on the same nodes.</p>
      </>
    ),
    verb: ({ fee }) => `Pay ${dollars(fee)}`,
    place: ({ offering_id }, key) => send("POST", `${routeOf(it)}/extensions`, { offering_id }, key),
  };
}

function renewal(it: Reservation, months: number): Order<Quote> {
  return {
    title: "Add this term?",
    quote: () => get(`${routeOf(it)}/renewal-quote`, { months }),
    show: showQuote,
    verb: ({ total }) => `Commit to ${dollars(total)}`,
    place: ({ total }, key) => send("POST", `${routeOf(it)}/renewals`, { months, max_total: total }, key),
  };
}

function Prolong({ it, onClose, onChosen }: Props & { onChosen: (length: number) => void }): JSX.Element {
  const catalog = useQuery(() => get<Catalog>("/v1/catalog"));
  const act = async (length: number): Promise<void> => void (length > 0 && onChosen(length));
  return (
    <ChangeDialog
      title="For how much longer?"
      verb="See the price"
      act={(values) => act(values.number("length"))}
      onClose={onClose}
    >
      <Loaded query={catalog}>
        {(data) => (
          <Select
            label="Add"
            name="length"
            options={it.form === "blocks" ? blockLengths(data) : termsOf(data)}
          />
        )}
      </Loaded>
    </ChangeDialog>
  );
}

function Resize({ it, onClose }: Props): JSX.Element {
  return (
    <ChangeDialog
      title="Resize, or move the end"
      verb="Change it"
      act={(values, key) => {
        // The field has no seconds, so an end that was not touched is not sent.
        const end = values.text("end") === toField(it.end) ? undefined : values.time("end");
        return send("PATCH", routeOf(it), { count: values.number("count"), end }, key);
      }}
      onClose={onClose}
    >
      <CountField
        label={it.pods ? "Pods" : "Nodes"}
        name="count"
        initial={it.count}
        hint={`${dollars(it.rate)} an hour each`}
      />
      <TimeField label="Ends" name="end" defaultValue={toField(it.end)} hint="Leave empty for no end" />
      <p class="notice">What you give up may not be free again later.</p>
    </ChangeDialog>
  );
}

function Cancel({ it, onClose }: Props): JSX.Element {
  return (
    <ChangeDialog
      title="Cancel this reservation?"
      verb="Cancel it"
      danger
      act={(_, key) => send("POST", `${routeOf(it)}/cancel`, {}, key)}
      onClose={onClose}
    >
      <p>
        Anyone may then take the capacity. What runs in it goes on at on-demand rates, or becomes
        interruptible.
      </p>
    </ChangeDialog>
  );
}

function Associate({ it, onClose }: Props): JSX.Element {
  const clusters = useQuery(() => list<Cluster>("/v1/clusters", "clusters"));
  const undivided = it.associations.reduce((left, { count }) => left - count, it.count);
  return (
    <ChangeDialog
      title="Hand nodes to a cluster"
      verb="Associate"
      act={async (values, key) => {
        if (!values.text("cluster")) throw new ApiError("There is no cluster to choose.");
        const route = routeOf(it) + path`/associations/${values.text("cluster")}`;
        await send("PUT", route, { count: values.number("count") }, key);
      }}
      onClose={onClose}
    >
      <Loaded query={clusters}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="You have no cluster">
              The operator can add one with <code>berth cluster register</code>.
            </Empty>
          ) : (
            <Select label="Cluster" name="cluster" options={optionsOf(all.map(({ name }) => name))} />
          )
        }
      </Loaded>
      <CountField
        label="Nodes"
        name="count"
        min={0}
        max={it.count}
        initial={undivided || it.count}
        hint="0 takes them all back"
      />
    </ChangeDialog>
  );
}

function Revoke({ it: { id }, onClose }: Props): JSX.Element {
  const rehearsal = useQuery(() =>
    send<{ refund: Money }>("POST", "/v1/admin/revocations", { id, dry_run: true }),
  );
  return (
    <ChangeDialog
      title="Revoke this promise?"
      verb="Revoke it"
      danger
      act={(values, key) => send("POST", "/v1/admin/revocations", { id, reason: values.text("reason") }, key)}
      onClose={onClose}
    >
      <Loaded query={rehearsal}>
        {({ refund }) => <p>It ends at once, and its owner is refunded {dollars(refund)}.</p>}
      </Loaded>
      <Field label="Reason" name="reason" hint="For the audit trail" required />
    </ChangeDialog>
  );
}

export function Changes({ of: it }: { of: Reservation }): JSX.Element {
  const { me } = useSession();
  const [dialog, open] = useDialog();
  const button = (label: string, View: (props: Props) => JSX.Element): JSX.Element => (
    <button onClick={() => open((close) => <View it={it} onClose={close} />)}>{label}</button>
  );
  const price = (length: number): void =>
    open((close) =>
      it.form === "blocks" ? (
        <OrderDialog order={extension(it, length)} onClose={close} />
      ) : (
        <OrderDialog order={renewal(it, length)} onClose={close} />
      ),
    );
  const own = !it.finished_at && it.account_id === me.account_id;
  const prepaid = it.form === "blocks" || it.form === "subscriptions";
  return (
    <>
      {own &&
        prepaid &&
        button(it.form === "blocks" ? "Extend" : "Renew", (props) => <Prolong {...props} onChosen={price} />)}
      {own && !prepaid && button("Resize", Resize)}
      {own && !it.pods && button("Associate a cluster", Associate)}
      {own && !prepaid && button("Cancel", Cancel)}
      {me.operator && !it.finished_at && (!own || prepaid) && button("Revoke", Revoke)}
      {dialog}
    </>
  );
}
