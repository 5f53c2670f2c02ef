// A Slurm cluster's bookings and leases. The test stands in for its controller.

import assert from "node:assert/strict";
import { test } from "node:test";
import { advance, alice, button, dialog, open, row, see, serve, server, visit } from "./fixture.mjs";
import { checkLooks } from "./support.mjs";

const LAB = `
prices: {p5.48xlarge: 80}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-4]", sizes: [2, 4]}
policy: {price_floor: 1, price_ceiling: 1, block_step: 1h, turnaround: 5m, terminate_before: 5m, warn_before: 15m}
`;
const PAST = "2020-01-01T00:00:00Z";

/** Gives the function that reports again. The queue has every node, by default for the sandbox's first twelve hours. */
async function serveQueue(fleet = LAB, { sandbox = true, until = "2027-01-04T21:00:00Z" } = {}) {
  await serve(fleet, { sandbox });
  await server.operator.api("POST", "/v1/admin/clusters", { name: "hpc", scheduler: "slurm" });
  await server.operator.api("PUT", "/v1/admin/clusters/hpc/grants/ada", { account: "alice" });
  const lease = { lease_until: until, fenced_from: PAST };
  const nodes = ["h1", "h2", "h3", "h4"].map((name) => ({ name, ...lease }));
  const report = () =>
    server.operator.api("PUT", "/v1/clusters/hpc/queue", { nodes, bookings: [], watched_since: PAST });
  await report();
  return report;
}

test("a booking is made into Slurm, and its sbatch line can be copied", async () => {
  const report = await serveQueue();
  const page = await open(alice, "book?gpus=2", { permissions: ["clipboard-read", "clipboard-write"] });
  await button(page, /^\w+,? 4 Jan, 14:00/).click();
  await see(dialog(page), "Slurm's queue has the nodes until");
  assert.equal(await dialog(page).getByLabel("Cluster").inputValue(), "");
  await dialog(page).getByLabel("Cluster").selectOption("hpc");
  await button(dialog(page), /^Later: .*8 GPUs/).click();
  await see(dialog(page), "handed to hpc");
  await button(dialog(page), /^Pay/).click();
  await dialog(page).waitFor({ state: "detached" });

  await report();
  const [{ id, associations }] = await alice.reservations();
  await visit(page, `capacity/${id}`);
  const line = page.getByRole("group", { name: "Submit on hpc" });
  await button(line, "Copy").click();
  await button(line, "Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), associations[0].sbatch);
  await row(page, `hpc 0 of 1 Waiting ${associations[0].nodes[0]}`).waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /berth ssh|run-instances/);
  await checkLooks(page, "a booking in Slurm");
  await page.setViewportSize({ width: 390, height: 844 });
  await checkLooks(page, "a booking in Slurm, on a phone");

  await button(page, "Associate a cluster").click();
  await dialog(page).getByLabel("Nodes").fill("0");
  await see(dialog(page), "takes 1 node from hpc, and ends the jobs that run there");
});

test("where only whole nodes are sold, a booking goes to one's Slurm cluster unless one says not", async () => {
  await serveQueue(LAB.replace(", sizes: [2, 4]", ""));
  const page = await open(alice, "book?gpus=8");
  await button(page, /^\w+,? 5 Jan, 14:00/).click();
  await see(dialog(page), "handed to hpc");
  await dialog(page).getByLabel("Cluster").selectOption("");
  await see(dialog(page), "Machines are ended");
});

test("the operator sees leases as the queue's, and not as sales", async () => {
  await serveQueue();
  await advance("2h");
  const page = await open(server.operator, "calendar");
  await see(page, "0 of 4 sold now · 4 leased");
  assert.deepEqual((await page.locator(".figures > div").allTextContents()).slice(1, 4), [
    "Sold now0",
    "Occupied now0",
    "Leased now4",
  ]);
  await button(page, "List 1 hold").click();
  await row(page, "Slurm's queue 4 nodes, leased to hpc").waitFor();
  await checkLooks(page, "calendar");

  await visit(page, "usage");
  await see(page, "Leased to Slurm64 100%");
  await visit(page, "health");
  await button(page, "h1 queue of hpc").waitFor();
  await checkLooks(page, "health");
  await button(page, "h1 queue of hpc").click();
  await see(dialog(page), "Slurm's queue has it until 4 Jan 2027, 21:05 UTC");
});

test("a silent controller is on Health, and whoever would pay for its cluster is warned", async () => {
  const SILENT = "The controller of hpc has not reported";
  const inAnHour = new Date(Date.now() + 3_600_000).toISOString().replace(/\.\d+/, "");
  const report = await serveQueue(LAB, { sandbox: false, until: inAnHour });
  const health = await open(server.operator, "health");
  await see(health, "Every promise can be kept");

  server.stepClock(180);
  await health.reload();
  await see(health, SILENT);
  await see(health, "No promise lacks nodes, but see above");
  await checkLooks(health, "a silent controller");

  const page = await open(alice, "book?gpus=8");
  await button(page, "Next week").click();
  await button(page, /^\w+,? \d+ \w+, 14:00/)
    .last()
    .click();
  await see(dialog(page), "Machines are ended");
  assert.doesNotMatch(await dialog(page).innerText(), RegExp(SILENT));
  await dialog(page).getByLabel("Cluster").selectOption("hpc");
  await see(dialog(page), SILENT);
  await button(dialog(page), /^Pay/).click();
  await dialog(page).waitFor({ state: "detached" });

  const [{ id }] = await alice.reservations();
  await visit(page, `capacity/${id}`);
  await button(page, "Associate a cluster").click();
  await see(dialog(page), SILENT);

  await report();
  await health.reload();
  await see(health, "Every promise can be kept");
});
