import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Change } from "../api/changes";
import { ApiError, asApiError, NO_ROOM, STALE_PRICE } from "../api/client";
import { type Query, useAction } from "../api/hooks";
import { bookedPage } from "../route";
import { useSession } from "../session";
import { Form, type Values } from "./forms";
import { Problem } from "./states";

export interface Closable {
  onClose: () => void;
}

export function Dialog(
  props: Closable & { title: string; busy?: boolean; children: ComponentChildren },
): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it gives the focus back to whatever opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      // The second half of a double click must not agree to, or close, what the first brought up.
      onClickCapture={(event) => {
        if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
        event.preventDefault();
        event.stopPropagation();
      }}
      onCancel={(event) => {
        event.preventDefault();
        if (!props.busy) props.onClose();
      }}
    >
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

export function Buttons(props: Closable & { verb?: string; busy?: boolean; danger?: boolean }): JSX.Element {
  return (
    <div class="buttons">
      <button type="button" onClick={props.onClose} disabled={props.busy}>
        Back
      </button>
      {props.verb && (
        <button class={props.danger ? "danger" : "primary"} aria-disabled={props.busy}>
          {props.verb}
        </button>
      )}
    </div>
  );
}

/** Asks for a change's details, makes it, and closes. */
export function ChangeDialog<Reply>(
  props: Closable & {
    title: string;
    /** Nothing, while it cannot be done. */
    verb: string | undefined;
    danger?: boolean;
    change: (values: Values) => Change | Promise<Change>;
    onDone?: (reply: Reply) => void;
    explain?: (refusal: string) => ComponentChildren;
    children: ComponentChildren;
  },
): JSX.Element {
  const { run, busy, error } = useAction();
  const done = (reply: Reply): void => {
    props.onClose();
    props.onDone?.(reply);
  };
  return (
    <Dialog title={props.title} busy={busy} onClose={props.onClose}>
      <Form stacked onSubmit={(values) => props.verb && run(() => props.change(values), done)}>
        {props.children}
        <Problem error={error} explain={props.explain} />
        <Buttons verb={props.verb} danger={props.danger} busy={busy} onClose={props.onClose} />
      </Form>
    </Dialog>
  );
}

/** Something that costs money. `place`, or its change, must fail with STALE_PRICE rather than pay other than the terms say. */
export interface Order<Terms> {
  title: string;
  danger?: boolean;
  /** Fields that the terms depend on. They are quoted again whenever `question` changes. */
  choices?: ComponentChildren;
  question?: string;
  quote: () => Promise<Terms>;
  show: (terms: Terms) => ComponentChildren;
  /** What else could be done, if it is refused for want of room. */
  instead?: ComponentChildren;
  /** Asked for beside the terms, and kept if those change. */
  fields?: ComponentChildren;
  /** Nothing, if these terms cannot be had. */
  verb: (terms: Terms) => string | undefined;
  place: (terms: Terms, values: Values) => Change | Promise<Change>;
}

const STALE_TERMS = new ApiError("Those terms changed while you read them. Nothing was charged.");

/** The terms stand still while they are read. If they have gone stale, the new ones need a new yes. */
export function OrderDialog<Terms>({ order, onClose }: Closable & { order: Order<Terms> }): JSX.Element {
  const { run, busy, error } = useAction();
  const [answer, setAnswer] = useState<Query<Terms> & { question?: string }>({});
  const turns = useRef({ asked: 0, sent: order.question }).current;
  const { question } = order;
  const quote = (): void => {
    const turn = ++turns.asked;
    const show = (query: Query<Terms>): void =>
      void (turn === turns.asked && setAnswer({ ...query, question }));
    show({});
    order.quote().then(
      (data) => show({ data }),
      (thrown) => show({ error: asApiError(thrown) }),
    );
  };
  const { data: terms, error: refusal }: Query<Terms> = answer.question === question ? answer : {};
  const stale = error?.code === STALE_PRICE;
  // With choices, the new quote can say what would fit in place of what has gone.
  const outdated = stale || (error?.status === 409 && question !== undefined) ? error : undefined;
  useEffect(quote, [question]);
  useLayoutEffect(() => outdated && quote(), [outdated]);

  const verb = terms && order.verb(terms);
  const submit = (values: Values): void => {
    if (!terms || !verb) return;
    turns.sent = question;
    run(() => order.place(terms, values), done);
  };
  const done = (reply: unknown, change: Change): void => {
    onClose();
    if (change.books) location.hash = bookedPage(reply);
  };
  return (
    <Dialog title={order.title} busy={busy} onClose={onClose}>
      <Form stacked onSubmit={submit}>
        {order.choices}
        <Problem error={outdated && turns.sent !== question ? undefined : stale ? STALE_TERMS : error} />
        <Problem error={refusal} />
        {(refusal ?? error)?.code === NO_ROOM && order.instead}
        {terms ? order.show(terms) : !refusal && <p class="loading">Asking for the price…</p>}
        {order.fields}
        <Buttons verb={verb} danger={order.danger} busy={busy} onClose={onClose} />
      </Form>
    </Dialog>
  );
}

export type Open = (make: (close: () => void) => JSX.Element) => void;

/** Gives the open dialog, to be rendered, and a way to open one. */
export function useDialog(): [JSX.Element | null, Open] {
  const [dialog, setDialog] = useState<JSX.Element | null>(null);
  const { changes } = useSession();
  // Whatever was being asked for may be the very thing that has turned out to have been done.
  useEffect(() => {
    const close = (): void => setDialog(null);
    changes.addEventListener("interrupt", close);
    return () => changes.removeEventListener("interrupt", close);
  }, [changes]);
  const open: Open = (make) => {
    const made: JSX.Element = make(() => setDialog((shown) => (shown === made ? null : shown)));
    setDialog(made);
  };
  return [dialog, open];
}

export function useOrder(): [JSX.Element | null, <Terms>(order: Order<Terms>) => void, Open] {
  const [dialog, open] = useDialog();
  return [dialog, (order) => open((close) => <OrderDialog order={order} onClose={close} />), open];
}
