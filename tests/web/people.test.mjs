// An account's people, and what each role is offered.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { alice, button, dialog, FLEET, open, P5, row, see, serve, server, visit } from "./fixture.mjs";
import { checkLooks, settled, signIn } from "./support.mjs";

const PHONE = { viewport: { width: 360, height: 740 } };

const reserve = (person, Name) =>
  person.api("POST", "/v1/reservations", { ...P5, count: 1, open: false, tags: { Name } });
const roles = async () =>
  (await alice.api("GET", "/v1/users")).users.map(({ name, role }) => `${name} ${role}`);
const upload = (page, text) =>
  dialog(page)
    .getByLabel("File")
    .setInputFiles({ name: "lab.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

async function controlsOn(page, place, heading) {
  await visit(page, place);
  await page.getByRole("heading", { name: heading, level: 1 }).waitFor();
  await settled(page);
  return page.locator("main button:enabled").allInnerTexts();
}

async function keysDownloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, /^Download/).click()]);
  const [, ...lines] = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\r\n");
  return lines
    .map((line) => line.split(","))
    .map(([, name, , , access_key_id, secret_access_key]) => ({ name, access_key_id, secret_access_key }));
}

test("an admin adds someone, who chooses their mail, loses a role and is named in the audit trail", async () => {
  const page = await open(alice, "people");
  await button(page, "Add a person").click();
  await dialog(page).getByLabel("Name").fill("bo@lab");
  await dialog(page).getByLabel("E-mail").fill("bo@example.org");
  await button(page, "Add").click();
  const [, access_key_id, secret_access_key] = /= (\S+)\n.* = (\S+)/.exec(
    await page.locator("pre").innerText(),
  );
  await button(page, "Done").click();

  const bo = await open({ access_key_id, secret_access_key }, "capacity");
  assert.equal(await bo.getByRole("link", { name: "People" }).count(), 0);
  await bo.getByRole("link", { name: "bo@lab member · alice" }).click();
  await row(bo, access_key_id).waitFor();
  await bo.getByLabel("about to start").uncheck();
  await button(bo, "Save").click();
  await see(bo, "Saved.");
  await bo.reload();
  assert.deepEqual(
    [await bo.getByLabel("about to start").isChecked(), await bo.getByLabel("about to end").isChecked()],
    [false, true],
  );

  await button(page, "Change: bo@lab").click();
  await dialog(page).getByLabel("Role").selectOption("viewer");
  await button(page, "Save").click();
  await row(page, "bo@lab viewer bo@example.org").waitFor();
  await page.getByRole("link", { name: "bo@lab" }).click();
  await button(row(page, access_key_id), "Revoke").click();
  await button(page, "Revoke it").click();
  await see(bo, "Sign in to Berth");

  const audit = await open(server.operator, "audit?user=bo%40lab");
  await row(audit, /bo@lab of alice .*Change mail choices/).waitFor();
  await visit(audit, "audit");
  await row(audit, /Add user bo@lab alice as member/).waitFor();
});

test("a spreadsheet is rehearsed, its faults are named, and its keys outlive a lost reply", async () => {
  const page = await open(alice, "people", PHONE);
  await button(page, "Upload a spreadsheet").click();
  await upload(page, "name,role\nbo,member\ncy,wizard\n");
  await see(dialog(page), /wizard/);
  assert.equal(await button(page, "Import").count(), 0);
  await upload(page, "\ufeffName;Role\r\nbo;admin\r\ncy;\r\n");
  await dialog(page).getByLabel("Role, where").selectOption("viewer");
  await row(page, /cy .*viewer/).waitFor();
  await checkLooks(page, "a spreadsheet");
  assert.deepEqual(await roles(), ["default admin"]);

  await page.route("**/v1/user-imports", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Import").click();
  await see(page, "It may have gone through");
  await button(page, "Back").click();
  await see(page, "Your earlier request went through");
  const [, cy] = await keysDownloaded(page);
  assert.deepEqual(await roles(), ["bo admin", "cy viewer", "default admin"]);
  await see(await open(cy, "me"), "Reads the account's things");
});

test("among 10,000 people, a page holds 100 and a search finds one", async () => {
  const page = await open(server.operator, "people?account=alice");
  await button(page, "Upload a spreadsheet").click();
  const names = Array.from({ length: 10_000 }, (_, index) => `p${String(index).padStart(4, "0")}`);
  await upload(page, ["name,email", ...names.map((name) => `${name},${name}@example.org`)].join("\n"));
  await button(page, "Import").click();
  assert.equal((await keysDownloaded(page)).length, 10_000);
  await button(page, "Done").click();
  await page.getByRole("link", { name: "Next 100" }).click();
  await see(page, "p0198@example.org");
  assert.equal(await page.locator("tbody tr").count(), 100);
  await page.getByLabel("Find").fill("P9876@");
  await see(page, "p9876@example.org");
  assert.equal(await page.locator("tbody tr").count(), 1);
});

test("a removal first shows what it would do, and then hands over or ends", async () => {
  const [bo, cy] = [await server.person(alice, "bo", "member"), await server.person(alice, "cy", "member")];
  const { id } = await reserve(bo, "thesis");
  await bo.api("POST", "/v1/keys", { name: "laptop" });
  const held = async () => (await alice.reservations()).map((it) => [it.id, it.user]);
  const page = await open(alice, "people", PHONE);
  await button(page, "Remove: bo").click();
  await see(dialog(page), /bo, laptop|laptop, bo/);
  await row(page, RegExp(`${id}.*Goes to alice`)).waitFor();
  await checkLooks(page, "a removal");
  await page.getByLabel("Their bookings and machines").first().selectOption("Hand them to a person");
  await dialog(page).getByLabel("To", { exact: true }).fill("cy");
  await see(dialog(page), "Goes to cy");
  assert.deepEqual(await held(), [[id, "bo"]]);
  await button(page, "Remove bo").click();
  await button(page, "Remove: bo").waitFor({ state: "detached" });
  assert.deepEqual(await held(), [[id, "cy"]]);

  await button(page, "Remove: cy").click();
  await page.getByLabel("Their bookings and machines").first().selectOption("End them");
  await row(page, RegExp(`${id}.*Ends`)).waitFor();
  await button(page, "Remove cy").click();
  await dialog(page).waitFor({ state: "detached" });
  assert.deepEqual([await held(), await roles()], [[], ["default admin"]]);
  await assert.rejects(cy.reservations());
});

test("a member changes only what is their own, and a viewer nothing", async () => {
  await serve(FLEET.replace("policy: {", "policy: {block_step: 1h, free_cancellation: 1h, "));
  const [bo, cy] = [await server.person(alice, "bo", "member"), await server.person(alice, "cy", "member")];
  const [own, other] = [await reserve(bo, "thesis"), await reserve(cy, "sweep")];
  await cy.api("POST", "/v1/bookings", { gpus: 8, start: "2027-01-05T02:00:00Z", seconds: 7200 });
  const page = await open(bo, "capacity");
  await see(page.getByRole("listitem").filter({ hasText: "sweep" }), "· cy");
  await page.getByLabel("Whose").selectOption("Only mine");
  await page.getByText("sweep").waitFor({ state: "detached" });
  await see(page, "thesis");
  assert.ok((await controlsOn(page, `capacity/${own.id}`, "1 ×")).includes("Cancel"));
  await visit(page, `capacity/${other.id}`);
  await see(page, "Name = sweep");
  assert.deepEqual(await controlsOn(page, `capacity/${other.id}`, "1 ×"), []);
  await visit(page, "book");
  await button(page, /^cy's booking/).click();
  assert.deepEqual(await dialog(page).getByRole("button").allInnerTexts(), ["Back"]);

  const viewer = await open(await server.person(alice, "di", "viewer"), "book");
  await viewer.locator("button.cell").first().click({ force: true });
  assert.equal(await dialog(viewer).count(), 0);
  assert.deepEqual(await controlsOn(viewer, "book/reservations", "Find and book"), []);
  assert.deepEqual(await controlsOn(viewer, `capacity/${own.id}`, "1 ×"), []);
  assert.deepEqual(await controlsOn(viewer, "budgets", "Budgets"), []);
  assert.ok(!(await controlsOn(viewer, "book/blocks?by=day", "Find and book")).includes("Review"));
});

test("an auditor reads the operator's pages, and is offered no change", async () => {
  const { id } = await reserve(alice, "thesis");
  await server.operator.api("POST", "/v1/admin/nodes/h07/fail", {});
  await server.operator.api("POST", "/v1/admin/maintenance", { node: "h08", end: "2027-01-05" });
  const page = await open(await server.person(server.operator, "eve", "viewer"), "");
  await see(page, "auditor · operator");
  assert.equal(await button(page, "+1d").count(), 0);
  for (const [place, heading] of [
    ["health", "Health"],
    ["accounts", "Accounts"],
    ["accounts/alice", "alice"],
    ["people?account=alice", "People"],
    ["people/default?account=alice", "default"],
    ["budgets?account=alice", "Budgets"],
    [`capacity/${id}`, "1 ×"],
    ["audit", "Audit"],
    ["usage", "Usage"],
    ["bill", "Bill"],
    ["gpu-hours", "GPU-hours"],
    ["statements", "Statements"],
  ]) {
    assert.deepEqual(await controlsOn(page, place, heading), [], place);
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], place);
  }
});

test("one person's unanswered change is not followed up by the next at that browser", async () => {
  const bo = await server.person(alice, "bo", "admin");
  const page = await open(alice, "me");
  await page.route("**/v1/withdrawals", (route) => route.abort());
  await button(page, "New key").click();
  await dialog(page).getByLabel("Name").fill("laptop");
  await page.route("**/v1/keys", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Create").click();
  await see(page, "It may have gone through");
  await button(page, "Back").click();
  for (const [person, told] of [
    [bo, 0],
    [alice, 1],
  ]) {
    await button(page, "Sign out").click();
    await signIn(page, page.url(), person);
    await settled(page);
    assert.equal(await page.getByText("No answer yet").count(), told);
  }
});
