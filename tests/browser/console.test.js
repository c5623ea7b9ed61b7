// The console in real Chromium, as a presenter uses it.
//
// CASCADE names the binary, and CHROMIUM the browser. With SCREENSHOTS set to a folder, the page is
// saved there at laptop and projector sizes.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;
const LAPTOP = { width: 1366, height: 768 };
const PROJECTOR = { width: 1920, height: 1080 };

const folder = mkdtempSync(join(tmpdir(), "cascade-browser-"));
const program = process.env.CASCADE ?? "target/release/cascade";
const lab = spawn(program, ["up", "--throw-away", "--free-ports", "--state-dir", folder], {
  stdio: ["ignore", "ignore", "inherit"],
});

/** @type {import("playwright-core").Browser} */
let browser;
/** @type {import("playwright-core").Page} */
let page;
let consoleUrl = "";
/** @type {string[]} */
const faults = [];

before(async () => {
  const file = join(folder, "stack.json");
  while (!existsSync(file)) {
    assert.equal(lab.exitCode, null, "the lab has exited");
    await sleep(100);
  }
  consoleUrl = JSON.parse(readFileSync(file, "utf8")).console_url;
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
  page = await (await browser.newContext({ viewport: LAPTOP })).newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on(
    "request",
    (request) => request.url().startsWith(consoleUrl) || faults.push(`it loads ${request.url()}`),
  );
  await page.goto(consoleUrl);
});

after(async () => {
  await browser?.close();
  lab.kill();
  await once(lab, "exit");
  rmSync(folder, { recursive: true });
});

/**
 * @param {string} selector
 * @param {RegExp} text
 */
async function shows(selector, text) {
  await page.locator(selector).filter({ hasText: text }).waitFor();
}

/**
 * Works a control with the keyboard alone.
 *
 * @param {import("playwright-core").Locator} control
 */
async function press(control) {
  await control.focus();
  await page.keyboard.press("Space");
}

const button = (/** @type {string} */ name) => page.getByRole("button", { name, exact: true });
const choice = (/** @type {string} */ group, /** @type {string} */ name) =>
  page.getByRole("group", { name: group }).getByLabel(name, { exact: true });

/** @param {string} name */
async function look(name) {
  for (const size of [PROJECTOR, LAPTOP]) {
    await page.setViewportSize(size);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `console-${name}-${size.width}.png`),
      });
    }
    const box = await page.locator("body").boundingBox();
    assert.ok(box && box.height <= size.height, `${box?.height} px do not fit in ${size.height}`);
  }
}

test("breaking the chain makes browsing suffer, and the protections rescue it", async () => {
  await press(choice("Load", "50"));
  await press(button("All off"));
  await shows("#to-payment", /no breaker/);
  await shows("#headline", /healthy/);

  await press(choice("link to the PSP", "replies 5 s late"));
  await shows("#headline", /suffering: a seat map takes [2-9]\.\d s/);
  await shows("#booking", /FULL/);
  await look("broken");

  await press(button("All on"));
  await shows("#to-payment", /breaker OPEN/);
  await shows("#headline", /healthy/);
  await sleep(5000);
  await shows("#to-psp", /FAULT/);
  assert.match(
    await page.locator("#headline").innerText(),
    /healthy/,
    "it stays healthy while the fault lasts",
  );
});

test("a seat bought by hand gets a Retry-After, stays held, and settles", async () => {
  await press(button("Seat 7, available"));
  await shows("#booking-status", /Seat 7 is HELD/);
  await press(button("Pay"));
  await shows("#answer", /503 .* Retry-After: \d/);
  await shows("#booking-status", /PAYMENT_PENDING/);
  await button("Seat 7, held").waitFor();
  await look("rescued");

  await press(choice("link to the PSP", "healthy"));
  await shows("#to-payment", /breaker closed/);
  await press(button("Pay again"));
  await shows("#booking-status", /CONFIRMED/);
  await button("Seat 7, sold").waitFor();

  await press(button("Audit every seat and charge"));
  await shows("#findings", /no seat was sold twice and nobody paid for nothing/);
  await look("audited");
});

test("another site in the same browser can neither operate it, read it nor frame it", async (context) => {
  const site = createServer((_, response) =>
    response.end(`<!doctype html><iframe src="${consoleUrl}"></iframe>`),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  context.after(() => site.close().closeAllConnections());
  const other = await page.context().newPage();
  await other.goto(
    `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}`,
  );

  const outcomes = await other.evaluate(async (url) => {
    const headers = { "X-Cascade-Console": "1", "Content-Type": "application/json" };
    const attempts = [
      fetch(`${url}/api/switches/load`, { method: "PUT", headers, body: '"off"' }),
      fetch(`${url}/api/state`),
      fetch(`${url}/api/audit`, { method: "POST", mode: "no-cors" }),
    ];
    return (await Promise.allSettled(attempts)).map((attempt) => attempt.status);
  }, consoleUrl);
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected"]);
  assert.equal(await other.frames()[1].locator("#headline").count(), 0);

  await page.reload();
  await choice("Load", "50").and(page.locator(":checked")).waitFor();
  assert.deepEqual(faults, []);
});
