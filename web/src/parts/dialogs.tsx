import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, asApiError, STALE_PRICE } from "../api/client";
import { type Query, useAction } from "../api/hooks";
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

function Buttons(props: Closable & { verb?: string; busy: boolean; danger?: boolean }): JSX.Element {
  return (
    <div class="buttons">
      <button type="button" onClick={props.onClose} disabled={props.busy}>
        Back
      </button>
      {props.verb && (
        <button
          class={props.danger ? "danger" : "primary"}
          aria-disabled={props.busy}
          // The second half of a double click must not agree to terms that the first brought up.
          onClick={(event) => event.detail > 1 && event.preventDefault()}
        >
          {props.verb}
        </button>
      )}
    </div>
  );
}

/** Asks for a change's details, makes it, and closes. */
export function ChangeDialog(
  props: Closable & {
    title: string;
    verb: string;
    danger?: boolean;
    act: (values: Values, key: string) => Promise<unknown>;
    children: ComponentChildren;
  },
): JSX.Element {
  const { run, busy, error } = useAction();
  return (
    <Dialog title={props.title} busy={busy} onClose={props.onClose}>
      <Form stacked onSubmit={(values) => run((key) => props.act(values, key).then(props.onClose))}>
        {props.children}
        <Problem error={error} />
        <Buttons verb={props.verb} danger={props.danger} busy={busy} onClose={props.onClose} />
      </Form>
    </Dialog>
  );
}

/** Something that costs money. `place` must fail with STALE_PRICE rather than pay other than the terms say. */
export interface Order<Terms> {
  title: string;
  quote: () => Promise<Terms>;
  show: (terms: Terms) => ComponentChildren;
  verb: (terms: Terms) => string;
  place: (terms: Terms, key: string, values: Values) => Promise<unknown>;
}

/** The terms stand still while they are read. If they have gone stale, the new ones need a new yes. */
export function OrderDialog<Terms>({ order, onClose }: Closable & { order: Order<Terms> }): JSX.Element {
  const { run, busy, error } = useAction();
  const [{ data: terms, error: refusal }, setTerms] = useState<Query<Terms>>({});
  const quote = (): Promise<void> =>
    order.quote().then(
      (data) => setTerms({ data }),
      (thrown) => setTerms({ error: new ApiError(asApiError(thrown).message) }),
    );
  useEffect(() => void quote(), []);

  const place = async (agreed: Terms, key: string, values: Values): Promise<void> => {
    try {
      await order.place(agreed, key, values);
      onClose();
    } catch (thrown) {
      if (asApiError(thrown).code !== STALE_PRICE) throw thrown;
      await quote();
      throw new ApiError("Those terms changed while you read them. Nothing was charged.");
    }
  };
  return (
    <Dialog title={order.title} busy={busy} onClose={onClose}>
      <Form stacked onSubmit={(values) => terms && run((key) => place(terms, key, values))}>
        <Problem error={error} />
        <Problem error={refusal} />
        {terms ? order.show(terms) : !refusal && <p class="loading">Asking for the price…</p>}
        <Buttons verb={terms && order.verb(terms)} busy={busy} onClose={onClose} />
      </Form>
    </Dialog>
  );
}

/** Gives the open dialog, to be rendered, and a way to open one. */
export function useDialog(): [JSX.Element | null, (make: (close: () => void) => JSX.Element) => void] {
  const [dialog, setDialog] = useState<JSX.Element | null>(null);
  const open = (make: (close: () => void) => JSX.Element): void => {
    const made: JSX.Element = make(() => setDialog((shown) => (shown === made ? null : shown)));
    setDialog(made);
  };
  return [dialog, open];
}

export function useOrder(): [JSX.Element | null, <Terms>(order: Order<Terms>) => void] {
  const [dialog, open] = useDialog();
  return [dialog, (order) => open((close) => <OrderDialog order={order} onClose={close} />)];
}
