import type { JSX } from "preact";
import { get } from "../api/client";
import { useQuery } from "../api/hooks";
import type { FeedAddress } from "../api/types";
import { type Closable, Dialog, useDialog } from "../parts/dialogs";
import { Copyable } from "../parts/display";
import { Loaded } from "../parts/states";
import { useSession } from "../session";

function Address({ onClose }: Closable): JSX.Element {
  const { me } = useSession();
  const address = useQuery(() => get<FeedAddress>("/v1/calendar/feed-address"));
  return (
    <Dialog title="Your bookings, in your calendar" onClose={onClose}>
      <p>Subscribe to this address in your calendar program. It must be able to reach this server.</p>
      <Loaded query={address}>{({ url }) => <Copyable label="Feed address" text={url} />}</Loaded>
      <p class="notice">
        Whoever has the address can read the bookings of {me.account_name}, and change nothing. It stops
        working when the key <code>{me.key_id}</code> is revoked or expires.
      </p>
      <div class="buttons">
        <button onClick={onClose}>Done</button>
      </div>
    </Dialog>
  );
}

export function Feed(): JSX.Element {
  const [dialog, open] = useDialog();
  return (
    <>
      <button onClick={() => open((close) => <Address onClose={close} />)}>Calendar feed</button>
      {dialog}
    </>
  );
}
