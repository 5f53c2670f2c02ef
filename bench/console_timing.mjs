// Run by bench/console.

import { launchBrowser, signIn, startServer } from "../tests/web/support.mjs";

const [ISLANDS, BOOKINGS, LOADS] = [64, 5000, 9];
const islands = Array.from(
  { length: ISLANDS },
  (_, n) =>
    `  - {name: i${n}, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "i${n}-[1-128]"}`,
);
const server = await startServer(
  `prices: {p5.48xlarge: 50}\npolicy: {account_block_limit: 8192}\nislands:\n${islands.join("\n")}`,
);
const browser = await launchBrowser();
try {
  const accounts = await Promise.all(Array.from({ length: 20 }, (_, n) => server.account(`team-${n}`)));
  const book = (n) =>
    accounts[n % accounts.length].buyBlock({
      count: 1 + ((n * 7) % 19),
      days: 1 + ((n * 5) % 9),
      earliest_start: new Date(Date.UTC(2027, 0, 5 + (n % 50))).toISOString(),
    });
  for (let n = 0; n < BOOKINGS; n++) if (!(await book(n))) throw new Error(`booking ${n} found no room`);

  const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 } })).newPage();
  await signIn(page, `${server.url}/#/calendar?days=56`, server.operator);
  const times = [];
  for (let load = 0; load < LOADS; load++) {
    await page.reload({ waitUntil: "commit" });
    await page.waitForFunction(
      (count) => globalThis.document.querySelectorAll(".gantt .bar").length >= count,
      BOOKINGS,
    );
    times.push(
      await page.evaluate(
        () =>
          new Promise((painted) =>
            globalThis.requestAnimationFrame(() => setTimeout(() => painted(performance.now()))),
          ),
      ),
    );
  }
  times.sort((a, b) => a - b);
  console.log(
    `From navigation to paint: median ${times[LOADS >> 1].toFixed(0)} ms, worst ${times.at(-1).toFixed(0)} ms`,
  );

  const replies = await Promise.all(
    ["/", "/console.js", "/console.css", "/icon.svg"].map((path) => fetch(server.url + path)),
  );
  const bytes = replies.reduce((sum, reply) => sum + Number(reply.headers.get("Content-Length")), 0);
  console.log(`The bundle, compressed: ${(bytes / 1000).toFixed(1)} kB`);
} finally {
  await browser.close();
  await server.stop();
}
