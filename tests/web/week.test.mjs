// Booking by the hour. The sandbox starts on Monday 4 January 2027 at 09:00 UTC, and the browser is in Tokyo.

import assert from "node:assert/strict";
import { test } from "node:test";
import { advance, alice, button, dialog, open, see, serve, server } from "./fixture.mjs";
import { cellsOffScreen, seriousFindings } from "./support.mjs";

const lab = (zone = "Europe/Berlin") => `
prices: {p5.48xlarge: 80}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-2]",
     sizes: [1, 2, 4], addresses: "10.0.1.[1-2]"}
policy: {price_floor: 1, price_ceiling: 1, block_step: 1h, time_zone: ${zone}, booking_horizon: 360d,
         free_cancellation: 2h, give_back_refund: 0.5}
`;
const TALL = { viewport: { width: 1280, height: 1100 } };
const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
const TUESDAY = { gpus: 2, start: "2027-01-05T14:00:00+01:00", seconds: 4 * 3600 };

const book = async (account, wish) => (await account.api("POST", "/v1/bookings", wish)).reservations[0];
const hour = (page, name) => button(page, RegExp(`^\\w+,? ${name}.*free`));
const mine = (page) => button(page, /^Your booking/).first();
const held = async () => (await alice.reservations()).map(({ gpus, start, end }) => [gpus, start, end]);

/** A point near an element's left edge, which no booking covers, or else near its top or bottom. */
async function pointOn(element, side = "left") {
  await element.waitFor();
  const { x, y, width, height } = await element.boundingBox();
  if (side === "left") return { x: x + 8, y: y + height / 2 };
  return { x: x + width / 2, y: side === "top" ? y + 8 : y + height - 3 };
}

async function drag(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 3 });
  await page.mouse.up();
}

async function agree(page, verb) {
  await button(dialog(page), verb).click();
  await dialog(page).waitFor({ state: "detached" });
}

test("dragging books an afternoon, moves it and shortens it, each at the price shown", async () => {
  await serve(lab());
  const page = await open(alice, "book?gpus=2", TALL);
  await see(page, "in Europe/Berlin time");
  await drag(page, await pointOn(hour(page, "5 Jan, 14:00")), await pointOn(hour(page, "5 Jan, 17:00")));
  await see(dialog(page), "Tue 5 Jan, 14:00 to 18:00 CET");
  await see(dialog(page), "1 × p5.48xlarge-2g");
  await see(dialog(page), /full refund until Tue,? 5 Jan, 12:00 CET.*refunded at 50%/);
  assert.deepEqual(await seriousFindings(page), []);
  await agree(page, "Pay $80.00");
  assert.deepEqual(await held(), [[2, "2027-01-05T13:00:00Z", "2027-01-05T17:00:00Z"]]);
  await see(page, `berth ssh ${(await alice.reservations())[0].id}`);

  await page.goBack();
  await hour(page, "5 Jan, 15:00 CET: 14 GPUs").waitFor();
  await drag(page, await pointOn(mine(page), "top"), await pointOn(hour(page, "7 Jan, 09:00")));
  await agree(page, "Change it");
  await button(page, /^Your booking.*Thu 7 Jan, 09:00 to 13:00/).waitFor();
  await drag(page, await pointOn(mine(page), "bottom"), await pointOn(hour(page, "7 Jan, 10:00")));
  await see(dialog(page), /You get back\$40.00/);
  await agree(page, "Change it");
  assert.deepEqual(await held(), [[2, "2027-01-07T08:00:00Z", "2027-01-07T10:00:00Z"]]);
  assert.deepEqual(await seriousFindings(page), []);
});

test("the keyboard alone books, moves, lengthens and resizes", async () => {
  await serve(lab());
  const page = await open(alice, "book");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await hour(page, "4 Jan, 10:00").waitFor();
  await button(page, "Calendar feed").focus();
  await press("Tab", "ArrowRight", "ArrowDown", "Shift+ArrowDown", "Enter");
  await button(page, "Pay $20.00").waitFor();
  await press("Enter");
  await see(page, "Booked.");
  await page.goBack();
  await mine(page).focus();
  await press("ArrowRight", "ArrowUp", "Shift+ArrowDown", "Enter");
  await button(page, "Change it for $10.00").waitFor();
  await dialog(page).getByLabel("GPUs").fill("4");
  await button(page, "Change it for $100.00").waitFor();
  await press("Enter");
  await dialog(page).waitFor({ state: "detached" });
  assert.deepEqual(await held(), [[4, "2027-01-06T09:00:00Z", "2027-01-06T12:00:00Z"]]);
});

test("on a phone, a held finger books and moves, and a tap leads to the refund", async () => {
  await serve(lab());
  const page = await open(alice, "book", PHONE);
  await hour(page, "6 Jan, 14:00").scrollIntoViewIfNeeded();
  const screen = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
  await touch("touchStart", await pointOn(hour(page, "6 Jan, 12:00")));
  await page.locator(".draft").waitFor();
  for (const clock of ["13:00", "14:00"])
    await touch("touchMove", await pointOn(hour(page, `6 Jan, ${clock}`)));
  await see(page, "12:00 to 15:00");
  await touch("touchEnd");
  await button(page, "Pay $30.00").tap();
  await see(page, "Booked.");
  await page.goBack();
  await mine(page).scrollIntoViewIfNeeded();
  await touch("touchStart", await pointOn(mine(page), "top"));
  await page.locator(".draft").waitFor();
  for (const day of [7, 8]) await touch("touchMove", await pointOn(hour(page, `${day} Jan, 12:00`)));
  await see(page, "Fri 8 Jan, 12:00 to 15:00");
  await touch("touchEnd");
  await agree(page, "Change it");
  await button(page, /^Your booking.*Fri 8 Jan/).tap();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await button(dialog(page), "Cancel").tap();
  await see(dialog(page), /Refund\$30.00/);
  await agree(page, "Cancel it");
  assert.deepEqual(await held(), []);
});

test("what does not fit is grey, and the nearest time that does can be bought", async () => {
  await serve(lab());
  await book(await server.account("bob"), {
    ...TUESDAY,
    instance_type: "p5.48xlarge-2g",
    gpus: undefined,
    count: 7,
  });
  const page = await open(alice, "book?gpus=4");
  await hour(page, "5 Jan, 17:00 CET: 2 GPUs").click();
  await button(page, /^Later/).waitFor();
  assert.equal(await button(page, /^Pay/).count(), 0);
  assert.match(await page.locator(".cell.heat-0").first().getAttribute("aria-label"), /5 Jan, 14:00/);
  await button(page, /^Later/).click();
  await agree(page, "Pay $40.00");
  assert.equal((await held())[0][0], 4);
});

test("a series whose reply is lost is bought once, and can be cancelled by date or whole", async () => {
  await serve(lab());
  const page = await open(alice, "book");
  await hour(page, "5 Jan, 10:00").click();
  await page.getByLabel("Repeat").selectOption("Every Tuesday");
  await page.getByLabel("Last day").fill("2027-01-26");
  await page.route("**/v1/bookings", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await button(page, "Pay $40.00").click();
  await see(page, "It may have gone through");
  await button(page, "Back").click();
  await see(page, "Your earlier request went through");
  assert.equal((await held()).length, 4);

  await button(page, "Cancel").click();
  await agree(page, "Cancel it");
  await see(page, "This was cancelled.");
  await page.goto(`${server.url}/#/book?from=2027-01-12`);
  await mine(page).click();
  await button(dialog(page), "Cancel").click();
  await page.getByLabel("Which dates").selectOption("all");
  await see(dialog(page), /Refund\$30.00/);
  await agree(page, "Cancel 3 dates");
  assert.deepEqual(await held(), []);
});

test("a refund that has shrunk while it was read is shown again", async () => {
  await serve(lab());
  const { id } = await book(alice, TUESDAY);
  const page = await open(alice, `capacity/${id}`);
  await button(page, "Change").click();
  await page.getByLabel("Hours").fill("2");
  await see(dialog(page), /You get back\$40.00/);
  await advance("1d3h");
  await button(page, "Change it").click();
  await see(dialog(page), /You get back\$20.00/);
  assert.equal((await held())[0][2], "2027-01-05T17:00:00Z");
});

test("a booking that starts now shows how to connect, and can be lengthened and given back", async () => {
  await serve(lab());
  await advance("20m");
  const page = await open(alice, "book", { ...PHONE, permissions: ["clipboard-read", "clipboard-write"] });
  await hour(page, "4 Jan, 10:00").tap();
  await agree(page, /^Pay/);
  const [{ id, start, end }] = await alice.reservations();
  assert.equal(start, "2027-01-04T09:20:00Z");
  server.as(alice, "launch", id, "--image-id", "ami-1", "--yes");
  await see(page, /^ssh (\S+@)?10\.0\.1\.[12]$/);
  assert.deepEqual(await cellsOffScreen(page), []);
  await button(page, `Copy berth ssh ${id}`).click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `berth ssh ${id}`);

  await button(page, "Change").click();
  await page.getByLabel("Hours").press("ArrowUp");
  await agree(page, "Change it for $10.00");
  assert.equal(Date.parse((await held())[0][2]) - Date.parse(end), 3_600_000);
  await button(page, "Give back").click();
  await see(dialog(page), "The work on 1 machine ends");
  await advance("1m");
  await agree(page, "Give it back");
  assert.deepEqual(await held(), []);
});

test("the grid follows clock changes and half-hour zones", async () => {
  await serve(lab());
  const page = await open(alice, "book?from=2027-03-22");
  await hour(page, "28 Mar, 03:00 CEST").waitFor();
  assert.equal(await hour(page, "28 Mar").count(), 23);
  await page.goto(`${server.url}/#/book?from=2027-10-18`);
  await button(page, "Next week").click();
  await hour(page, "31 Oct, 02:00 CET").click();
  assert.equal(await page.locator('.cell[aria-label*="31 Oct"]').count(), 25);
  await agree(page, "Pay $10.00");
  assert.deepEqual(await held(), [[1, "2027-10-31T01:00:00Z", "2027-10-31T02:00:00Z"]]);

  await page.context().close();
  await serve(lab("Asia/Kolkata"));
  const india = await open(alice, "book");
  await hour(india, "5 Jan, 14:00").click();
  await agree(india, "Pay $10.00");
  assert.deepEqual(await held(), [[1, "2027-01-05T08:30:00Z", "2027-01-05T09:30:00Z"]]);
});

test("the feed's address works without signing in", async () => {
  await serve(lab());
  const { id } = await book(alice, TUESDAY);
  const page = await open(alice, "capacity");
  await button(page, "Calendar feed").click();
  const feed = await fetch(await dialog(page).locator("pre").textContent());
  assert.match(await feed.text(), RegExp(`UID:${id}@berth[^]*DTSTART:20270105T130000Z[^]*SUMMARY:2 × H100`));
});

test("the operator's calendar draws sizes as shares, steps through weeks and filters by account", async () => {
  await serve(lab());
  await book(alice, TUESDAY);
  await book(await server.account("bob"), { ...TUESDAY, gpus: 8, start: "2027-01-12T14:00:00+01:00" });
  const page = await open(server.operator, "calendar?days=14");
  const bars = page.locator(".gantt .bar");
  await bars.nth(1).waitFor();
  const [part, whole] = await bars.evaluateAll((all) => all.map((bar) => parseFloat(bar.style.height)));
  assert.equal(part / whole, 2 / 8);
  await button(page, "Next week").click();
  await see(page.locator(".axis span").first(), "11 Jan");
  assert.equal(await bars.count(), 1);
  await page.getByLabel("Account").selectOption("alice");
  await button(page, "List 1 hold").click();
  await see(page, "2 GPUs in 1 part");
  assert.equal(await bars.count(), 0);
});

test("Health names everyone on a shared node", async () => {
  await serve(lab());
  for (const account of [alice, await server.account("bob")]) {
    const { id } = await book(account, { gpus: 2, start: "2027-01-04T09:00:00Z", seconds: 3600 });
    server.as(account, "launch", id, "--count", "1", "--image-id", "ami-1", "--yes");
  }
  const page = await open(server.operator, "health");
  await button(page, "h1 alice, bob").click();
  await see(dialog(page), /alice \(i-\w+, GPU 0, 1\); bob \(i-\w+, GPU 2, 3\)/);
});
