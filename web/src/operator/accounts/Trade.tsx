// One account's terms of trade, and the operator's changes to them.

import type { JSX } from "preact";
import type { Change } from "../../api/changes";
import { ApiError, get, path } from "../../api/client";
import { useQuery } from "../../api/hooks";
import type { AccountTerms, AdjustmentKind, Catalog } from "../../api/types";
import { dollars, showsMoney } from "../../format";
import { TermsFacts } from "../../money/Budgets";
import { changedLimits, LimitFields } from "../../money/limits";
import { getTerms, OVER_BUDGET, SuspensionNotice } from "../../money/terms";
import { ChangeDialog, type Closable, useDialog } from "../../parts/dialogs";
import { Card, Heading } from "../../parts/display";
import { Field, MoneyField, Select, type Values } from "../../parts/forms";
import { Loaded } from "../../parts/states";
import { link } from "../../route";
import { useSession } from "../../session";

type Props = Closable & { terms: AccountTerms };

const routeOf = ({ account_id }: AccountTerms): string => path`/v1/admin/accounts/${account_id}`;

/** What was not touched is undefined in `body`, so that a colleague's change in the meantime is not undone. */
function termsChange(terms: AccountTerms, what: string, body: object): Change {
  if (Object.values(body).every((it) => it === undefined))
    throw new ApiError("That is how they are already.");
  return {
    what: `Change the ${what} of ${terms.name}`,
    method: "PATCH",
    route: `${routeOf(terms)}/terms`,
    body,
  };
}

function SetBudget({ terms, onClose }: Props): JSX.Element {
  const change = (values: Values): Change => {
    const [rule, cap] = [values.text("rule"), values.text("cap")];
    return termsChange(terms, "budgets", {
      limits: changedLimits(terms.limits, values),
      over_budget: rule === terms.over_budget ? undefined : rule || null,
      max_owed: cap === (terms.max_owed ?? "") ? undefined : cap || null,
    });
  };
  return (
    <ChangeDialog title={`Budgets of ${terms.name}`} verb="Save" change={change} onClose={onClose}>
      <LimitFields limits={terms.limits} />
      {(showsMoney() || terms.max_owed !== null) && (
        <MoneyField
          label="The most that it may owe"
          name="cap"
          placeholder="No cap"
          defaultValue={terms.max_owed ?? ""}
          hint={`It owes ${dollars(terms.owed)}`}
        />
      )}
      <Select
        label="Use with no end date that reaches a budget"
        name="rule"
        options={[
          [terms.over_budget, OVER_BUDGET[terms.over_budget]],
          ...Object.entries(OVER_BUDGET).filter(([rule]) => rule !== terms.over_budget),
          ["", "Follows the fleet's rule"],
        ]}
      />
      <p class="faint">
        An empty field is no limit. A lower limit takes away nothing that is booked already.
      </p>
    </ChangeDialog>
  );
}

function SetRates({ terms, onClose }: Props): JSX.Element {
  const types = useQuery(async () => {
    const { pools } = await get<Catalog>("/v1/catalog");
    return [
      ...new Set([...pools.filter((it) => !it.part_of), ...terms.prices].map((it) => it.instance_type)),
    ];
  });
  const priceOf = (type: string): string => terms.prices.find((it) => it.instance_type === type)?.price ?? "";
  const change = (values: Values): Change => {
    const prices = types
      .data!.filter((type) => values.text(`price ${type}`) !== priceOf(type))
      .map((type) => ({ instance_type: type, price: values.text(`price ${type}`) || null }));
    const discount = values.number("discount");
    return termsChange(terms, "rates", {
      prices: prices.length > 0 ? prices : undefined,
      discount_percent: discount === terms.discount_percent ? undefined : discount,
    });
  };
  return (
    <ChangeDialog
      title={`Rates of ${terms.name}`}
      verb={types.data && "Save"}
      change={change}
      onClose={onClose}
    >
      <p>Each is for an hour of a whole node. Its sizes and pods cost their share.</p>
      <Loaded query={types}>
        {(all) => (
          <div class="pairs">
            {all.map((type) => (
              <MoneyField
                key={type}
                label={type}
                name={`price ${type}`}
                placeholder="The fleet's"
                defaultValue={priceOf(type)}
              />
            ))}
          </div>
        )}
      </Loaded>
      <Field
        label="Discount (%)"
        name="discount"
        type="number"
        min={0}
        max={100}
        defaultValue={String(terms.discount_percent)}
        hint="On every type that has no rate above"
      />
    </ChangeDialog>
  );
}

const ADJUSTMENTS: Record<AdjustmentKind, string> = {
  credit: "Credit",
  charge: "Charge",
  payment: "Payment received",
  "payment-reversal": "Payment reversed",
};

function Adjust({ terms, onClose }: Props): JSX.Element {
  const change = (values: Values): Change => {
    const [kind, amount] = [values.text("kind") as AdjustmentKind, values.text("amount")];
    return {
      what: `${ADJUSTMENTS[kind]}: ${dollars(amount)}, for ${terms.name}`,
      method: "POST",
      route: `${routeOf(terms)}/adjustments`,
      body: { kind, amount, reason: values.text("reason") },
    };
  };
  return (
    <ChangeDialog
      title={`Enter an amount for ${terms.name}`}
      verb="Enter it"
      change={change}
      onClose={onClose}
    >
      <div class="pairs">
        <Select
          label="Kind"
          name="kind"
          required
          options={[["", "Choose one"], ...Object.entries(ADJUSTMENTS)]}
        />
        <MoneyField label="Amount" name="amount" required />
      </div>
      <Field label="Reason" name="reason" required />
      <p class="notice">
        A credit or a charge goes on this month's bill, where the account sees its reason. A payment only
        lowers what is owed. To undo an entry, make its opposite.
      </p>
    </ChangeDialog>
  );
}

function Suspend({ terms, onClose }: Props): JSX.Element {
  const what = `Suspend ${terms.name}`;
  const route = `${routeOf(terms)}/suspension`;
  return (
    <ChangeDialog
      title={`${what}?`}
      verb="Suspend it"
      danger
      change={(values) => ({ what, method: "POST", route, body: { reason: values.text("reason") } })}
      onClose={onClose}
    >
      <p>
        It cannot buy or launch until you resume it. Nothing that it holds is ended, and its people can still
        sign in.
      </p>
      <Field label="Reason" name="reason" hint="Its people see this" required />
    </ChangeDialog>
  );
}

function Resume({ terms, onClose }: Props): JSX.Element {
  const what = `Resume ${terms.name}`;
  const route = `${routeOf(terms)}/suspension`;
  return (
    <ChangeDialog
      title={`${what}?`}
      verb="Resume it"
      change={() => ({ what, method: "DELETE", route })}
      onClose={onClose}
    >
      <p>It can buy and launch again at once.</p>
    </ChangeDialog>
  );
}

export function Trade({ account }: { account: string }): JSX.Element {
  const { me } = useSession();
  const query = useQuery(() => getTerms(account), [account]);
  const [dialog, open] = useDialog();
  const terms = query.data;
  const button = (label: string, View: (props: Props) => JSX.Element): JSX.Element => (
    <button onClick={() => open((close) => <View terms={terms!} onClose={close} />)}>{label}</button>
  );
  const other = terms?.account_id !== me.account_id;
  return (
    <>
      <Heading title={terms?.name ?? account} about={terms && <code>{terms.account_id}</code>}>
        {me.operator && terms && (
          <>
            {button("Set budgets", SetBudget)}
            {button("Set rates", SetRates)}
            {button("Credit, charge or payment", Adjust)}
            {terms.suspension ? button("Resume", Resume) : other && button("Suspend", Suspend)}
          </>
        )}
      </Heading>
      {terms && other && <SuspensionNotice terms={terms} />}
      <Card title="Terms">
        <Loaded query={query}>{(data) => <TermsFacts terms={data} />}</Loaded>
      </Card>
      <nav class="actions" aria-label="More of this account">
        {["People", "Budgets", "GPU-hours", "Bill", "Statements"].map((title) => (
          <a key={title} class="button" href={link(title.toLowerCase(), { account: terms?.name ?? account })}>
            Its {title === "GPU-hours" ? title : title.toLowerCase()}
          </a>
        ))}
      </nav>
      {dialog}
    </>
  );
}
