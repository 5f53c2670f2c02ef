// What the pages say when the server itself is in trouble.

import assert from "node:assert/strict";
import { test } from "node:test";
import { alice, button, dialog, FLEET, newPage, open, see, serve, server, WEDNESDAY } from "./fixture.mjs";
import { signIn } from "./support.mjs";

const ALL_KEPT = "Every promise can be kept";
const DOUBTED = "No promise lacks nodes, but see above";
const DAY = 86_400;

test("a clock that leaps is shown to everyone, and the operator can confirm it", async () => {
  await serve(FLEET, { sandbox: false });
  const tenant = await open(alice, "capacity");
  const page = await open(server.operator, "health");
  await see(page, ALL_KEPT);

  server.stepClock(-DAY);
  await page.reload();
  await see(page, "The machine's clock has gone back");
  server.stepClock(3 * 3600);
  await Promise.all([page.reload(), tenant.reload()]);
  await see(tenant, "Clock in doubt");
  await see(page, "The machine's clock has leapt ahead");
  await see(page, DOUBTED);
  await button(page, "Confirm…").click();
  await button(page, "Move the ledger on").click();
  await see(page, ALL_KEPT);
  const { time } = await alice.api("GET", "/v1/whoami");
  assert.equal(Math.round((Date.parse(time) - Date.now()) / 3_600_000), 3);
});

test("an order that meets a full disk is followed up, and none is sent until there is room", async () => {
  const operator = await open(server.operator, "health");
  const page = await open(alice, "book/reservations");
  await button(page, "Review").click();
  await button(page, /^Reserve at/).waitFor();
  server.limitFiles(1);
  await button(page, /^Reserve at/).click();
  await see(page, "Disk full: no changes");
  await button(page, /^Reserve at/).click();
  await see(dialog(page), "This was not sent, because the server's disk is full");
  await operator.reload();
  await see(operator, "It answers only reads until there is room");
  await see(operator, DOUBTED);

  server.limitFiles("unlimited");
  await button(page, "Back").click();
  await see(page, "Your earlier request did not go through");
  assert.deepEqual(await alice.reservations(), []);
});

// Only a bug in the ledger sets a record aside, so here the real replies are given the mark.
test("what is set aside is on Health and on its own page", async () => {
  const { id, start: since } = await alice.buyBlock({ ...WEDNESDAY, count: 2 });
  const page = await newPage();
  const amend = (path, change) =>
    page.route(server.url + path, async (route) => {
      const real = await (await route.fetch()).json();
      assert.deepEqual(
        Object.keys(change).filter((field) => !(field in real)),
        [],
      );
      await route.fulfill({ json: { ...real, ...change } });
    });
  const record = { id, kind: "reservation", account_id: alice.id, since, reason: "a share has no island" };
  await amend("/v1/admin/set-aside", { set_aside: [record] });
  await amend(`/v1/reservations/${id}`, { set_aside: { since } });
  await signIn(page, `${server.url}/#/health`, server.operator);
  await page.getByRole("row", { name: RegExp(`${id} alice reservation 6 Jan 2027.* no island`) }).waitFor();
  await see(page, DOUBTED);
  await page.getByRole("link", { name: id }).click();
  await see(page, "has not happened, because of a bug in the server");
  await see(page, "Overdue");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});
