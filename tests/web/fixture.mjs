// Gives each test of the file that imports it a server of its own, a tenant, and ways to drive a page.

import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach } from "node:test";
import { launchBrowser, signIn, startServer } from "./support.mjs";

export const FLEET = `
prices: {p5.48xlarge: 50}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[01-16]"}
policy: {price_floor: 1, price_ceiling: 1}
`;
export const P5 = { instance_type: "p5.48xlarge", zone: "us-east-1a" };
export const WEDNESDAY = { ...P5, days: 7, earliest_start: "2027-01-06" };

let browser;
export let server, alice, faults;
before(async () => (browser = await launchBrowser()));
after(() => browser.close());
beforeEach(async () => {
  server = await startServer(FLEET);
  alice = await server.account("alice");
  faults = [];
});
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  await server.stop();
  assert.deepEqual(faults, []);
});

export async function newPage(options = {}) {
  const page = await (await browser.newContext({ timezoneId: "Asia/Tokyo", ...options })).newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
  return page;
}

export async function open(account, place, options) {
  const page = await newPage(options);
  await signIn(page, `${server.url}/#/${place}`, account);
  return page;
}

export const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });
export const see = (within, text) => within.getByText(text).first().waitFor();
export const dialog = (page) => page.getByRole("dialog");
export const row = (page, name) => page.getByRole("row", { name });
export const visit = (page, place) => page.goto(`${server.url}/#/${place}`);
export const advance = (by) => server.operator.api("POST", "/v1/admin/clock", { advance: by });

export async function grantCluster(name = "train") {
  await server.operator.api("POST", "/v1/admin/clusters", { name });
  await server.operator.api("PUT", `/v1/admin/clusters/${name}/grants/ml`, { account: "alice" });
}

/** In place of the usual server. */
export async function serve(fleet, options) {
  await server.stop();
  server = await startServer(fleet, options);
  alice = await server.account("alice");
}
