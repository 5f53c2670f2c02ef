import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type ApiError, get, send } from "./api/client";
import type { SsoAccount, SsoStatus, SsoStep, Whoami } from "./api/types";
import { Field, Form, type Values } from "./parts/forms";
import { Problem } from "./parts/states";

// The view that was asked for, while the browser is away at the identity provider.
const PLACE = "berth-place";

export const isBackFromProvider = (): boolean => new URLSearchParams(location.search).has("state");

/** Takes the provider's answer out of the address bar, since it works only once. */
function takeResponse(): string {
  const response = location.search.slice(1);
  history.replaceState(null, "", `/${sessionStorage.getItem(PLACE) ?? ""}`);
  sessionStorage.removeItem(PLACE);
  return response;
}

function KeyForm({ primary, onKey }: { primary: boolean; onKey: (key: object) => void }): JSX.Element {
  const submit = (values: Values): void =>
    onKey({ access_key_id: values.text("id"), secret_access_key: values.text("secret") });
  return (
    <>
      <Form onSubmit={submit} stacked>
        <Field label="Access key ID" name="id" autocomplete="username" spellcheck={false} required />
        <Field
          label="Secret access key"
          name="secret"
          type="password"
          autocomplete="current-password"
          required
        />
        <button class={primary ? "primary" : undefined}>Sign in</button>
      </Form>
      <p class="faint">
        Your account's admins issue keys. <code>berth console</code> prints a link that signs you in with
        yours.
      </p>
    </>
  );
}

export function SignIn(props: { firstError?: ApiError; onSignedIn: (me: Whoami) => void }): JSX.Element {
  const [error, setError] = useState(props.firstError);
  const [sso, setSso] = useState<SsoStatus | "unknown">({ enabled: false });
  const [accounts, setAccounts] = useState<SsoAccount[]>([]);
  const follow = async ({ url, signed_in, accounts }: SsoStep): Promise<void> => {
    setAccounts(accounts);
    if (signed_in) props.onSignedIn(await get("/v1/whoami"));
    if (!url) return;
    sessionStorage.setItem(PLACE, location.hash);
    location.assign(url);
  };
  const step = (body: object): void => {
    setError(undefined);
    send<SsoStep>("POST", "/v1/sso/session", body)
      .then(follow)
      .catch((refusal: ApiError) => {
        setAccounts([]);
        setError(refusal);
      });
  };
  useEffect(() => {
    if (isBackFromProvider()) step({ response: takeResponse() });
    get<SsoStatus>("/v1/sso").then(setSso, () => setSso("unknown"));
  }, []);

  const offered = sso !== "unknown" && sso.enabled;
  const signIn = (key: object): void =>
    void send<Whoami>("POST", "/v1/session", key).then(props.onSignedIn, setError);
  return (
    <main class="sign-in card">
      <img src="/icon.svg" alt="" width={40} height={40} />
      <h1>{accounts.length > 0 ? "Choose an account" : "Sign in to Berth"}</h1>
      <Problem error={error} />
      {sso === "unknown" && (
        <p class="notice warn">The server did not say whether it has single sign-on. Reload to ask again.</p>
      )}
      {accounts.map(({ name, role }) => (
        <button key={name} onClick={() => step({ account: name })}>
          {name}, as {role}
        </button>
      ))}
      {accounts.length === 0 && offered && (
        <>
          <button class="primary" onClick={() => step({})}>
            Sign in with single sign-on
          </button>
          <p class="faint">Or with a key:</p>
        </>
      )}
      {accounts.length === 0 && <KeyForm primary={!offered} onKey={signIn} />}
    </main>
  );
}
