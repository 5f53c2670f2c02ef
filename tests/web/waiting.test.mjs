// The wait list. The sandbox starts on Monday 4 January 2027 at 09:00 UTC.

import assert from "node:assert/strict";
import { test } from "node:test";
import { advance, alice, button, dialog, open, P5, row, see, serve, server, visit } from "./fixture.mjs";
import { checkLooks } from "./support.mjs";

const lab = (policy, price = 80) => `
prices: {p5.48xlarge: ${price}}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-2]"}
policy: {price_floor: 1, price_ceiling: 1, free_cancellation: 1h, ${policy}}
`;
const HOURLY = "block_step: 1h, time_zone: Europe/Berlin";
const TUESDAY = { gpus: 16, start: "2027-01-05T14:00:00+01:00", seconds: 4 * 3600 };
const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
const JOIN = "Join the wait list";

const waiting = async (account) => (await account.api("GET", "/v1/wait-list")).requests;
const windows = async () => (await waiting(alice)).map((it) => [it.start, it.start_by, it.seconds / 3600]);
const card = (page, name) => page.getByRole("region", { name });

/** Gives a way to cancel it. */
async function sellOut(wish) {
  const bob = await server.account("bob");
  const { id } = (await bob.api("POST", "/v1/bookings", wish)).reservations[0];
  return () => bob.api("POST", `/v1/reservations/${id}/cancel`, {});
}

async function join(page, verb = /^Join, to pay/) {
  await button(dialog(page), verb).click();
  await see(page, "It is on the wait list");
}

test("hours with no room are waited for, and the request's page becomes its block's", async () => {
  await serve(lab(`${HOURLY}, no_show_after: 30m`));
  const cancel = await sellOut(TUESDAY);
  await (await server.account("carol")).api("POST", "/v1/wait-list", { ...TUESDAY, gpus: 8 });
  const page = await open(alice, "book?gpus=8");
  await button(page, /^\w+,? 5 Jan, 14:00.*free/).click();
  await button(dialog(page), JOIN).click();
  await page.getByLabel("Latest hour").selectOption({ label: "16:00" });
  await see(dialog(page), "Any time from Tue 5 Jan, 14:00 to 16:00 CET");
  await see(dialog(page), /Place in line2/);
  await see(dialog(page), "It is released if nothing has run in it 30m after its start");
  await page.getByLabel("Highest cost").fill("79");
  await see(dialog(page), "never costs less than $80");
  await page.getByLabel("Highest cost").fill("90");
  await page.getByLabel("Name").fill("<b>sweep");
  await checkLooks(page, "joining");
  await join(page, "Join, to pay up to $90.00");
  assert.deepEqual(await windows(), [["2027-01-05T13:00:00Z", "2027-01-05T15:00:00Z", 1]]);
  assert.equal((await waiting(alice))[0].max_total, "90.00");
  await page.getByRole("heading", { name: "<b>sweep" }).waitFor();

  await cancel();
  await see(page, "Booked. It is yours from 5 Jan 2027, 14:00 CET");
  await see(page, /Fee\$80.00/);
});

test("a window that has room is shown as a booking, with its date and cost and no place in line", async () => {
  await serve(lab(HOURLY));
  await sellOut(TUESDAY);
  const page = await open(alice, "book?gpus=8");
  await button(page, /^\w+,? 5 Jan, 14:00.*free/).click();
  await button(dialog(page), JOIN).click();
  await page.getByLabel("Latest hour").selectOption({ label: "20:00" });
  await see(dialog(page), "it is booked at once");
  await see(dialog(page), "Tue 5 Jan, 18:00 to 19:00 CET");
  assert.doesNotMatch(await dialog(page).innerText(), /Place in line/);
  await checkLooks(page, "booked at once");
  await button(dialog(page), "Book it for $80.00").click();
  await see(page, "Booked. It is yours from 5 Jan 2027, 18:00 CET");
});

test("a sold-out day is waited for from the heat map, from the offerings, and in place of a reservation", async () => {
  await serve(lab("booking_horizon: 14d"));
  await sellOut({ ...P5, count: 2, start: "2027-01-06T11:30:00Z", seconds: 2 * 86_400 });
  const page = await open(alice, "book?length=1");
  await see(page, "Per GPU-hour");
  assert.equal(await button(page, JOIN).count(), 0);
  await button(page, /, 6 Jan: 0 nodes/).click();
  await button(card(page, "What is free"), JOIN).click();
  await join(page);
  await page.goBack();
  await see(page, "There is no room for that before 8 Jan");
  await button(card(page, "Offerings"), JOIN).click();
  await join(page);

  await visit(page, "book/reservations");
  await page.getByLabel("Starts").fill("2027-01-06T15:00");
  await page.getByLabel("Ends").fill("2027-01-07T15:00");
  await button(page, "Review").click();
  await button(dialog(page), JOIN).click();
  await join(page);
  assert.deepEqual(await windows(), [
    ["2027-01-06T11:30:00Z", "2027-01-06T11:30:00Z", 24],
    ["2027-01-06T11:30:00Z", "2027-01-07T11:30:00Z", 24],
    ["2027-01-06T11:30:00Z", "2027-01-06T11:30:00Z", 48],
  ]);
});

test("a free fleet with nothing on offer is waited for, with no word of money, until the list is closed", async () => {
  await serve(lab("booking_horizon: 14d", 0));
  await (await server.account("bob")).api("POST", "/v1/reservations", { ...P5, count: 2 });
  const page = await open(alice, "book", PHONE);
  await see(page, "No island has room for that");
  await button(card(page, "Offerings"), JOIN).click();
  await button(dialog(page), "Join").waitFor();
  assert.doesNotMatch(await dialog(page).innerText(), /\$|charged|credited/);
  await checkLooks(page, "joining");
  await join(page, "Join");
  assert.deepEqual(await windows(), [["2027-01-04T09:00:00Z", "2027-01-31T11:30:00Z", 168]]);

  await server.operator.api("PUT", "/v1/admin/fleet", { fleet: lab("wait_list_limit: 0", 0) });
  await page.goBack();
  await see(page, "No island has room for that");
  assert.equal(await button(page, JOIN).count(), 0);
});

test("requests say why they were passed over, and end by their owner, the operator or the clock", async () => {
  await serve(lab(HOURLY));
  const cancel = await sellOut(TUESDAY);
  for (const Name of ["first", "second", "third"])
    await alice.api("POST", "/v1/wait-list", { ...TUESDAY, tags: { Name } });
  const operator = await open(server.operator, "wait-list");
  await see(card(operator, "What to buy next"), "48 GPUs");
  await checkLooks(operator, "the operator's list");
  await button(operator, "Revoke: second").click();
  await operator.getByLabel("Reason").fill("A duplicate");
  const sent = operator.waitForRequest("**/v1/admin/revocations");
  await button(operator, "Revoke it").click();
  assert.equal((await sent).postDataJSON().only_if_waiting, true);
  await see(card(operator, "What to buy next"), "32 GPUs");

  await server.operator.api("PATCH", `/v1/admin/accounts/${alice.id}`, { quotas: { gpus: 8 } });
  await cancel();
  const page = await open(alice, "capacity?history=1", PHONE);
  await see(row(page, /^(Request )?first/), "There was room, but it would have gone over a quota");
  const place = row(page, /third/).locator('[data-label="Place in line"]');
  assert.equal(await place.textContent(), "2");
  await checkLooks(page, "my requests");
  await button(page, "Leave: first").click();
  await button(page, "Leave it").click();
  await see(place, "1");
  await advance("2d");
  await see(row(page, /third/), "expired");
  await see(operator, "Nobody waits");
});
