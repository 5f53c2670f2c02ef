// A real server and Debian's Chromium, for the console's tests and its benchmark.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import axe from "axe-core";
import { chromium } from "playwright-core";

export function launchBrowser() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  // No name but loopback's address resolves, so neither the page nor the browser can reach anything else.
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/** One key, and a session of its own for setting things up and checking them. */
async function signedIn(url, key) {
  const json = { "Content-Type": "application/json" };
  const reply = await fetch(`${url}/v1/session`, {
    method: "POST",
    headers: json,
    body: JSON.stringify(key),
  });
  const me = await reply.json();
  const headers = {
    ...json,
    Cookie: reply.headers.get("Set-Cookie").split(";")[0],
    "X-CSRF-Token": me.csrf_token,
  };
  const api = async (method, path, body) => {
    const answer = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await answer.text();
    assert.ok(answer.ok, `${method} ${path}: ${text}`);
    return JSON.parse(text);
  };
  const buyBlock = async (wish, tags = {}) => {
    const { offerings } = await api("GET", `/v1/block-offerings?${new URLSearchParams(wish)}`);
    return offerings[0] && api("POST", "/v1/blocks", { offering_id: offerings[0].offering_id, tags });
  };
  const reservations = async () => (await api("GET", "/v1/reservations")).reservations;
  return { ...key, id: me.account_id, api, buyBlock, reservations };
}

/** The variables with which a process takes its wall clock's offset from `file`, and keeps its uptime true. */
export function clockFrom(file) {
  // Debian keeps it in a folder for the architecture, and conda-forge beside the folder of its programs.
  const folders = [
    ...readdirSync("/usr/lib").map((name) => `/usr/lib/${name}`),
    ...process.env.PATH.split(":").map((programs) => `${programs}/../lib`),
  ];
  const library = folders.map((folder) => `${folder}/faketime/libfaketimeMT.so.1`).find(existsSync);
  assert(library, "libfaketime is missing");
  return {
    LD_PRELOAD: library,
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
  };
}

/** A server that is no `sandbox` has a wall clock of its own, which `stepClock` sets. */
export async function startServer(fleet, { sandbox = true } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "berth-web-"));
  const stepClock = (seconds) => {
    writeFileSync(join(folder, "clock.new"), `${seconds < 0 ? "" : "+"}${seconds}\n`);
    renameSync(join(folder, "clock.new"), join(folder, "clock"));
  };
  stepClock(0);
  writeFileSync(join(folder, "fleet.yaml"), fleet);
  const env = {
    HOME: folder,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SHARED_CREDENTIALS_FILE: join(folder, "data/credentials"),
    AWS_REGION: "us-east-1",
  };
  const words = "serve --fleet fleet.yaml --data data --listen 127.0.0.1:0 --log-level warning".split(" ");
  if (sandbox) words.push("--sandbox-clock", "2027-01-04T09:00:00Z");
  const child = spawn(process.env.BERTH, words, {
    cwd: folder,
    env: sandbox ? env : { ...env, ...clockFrom(join(folder, "clock")) },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  assert.match(String(line), /^listening on /);
  const url = line.split(" ").at(-1);
  const credentials = readFileSync(env.AWS_SHARED_CREDENTIALS_FILE, "utf8");
  const [access_key_id, secret_access_key] = [...credentials.matchAll(/= *(\S+)/g)].map((match) => match[1]);
  const operator = await signedIn(url, { access_key_id, secret_access_key });
  return {
    url,
    operator,
    stepClock,
    limitFiles: (bytes) => execFileSync("prlimit", [`--pid=${child.pid}`, `--fsize=${bytes}:`]),
    berth: (...args) =>
      execFileSync(process.env.BERTH, args, { env: { ...env, AWS_ENDPOINT_URL: url }, encoding: "utf8" }),
    as: (key, ...args) =>
      execFileSync(process.env.BERTH, args, {
        env: {
          ...env,
          AWS_ENDPOINT_URL: url,
          AWS_ACCESS_KEY_ID: key.access_key_id,
          AWS_SECRET_ACCESS_KEY: key.secret_access_key,
        },
        encoding: "utf8",
        stdio: "pipe",
      }),
    account: async (name) => {
      const made = await operator.api("POST", "/v1/admin/accounts", { name });
      return signedIn(url, { access_key_id: made.access_key_id, secret_access_key: made.secret_access_key });
    },
    person: async (account, name, role, email) => {
      const made = await account.api("POST", "/v1/users", { name, role, email });
      return signedIn(url, { access_key_id: made.access_key_id, secret_access_key: made.secret_access_key });
    },
    stop: async () => {
      child.kill();
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}

export async function signIn(page, url, account) {
  await page.goto(url);
  await page.getByLabel("Access key ID").fill(account.access_key_id);
  await page.getByLabel("Secret access key").fill(account.secret_access_key);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

export async function settled(page) {
  await page.locator("h1").waitFor();
  await page.waitForFunction(() => !document.querySelector(".loading"));
}

/** A table that scrolls within its card leaves the page narrow enough, and its last columns unseen. */
export function cellsOffScreen(page) {
  return page
    .locator("table:not(.heat-map) td")
    .evaluateAll((cells) =>
      cells.filter((cell) => cell.getBoundingClientRect().right > innerWidth).map((cell) => cell.textContent),
    );
}

/** The sums at the top of a page that run over more than one line. */
function brokenSums(page) {
  return page.locator(".figures dd", { hasText: /^-?\$/ }).evaluateAll((sums) =>
    sums
      .filter((sum) => {
        const text = document.createRange();
        text.selectNodeContents(sum);
        return text.getClientRects().length > 1;
      })
      .map((sum) => sum.textContent),
  );
}

export async function seriousFindings(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

/** Fails if the page has a serious fault for a screen reader, or does not fit its window. */
export async function checkLooks(page, where) {
  await settled(page);
  assert.deepEqual(await seriousFindings(page), [], where);
  assert.ok(
    await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
    `${where} is too wide`,
  );
  if (page.viewportSize().width < 720) assert.deepEqual(await cellsOffScreen(page), [], where);
  assert.deepEqual(await brokenSums(page), [], where);
}
