// What the pages say when things are not as usual: machines that do not start, failures, revocations, stale forms.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  advance,
  alice,
  button,
  dialog,
  FLEET,
  grantCluster,
  open,
  P5,
  see,
  serve,
  server,
  visit,
  WEDNESDAY,
} from "./fixture.mjs";
import { settled } from "./support.mjs";

const SHAPE = { accelerator: "H100", gpus: 4 };

const row = (page, name) => page.getByRole("row", { name }).first().waitFor();
const figure = (page, name, value) =>
  page.locator(".figures > div", { hasText: RegExp(`^${name}${value}$`) }).waitFor();
const reserve = (count, more) => alice.api("POST", "/v1/reservations", { ...P5, count, ...more });
const fail = (node) => server.operator.api("POST", `/v1/admin/nodes/${node}/fail`, {});
const launch = (id, count, image = "ami-1") =>
  server.as(alice, "launch", id, "--count", String(count), "--image-id", image, "--yes");

test("each machine is listed with its node, state and reason, while a driver hangs or fails", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "berth-driver-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const script = `#!/bin/sh
case $(cat) in
  *'"provision"'*ami-missing*) echo "there is no such image" >&2; exit 65 ;;
  *'"provision"'*) exec sleep 60 ;;
esac`;
  writeFileSync(join(folder, "driver"), script, { mode: 0o755 });
  await serve(`${FLEET}driver: ${join(folder, "driver")}`);
  const { id, start } = await alice.buyBlock({ ...WEDNESDAY, count: 4 });
  await server.operator.api("POST", "/v1/admin/clock", { set: start });
  launch(id, 2);
  launch(id, 1, "ami-missing");
  const page = await open(alice, `capacity/${id}`);
  await row(page, /terminated .*there is no such image/);
  await row(page, /h02 pending Waiting for the node driver's "provision" on h02/);
  await figure(page, "In use", "0 of 4, 2 starting");
  await visit(page, "capacity");
  await see(page, "0 of 4 in use, 2 starting");
});

test("a shared node whose release failed is shown on Health, and restored from there", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "berth-driver-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const drive = (script) => writeFileSync(join(folder, "driver"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  drive(`case $(cat) in *'"release"'*) exit 1 ;; esac`);
  const fleet = FLEET.replace('"h[01-16]"', "h01, sizes: [2]").replace(
    "policy: {",
    "policy: {block_step: 1h, ",
  );
  await serve(`${fleet}driver: {command: ${join(folder, "driver")}, attempts: 1}`);
  const booked = server.as(
    alice,
    "book",
    "--instance-type",
    "p5.48xlarge-2g",
    "--count",
    "2",
    "--for",
    "4h",
    "--yes",
  );
  const [id] = /cr-\w+/.exec(booked);
  launch(id, 2);
  await figure(await open(alice, `capacity/${id}`), "In use", "2 of 2");
  const page = await open(server.operator, "health");
  const running = async () =>
    (await alice.api("GET", "/v1/instances")).instances.filter((it) => it.state === "running");
  const [stuck, neighbour] = await running();
  server.as(alice, "terminate", stuck.id, "--yes");
  await visit(page, "calendar");
  await see(page, "1 of 1 sold now, in whole or part");
  await visit(page, "health");
  await button(page, /h01.*release failed/).click();
  await see(dialog(page), `The driver could not release ${stuck.id}`);
  drive("cat >/dev/null");
  await button(page, "Restore it").click();
  await button(page, /h01.*alice/).waitFor();
  assert.deepEqual(
    (await running()).map((it) => it.id),
    [neighbour.id],
  );
});

test("shrinking or cancelling warns of the machines that bill on, and they stay listed", async () => {
  const { id } = await reserve(4);
  launch(id, 3);
  const page = await open(alice, `capacity/${id}`);
  await button(page, "Resize").click();
  await dialog(page).getByLabel("Nodes").fill("1");
  await see(dialog(page), "2 machines will keep running, and keep billing: up to $100.00 an hour");
  await button(page, "Back").click();
  await button(page, "Cancel").click();
  await see(dialog(page), "3 machines will keep running, and keep billing: up to $150.00 an hour");
  await button(page, "Cancel it").click();
  await see(page, "3 machines outside any reservation, at $150.00 an hour");
  await visit(page, "capacity");
  await see(page, "You hold no reservation");
  await see(page, "3 machines outside any reservation, at $150.00 an hour");
  assert.equal(await page.getByRole("row", { name: /running.*None \$50.00/ }).count(), 3);
});

test("a pod reservation is on the calendar and on Health like any other", async () => {
  await grantCluster();
  await reserve(14);
  const { id } = await alice.api("POST", "/v1/pod-reservations", {
    cluster: "train",
    shape: SHAPE,
    count: 3,
    end: "2027-01-20",
  });
  const page = await open(server.operator, "calendar");
  await figure(page, "Occupied now", 0);
  await button(page, "List 2 holds").click();
  await row(page, RegExp(`alice Pod reservation ${id} 3 pods on 2 nodes, 0 running 4 Jan 2027.*20 Jan 2027`));
  await visit(page, "health");
  await button(page, "h01 held for pods").waitFor();
  for (let node = 1; node <= 16; node++) await fail(`h${String(node).padStart(2, "0")}`);
  await row(page, RegExp(`alice Pod reservation ${id} 3 pods of 4 × H100 3 short`));
  await visit(page, "calendar");
  await button(page, /^List/).click();
  await row(page, RegExp(`${id} No node 3 short`));
});

test("associating again with the defaults takes nothing from the first cluster", async () => {
  await grantCluster("first");
  await grantCluster("second");
  const { id } = await reserve(4);
  await alice.api("PUT", `/v1/reservations/${id}/associations/first`, { count: 3 });
  const page = await open(alice, `capacity/${id}`);
  await button(page, "Associate a cluster").click();
  await dialog(page).getByLabel("Cluster").selectOption("first (has 3)");
  assert.equal(await dialog(page).getByLabel("Nodes").inputValue(), "4");
  await dialog(page).getByLabel("Nodes").fill("1");
  await see(dialog(page), "This takes 2 nodes from first");
  await button(page, "Back").click();
  await button(page, "Associate a cluster").click();
  await dialog(page).getByLabel("Cluster").waitFor();
  await button(page, "Associate").click();
  await row(page, /second 0 of 1 Waiting 1 node that the cluster's controller has not reported yet/);
  const nodes = ["h01", "h02", "h03"].map((name) => ({ name }));
  await server.operator.api("PUT", "/v1/clusters/first/nodes", { nodes });
  await page.reload();
  await row(page, "first 3 of 3 Nothing");
});

test("a revocation names its victim, and then who, why and the refund", async () => {
  const { id } = await alice.buyBlock({ ...WEDNESDAY, count: 2 }, { Name: "pretraining" });
  const page = await open(server.operator, `capacity/${id}`);
  await button(page, "Revoke").click();
  await see(dialog(page), `pretraining (${id})`);
  await see(dialog(page), "alice is refunded $16,800.00");
  await page.getByLabel("Reason").fill("ticket 4711");
  await button(page, "Revoke it").click();
  await see(page, /Revoked by operator \(key \S+\). Refunded \$16,800.00: ticket 4711/);
  await advance("2h");
  await page.getByRole("link", { name: "Audit" }).click();
  await row(page, RegExp(`operator \\(key \\S+\\) Revoke ${id} alice Refunded \\$16,800.00: ticket 4711`));
  await see(
    await open(alice, `capacity/${id}`),
    "The operator revoked this. Its refund and credits come to $16,800.00",
  );
});

test("the audit trail gives no count of machines, since it names only some of a large launch", async () => {
  const { id } = await reserve(16);
  launch(id, 16);
  await row(await open(server.operator, "audit"), RegExp(`Run instances ${id} and others alice`));
});

test("a second click on Restore, quick or slow, restores no other node", async () => {
  for (const node of ["h01", "h02", "h03"]) await fail(node);
  const page = await open(server.operator, "health");
  await settled(page);
  const { x, y } = await button(page, "Restore h01").boundingBox();
  await page.mouse.click(x + 5, y + 5);
  await row(page, /h01.*Back in service/);
  await page.mouse.click(x + 5, y + 5);
  await page.keyboard.press("Enter");
  await button(page, "Restore h02").dispatchEvent("click", { detail: 2 });
  await button(page, "Restore h03").click();
  await row(page, /h03.*Back in service/);
  const { nodes } = await server.operator.api("GET", "/v1/admin/nodes?health=failed");
  assert.deepEqual(
    nodes.map(({ name }) => name),
    ["h02"],
  );
});

test("saving limits, or a size, leaves what a colleague changed meanwhile", async () => {
  const route = "/v1/admin/accounts/alice";
  const page = await open(server.operator, "accounts");
  const save = async (edit) => {
    await button(page.getByRole("row", { name: /alice/ }), "Limits").click();
    await edit();
    const [request] = await Promise.all([
      page.waitForRequest((it) => it.method() === "PATCH"),
      button(page, "Save").click(),
    ]);
    await dialog(page).waitFor({ state: "detached" });
    return request.postDataJSON();
  };
  const onlyInstances = await save(async () => {
    await see(dialog(page), "blocks then follow the fleet's policy: 256");
    await dialog(page).getByLabel("Instances").fill("9");
  });
  assert.deepEqual(onlyInstances, { quotas: { instances: 9 } });
  const onlyForms = await save(async () => {
    await server.operator.api("PATCH", route, { forms: ["reservations", "pods"] });
    await dialog(page).getByLabel("Pod reservation").uncheck();
  });
  assert.deepEqual(onlyForms, { forms: ["reservations"] });

  const { id } = await reserve(2);
  const tenant = await open(alice, `capacity/${id}`);
  await button(tenant, "Resize").click();
  await alice.api("PATCH", `/v1/reservations/${id}`, { count: 6 });
  await dialog(tenant).getByLabel("Ends").fill("2027-02-01T00:00");
  await button(tenant, "Change it").click();
  await see(tenant, "1 Feb 2027");
  assert.equal((await alice.reservations())[0].count, 6);
});

test("maintenance is neither sold nor in use, and a conflict says whose promise is in the way", async () => {
  const { id } = await reserve(13, { end: "2027-01-20" });
  await server.operator.api("POST", "/v1/admin/maintenance", { island: "big", count: 3, end: "2027-01-09" });
  const page = await open(server.operator, "calendar");
  await figure(page, "Sold now", 13);
  await figure(page, "Maintenance", 3);
  await visit(page, "health");
  await settled(page);
  assert.equal(await button(page, /^h\d\d maintenance$/).count(), 3);
  await button(page, "Schedule maintenance").click();
  await page.getByLabel("Ends").fill("2027-01-05T09:00");
  await button(page, "Schedule").click();
  await see(
    dialog(page),
    "(alice: capacity reservation, 13 × p5.48xlarge, from 4 Jan 2027, 09:00 UTC to 20 Jan 2027",
  );
  await see(dialog(page), "(maintenance of 3 nodes, from 4 Jan 2027");
  assert.equal(await dialog(page).getByRole("link", { name: id }).getAttribute("href"), `#/capacity/${id}`);
});

test("the operator's bill is every account's, and usage is a month's", async () => {
  const { id } = await reserve(2);
  await advance("10h");
  const page = await open(server.operator, "bill?by=reservation");
  await row(page, RegExp(`${id}.*\\$1,000.00`));
  await page.getByLabel("Whose").selectOption("operator");
  await see(page, "Nothing was charged to operator");
  await alice.api("POST", `/v1/reservations/${id}/cancel`, {});
  await visit(page, "usage");
  await page.getByRole("columnheader", { name: "Idle (node-hours)" }).waitFor();
  await row(page, /^All 31 days 20 0 20 0 10,588 0 0 \$1,000.00 \$1,000.00$/);
  assert.equal(await page.getByRole("row", { name: / Jan 2027/ }).count(), 31);
  await page.getByLabel("Month").fill("2027-02");
  await row(page, /^28 Feb 2027/);
  await figure(page, "Earned", "\\$0.00");
});

test("machines, bills, statements and the audit trail give the names that are known", async () => {
  const { id } = await reserve(1, { tags: { Name: "serving" } });
  launch(id, 1);
  const page = await open(alice, "capacity");
  await row(page, /^i-\w+ .* serving \$50.00$/);
  await advance("1h");
  await alice.api("POST", `/v1/reservations/${id}/cancel`, {});
  await advance("2d");
  await visit(page, "bill");
  await row(page, RegExp(`^serving ${id} `));
  await visit(page, "statements/2027-01");
  await row(page, RegExp(`${id} serving · p5.48xlarge`));
  const operator = await open(server.operator, "bill?by=reservation");
  await row(operator, RegExp(`^serving ${id} alice `));
  await visit(operator, "audit");
  await row(operator, /Create account alice /);
});

test("the time is given once to a reader whose clock shows the fleet's", async () => {
  const clock = async (timezoneId) =>
    (await open(alice, "bill", { timezoneId })).locator(".clock").innerText();
  assert.doesNotMatch(await clock("UTC"), /here/);
  assert.match(await clock("Asia/Tokyo"), /18:00 \S+ here/);
});

test("the calendar draws interruptible work above the spares, which it cannot use", async () => {
  await serve(FLEET.replace('"h[01-16]"', '"h[01-16]", spares: 2'));
  const { id } = await reserve(14, { end: "2027-01-04T12:00:00Z" });
  launch(id, 4);
  await alice.buyBlock({ ...P5, count: 14, days: 1, earliest_start: "2027-01-20" });
  await advance("4h");
  const page = await open(server.operator, "calendar");
  const [work, spares] = await Promise.all(
    [".bar.interruptible", ".unsellable"].map((it) => page.locator(it).boundingBox()),
  );
  assert.ok(Math.abs(work.y + work.height - spares.y) < 1 && spares.height > 1);
});

test("the count in the field is the count on offer", async () => {
  const page = await open(alice, "book");
  await page.getByLabel("Nodes").fill("16");
  await see(page, "$134,400.00");
  await page.getByRole("link", { name: "Find and book" }).click();
  await see(page, "$8,400.00");
  assert.equal(await page.getByLabel("Nodes").inputValue(), "1");
  await page.goBack();
  await see(page, "$134,400.00");
  assert.equal(await page.getByLabel("Nodes").inputValue(), "16");
});

test("a block says until when it can be extended, and then offers neither that nor a launch", async () => {
  const { id } = await alice.buyBlock({ ...WEDNESDAY, count: 2 });
  await server.operator.api("POST", "/v1/admin/clock", { set: "2027-01-13T10:45:00Z" });
  const page = await open(alice, `capacity/${id}`);
  await see(page, "Extend by 10:50 UTC, 13 Jan 2027");
  assert.ok(await button(page, "Extend").isEnabled());
  await advance("7m");
  await see(page, "Too late to extend since 10:50");
  assert.ok(await button(page, "Extend").isDisabled());
  await advance("10m");
  await page.reload();
  await see(page, "Draining");
  assert.equal(await page.getByRole("group", { name: "Launch command" }).count(), 0);
});

test("no form takes a start in the past", async () => {
  await grantCluster();
  const page = await open(alice, "book");
  for (const form of ["reservations", "pods", "subscriptions"]) {
    await visit(page, `book/${form}`);
    await page.locator(`[aria-current][href*=${form}]`).waitFor();
    await page.getByLabel("Starts").fill("2027-01-04T07:00");
    await see(page, "That is in the past: it is now 4 Jan 2027, 09:00 UTC");
    await button(page, "Review").click();
    assert.equal(await dialog(page).count(), 0, form);
  }
});

test("a new key has no account until one is chosen, and a key's dialogs say whose it is", async () => {
  const page = await open(server.operator, "accounts");
  await button(page, "New key").click();
  assert.equal(await dialog(page).getByLabel("Account").inputValue(), "");
  await dialog(page).getByLabel("Account").selectOption("alice");
  await dialog(page).getByLabel("Name").fill("ci");
  await button(page, "Create").click();
  await see(page, "Copy this key of alice now");
  await button(page, "Done").click();
  await button(page.getByRole("row", { name: /alice ci/ }), "Revoke").click();
  await see(page, "Revoke the key ci of alice?");
});

test("slots that were added at a new price show it, and so does the cost of their idleness", async () => {
  const { id } = await reserve(1);
  await server.operator.api("PUT", "/v1/admin/fleet", { fleet: FLEET.replace("50", "60") });
  const page = await open(alice, `capacity/${id}`);
  await button(page, "Resize").click();
  await see(dialog(page), "Each one that you add costs $60.00 an hour");
  await dialog(page).getByLabel("Nodes").fill("3");
  await button(page, "Change it").click();
  await see(page, "$50.00 an hour each for 1");
  await see(page, "$60.00 an hour each for 2");
  await visit(page, "capacity");
  await figure(page, "Idle now, per day", "\\$4,080.00");
  launch(id, 2);
  await figure(page, "Idle now, per day", "Up to \\$1,440.00");
});
