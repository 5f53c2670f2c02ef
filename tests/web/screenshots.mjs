// Run by scripts/screenshots, with the folder to write to.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { clockFrom, launchBrowser, settled } from "./support.mjs";

// A Monday in the middle of a month, so that the week is all ahead and the month has a past.
const TODAY = Date.parse("2027-01-18T12:00:00Z");
const WIDTH = 1280;

const folder = mkdtempSync(join(tmpdir(), "berth-screenshots-"));
writeFileSync(join(folder, "clock"), `${Math.round((TODAY - Date.now()) / 1000)}\n`.replace(/^\d/, "+$&"));
const env = { ...process.env, ...clockFrom(join(folder, "clock")) };
const demo = spawn(process.env.BERTH, ["demo"], { env, stdio: ["ignore", "pipe", "inherit"] });
const exited = once(demo, "exit");

/** For the member and the operator, the line that `berth demo` gives to paste. */
async function linesToPaste() {
  const lines = [];
  for await (const line of createInterface(demo.stdout)) {
    lines.push(...(line.match(/(?<=: {2})\. .*/) ?? []));
    if (lines.length === 2) return lines;
  }
  throw new Error("berth demo did not start");
}

const berth = (line, words) =>
  execFileSync("sh", ["-c", `${line} && "$BERTH" ${words}`], { env, encoding: "utf8", stdio: "pipe" }).trim();

async function signedIn(browser, line) {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 500 }, timezoneId: "UTC" });
  await page.goto(berth(line, "console"));
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  return page;
}

async function visit(page, place) {
  await page.goto(new URL(`/#/${place}`, page.url()).href);
  // Until the page is loaded afresh, the last one would pass for settled.
  await page.reload();
  await page.getByText("Live", { exact: true }).waitFor();
  await settled(page);
}

const save = (page, name, options) =>
  page.screenshot({ path: join(process.argv[2], `console-${name}.png`), ...options });

async function whole(page, place, name, height = 1400) {
  await visit(page, place);
  await save(page, name, { fullPage: true, clip: { x: 0, y: 0, width: WIDTH, height } });
}

async function sharing(page) {
  await visit(page, "capacity");
  await page.getByRole("link", { name: "detector" }).first().click();
  const card = (name) => page.getByRole("region", { name, exact: true });
  for (const name of ["Lending", "Sharing"]) await card(name).getByText("credited by").waitFor();
  await settled(page);
  const [first, last] = [await card("Lending").boundingBox(), await card("Sharing").boundingBox()];
  const clip = { x: 0, y: first.y - 12, width: WIDTH, height: last.y + last.height - first.y + 24 };
  await save(page, "sharing", { fullPage: true, clip });
}

async function waiting(page) {
  await page.setViewportSize({ width: WIDTH, height: 940 });
  await visit(page, "book?model=L40S&gpus=16");
  await page.getByRole("button", { name: /^\w+,? 19 Jan, 14:00.*free/ }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Join the wait list" }).click();
  await page.getByLabel("Latest hour").selectOption({ label: "15:00" });
  await page.getByText("14:00 to 15:00").waitFor();
  await page.getByText("Place in line").waitFor();
  await save(page, "wait");
}

let browser;
try {
  const [asMember, asOperator] = await linesToPaste();
  const asUser = (user) => {
    const key = JSON.parse(berth(asOperator, `key create laptop --account vision --user ${user} -o json`));
    return `${asMember} && AWS_ACCESS_KEY_ID=${key.access_key_id} AWS_SECRET_ACCESS_KEY='${key.secret_access_key}'`;
  };
  browser = await launchBrowser();

  await whole(await signedIn(browser, asOperator), "calendar", "calendar", 1120);
  const admin = await signedIn(browser, asUser("lead"));
  await whole(admin, "people", "people");
  await whole(admin, "budgets", "budgets");
  // The demo's own member has no bookings to show.
  const member = await signedIn(browser, asUser("engineer"));
  await whole(member, "book?by=day&type=p5.48xlarge&zone=us-east-1a&count=8", "book", 1292);
  await whole(member, "book?model=L40S", "week");
  await sharing(admin);
  await waiting(member);
} finally {
  await browser?.close();
  demo.kill();
  await exited;
  rmSync(folder, { recursive: true });
}
