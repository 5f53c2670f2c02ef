// People from a spreadsheet. The server reads the file, and says what it would do before it does it.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { importedKeysOf } from "../api/changes";
import { ApiError, send } from "../api/client";
import { useQuery } from "../api/hooks";
import type { ImportedUser, ImportOutcome, UserImport } from "../api/types";
import { countOf, rounded } from "../format";
import { ChangeDialog, type Closable, Dialog } from "../parts/dialogs";
import { Table } from "../parts/display";
import { Field } from "../parts/forms";
import { Loaded } from "../parts/states";
import { RoleField } from "./edit";

const ROUTE = "/v1/user-imports";
const MOST_BYTES = 2 << 20;
// A change to someone who is there already most needs to be seen.
const OUTCOMES: ImportOutcome[] = ["changed", "added", "unchanged"];

async function inBase64(file: File): Promise<string> {
  if (file.size === 0) throw new ApiError(`${file.name} is empty.`);
  if (file.size > MOST_BYTES) throw new ApiError(`${file.name} is over 2 MiB. Upload it in parts.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

// A spreadsheet would run a cell that begins like a formula. A secret must stay as it is, and holds no function.
const cell = (text: string | null): string =>
  `"${(text ?? "").replace(/^[=+@-]/, "'$&").replaceAll('"', '""')}"`;

export function ImportedKeys({ users }: { users: ImportedUser[] }): JSX.Element {
  const download = (): void => {
    const rows = users.map((it) =>
      [
        ...[it.account_name, it.name, it.role, it.email].map(cell),
        it.access_key_id,
        it.secret_access_key,
      ].join(),
    );
    const text = ["account,name,role,email,access_key_id,secret_access_key", ...rows, ""].join("\r\n");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: "berth-keys.csv" }).click();
  };
  return (
    <div class="actions">
      <button class="primary" onClick={download}>
        Download {countOf(users.length, "new key")}
      </button>
      Their secrets are not shown again.
    </div>
  );
}

function tally({ users }: UserImport): string {
  return OUTCOMES.map(
    (one) => `${rounded(users.filter(({ outcome }) => outcome === one).length)} ${one}`,
  ).join(", ");
}

export function Imported({ reply, onClose }: Closable & { reply: UserImport }): JSX.Element {
  const added = importedKeysOf({ reply });
  return (
    <Dialog title="The spreadsheet is in" onClose={onClose}>
      <p>{tally(reply)}.</p>
      {added && <ImportedKeys users={added} />}
      <div class="buttons">
        <button onClick={onClose}>Done</button>
      </div>
    </Dialog>
  );
}

function Preview({ of }: { of: UserImport }): JSX.Element {
  return (
    <>
      <p class="notice" role="status">
        If you import it: {tally(of)}. Nobody is removed. {of.notes.join(" ")}
      </p>
      <div class="short">
        <Table
          label="Rows of the spreadsheet"
          rows={OUTCOMES.flatMap((one) => of.users.filter(({ outcome }) => outcome === one))}
          columns={[
            [
              "Name",
              (it) => (
                <>
                  {it.name} <small class="under">{it.email}</small>
                </>
              ),
            ],
            ["Account", (it) => it.account_name],
            ["Role", (it) => it.role],
            [
              "Would be",
              (it) => it.outcome + (it.new_key && it.outcome !== "added" ? ", with a new key" : ""),
            ],
          ]}
        />
      </div>
    </>
  );
}

interface Wish {
  file?: File;
  role: string;
  new_keys: boolean;
  turn: number;
}

export function Import(
  props: Closable & { account: string; onDone: (reply: UserImport) => void },
): JSX.Element {
  const { account } = props;
  const [wish, setWish] = useState<Wish>({ role: "member", new_keys: false, turn: 0 });
  const { file, role, new_keys, turn } = wish;
  const revise = (part: Partial<Wish>): void => setWish({ ...wish, ...part, turn: turn + 1 });
  const body = async (): Promise<object> => ({ account, role, new_keys, file: await inBase64(file!) });
  const rehearsal = useQuery(
    async () => (file ? send<UserImport>("POST", ROUTE, { ...(await body()), dry_run: true }) : null),
    [turn],
    { live: false },
  );
  return (
    <ChangeDialog
      title={`Add people to ${account} from a spreadsheet`}
      verb={rehearsal.data ? "Import" : undefined}
      change={async () => ({
        what: `Import ${file!.name} into ${account}`,
        method: "POST",
        route: ROUTE,
        body: await body(),
      })}
      onDone={props.onDone}
      onClose={props.onClose}
    >
      <Field
        label="File"
        type="file"
        accept=".csv,.tsv,.txt"
        hint="Saved as CSV, with the headings name, and perhaps email and role"
        required
        onChange={(event) => revise({ file: event.currentTarget.files?.[0] })}
      />
      <RoleField account={account} label="Role, where a row has none" onRole={(role) => revise({ role })} />
      <label class="check">
        <input type="checkbox" onChange={(event) => revise({ new_keys: event.currentTarget.checked })} />
        Replace the first keys of those who are already here
      </label>
      {file && <Loaded query={rehearsal}>{(data) => data && <Preview of={data} />}</Loaded>}
    </ChangeDialog>
  );
}
