// Opens a report in headless Chromium with no network.
//
//     npm ci --prefix tests/browser && node tests/browser/check.mjs target/release/quantdag

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, afterEach, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const SYMBOLS = ["<img src=x onerror=alert(6)>", "</script><script>alert(7)</script>", "=1+1"];
const FLAGS = [
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
  "--disable-background-networking", "--disable-component-update", "--disable-sync",
];

const binary = path.resolve(process.argv[2] ?? "target/release/quantdag");
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "quantdag-browser-"));
const report = pathToFileURL(path.join(folder, "index.html")).href;
const reports = new Set([report]);
const problems = [];
let browser, page;

function prices() {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const lines = ["date,symbol,open,high,low,close,volume"];
  for (const symbol of SYMBOLS) {
    for (let day = 0, close = 100; day < 500; day++) {
      const open = close;
      close *= 1 + 0.04 * (random() - 0.49);
      const date = new Date(Date.UTC(2020, 0, 1 + day)).toISOString().slice(0, 10);
      lines.push([date, symbol, open, Math.max(open, close), Math.min(open, close), close, 1000].join());
    }
  }
  return lines.join("\n");
}

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const found = folders.map((folder) => path.join(folder, "chromium")).find(fs.existsSync);
  return found ?? assert.fail("chromium is not on the PATH");
}

// How many pixels of a chart's layers have a colour, which axes and labels have not. The legend
// at the top and the colour scale at the right are left out.
const colouredPixels = (chart) => chart.locator("canvas").evaluateAll((layers) => {
  let count = 0;
  for (const layer of layers) {
    const { data } = layer.getContext("2d").getImageData(0, 28, layer.width - 64, layer.height - 28);
    for (let at = 0; at < data.length; at += 4) count += data[at + 3] > 100 && Math.abs(data[at] - data[at + 2]) > 50;
  }
  return count;
});

const picture = (chart) => chart.locator("canvas").first().evaluate((canvas) => canvas.toDataURL());

async function shown(chart) {
  await chart.evaluate((box) => box.scrollIntoView({ block: "center" }));
  await chart.locator("canvas").first().waitFor();
  return chart;
}

async function hover(chart, across, down) {
  const { width, height } = await chart.boundingBox();
  await chart.hover({ position: { x: across * width, y: down * height } });
}

before(async () => {
  fs.writeFileSync(path.join(folder, "prices.csv"), prices());
  fs.copyFileSync(new URL("pipeline.yaml", import.meta.url), path.join(folder, "p.yaml"));
  execFileSync(binary, ["run", "p.yaml", "--out", "."], { cwd: folder, stdio: "pipe" });
  // Playwright passes --no-sandbox unless it is asked for the sandbox, which root cannot have.
  browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS, chromiumSandbox: process.getuid() !== 0 });
  page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 800 } });
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => reports.has(request.url()) || problems.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => problems.push(`alert: ${dialog.message()}`) && dialog.dismiss());
  await page.goto(report);
});

afterEach(() => assert.deepEqual(problems.splice(0), []));

after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

test("charts wait until they are in view, and then every kind draws", async () => {
  const kinds = await page.evaluate(() => {
    const { figures } = JSON.parse(document.getElementById("data").textContent);
    return [...new Set(figures.flat().map(({ plot }) => Object.keys(plot)[0]))].sort();
  });
  assert.deepEqual(kinds, ["Bars", "Boxes", "Heatmap", "Histogram", "Lines", "Pairs", "Scatter", "Scatter3d", "Table"]);
  assert.equal(await page.locator("#figures canvas").count(), 0);
  for (const chart of await page.locator(".chart").all()) {
    const title = await chart.evaluate((box) => box.closest(".card").firstChild.textContent);
    assert.ok((await colouredPixels(await shown(chart))) > 20, `${title} is blank`);
    await hover(chart, 0.5, 0.5);
  }
});

test("the leaderboard sorts by value in both directions", async () => {
  const column = async (heading) => {
    const position = (await page.locator("#board th").allTextContents()).indexOf(heading);
    await page.locator("#board th button").nth(position - 1).click();
    return (await page.locator(`#board tbody td:nth-child(${position + 1})`).allTextContents()).map(parseFloat);
  };
  const falling = await column("return");
  assert.ok(falling.length === 12 && falling[0] > falling[11]);
  assert.deepEqual(falling, falling.toSorted((a, b) => b - a));
  assert.deepEqual(await column("return"), falling.toReversed());
  assert.deepEqual([...new Set(await column("trade.cost_bps"))], [0, 5, 20]);
  await column("#");
});

test("a row shows its own scores and curve", async () => {
  const scores = await page.locator("#scores").textContent();
  await page.locator("#board tbody tr").last().click();
  assert.equal(await page.locator("#choice").inputValue(), "11");
  assert.notEqual(await page.locator("#scores").textContent(), scores);
  assert.equal(await page.locator("#board input:checked").count(), 6);
  assert.match(await page.locator("#monthly").textContent(), /2021/);
});

test("hostile names stay text, also in tooltips and tables", async () => {
  assert.equal(await page.locator("h1").textContent(), "<img src=x onerror=alert(1)>");
  const equity = await shown(page.locator("#curves .chart"));
  await hover(equity, 0.5, 0.3);
  assert.match(await equity.locator(".tip").textContent(), /<img src=x onerror=alert\(4\)>/);

  const bySymbol = page.locator("#breakdowns .card", { hasText: "by symbol" }).first();
  const chart = await shown(bySymbol.locator(".chart"));
  await hover(chart, 0.55, 0.25);
  const tip = await chart.locator(".tip").textContent();
  assert.ok(SYMBOLS.some((symbol) => tip.includes(symbol)), tip);
  await bySymbol.locator("summary").click();
  await bySymbol.locator("table").waitFor();
  assert.deepEqual(await bySymbol.locator("td.text").allTextContents(), SYMBOLS.toSorted());

  await page.locator("#folds summary").click();
  await page.locator("#folds table").waitFor();
  assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 3]);
});

test("a 3-D scatter turns when it is dragged", async () => {
  const chart = await shown(page.locator(".turnable").first());
  const first = await picture(chart);
  await hover(chart, 0.05, 0.5);
  await page.mouse.down();
  await hover(chart, 0.95, 0.5);
  await page.mouse.up();
  assert.notEqual(await picture(chart), first);
});

test("the page follows the dark theme, and the button overrides it", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const equity = await shown(page.locator("#curves .chart"));
  const light = [await background(), await picture(equity)];
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForFunction((light) => document.querySelector("#curves canvas").toDataURL() !== light, light[1]);
  assert.notEqual(await background(), light[0]);
  await page.locator("#theme").click();
  assert.equal(await background(), light[0]);
});

// Runs a small pipeline on made-up bars in a folder of its own, and opens its report.
async function open(name, nodes, more = {}) {
  const own = path.join(folder, name);
  fs.mkdirSync(own);
  fs.writeFileSync(path.join(own, "p.yaml"), JSON.stringify({ nodes, ...more }));
  execFileSync(binary, ["run", "p.yaml", "--out", "."], { cwd: own, stdio: "pipe" });
  const address = pathToFileURL(path.join(own, "index.html")).href;
  reports.add(address);
  await page.goto(address);
  return page.locator(".verdict > p").textContent();
}

const trending = { kind: "fetch", source: "synthetic", signal: 0.17 };
const follow = { kind: "rule", input: "prices", long: "close > lag(close)", short: "close <= lag(close)" };
const trade = { kind: "backtest", input: "follow", positions: "long_short", cost_bps: 0 };
const tone = () => page.locator(".verdict strong").evaluate((words) => getComputedStyle(words).color);
const overflows = () => page.locator("#scores .card").evaluateAll((cards) => cards.some((card) => card.scrollWidth > card.clientWidth));

test("skill and a fragile result look different, and show the replay", async () => {
  assert.match(await open("skill", { prices: trending, follow, trade }), /^Evidence of skill/);
  const good = await tone();
  // With closes alone, the replay fills a whole bar later, when the trend has faded.
  const bars = execFileSync(binary, ["show", "p.yaml", "prices"], { cwd: path.join(folder, "skill"), encoding: "utf8" });
  const lines = bars.trim().split("\n").map((line) => line.split(","));
  const kept = ["time", "close"].map((name) => lines[0].indexOf(name));
  const closes = path.join(folder, "closes.csv");
  fs.writeFileSync(closes, lines.map((cells) => kept.map((at) => cells[at])).join("\n"));
  const sentence = await open("fragile", { prices: { kind: "fetch", path: closes }, follow, trade: { ...trade, fill: "close" } });
  assert.match(sentence, /^Fragile.*fills on the next bar/);
  assert.notEqual(await tone(), good);
  assert.match(await page.locator(".tiles").textContent(), /Harsher replay/);
  assert.match(await page.locator("#scores").textContent(), /equal weights.*fills on the next bar/);
  assert.equal(await overflows(), false);
});

test("a model alone shows its intervals", async () => {
  const sentence = await open("model", {
    prices: trending,
    ta: { kind: "indicators", input: "prices", columns: { gain: "pct_change(close)" } },
    target: { kind: "label", input: "prices" },
    model: { kind: "classifier", input: "ta", labels: "target", model: "naive_bayes" },
  });
  assert.match(sentence, /^Inconclusive.*tradable IC of \S+ \(\S+ to \S+\)/);
  assert.match(await page.locator("#scores").textContent(), /95% interval/);
  assert.equal(await overflows(), false);
});

const quantdag = (name, ...words) => execFileSync(binary, words, { cwd: path.join(folder, name), encoding: "utf8", stdio: "pipe" });

test("factors can be sorted, searched and opened, under names that stay text", async () => {
  const hostile = "<img src=x onerror=alert(8)>";
  const columns = { move: "pct_change(close)", [hostile]: "volume / lag(volume)", level: "close", busy: "volume > 1e6" };
  const sentence = await open("study", {
    prices: { ...trending, symbols: 12, bars: 400 },
    alpha: { kind: "indicators", input: "prices", columns },
    study: { kind: "factors", input: "alpha", horizons: [1, 5], by: "busy" },
  });
  assert.match(sentence, /^Factor study: \d of 3 factors/);
  const listed = () => page.locator(".factor-list tbody tr").evaluateAll((lines) => lines.map(({ dataset }) => dataset.name));
  assert.equal((await listed())[0], "move");
  assert.equal(await page.locator(".factor-list tr", { hasText: "price level" }).getAttribute("data-name"), "level");
  const [headings, first] = quantdag("study", "show", "p.yaml", "study").split("\n").map((line) => line.split(","));
  assert.equal(await page.locator(".factor-list tbody td").nth(2).textContent(), Number(first[headings.indexOf("rank_ic")]).toFixed(3));

  await page.locator(".factor-list th button").first().click();
  await page.locator("#studies select").selectOption("1");
  assert.deepEqual(await listed(), [hostile, "level", "move"]);
  await page.locator("#studies input").fill("IMG");
  await page.locator(".factor-list tbody tr").press("Enter");
  assert.ok((await page.locator(".sheet-title").textContent()).startsWith(hostile));
  assert.match(await page.locator(".tear-sheet").textContent(), /over 5 bars.*within each busy/);
  assert.equal(await page.locator("#studies .chart").count(), 6);
  for (const chart of await page.locator("#studies .chart").all()) {
    assert.ok((await colouredPixels(await shown(chart))) > 20);
    await hover(chart, 0.5, 0.5);
  }
  assert.equal(await page.locator("img").count(), 0);
});

test("the equity tooltip gives the values of the date that it names", async () => {
  // The longer curve is thinned.
  for (const bars of [3000, 9000]) {
    const index = { kind: "fetch", source: "synthetic", drift: 0.2, bars };
    await open(`tip${bars}`, { prices: { ...trending, signal: 0, bars }, index, follow, trade: { ...trade, benchmark: "index" } });
    const [headings, ...lines] = quantdag(`tip${bars}`, "show", "p.yaml", "trade").trim().split("\n").map((line) => line.split(","));
    let peak = 0;
    const truth = new Map(lines.map((cells) => {
      const equity = Number(cells[headings.indexOf("equity")]);
      peak = Math.max(peak, equity);
      return [cells[0], [equity, 100 * (equity / peak - 1)]];
    }));
    const chart = await shown(page.locator("#curves .chart"));
    for (let across = 0.1; across < 0.95; across += 0.04) {
      await hover(chart, across, 0.3);
      const [title, own, held] = await chart.locator(".tip > div").allTextContents();
      const [, equity, drawdown, date = title] = own.match(/p([\d.]+)× · (\S+)%(?: on (\S+))?$/);
      const [trueEquity, trueDrawdown] = truth.get(date);
      assert.ok(Math.abs(equity / trueEquity - 1) < 0.006 && Math.abs(drawdown - trueDrawdown) < 0.06, `${title}: ${own}`);
      assert.ok(bars > 3000 || date === title);
      assert.match(held, /^holding /);
    }
    assert.match(await page.locator(".months thead th").last().textContent(), /^holding /);
  }
});

test("a configuration shows its own figures and no other's", async () => {
  await open("own", {
    prices: { ...trending, bars: 900 },
    ta: { kind: "indicators", input: "prices", columns: { volatility: "pct_change(close)" } },
    target: { kind: "label", input: "prices" },
    model: { kind: "classifier", input: "ta", labels: "target", model: "logistic" },
    why: { kind: "importance", input: "model" },
  }, {
    split: { train: 500, test: 200 },
    variants: {
      classes: {},
      numbers: { "target.method": "return", model: { kind: "regressor", input: "ta", labels: "target", model: "linear" } },
    },
  });
  assert.match(await page.locator("#node-figures").textContent(), /Of classes.*Confusion/);
  assert.doesNotMatch(await page.locator("#scores tr", { hasText: "volatility" }).textContent(), /%/);
  await page.locator("#choice").selectOption("1");
  assert.doesNotMatch(await page.locator("#node-figures").textContent(), /Confusion/);
  await page.goto(report);
  await page.goBack();
  const named = await page.locator("#choice option:checked").textContent();
  assert.equal(named.includes("numbers"), (await page.locator("#scores").textContent()).includes("rmse"));
});
