// What the checks share: the browser, small runs of the binary, and readers of what those write.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, afterEach, beforeEach } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
  "--disable-background-networking", "--disable-component-update", "--disable-sync",
];
export const SYMBOLS = ["<img src=x onerror=alert(6)>", "</script><script>alert(7)</script>", "=1+1"];
export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

export const trending = { kind: "fetch", source: "synthetic", signal: 0.17 };
export const follow = { kind: "rule", input: "prices", long: "close > lag(close)", short: "close <= lag(close)" };
export const trade = { kind: "backtest", input: "follow", positions: "long_short", cost_bps: 0 };

const binary = path.resolve(process.argv[2] ?? "target/release/quantdag");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "quantdag-browser-"));
const problems = [];

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const found = folders.map((own) => path.join(own, "chromium")).find(fs.existsSync);
  return found ?? assert.fail("chromium is not on the PATH");
}

// Playwright passes --no-sandbox unless it is asked for the sandbox, which root cannot have.
const browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS, chromiumSandbox: process.getuid() !== 0 });

// Each check has a page of its own, and fails if that logs, throws, alerts or fetches anything.
export let page;

export async function newPage(options = { viewport: { width: 1280, height: 800 } }) {
  await page?.close();
  page = await browser.newPage({ offline: true, ...options });
  page.setDefaultTimeout(10_000);
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => problems.push(`alert: ${dialog.message()}`) && dialog.dismiss());
}

beforeEach(() => newPage());
afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  await browser.close();
  fs.rmSync(folder, { recursive: true });
});

// Rows of cells, by their headings.
export function parseCsv(text) {
  const lines = [[]];
  for (const [, quoted, plain, end] of text.replace(/^\ufeff/, "").matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n)/g)) {
    lines.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== ",") lines.push([]);
  }
  const [headings, ...rows] = lines.slice(0, -1);
  return rows.map((cells) => Object.fromEntries(headings.map((name, at) => [name, cells[at]])));
}

// A random walk for each of `symbols`. `hasBar(position, day)` says which days each one has.
export function prices(symbols, days, hasBar = () => true) {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const lines = ["date,symbol,open,high,low,close,volume"];
  symbols.forEach((symbol, position) => {
    for (let day = 0, close = 100; day < days; day++) {
      const open = close;
      close *= 1 + 0.04 * (random() - 0.49);
      const date = new Date(Date.UTC(2020, 0, 1 + day)).toISOString().slice(0, 10);
      if (hasBar(position, day)) lines.push([date, symbol, open, Math.max(open, close), Math.min(open, close), close, 1000].join());
    }
  });
  return lines.join("\n");
}

// Runs a pipeline in a folder of its own, with `files` beside it.
export function run(pipeline, files = {}) {
  const own = fs.mkdtempSync(path.join(folder, "run-"));
  const file = (name) => path.join(own, name);
  const all = { "p.yaml": typeof pipeline === "string" ? pipeline : JSON.stringify(pipeline), ...files };
  for (const [name, text] of Object.entries(all)) fs.writeFileSync(file(name), text);
  const quantdag = (...words) => execFileSync(binary, words, { cwd: own, encoding: "utf8", stdio: "pipe", maxBuffer: 1e8 });
  return {
    file,
    quantdag,
    result: JSON.parse(quantdag("run", "p.yaml", "--out", ".", "--cache", "cache", "--json")),
    show: (...words) => parseCsv(quantdag("show", "p.yaml", ...words, "--cache", "cache")),
    open: (state = "", name = "index.html") => page.goto(`${pathToFileURL(file(name))}${state}`),
  };
}

let everyKind;

// The run of `pipeline.yaml`: twelve configurations with every kind of chart, under hostile names.
export const hostile = () => (everyKind ??= run(fs.readFileSync(new URL("pipeline.yaml", import.meta.url), "utf8"), { "prices.csv": prices(SYMBOLS, 500) }));

// Each configuration's backtest, as its run's record has it: by date, the equity and the drawdown.
export function recordedCurves({ file, result }) {
  execFileSync("python3", ["-m", "zipfile", "-e", file(`cache/runs/${result.record}.zip`), file("record")]);
  const array = (Type, name) => [...new Type(new Uint8Array(fs.readFileSync(file(`record/arrays/${name}`))).buffer)];
  return JSON.parse(fs.readFileSync(file("record/results.json"))).configurations.map(({ set, nodes }) => {
    const { time, equity, benchmark } = nodes.trade.curve;
    const dates = array(BigInt64Array, time).map((micros) => new Date(Number(micros / 1000n)).toISOString().slice(0, 10));
    const byDate = (name, peak = 0) => new Map(array(Float64Array, name).map((value, bar) => [dates[bar], [value, value / (peak = Math.max(peak, value)) - 1]]));
    return { set, dates, equity: byDate(equity), benchmark: byDate(benchmark) };
  });
}

export const card = (title) => page.locator(".card", { has: page.locator("h3", { hasText: title }) }).first();
export const cells = (rows) => rows.evaluateAll((lines) => lines.map((line) => [...line.cells].map(({ textContent }) => textContent)));
export const choose = (rank) => page.locator("#choice").selectOption(`${rank}`);
export const near = (value, expected, within, about) => assert.ok(Math.abs(value - expected) <= within, `${about}: ${value} is not ${expected}`);

export async function shown(chart) {
  await chart.evaluate((box) => box.scrollIntoView({ block: "center" }));
  await chart.locator("canvas").first().waitFor();
  return chart;
}

export async function hover(chart, across, down) {
  const { width, height } = await chart.boundingBox();
  await chart.hover({ position: { x: across * width, y: down * height } });
}

// Each line of a chart's tooltip, as its words and its value.
export const tipOf = (chart) => chart.locator(".tip > div").evaluateAll((lines) => lines.map((line) => [...line.querySelectorAll("span, b")].map(({ textContent }) => textContent)));

// The text that a table's button saves.
export async function saved(within) {
  const [download] = await Promise.all([page.waitForEvent("download"), within.locator(".save").first().click()]);
  return fs.readFileSync(await download.path(), "utf8");
}

// How many pixels of a chart's layers have a colour, which axes and labels have not. The legend
// at the top and the colour scale at the right are left out.
export const colouredPixels = (chart) => chart.locator("canvas").evaluateAll((layers) => {
  let count = 0;
  for (const layer of layers) {
    const { data } = layer.getContext("2d").getImageData(0, 28, layer.width - 64, layer.height - 28);
    for (let at = 0; at < data.length; at += 4) count += data[at + 3] > 100 && Math.abs(data[at] - data[at + 2]) > 50;
  }
  return count;
});
