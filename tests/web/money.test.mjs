// Budgets, terms of trade, statements and GPU-hours.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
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
  row,
  see,
  serve,
  server,
  visit,
  WEDNESDAY,
} from "./fixture.mjs";
import { settled } from "./support.mjs";

async function save(page, opener, fields, verb = "Save") {
  await button(page, opener).click();
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog(page).getByLabel(label);
    await (/^(Kind|Use with)/.test(label) ? field.selectOption(value) : field.fill(value));
  }
  await button(page, verb).click();
  await dialog(page).waitFor({ state: "detached" });
}

test("an admin sets allowances, and a member sees what is left where they book", async () => {
  const bo = await server.person(alice, "bo", "member");
  await bo.buyBlock({ ...WEDNESDAY, days: 1, count: 1 });
  const page = await open(alice, "budgets");
  await save(page, "Default allowance", { "GPU-hours a week": "100", "GPU-hours a month": "1000" });
  await save(page, "Allowance: bo", { "GPU-hours a week": "200" });
  await row(page, /^bo 192 of 200 GPU-hours .*192 of 1,000 GPU-hours/).waitFor();
  await row(page, /^default 0 of 100 GPU-hours/).waitFor();

  const his = await open(bo, "book");
  await see(his, "You have 8 GPU-hours left this week. Renews 11 Jan");
  await button(his, /, 12 Jan: /).click();
  await see(his, "You have 200 GPU-hours left in the week of 11 Jan");
  await visit(his, "budgets");
  await see(his.getByRole("region", { name: "Yours" }), "808 GPU-hours left");
  assert.equal(await his.getByRole("region", { name: "Everyone" }).count(), 0);

  await save(page, "Allowance: bo", { "GPU-hours a week": "" });
  await row(page, /^bo 192 of 100 GPU-hours/).waitFor();
});

test("the operator sets an account's terms, and a suspended account is told so", async () => {
  const page = await open(server.operator, "accounts");
  await page.getByRole("link", { name: "alice" }).click();
  await save(page, "Set budgets", { "Spend a month": "9000", "may owe": "5000", "Use with no end": "end" });
  await save(page, "Set rates", { "p5.48xlarge": "40.5", Discount: "10" });
  await save(
    page,
    "Credit, charge or payment",
    { Kind: "Charge", Amount: "300", Reason: "Set-up" },
    "Enter it",
  );
  await save(
    page,
    "Credit, charge or payment",
    { Kind: "payment", Amount: "100", Reason: "Cheque" },
    "Enter it",
  );
  await save(page, "Suspend", { Reason: "Unpaid <b>bill</b>" }, "Suspend it");

  const hers = await open(alice, "budgets");
  for (const text of [
    "alice has been suspended since 4 Jan 2027: Unpaid <b>bill</b>",
    "$200.00, against a cap of $5,000.00",
    "$9,000.00 a month",
    "and then ended",
    "p5.48xlarge at $40.50 a node-hour; 10% off other types",
  ])
    await see(hers, text);
  await save(page, "Resume", {}, "Resume it");
  assert.equal((await alice.api("GET", "/v1/terms")).suspension, null);
});

test("a month's hours are reported, and its statement prints and downloads", async () => {
  const bo = await server.person(alice, "bo", "member");
  const { id } = await bo.buyBlock({ ...WEDNESDAY, days: 1, count: 2 }, { project: "moons" });
  const page = await open(alice, "gpu-hours");
  await row(page, "bo 384 0 0 384").waitFor();
  await page.getByLabel("By", { exact: true }).selectOption("Tag");
  await page.getByLabel("Tag's key").fill("project");
  await page.keyboard.press("Enter");
  await row(page, "moons 384").waitFor();

  await page.getByRole("link", { name: "Statements" }).click();
  await page.getByRole("link", { name: "This month so far" }).click();
  await see(page, "This month is not closed");
  await advance("30d");
  await visit(page, "statements");
  await page.getByRole("link", { name: "Statement 1" }).click();
  await row(page, RegExp(`${id}.*bo.*\\$2,400.00`)).waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download CSV").click(),
  ]);
  assert.match(readFileSync(await download.path(), "utf8"), RegExp(`${id}.*2400`));
  await page.emulateMedia({ media: "print" });
  const printed = await page.locator("body").innerText();
  assert.match(printed, /^Statement 1\s+alice, January 2027[^]*\$2,400.00/);
  assert.doesNotMatch(printed, /Sign out|Download|not closed/);
});

test("what cannot be asked for is never shown as none", async () => {
  const page = await open(alice, "capacity");
  await page.route(/\/v1\/(users|keys|mail|budgets|terms|statements|gpu-hours)/, (route) => route.abort());
  for (const place of ["People", "Budgets", "Statements", "GPU-hours", "Find and book"]) {
    await page.getByRole("link", { name: place }).click();
    await page.getByRole("heading", { name: place, level: 1 }).waitFor();
    await see(page, "The server did not answer");
    assert.equal(await page.locator(".empty").count(), 0, place);
    assert.doesNotMatch(await page.locator("main").innerText(), /no limit/i, place);
  }
});

test("a fleet priced at 0 shows hours, and no dollars", async () => {
  await serve(FLEET.replace("50", "0").replace("policy: {", "policy: {free_cancellation: 1h, "));
  const { operator } = server;
  await grantCluster();
  await operator.api("PUT", "/v1/admin/clusters/train/grants/ops", { account: operator.id });
  const block = await operator.buyBlock({ ...WEDNESDAY, count: 2 });
  const held = await operator.api("POST", "/v1/reservations", { ...P5, count: 1 });
  const term = await operator.api("POST", "/v1/subscriptions", { ...P5, count: 1, months: 1 });
  await advance("1d");
  const page = await open(operator, "");
  const check = async (place, ...presses) => {
    await visit(page, place);
    await settled(page);
    for (const name of presses) await button(page, name).first().click();
    await settled(page);
    const text = await page.locator("main").textContent();
    // A random id can spell "fee".
    assert.doesNotMatch(text.replace(/-[0-9a-f]{17}/g, ""), /\$|fee(?!d)|refund|paid|revenue/i, place);
    if (presses.length > 0) await page.keyboard.press("Escape");
    return text;
  };
  assert.match(await check("book/blocks", /^Review/), /GPU-hours1,164.*Book it/);
  for (const form of ["reservations", "pods", "subscriptions"])
    assert.match(await check(`book/${form}`, "Review"), /GPU-hours/);
  for (const [{ id }, ...presses] of [
    [block, "Extend", "Review"],
    [block, "Cancel"],
    [held, "Resize"],
    [term, "Revoke"],
  ])
    await check(`capacity/${id}`, ...presses);
  assert.match(await check("capacity"), /Idle now, per day384 GPU-hours/);
  assert.match(await check("bill"), /Idle \(GPU-hours\)384/);
  for (const place of ["usage", "budgets", "statements/2027-01", "gpu-hours"]) await check(place);
  await check("accounts/alice", "Set budgets");
});
