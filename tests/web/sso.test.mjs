// Signing in to the console through a real identity provider.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launchBrowser, seriousFindings, startServer } from "./support.mjs";

const FLEET = `
islands:
  - {name: lab, region: us-east-1, zone: us-east-1b, instance_type: p5.48xlarge, nodes: "h[1-2]"}
prices: {p5.48xlarge: 80}
`;

let browser, server, provider, issuer;

const control = async (changes) =>
  (await fetch(`${issuer}/control`, { method: "POST", body: JSON.stringify(changes) })).json();
const person = (name, ...groups) => ({ [name]: { preferred_username: name, groups } });
const button = (page, name) => page.getByRole("button", { name });
const whoami = (page) => page.evaluate(async () => (await fetch("/v1/whoami")).json());

before(async () => {
  const program = fileURLToPath(new URL("../interop/oidc/provider.mjs", import.meta.url));
  provider = spawn(process.execPath, [program], { stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await Promise.race([once(createInterface(provider.stdout), "line"), once(provider, "exit")]);
  issuer = line.split(" ").at(-1);
  [browser, server] = await Promise.all([launchBrowser(), startServer(FLEET)]);
  await Promise.all([server.account("vision"), server.account("speech")]);
  await control({ redirect_uris: [`${server.url}/`] });
  await server.operator.api("PUT", "/v1/admin/sso", {
    issuer,
    client_id: "public",
    access_lasts: "6s",
    groups: ["vision", "speech"].map((account) => ({ group: `${account}-lab`, account, role: "member" })),
  });
});

after(async () => {
  await Promise.all([browser?.close(), server?.stop()]);
  provider.kill();
});

async function signInAs(subject) {
  const page = await (await browser.newContext()).newPage();
  await page.goto(server.url);
  await button(page, "Sign in with single sign-on").click();
  await page.getByLabel("Subject").fill(subject);
  await page.keyboard.press("Enter");
  return page;
}

test("a person stays signed in through a rotation of keys, until they leave the group", async () => {
  await control({ people: person("ada", "vision-lab") });
  const page = await signInAs("ada");
  await button(page, "Sign out").waitFor();
  assert.equal(new URL(page.url()).search, "");

  const refreshes = async (changes = {}) => (await control(changes)).requests["/token"];
  const atRotation = await refreshes({ key_id: "second" });
  for (let looks = 0; (await refreshes()) < atRotation + 3; looks++) {
    assert.ok(looks < 300, "access was never confirmed again");
    assert.equal((await whoami(page)).user, "ada");
    await page.waitForTimeout(200);
  }

  await control({ people: person("ada") });
  await button(page, "Sign in with single sign-on").waitFor();
});

test("someone in two accounts chooses one", async () => {
  await control({ people: person("bo", "vision-lab", "speech-lab") });
  const page = await signInAs("bo");
  await page.getByRole("heading", { name: "Choose an account" }).waitFor();
  assert.deepEqual(await seriousFindings(page), []);
  await button(page, /^speech/).click();
  await button(page, "Sign out").waitFor();
  assert.equal((await whoami(page)).account_name, "speech");
});

test("a refusal and an outage are told apart", async () => {
  await control({ people: person("cy", "choir") });
  const page = await signInAs("cy");
  await page.getByRole("alert").getByText("None of your groups").waitFor();

  await control({ people: person("cy", "vision-lab") });
  await page.route(`${server.url}/v1/sso/session`, async (route) => {
    await control({ down: Boolean(route.request().postDataJSON().response) });
    await route.continue();
  });
  await button(page, "Sign in with single sign-on").click();
  await page.getByRole("alert").getByText("could not be asked").waitFor();

  await page.unrouteAll();
  await control({ down: false });
  await button(page, "Sign in with single sign-on").click();
  await button(page, "Sign out").waitFor();
});
