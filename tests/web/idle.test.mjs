// Lending, sharing, and what the pages say of capacity that goes unused.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import {
  advance,
  alice,
  button,
  dialog,
  grantCluster,
  open,
  P5,
  row,
  see,
  serve,
  server,
  visit,
} from "./fixture.mjs";
import { checkLooks } from "./support.mjs";

const lab = (policy = "") => `
prices: {p5.48xlarge: 80}
islands:
  - {name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[1-2]"}
policy: {price_floor: 1, price_ceiling: 1, block_step: 1h, ${policy}}
`;
const NOW = { ...P5, count: 2, start: "2027-01-04T09:00:00Z", seconds: 8 * 3600 };
const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };

const book = async (account) => (await account.api("POST", "/v1/bookings", NOW)).reservations[0];
const launch = (account, id) =>
  server.as(account, "launch", id, "--count", "1", "--image-id", "ami-1", "--yes");
const card = (page, name) => page.getByRole("region", { name });

async function agree(page, verb) {
  await button(dialog(page), verb).click();
  await dialog(page).waitFor({ state: "detached" });
}

test("a holder lends, sees what is borrowed and credited, and stops", async () => {
  await serve(lab());
  await grantCluster();
  const bob = await server.account("bob");
  const { id } = await book(bob);
  const page = await open(bob, `capacity/${id}`);
  await button(page, "Lend").click();
  await see(dialog(page), "You are credited 50% of what a borrower pays");
  await page.getByLabel("Nodes at most").fill("1");
  await agree(page, "Lend");
  await see(card(page, "Lending"), "Up to 1 idle node");

  await server.operator.api("PUT", "/v1/clusters/train/nodes", { nodes: [{ name: "h1" }, { name: "h2" }] });
  const shape = { accelerator: "H100", gpus: 8, millicpus: 1000, memory_mib: 1024 };
  const pod = { namespace: "ml", name: "sweep", uid: "1" };
  const slot = await server.operator.api("POST", "/v1/clusters/train/slots", { pod, shape });
  assert.equal(slot.interruptible, true);
  await advance("1h");
  await page.reload();
  await see(card(page, "Lending"), "8 of 16 GPUs");
  const paid = Number((await alice.api("GET", "/v1/bill")).total.usage);
  assert.ok(paid > 0);
  await see(card(page, "Lending"), `$${(paid / 2).toFixed(2)} credited`);
  await checkLooks(page, "lending");
  await button(page, "Stop lending").click();
  await agree(page, "Stop it");
  assert.equal((await bob.reservations())[0].lending.count, 0);
  await visit(page, "bill?by=kind");
  await see(row(page, /lending-credit/), "A share of what borrowers paid");
});

test("a guest sees its own terms before it launches, and the holder what it earns", async () => {
  await serve(lab());
  const [bob, carol] = [await server.account("bob"), await server.account("carol")];
  const { id } = await book(alice);
  await alice.api("POST", `/v1/reservations/${id}/share`, { add: ["carol"] });
  const page = await open(alice, `capacity/${id}`, PHONE);
  await button(page, "Share").click();
  await dialog(page).getByLabel("Account").fill("bob");
  await page.getByLabel("Nodes at most").fill("1");
  await page.getByLabel("Rate").fill("30");
  await agree(page, "Share it");

  const guest = await open(bob, `capacity/${id}`);
  await see(card(guest, "Your terms as a guest"), "Up to 1 node at one time");
  await see(guest, "$30.00 a node-hour to its holder");
  await see(guest, "--count 1");
  assert.doesNotMatch(await guest.locator("main").innerText(), RegExp(`${carol.id}|Lending|Sharing`));
  launch(bob, id);
  await advance("2h");
  await see(card(guest, "Machines"), "$30.00");
  assert.equal(await guest.getByLabel("Launch command").count(), 0);

  await page.reload();
  await see(card(page, "Sharing"), "$60.00 credited");
  await checkLooks(page, "sharing");
  await button(row(page, bob.id), "Terms").click();
  await page.getByLabel("Nodes at most").fill("");
  await agree(page, "Save");
  await button(row(page, carol.id), "Remove").click();
  await agree(page, "Stop sharing");
  assert.deepEqual((await alice.reservations())[0].guests, [
    { account_id: bob.id, max_count: null, rate: "30.00", used: 1 },
  ]);
});

test("each sale states what becomes of it unused, and a no-show is warned with its deadline", async () => {
  await serve(lab("no_show_after: 1h, reclaim_idle_after: 4h, lend_by_default: true"));
  await grantCluster();
  const operator = await open(server.operator, "accounts");
  await button(row(operator, /alice.*Limits/), "Limits").click();
  await operator.getByLabel("Never take back").check();
  await agree(operator, "Save");

  const page = await open(alice, "book");
  const stated = async (place) => {
    await visit(page, place);
    await page.reload();
    await button(page, /^Review/)
      .first()
      .click();
    await dialog(page).locator("button.primary").waitFor();
    const text = await dialog(page).innerText();
    await agree(page, "Back");
    return [/1h after its start/, /idle for 4h, though your account is exempt/, /slots are lent/].map(
      (words) => words.test(text),
    );
  };
  assert.deepEqual(await stated("book/blocks?by=day"), [true, true, true]);
  assert.deepEqual(await stated("book/reservations"), [false, true, true]);
  assert.deepEqual(await stated("book/pods"), [false, true, false]);
  assert.deepEqual(await stated("book/subscriptions"), [false, false, true]);

  await book(alice);
  await visit(page, "capacity");
  await advance("30m");
  await see(page, /Released at Mon,? 4 Jan, 10:00 UTC unless something runs/);
  await page.getByRole("link", { name: "2 × p5.48xlarge" }).click();
  await see(page, "A borrower's work does not count");
  await see(page, /GPUs busyNot measured/);
  await advance("30m");
  await see(page, "It was released, because nothing had run in it");
});

/** What Prometheus would answer if it had scraped each GPU every second, and always found the same. */
function matrix(percents) {
  const now = Math.floor(Date.now() / 1000);
  const result = Object.entries(percents).flatMap(([Hostname, percent]) =>
    Array.from({ length: 8 }, (_, gpu) => ({
      metric: { __name__: "DCGM_FI_DEV_GPU_UTIL", Hostname, gpu: String(gpu) },
      values: Array.from({ length: 60 }, (_, at) => [now - 59 + at, String(percent)]),
    })),
  );
  return JSON.stringify({ status: "success", data: { resultType: "matrix", result } });
}

test("busy and idle bookings show as measured, and the operator is told when Prometheus fails", async (t) => {
  await serve(lab("reclaim_idle_after: 10s").replace("h[1-2]", "h[1-3]"), { sandbox: false });
  const reserve = () => alice.api("POST", "/v1/reservations", { ...P5, count: 1 });
  const [busy, left] = [await reserve(), await reserve()];
  for (const { id } of [busy, left]) launch(alice, id);
  await alice.api("POST", `/v1/reservations/${left.id}/cancel`, {});
  const idle = await reserve();
  // It fails from the warning on, so nothing is taken back, however slowly the pages load.
  const prometheus = createServer(async (_, reply) => {
    const { activity } = await alice.api("GET", `/v1/reservations/${idle.id}`).catch(() => ({}));
    if (activity?.reclaim_at) reply.writeHead(503).end();
    else reply.end(matrix({ h1: 70, h2: 0 }));
  }).listen(0, "127.0.0.1");
  t.after(() => prometheus.close());
  await once(prometheus, "listening");
  const url = `http://127.0.0.1:${prometheus.address().port}`;
  await server.operator.api("PUT", "/v1/admin/prometheus", { url, interval_seconds: 1 });

  const page = await open(alice, "capacity");
  await see(page, /Taken back at .* if it stays idle/);
  await see(page, "70% busy");
  await see(row(page, /h2/), /Stopped at .* if it stays idle/);
  await visit(page, `capacity/${idle.id}`);
  await see(page, /Its GPUs have been idle since .* it is taken back at/);
  await checkLooks(page, "an idle booking");
  const operator = await open(server.operator, "accounts");
  await operator.getByRole("link", { name: "Use is not measured" }).click();
  await see(card(operator, "Measured use"), "Prometheus answered with status 503");
});
