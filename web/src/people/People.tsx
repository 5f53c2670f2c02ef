import type { JSX } from "preact";
import type { NewKey } from "../api/changes";
import { get, list } from "../api/client";
import { useQuery } from "../api/hooks";
import type { User, UserImport } from "../api/types";
import { Allowance } from "../money/limits";
import { AccountChoice, useChosenAccount } from "../parts/accounts";
import { useDialog } from "../parts/dialogs";
import { Card, Facts, Heading, Table, When } from "../parts/display";
import { Field } from "../parts/forms";
import { Empty, Loaded } from "../parts/states";
import { manages } from "../roles";
import { choose, link, type Route } from "../route";
import { useSession } from "../session";
import { AddPerson, EditPerson } from "./edit";
import { Import, Imported } from "./Import";
import { Keyring } from "./Keyring";
import { Secret } from "./keys";
import { Remove } from "./Remove";

const ROWS = 100;

interface Page {
  users: User[];
  next: string | null;
}

/** The dialog is not its own, since a row may leave the list while that is open. */
function Actions({ it, open }: { it: User; open: ReturnType<typeof useDialog>[1] }): JSX.Element {
  const button = (label: string, make: (close: () => void) => JSX.Element): JSX.Element => (
    <button aria-label={`${label}: ${it.name}`} onClick={() => open(make)}>
      {label}
    </button>
  );
  return (
    <span class="actions">
      {it.origin !== "single-sign-on" && button("Change", (close) => <EditPerson it={it} onClose={close} />)}
      {button("Allowance", (close) => (
        <Allowance account={it.account_name} user={it.name} onClose={close} />
      ))}
      {button("Remove", (close) => (
        <Remove it={it} onClose={close} />
      ))}
    </span>
  );
}

function Roll({ account, query }: { account: string; query: Route["query"] }): JSX.Element {
  const { me } = useSession();
  const { search, after } = query;
  const wish = { account, search, after, limit: ROWS };
  const page = useQuery(() => get<Page>("/v1/users", wish), [wish]);
  const [dialog, open] = useDialog();
  const finder = (
    <Field
      label="Find"
      type="search"
      placeholder="Name or e-mail"
      defaultValue={search}
      onInput={(event) => choose({ search: event.currentTarget.value.trim(), after: null })}
    />
  );
  return (
    <Card title={`In ${account}`} aside={finder}>
      <Loaded query={page}>
        {({ users, next }) => (
          <>
            {users.length === 0 ? (
              <Empty title={search ? `No name or address has “${search}” in it` : "Nobody is here"} />
            ) : (
              <Table
                label="People"
                rows={users}
                columns={[
                  [
                    "Name",
                    (it) => (
                      <a href={link(`people/${encodeURIComponent(it.name)}`, { account: query.account })}>
                        {it.name}
                      </a>
                    ),
                  ],
                  ["Role", (it) => it.role],
                  ["E-mail", (it) => it.email ?? "–"],
                  ["Added by", addedBy],
                  manages(me, account) && ["", (it) => <Actions it={it} open={open} />],
                ]}
              />
            )}
            {(after || next) && (
              <div class="actions">
                {after && (
                  <a class="button" href={link("people", { ...query, after: null })}>
                    First {ROWS}
                  </a>
                )}
                {next && (
                  <a class="button" href={link("people", { ...query, after: next })}>
                    Next {ROWS}
                  </a>
                )}
              </div>
            )}
          </>
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

const addedBy = ({ origin, added_by }: User): string =>
  origin === "single-sign-on" ? "Single sign-on" : (added_by ?? "–");

function Person({ account, name }: { account: string; name: string }): JSX.Element {
  const { me } = useSession();
  const [dialog, open] = useDialog();
  const found = useQuery(async () => {
    const alike = await list<User>("/v1/users", "users", { account, search: name });
    return alike.find((it) => it.name === name) ?? null;
  }, [account, name]);
  return (
    <>
      <Heading title={name} about={`Of ${account}`}>
        {found.data && manages(me, account) && <Actions it={found.data} open={open} />}
      </Heading>
      <Loaded query={found}>
        {(it) =>
          it ? (
            <>
              <Card title="Who">
                <Facts
                  of={[
                    ["Role", it.role],
                    ["E-mail", it.email ?? "–"],
                    ["Added by", addedBy(it)],
                    ["Since", <When time={it.created_at} />],
                    it.confirmed_until !== null && ["Confirmed until", <When time={it.confirmed_until} />],
                  ]}
                />
              </Card>
              <Keyring holder={it} />
            </>
          ) : (
            <Empty title={`${account} has nobody of this name`} />
          )
        }
      </Loaded>
      {dialog}
    </>
  );
}

export function People({ item, query }: Route): JSX.Element {
  const { me } = useSession();
  const account = useChosenAccount(query) ?? me.account_name;
  const [dialog, open] = useDialog();
  if (item) return <Person account={account} name={item} />;
  const reveal = (made: NewKey, owner: string): void =>
    open((close) => <Secret made={made} owner={owner} onClose={close} />);
  const report = (reply: UserImport): void => open((close) => <Imported reply={reply} onClose={close} />);
  return (
    <>
      <Heading title="People">
        <AccountChoice chosen={account} />
        {manages(me, account) && (
          <>
            <button onClick={() => open((close) => <Allowance account={account} onClose={close} />)}>
              Default allowance
            </button>
            <button
              onClick={() => open((close) => <Import account={account} onDone={report} onClose={close} />)}
            >
              Upload a spreadsheet
            </button>
            <button
              class="primary"
              onClick={() => open((close) => <AddPerson account={account} onMade={reveal} onClose={close} />)}
            >
              Add a person
            </button>
          </>
        )}
      </Heading>
      <Roll account={account} query={query} />
      {dialog}
    </>
  );
}
