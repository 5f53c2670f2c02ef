import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type ApiError, send } from "./api/client";
import type { Whoami } from "./api/types";
import { Field, Form, type Values } from "./parts/forms";

export function SignIn(props: { firstError?: ApiError; onSignedIn: (me: Whoami) => void }): JSX.Element {
  const [error, setError] = useState(props.firstError);
  const signIn = (values: Values): void => {
    const key = { access_key_id: values.text("id"), secret_access_key: values.text("secret") };
    send<Whoami>("POST", "/v1/session", key).then(props.onSignedIn, setError);
  };
  return (
    <main class="sign-in card">
      <img src="/icon.svg" alt="" width={40} height={40} />
      <h1>Sign in to Berth</h1>
      <Form onSubmit={signIn} stacked>
        <Field label="Access key ID" name="id" autocomplete="username" spellcheck={false} required />
        <Field
          label="Secret access key"
          name="secret"
          type="password"
          autocomplete="current-password"
          required
        />
        {error && (
          <p class="notice bad" role="alert">
            {error.message}
          </p>
        )}
        <button class="primary">Sign in</button>
      </Form>
      <p class="faint">
        Your operator issues keys. <code>berth console</code> prints a link that signs you in with yours.
      </p>
    </main>
  );
}
