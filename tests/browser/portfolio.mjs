// Holdings, exposure, turnover and trades, against the backtest's own tables.

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, cells, follow, near, page, parseCsv, prices, run, saved, shown, tipOf, trade } from "./support.mjs";

const SYMBOLS = [..."ABCDEFGHIJKL"];
const fetched = { kind: "fetch", path: "prices.csv" };
const ranked = { kind: "rule", input: "prices", score: "pct_change(close, 10)" };
const sum = (values) => values.reduce((total, value) => total + Number(value), 0);

async function holdingsOn(date) {
  await page.getByLabel("Date of the holdings").fill(date);
  return parseCsv(await saved(page.locator(".holdings")));
}

function assertSame(held, truth, date) {
  assert.deepEqual(held.map(({ Symbol }) => Symbol).sort(), truth.map(({ symbol }) => symbol).sort(), date);
  for (const { symbol, weight } of truth) near(held.find(({ Symbol }) => Symbol === symbol).Weight, weight, 2e-5, `${symbol} on ${date}`);
}

test("a portfolio shows its holdings on any date, its exposure, its turnover and its trades", async () => {
  // A has no weekends, B ends early and C starts late.
  const hasBar = (symbol, day) => [![3, 4].includes(day % 7), day < 200, day > 150][symbol] ?? true;
  const nodes = { prices: fetched, ranked, trade: { kind: "backtest", input: "ranked", positions: "top", top: 4, bottom: 3, rebalance: 7 } };
  const book = run({ nodes }, { "prices.csv": prices(SYMBOLS, 450, hasBar) });
  await book.open();
  const [holdings, trades] = ["holdings", "trades"].map((name) => book.show("trade", "--table", name));
  const on = (date) => holdings.filter(({ time }) => time === date);
  const weekend = holdings.find(({ symbol, time }) => symbol === "A" && new Date(time).getUTCDay() === 0).time;
  for (const date of [weekend, "2020-07-18", "2020-07-19", "2020-10-01", "2021-03-25"]) {
    const held = await holdingsOn(date);
    assertSame(held, on(date), date);
    for (const { Symbol, "Held since": since } of held) {
      assert.equal(since, trades.findLast(({ symbol, entry_time }) => symbol === Symbol && entry_time <= date).entry_time);
    }
  }
  await page.getByLabel("Move through the dates").press("ArrowLeft");
  assert.match(await page.locator(".totals").textContent(), /2021-03-24: 4 long .* and 3 short/);

  const exposure = await shown(card("Exposure").locator(".chart"));
  await exposure.click({ position: { x: 300, y: 100 } });
  const [[date], ...sides] = await tipOf(exposure);
  const weights = on(date).map(({ weight }) => weight);
  const truth = [sum(weights.filter((weight) => weight > 0)), sum(weights.filter((weight) => weight < 0)), sum(weights)];
  truth.forEach((weight, side) => near(parseFloat(sides[side][1]), 100 * weight, 0.06, sides[side][0]));
  assert.equal(await page.getByLabel("Date of the holdings").inputValue(), date);

  const curve = book.show("trade", "--table", "benchmark");
  const before = new Map(curve.slice(1).map(({ time }, bar) => [time, curve[bar].equity]));
  const turnover = await shown(card("Turnover in each month").locator(".chart"));
  await turnover.press("End");
  await turnover.press("ArrowLeft");
  const [[month], [, traded]] = await tipOf(turnover);
  const orders = book.show("trade", "--table", "orders").filter(({ time }) => time.startsWith(month));
  near(parseFloat(traded), 100 * sum(orders.map(({ time, value }) => value / before.get(time))), 0.07, month);

  const listed = parseCsv(await saved(card("Trades")));
  assert.equal(listed.length, trades.length);
  const numbers = { "Entry price": "entry_price", "Exit price": "exit_price", "Bars held": "bars", Return: "return", Profit: "profit" };
  for (const own of listed) {
    const same = trades.find(({ symbol, entry_time }) => symbol === own.Symbol && entry_time === own.Entered);
    assert.deepEqual([own.Side, own.Exited, own["Why it ended"].split(" ").at(-1)], [same.side, same.exit_time, same.exit]);
    for (const [heading, name] of Object.entries(numbers)) near(own[heading], same[name], 1e-5 * Math.abs(same[name]), heading);
  }
  await page.getByLabel("Search trades").fill("delisted");
  assert.deepEqual((await cells(card("Trades").locator("tbody tr"))).map(([symbol]) => symbol), trades.filter(({ exit }) => exit === "delisted").map(({ symbol }) => symbol));
});

test("separate accounts show each symbol's share of their sum", async () => {
  const accounts = run({ nodes: { prices: fetched, follow, trade } }, { "prices.csv": prices(SYMBOLS.slice(0, 3), 200) });
  await accounts.open();
  const date = "2020-05-05";
  const on = (...words) => accounts.show("trade", ...words).filter(({ time }) => time === date);
  const whole = sum(on().map(({ equity }) => equity));
  assertSame(await holdingsOn(date), on("--table", "holdings").map(({ symbol, value }) => ({ symbol, weight: value / whole })), date);
});

test("a very long backtest says which closes and trades it leaves out", async () => {
  const long = run({ nodes: { prices: { kind: "fetch", source: "synthetic", bars: 24_000 }, follow, trade } });
  await long.open();
  assert.match(await page.locator(".holdings").textContent(), /one close in 2/);
  const all = long.result.variants[0].metrics.trade.overall.trades.toLocaleString("en");
  assert.match(await card("Trades").textContent(), new RegExp(`10,000 rows.*latest of ${all}`));
  const [skipped, kept] = long.show("trade", "--table", "holdings").slice(-4).reverse().slice(1);
  assertSame(await holdingsOn(skipped.time), [kept], kept.time);
  assert.match(await page.locator(".totals").textContent(), new RegExp(kept.time));
});
