// Replies are really dropped after the server has acted, and requests before it has.

import assert from "node:assert/strict";
import { test } from "node:test";
import { alice, button, dialog, FLEET, grantCluster, open, P5, see, server, WEDNESDAY } from "./fixture.mjs";
import { signIn } from "./support.mjs";

const WENT_THROUGH = "Your earlier request went through";
const WITHDRAWALS = "**/v1/withdrawals";

const dropReply = (route) => route.fetch().then(() => route.abort());
const dropRequest = (route) => route.abort();

/** Presses the button, and lets `mishap` have the change that this sends. */
async function press(page, name, mishap) {
  const { promise, resolve } = deferred();
  let struck = false;
  await page.route("**/v1/**", async (route) => {
    const request = route.request();
    const change = request.method() !== "GET" && !/dry_run|idempotency_key/.test(request.postData() ?? "");
    if (struck || !change) return route.fallback();
    struck = true;
    await mishap(route);
    resolve(request);
  });
  await button(page, name).click();
  return promise;
}

function deferred() {
  let resolve;
  return { promise: new Promise((it) => (resolve = it)), resolve: (value) => resolve(value) };
}

/** The console cannot learn what happened until the function that this gives is called. */
async function cutOff(page) {
  await page.context().route(WITHDRAWALS, dropRequest);
  return () => page.context().unroute(WITHDRAWALS);
}

async function timesDone(action) {
  const { records } = await server.operator.api("GET", "/v1/admin/audit");
  return records.filter((it) => it.action === action).length;
}

const review = (page) =>
  button(page, /^Review/)
    .first()
    .click();
const clicks =
  (...names) =>
  async (page) => {
    for (const name of names) await button(page, name).first().click();
  };
const fills = (opener, fields) => async (page) => {
  await button(page, opener).first().click();
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog(page).getByLabel(label).first();
    await (label === "Account" ? field.selectOption(value) : field.fill(value));
  }
};
const pageOf = ({ id }) => `capacity/${id}`;
const reserve = () => alice.api("POST", "/v1/reservations", { ...P5, count: 2 });
const block = () => alice.buyBlock({ ...WEDNESDAY, count: 2 });
const subscribe = () => alice.api("POST", "/v1/subscriptions", { ...P5, count: 2, months: 1 });

// For each change: where it is made, how to get to its last button, and that button.
const TENANTS = {
  purchaseBlock: [() => "book/blocks", review, /^Pay/],
  createReservation: [() => "book/reservations", review, /^Reserve at/],
  reservePods: [() => grantCluster().then(() => "book/pods"), review, "Reserve 1 pod"],
  createSubscription: [() => "book/subscriptions", review, /^Commit/],
  extendBlock: [() => block().then(pageOf), clicks("Extend", "See the price"), /^Pay/],
  renewSubscription: [() => subscribe().then(pageOf), clicks("Renew", "See the price"), /^Commit/],
  modifyReservation: [() => reserve().then(pageOf), fills("Resize", { Nodes: "5" }), "Change it"],
  cancelReservation: [() => reserve().then(pageOf), clicks("Cancel"), "Cancel it"],
  associate: [
    () => grantCluster().then(subscribe).then(pageOf),
    fills("Associate a cluster", { Nodes: "1" }),
    "Associate",
  ],
};
const operatorsFirst = (path, body, place) => () => server.operator.api("POST", path, body).then(() => place);
const OPERATORS = {
  revoke: [() => block().then(pageOf), fills("Revoke", { Reason: "abuse" }), "Revoke it"],
  scheduleMaintenance: [
    () => "health",
    fills("Schedule maintenance", { Ends: "2027-01-05T09:00" }),
    "Schedule",
  ],
  cancelMaintenance: [
    operatorsFirst("/v1/admin/maintenance", { node: "h01", end: "2027-01-05" }, "health"),
    clicks("Cancel"),
    "Cancel it",
  ],
  failNode: [() => "health", clicks(/^h07/), "Fail it"],
  restoreNode: [operatorsFirst("/v1/admin/nodes/h07/fail", {}, "health"), clicks(), "Restore h07"],
  createAccount: [() => "accounts", fills("New account", { Name: "carol" }), "Create"],
  createKey: [() => "accounts", fills("New key", { Account: "alice", Name: "ci" }), "Create"],
  setAccountLimits: [() => "accounts", fills("Limits", { Instances: "3" }), "Save"],
  moveClock: [() => "calendar", clicks(), "+1d"],
};

async function lose(action, mishap) {
  const [prepare, reach, verb] = TENANTS[action] ?? OPERATORS[action];
  const page = await open(action in TENANTS ? alice : server.operator, await prepare());
  const before = await timesDone(action);
  await reach(page);
  const reconnect = await cutOff(page);
  const request = await press(page, verb, mishap);
  await see(page, "It may have gone through");
  return { page, reach, verb, request, reconnect, done: async () => (await timesDone(action)) - before };
}

for (const action of [...Object.keys(TENANTS), ...Object.keys(OPERATORS)]) {
  test(`after a lost reply and a reload, it is told that this went through: ${action}`, async () => {
    const { page, reconnect, done } = await lose(action, dropReply);
    await page.reload();
    await see(page, "No answer yet to");
    await reconnect();
    await page.reload();
    await see(page, WENT_THROUGH);
    assert.equal(await done(), 1);
    if (TENANTS[action]?.[1] === review) await see(page, "Booked.");
    if (/^create(Key|Account)/.test(action)) {
      const [, access_key_id, secret_access_key] = /= (\S+)\n.* = (\S+)/.exec(
        await page.locator("pre").innerText(),
      );
      await open({ access_key_id, secret_access_key }, "capacity");
      assert.ok(!(await page.evaluate(() => JSON.stringify(localStorage))).includes(secret_access_key));
      await button(page, "Dismiss").click();
      assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage)), /berth-change/);
    }
  });
}

for (const action of [
  "purchaseBlock",
  "createReservation",
  "reservePods",
  "createSubscription",
  "extendBlock",
]) {
  test(`going back and ordering again buys once: ${action}`, async () => {
    const { page, reach, verb, reconnect, done } = await lose(action, dropReply);
    await button(page, "Back").click();
    await reach(page);
    await button(page, verb).click();
    await see(dialog(page), "This was not sent");
    await reconnect();
    // The console may get there first, by itself.
    await button(page, verb).evaluateAll((buttons) => buttons[0]?.click());
    await see(page, WENT_THROUGH);
    await dialog(page).waitFor({ state: "detached" });
    assert.equal(await done(), 1);
  });
}

test("an outcome that a reload wipes before it can be read is told again, and then forgotten", async () => {
  const { page, reconnect, done } = await lose("createReservation", dropReply);
  await page.evaluate((words) => {
    const reloadIfTold = () => document.body.textContent.includes(words) && location.reload();
    new MutationObserver(reloadIfTold).observe(document.body, { childList: true, subtree: true });
  }, WENT_THROUGH);
  await Promise.all([page.waitForEvent("load"), reconnect()]);
  await see(page, WENT_THROUGH);
  await see(page, "Booked.");
  assert.equal(await done(), 1);
  await page.waitForFunction(() => !JSON.stringify(localStorage).includes("berth-change"));
});

test("a slow reply that arrives after a reload has begun is told of on the new page", async () => {
  const page = await open(alice, "book/reservations");
  await review(page);
  let slow;
  await press(page, /^Reserve at/, async (route) => (slow = { route, response: await route.fetch() }));
  await page.route(`${server.url}/`, async (route) => {
    // The old page asks for the booking once it has read the reply.
    const read = page.waitForRequest("**/v1/**");
    await slow.route.fulfill({ response: slow.response });
    await read;
    await route.continue();
  });
  await page.reload();
  await see(page, WENT_THROUGH);
  assert.equal(await timesDone("createReservation"), 1);
});

test("an edit and a new price after a lost reply buy nothing more, and deny no charge", async () => {
  const { page, verb, reconnect } = await lose("purchaseBlock", dropReply);
  await server.operator.api("PUT", "/v1/admin/fleet", { fleet: FLEET.replace("50", "60") });
  await dialog(page).getByLabel("Name").fill("second thoughts");
  await reconnect();
  await button(page, verb).evaluateAll((buttons) => buttons[0]?.click());
  await see(page, WENT_THROUGH);
  await see(page, "Booked.");
  assert.equal(await page.getByText("Nothing was charged").count(), 0);
  assert.deepEqual(
    (await alice.reservations()).map(({ tags }) => tags),
    [{}],
  );
});

test("a request that never arrived is not placed behind the user's back, even if it arrives late", async () => {
  const { page, reach, verb, request, reconnect, done } = await lose("createReservation", dropRequest);
  await reconnect();
  await button(page, "Back").click();
  await see(page, "Your earlier request did not go through: Reserve 1 × p5.48xlarge in us-east-1a");
  const late = await page.request.fetch(request);
  assert.deepEqual([(await late.json()).error.code, await done()], ["IdempotentParameterMismatch", 0]);

  await reach(page);
  await button(page, verb).click();
  await see(page, "Booked.");
  assert.deepEqual([await page.getByText("did not go through").count(), await done()], [0, 1]);
});

test("an edit after a lost request is what is bought", async () => {
  const { page, verb, reconnect } = await lose("purchaseBlock", dropRequest);
  await dialog(page).getByLabel("Name").fill("second thoughts");
  await reconnect();
  await button(page, verb).click();
  await see(page, "Booked.");
  assert.deepEqual(
    (await alice.reservations()).map(({ tags }) => tags),
    [{ Name: "second thoughts" }],
  );
});

test("a proxy's error page is no proof that nothing happened", async () => {
  const timeOut = (route) =>
    route.fetch().then(() => route.fulfill({ status: 408, body: "<h1>Timeout</h1>" }));
  const { page, reconnect, done } = await lose("createSubscription", timeOut);
  await reconnect();
  await see(page, WENT_THROUGH);
  assert.equal(await done(), 1);
});

test("leaving the page while the reply hangs, and ordering again, buys once", async () => {
  const page = await open(alice, "capacity");
  await page.goto(`${server.url}/#/book/reservations`);
  await review(page);
  await press(page, /^Reserve at/, (route) => route.fetch());
  await page.goBack();
  await dialog(page).waitFor({ state: "detached" });
  await page.goForward();
  await review(page);
  await button(page, /^Reserve at/).click();
  await see(page, WENT_THROUGH);
  assert.equal(await timesDone("createReservation"), 1);
});

test("a closed tab's order is followed up by one that was already open", async () => {
  const first = await open(alice, "book/reservations");
  const second = await first.context().newPage();
  await second.goto(first.url());
  await review(second);
  await review(first);
  await press(first, /^Reserve at/, (route) => route.fetch());
  await first.close();
  await button(second, /^Reserve at/).click();
  await see(second, WENT_THROUGH);
  assert.equal(await timesDone("createReservation"), 1);
});

test("the order waits for its own account's next sign-in", async () => {
  const { page, reconnect, done } = await lose("createReservation", dropReply);
  await button(page, "Back").click();
  await button(page, "Sign out").click();
  await see(page, "Sign in to Berth");
  await reconnect();
  await signIn(page, `${server.url}/#/capacity`, await server.account("bob"));
  await see(page, "You hold no capacity");
  assert.equal(await page.getByText(/earlier request|No answer/).count(), 0);
  await button(page, "Sign out").click();
  await signIn(page, server.url, alice);
  await see(page, WENT_THROUGH);
  assert.equal(await done(), 1);
});

test("what the server may have forgotten is neither denied nor sent again", async () => {
  const { page, reconnect, done } = await lose("createReservation", dropRequest);
  await page.clock.setFixedTime(Date.now() + 26 * 3_600_000);
  await reconnect();
  await page.reload();
  await see(page, "too old to trace");
  await see(page, "You hold no capacity");
  assert.equal(await done(), 0);
});
