// The operator's page of where the fleet's hours went.

import assert from "node:assert/strict";
import { test } from "node:test";
import { advance, alice, open, P5, row, see, server } from "./fixture.mjs";
import { checkLooks } from "./support.mjs";

const card = (page, name) => page.getByRole("region", { name });

test("the hours sum to the fleet, and what waits says what to buy", async () => {
  await alice.api("POST", "/v1/reservations", { ...P5, count: 12 });
  await server.operator.api("POST", "/v1/admin/nodes/h16/fail", {});
  for (const start_by of ["2027-01-05T12:00:00Z", "2027-01-20T12:00:00Z"])
    await alice.api("POST", "/v1/wait-list", { ...P5, count: 4, seconds: 86_400, start_by });
  await advance("50h");
  const page = await open(server.operator, "usage");
  const went = card(page, "Where the hours went");
  await see(went, "6,400 GPU-hours so far");
  assert.deepEqual(await went.locator(".figures > div").allTextContents(), [
    "Worked0 0%",
    "Booked but idle4,800 75%",
    "Lent0 0%",
    "Unsold1,200 19%",
    "Down400 6%",
  ]);
  await see(went, "768 GPU-hours expired on the wait list");
  await see(went, "Not measured");
  assert.doesNotMatch(await went.textContent(), /% busy/);
  await row(card(page, "What to buy next"), "p5.48xlarge us-east-1a 768 4 nodes 2d 2h").waitFor();
  await see(card(page, "Sales, with time to come"), "they run to the end of 31 Jan 2027");
  await row(card(page, "Figures, with time to come"), "All 31 days").waitFor();
  await checkLooks(page, "usage");

  await page.getByLabel("Month").fill("2027-02");
  await see(page, "The fleet has had no GPU-hours in these days.");
  await page.getByLabel("Month").fill("2026-12");
  await page.getByRole("region", { name: "Sales", exact: true }).waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /time to come/);
});

// A sandbox measures nothing and has no past, so these two are put into the server's reply.
test("it says how busy the GPUs were, and since when down time is known", async () => {
  await advance("10h");
  const page = await open(server.operator, "");
  await page.route("**/v1/admin/usage?*", async (route) => {
    const json = await server.operator.api("GET", "/v1/admin/usage?month=2027-01");
    Object.assign(json.gpu_hours, { measured: 80, measured_idle: 80, busy_percent: 0 });
    await route.fulfill({ json: { ...json, down_known_from: "2027-01-04T12:00:00Z" } });
  });
  await page.getByRole("link", { name: "Usage" }).click();
  await see(page, "0% busy over the 80 GPU-hours that ran and were measured");
  await see(page, "Down time has been kept only since 4 Jan 2027, 12:00 UTC");
});
