import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  advance,
  alice,
  button,
  dialog,
  faults,
  FLEET,
  grantCluster,
  newPage,
  open,
  P5,
  see,
  server,
  WEDNESDAY,
} from "./fixture.mjs";
import { checkLooks, signIn } from "./support.mjs";

const MARKUP = `<img src=x onerror="document.title='owned'"> & <b>bold</b>`;

async function reviewBlock(page) {
  await button(page, /, 6 Jan: 16 nodes in one island/).click();
  await page.getByLabel("Nodes").fill("8");
  await see(page, "$67,200.00");
  await button(page, "Review 6 Jan to 13 Jan").click();
  await button(page, "Pay $67,200.00").waitFor();
}

test("a tenant books a block, sees it turn active, and extends it", async () => {
  const page = await open(alice, "", { permissions: ["clipboard-read", "clipboard-write"] });
  await reviewBlock(page);
  await see(dialog(page), "6 Jan 2027, 11:30 UTC");
  await see(dialog(page), "6 Jan, 20:30 GMT+9");
  await button(page, "Pay $67,200.00").dblclick();
  await see(page, "Starts in 2d 2h");
  const [block, ...others] = await alice.reservations();
  assert.deepEqual([block.count, block.fee, others], [8, "67200.00", []]);

  await button(page, "Copy").click();
  assert.match(
    await page.evaluate(() => navigator.clipboard.readText()),
    RegExp(`capacity-block[^]*${block.id}`),
  );

  await advance("2d3h");
  await see(page, "Capacity Block Delivered");
  await see(page, "Drains in 6d 23h");
  await button(page, "Extend").click();
  await page.getByLabel("Add").selectOption("2 days");
  await button(page, "See the price").click();
  await button(page, "Pay $19,200.00").click();
  await see(page, "Drains in 8d 23h");

  await page.getByRole("link", { name: "Bill" }).click();
  await see(page, "$86,400.00");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download CSV").click(),
  ]);
  assert.match(readFileSync(await download.path(), "utf8"), RegExp(`BilledCost[^]*${block.id}`));
});

test("a stale price is shown again, and not charged", async () => {
  const page = await open(alice, "book");
  await reviewBlock(page);
  await server.operator.api("PUT", "/v1/admin/fleet", { fleet: FLEET.replace("50", "60") });
  await button(page, "Pay $67,200.00").dblclick();
  await see(page, "Nothing was charged");
  assert.deepEqual(await alice.reservations(), []);
  await button(page, "Pay $80,640.00").click();
  await see(page, "Booked.");
  assert.equal((await alice.reservations())[0].fee, "80640.00");
});

test("an order whose reply is lost is placed once", async () => {
  const page = await open(alice, "book/reservations");
  await page.getByLabel("Nodes", { exact: true }).fill("3");
  await button(page, "Review").click();
  const reserve = button(page, "Reserve at $150.00 an hour");
  await reserve.waitFor();
  await page.route("**/v1/reservations", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await reserve.click();
  await see(page, "It may have gone through");
  await reserve.click();
  await see(page, "Booked.");
  assert.equal((await alice.reservations()).length, 1);

  await button(page, "Resize").click();
  await dialog(page).getByLabel("Nodes").fill("17");
  await button(page, "Change it").click();
  await see(dialog(page), "16 would fit");
  await dialog(page).getByLabel("Nodes").fill("5");
  await button(page, "Change it").click();
  await see(page, "0 of 5");
  await button(page, "Cancel").click();
  await button(page, "Cancel it").click();
  await see(page, "Ended 4 Jan 2027");
});

test("a tenant subscribes, associates a cluster, and reserves pods", async () => {
  await grantCluster();
  const page = await open(alice, "book/subscriptions");
  await page.getByLabel("Nodes", { exact: true }).fill("4");
  await page.getByLabel("Term").selectOption("12 months, 15% off");
  await button(page, "Review").click();
  // 4 nodes for 8,760 hours at $42.50.
  await button(page, "Commit to $1,489,200.00").waitFor();
  assert.equal(await dialog(page).getByRole("cell", { name: "$124,100.00" }).count(), 12);
  await button(page, /^Commit/).click();
  await button(page, "Associate a cluster").click();
  await dialog(page).getByLabel("Cluster").selectOption("train");
  await dialog(page).getByLabel("Nodes").fill("3");
  await button(page, "Associate").click();
  await page.getByRole("row", { name: "train 0 of 3 Waiting" }).waitFor();

  await page.goto(`${server.url}/#/book/pods`);
  await page.getByLabel("Pods", { exact: true }).fill("12");
  await page.getByLabel("GPUs each").fill("2");
  await button(page, "Review").click();
  await see(dialog(page), "$60.00 an hour");
  await button(page, "Reserve 12 pods").click();
  await page.getByRole("heading", { name: "12 pods of 2 × H100" }).waitFor();
});

test("the operator fails a node, and both sides see the effect", async () => {
  const { id } = await alice.api("POST", "/v1/reservations", { ...P5, count: 16 });
  const tenant = await open(alice, "capacity");
  const page = await open(server.operator, "health");
  await see(page, "Every promise can be kept");
  await button(page, /^h07/).click();
  await page.getByLabel("Reason").fill("Xid 79");
  await button(page, "Fail it").click();
  await page.getByRole("row", { name: RegExp(`alice.*${id}.*1 short`) }).waitFor();
  await see(tenant, "1 short");
  await button(page, "Restore h07").click();
  await tenant.getByText("1 short").waitFor({ state: "detached" });

  await button(page, "Schedule maintenance").click();
  await page.getByLabel("Ends").fill("2027-01-05T09:00");
  await button(page, "Schedule").click();
  await see(dialog(page), `break a promise to ${id}`);
  await page.getByLabel("Even if it breaks").check();
  await button(page, "Schedule").click();
  await see(page, "active, forced");
  await button(page, "+1d").click();
  await see(page, "None is scheduled");
});

test("the operator makes an account, limits it, and ends its session with its key", async () => {
  const page = await open(server.operator, "accounts");
  await button(page, "New account").click();
  await dialog(page).getByLabel("Name").fill("carol");
  await button(page, "Create").click();
  const [, access_key_id, secret_access_key] = /= (\S+)\n.* = (\S+)/.exec(
    await page.locator("pre").innerText(),
  );
  await button(page, "Done").click();
  await button(page.getByRole("row", { name: /carol/ }), "Limits").click();
  await dialog(page).getByLabel("Instances").fill("0");
  await button(page, "Save").click();
  await page.getByRole("cell", { name: "0 of 0" }).waitFor();

  const carol = await open({ access_key_id, secret_access_key }, "book/reservations");
  await button(carol, "Review").click();
  await see(dialog(carol), "quota");
  const [cookie] = await carol.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, cookie.expires > 0], [true, "Strict", true]);

  await button(page.getByRole("row", { name: access_key_id }), "Revoke").click();
  await button(page, "Revoke it").click();
  await see(carol, "Sign in to Berth");
});

test("markup in a tag stays text, and another tenant sees none of it", async () => {
  const { id } = await alice.buyBlock({ ...WEDNESDAY, count: 8 }, { Name: MARKUP, [MARKUP]: "x" });
  const page = await open(alice, "capacity");
  await page.getByRole("link", { name: MARKUP }).click();
  await see(page, `${MARKUP} = x`);
  assert.equal(await page.locator("main img, main b").count(), 0);
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
  faults.length = 0;

  const bob = await newPage();
  const replies = [];
  await bob.route(/\/v1\/(?!events\/stream)/, async (route) => {
    const response = await route.fetch();
    replies.push(await response.text());
    await route.fulfill({ response });
  });
  await signIn(bob, server.url, await server.account("bob"));
  await button(bob, /, 6 Jan: 8 nodes in one island/).waitFor();
  for (const [place, text] of [
    ["capacity", "You hold no capacity"],
    [`capacity/${id}`, "does not exist"],
    ["bill", "Nothing was charged"],
    ["calendar", "no such page for this account"],
  ]) {
    await bob.goto(`${server.url}/#/${place}`);
    await see(bob, text);
  }
  await bob.unrouteAll({ behavior: "wait" });
  assert.match(replies.join(), /largest_block/);
  assert.doesNotMatch(replies.join(), RegExp(`alice|${alice.id}|onerror`));
});

test("a sign-in link works once, and signing out ends the session", async () => {
  const link = /http\S+/.exec(server.berth("console"))[0];
  const [first, second] = [await newPage(), await newPage()];
  await first.goto(link);
  await first.getByRole("heading", { name: "Calendar" }).waitFor();
  assert.doesNotMatch(first.url(), /sign-in/);
  await second.goto(link);
  await see(second, "This link has been used");
  await button(first, "Sign out").click();
  await see(first, "Sign in to Berth");
  await first.reload();
  await see(first, "Sign in to Berth");
});

test("the keyboard alone finds an offering, whose link can be shared", async () => {
  const page = await open(alice, "book");
  await button(page, /, 4 Jan: 16 nodes/)
    .first()
    .focus();
  for (const key of ["ArrowRight", "ArrowRight", "ArrowRight", "Enter", "Tab", "Tab", "Control+a", "4"]) {
    await page.keyboard.press(key);
  }
  await see(page, "$33,600.00");
  const other = await newPage();
  await signIn(other, page.url(), alice);
  await see(other, "$33,600.00");
  const review = button(other, /^Review/).first();
  assert.equal(await review.getAttribute("aria-label"), "Review 6 Jan to 13 Jan");
  await review.press("Enter");
  await button(other, /^Pay/).waitFor();
  await other.keyboard.press("Escape");
  await dialog(other).waitFor({ state: "detached" });
  assert.ok(await review.evaluate((element) => element === document.activeElement));
});

test("a server that cannot be asked is never shown as empty", async () => {
  const page = await open(alice, "book");
  // The page also refreshes by itself, so the server stays away until the button has been pressed.
  await page.route("**/v1/reservations*", async (route) =>
    (await page.evaluate(() => globalThis.pressed)) ? route.continue() : route.abort(),
  );
  await page.getByRole("link", { name: "My capacity" }).click();
  await see(page, "The server did not answer");
  assert.equal(await page.getByText("You hold no capacity").count(), 0);
  await page.evaluate(() => globalThis.addEventListener("click", () => (globalThis.pressed = true), true));
  await button(page, "Try again").click();
  await see(page, "You hold no capacity");
});

for (const [name, options] of [
  ["light, on a desk", { colorScheme: "light" }],
  ["dark, on a phone", { colorScheme: "dark", viewport: { width: 360, height: 740 } }],
]) {
  test(`every page is accessible and fits: ${name}`, async () => {
    const { operator } = server;
    await grantCluster();
    await operator.api("PUT", "/v1/admin/clusters/train/grants/ops", { account: operator.id });
    const { id } = await operator.buyBlock({ ...WEDNESDAY, count: 12 }, { Name: "pretraining" });
    await operator.api("POST", "/v1/subscriptions", { ...P5, count: 4, months: 12 });
    await operator.api("POST", "/v1/admin/nodes/h01/fail", {});
    await advance("3d");
    const page = await newPage(options);
    const check = (where) => checkLooks(page, where);
    await page.goto(server.url);
    await check("sign-in");
    await signIn(page, server.url, operator);
    const forms = ["reservations", "pods", "subscriptions", "blocks"].map((form) => `book/${form}`);
    for (const place of [
      "calendar",
      "usage",
      "wait-list",
      "health",
      "accounts",
      "audit",
      "capacity",
      `capacity/${id}`,
      "bill",
      "accounts/alice",
      "budgets",
      "gpu-hours",
      "statements/2027-01",
      "people",
      "me",
      ...forms,
    ]) {
      await page.goto(`${server.url}/#/${place}`);
      await check(place);
    }
    await button(page, /^Review/)
      .first()
      .click();
    await check("an order");
  });
}

test("the bundle is under 200 kB compressed, and is not sent twice", async () => {
  let bytes = 0;
  for (const path of ["/", "/console.js", "/console.css", "/icon.svg"]) {
    const reply = await fetch(server.url + path, { headers: { "Accept-Encoding": "gzip" } });
    assert.equal(reply.headers.get("Content-Encoding"), "gzip");
    assert.match(reply.headers.get("Content-Security-Policy"), /^default-src 'none'; script-src 'self';/);
    bytes += Number(reply.headers.get("Content-Length"));
    const again = await fetch(server.url + path, { headers: { "If-None-Match": reply.headers.get("ETag") } });
    assert.equal(again.status, 304);
  }
  assert.ok(bytes > 1000 && bytes < 200_000, `${bytes} bytes`);
});
