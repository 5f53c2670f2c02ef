import type { JSX } from "preact";
import type { NewKey } from "../api/changes";
import { path } from "../api/client";
import type { Key } from "../api/types";
import { ChangeDialog, type Closable, Dialog } from "../parts/dialogs";
import { type Column, SecretKey, When } from "../parts/display";
import { useSession } from "../session";

/** What a dialog that makes a key is given. */
export type Making = Closable & { onMade: (made: NewKey, owner: string) => void };

export const KEY_COLUMNS: Column<Key>[] = [
  ["Name", (it) => it.name + (it.cluster ? ` (only for ${it.cluster})` : "")],
  ["Key id", (it) => <code>{it.access_key_id}</code>],
  ["Created", (it) => <When time={it.created_at} />],
  ["Expires", (it) => <When time={it.expires_at} otherwise="Never" />],
];

export function Secret({ made, owner, onClose }: Closable & { made: NewKey; owner: string }): JSX.Element {
  return (
    <Dialog title={`Copy this key of ${owner} now`} onClose={onClose}>
      <SecretKey made={made} />
      <div class="buttons">
        <button onClick={onClose}>Done</button>
      </div>
    </Dialog>
  );
}

export function RevokeKey({ it, owner, onClose }: Closable & { it: Key; owner: string }): JSX.Element {
  const what = `Revoke the key ${it.name} of ${owner}`;
  return (
    <ChangeDialog
      title={`${what}?`}
      verb="Revoke it"
      danger
      change={() => ({ what, method: "DELETE", route: path`/v1/keys/${it.access_key_id}` })}
      onClose={onClose}
    >
      <p>
        Whatever uses <code>{it.access_key_id}</code> stops working at once, and browsers that signed in with
        it are signed out.
      </p>
      {it.access_key_id === useSession().me.key_id && (
        <p class="notice warn">You are signed in with this key.</p>
      )}
    </ChangeDialog>
  );
}
