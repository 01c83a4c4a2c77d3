// A configuration shows its own figures and no other's, and sweeps and factor studies show the run's numbers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, cells, choose, colouredPixels, follow, hover, near, page, parseCsv, run, saved, shown, tipOf, trade, trending } from "./support.mjs";

const ta = { kind: "indicators", input: "prices", columns: { gain: "pct_change(close)", week: "pct_change(close, 5)", month: "pct_change(close, 20)" } };
const learning = {
  prices: { ...trending, bars: 900 },
  ta,
  target: { kind: "label", input: "prices" },
  model: { kind: "classifier", input: "ta", labels: "target", model: "logistic" },
};
const split = { train: 500, test: 200 };
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

test("a regressor shows no confusion matrix, whether the classifier is a variant or its neighbour", async () => {
  const regressor = { kind: "regressor", input: "ta", labels: "target", model: "linear" };
  const variants = run({ split, nodes: learning, variants: { model: {}, numbers: { "target.method": "return", model: regressor } } });
  const neighbours = run({ split, nodes: {
    ...learning,
    why: { kind: "importance", input: "model" },
    forward: { kind: "label", input: "prices", method: "return" },
    reduced: { kind: "pca", input: "ta", components: 2 },
    numbers: { ...regressor, input: "reduced", labels: "forward" },
  } });
  for (const own of [variants, neighbours]) {
    await own.open("#configuration=numbers");
    const numbers = await page.locator("#page").textContent();
    assert.match(numbers, /RMSE/);
    assert.doesNotMatch(numbers, /Confusion|Accuracy|importance/);
    await own.open("#configuration=model");
    assert.match(await page.locator("#figures").textContent(), /Confusion/);
    assert.doesNotMatch(await page.locator("#page").textContent(), /RMSE|Explained variance|reduced/);
  }
  assert.match(await page.locator("#figures").textContent(), /Permutation importance/);
});

test("the winner of a long sweep has the figures of its own fits, and its own trades", async () => {
  // Only the last setting lets the model see the day's gain.
  const blind = Array.from({ length: 14 }, (_, at) => `lag(pct_change(close), ${at + 20})`);
  const sweep = { "ta.columns.gain": [...blind, "pct_change(close)"] };
  const nodes = {
    ...learning,
    prices: { ...trending, signal: 0.4, bars: 900 },
    ta: { ...ta, columns: { gain: "close", old: "lag(pct_change(close), 50)" } },
    reduced: { kind: "pca", input: "ta", components: 2 },
    model: { ...learning.model, input: "reduced", model: "naive_bayes" },
    trade: { ...trade, input: "model" },
  };
  const swept = run({ split, nodes, sweep });
  await swept.open();
  await choose(1);
  assert.equal(await page.locator("header:visible h1").textContent(), "ta.columns.gain=pct_change(close)");
  assert.match(await page.locator("#figures").textContent(), /Confusion.*Explained variance \(\w+, trained up to \d{4}-\d\d-\d\d\)/);
  const { model, trade: traded } = swept.result.variants.at(-1).metrics;
  const confusion = await shown(card("Confusion").locator(".chart"));
  await confusion.press("Home");
  const right = Number((await tipOf(confusion))[0][0]);
  await confusion.press("End");
  near(right + Number((await tipOf(confusion))[0][0]), model.overall.accuracy * model.overall.scored_rows, 1e-6, "the diagonal");
  assert.equal(parseCsv(await saved(card("Trades"))).length, traded.overall.trades);
  await choose(15);
  assert.match(await page.locator("#portfolio").textContent(), /only the best configurations have holdings/);
});

test("a sweep says which parameter matters, and its maps share one scale", async () => {
  const sweep = { "trade.stop_loss": [0.5, 0.9], "trade.cost_bps": [0, 10, 30], "trade.positions": ["long_short", "long_flat"] };
  const swept = run({ nodes: { prices: { ...trending, bars: 600 }, follow, trade }, sweep });
  await swept.open();
  const points = swept.result.evidence.configurations.map(({ set, metrics }) => ({ ...set, sharpe: metrics.sharpe }));
  const centre = mean(points.map(({ sharpe }) => sharpe));
  const meanAt = (key, value) => mean(points.filter((point) => `${point[key]}` === `${value}`).map(({ sharpe }) => sharpe));
  const variance = (of) => mean(points.map((point) => (of(point) - centre) ** 2));
  const effects = parseCsv(await saved(page.locator(".sweep")));
  assert.equal(effects.length, 7);
  for (const { Parameter: key, Value: value, ...own } of effects) {
    near(own["Mean Sharpe ratio"], meanAt(key, value), 1e-5, key);
    near(own["Share of the variance"], variance((point) => meanAt(key, point[key])) / variance(({ sharpe }) => sharpe), 1e-5, key);
  }
  assert.match(await page.locator(".sweep p").textContent(), /^trade.cost_bps matters most/);

  // Each cell's colour is the one that the legend gives its value.
  assert.equal(await page.locator("#sweeps .scale").count(), 1);
  const [least, greatest] = (await page.locator(".scale").textContent()).match(/-?\d\.\d\d/g).map(Number);
  assert.ok(least < 0 && greatest > 0);
  const colours = [];
  for (const chart of await page.locator("#sweeps .chart").all()) {
    await shown(chart);
    const layers = await chart.locator("canvas").evaluateAll((all) => all.map((own) => [...own.getContext("2d").getImageData(own.width - 20, 12, 1, 1).data]));
    const pixel = layers.find(([, , , opacity]) => opacity > 0);
    await hover(chart, 0.97, 0.05);
    colours.push([Number((await tipOf(chart))[0][0]), pixel]);
  }
  assert.equal(colours.length, 3);
  for (const [value, [red]] of colours.filter(([own]) => own > 0)) near(red, 0xf3 + ((0x6b - 0xf3) * value) / Math.max(-least, greatest), 2, "the red");
  assert.ok(colours.filter(([own]) => own > 0).length > 1);
});

test("leaky scores are marked, and enter no mean or scale of sound ones", async () => {
  const swept = run({
    split: { scheme: "holdout", test: 0.3 },
    nodes: { ...learning, target: { ...learning.target, horizon: 20 }, model: { ...learning.model, model: "knn" } },
    sweep: { "split.scheme": ["holdout", "shuffled"], "model.neighbors": [1, 3], "target.horizon": [10, 20] },
  });
  await swept.open();
  const rows = swept.result.evidence.configurations;
  for (const [at, isLeaky] of [false, true].entries()) {
    const own = page.locator(".sweep").nth(at);
    assert.equal(await own.locator(".mark.leaky").count(), Number(isLeaky));
    for (const { Parameter: key, Value: value, "Mean accuracy": accuracy } of parseCsv(await saved(own))) {
      const alike = rows.filter(({ leaky, set }) => leaky === isLeaky && `${set[key]}` === value);
      near(accuracy, mean(alike.map(({ metrics }) => metrics.accuracy)), 1e-5, key);
    }
  }
  const maps = page.locator("#sweeps .card", { has: page.locator(".chart") });
  assert.deepEqual([await maps.count(), await maps.last().locator(".mark.leaky").count()], [2, 1]);
  assert.equal(await colouredPixels(await shown(maps.last().locator(".chart"))), 0);
  const best = Math.max(...rows.filter(({ leaky }) => !leaky).map(({ metrics }) => metrics.accuracy));
  assert.ok((await page.locator(".scale").textContent()).endsWith(`${(100 * best).toFixed(1)}%`));
  await choose(8);
  assert.deepEqual((await cells(page.locator(".tests:visible tbody tr")))[0], ["No look-ahead", "Training rows before test rows", "shuffled split✗"]);
  assert.equal(await page.locator(".tests:visible .passed").count(), 0);
});

test("factors can be sorted, searched and opened, under names that stay text", async () => {
  const name = "<img src=x onerror=alert(8)>";
  const columns = { move: "pct_change(close)", [name]: "volume / lag(volume)", level: "close", busy: "volume > 1e6" };
  const study = run({ nodes: {
    prices: { ...trending, symbols: 12, bars: 400 },
    alpha: { kind: "indicators", input: "prices", columns },
    study: { kind: "factors", input: "alpha", horizons: [1, 5], by: "busy" },
  } });
  await study.open();
  assert.match(await page.locator(".verdict").textContent(), /^Factor study: (\d) of 3 factors.*Factors beyond luck.*\1 of 3/);
  const listed = () => page.locator(".factor-list tbody tr").evaluateAll((lines) => lines.map(({ dataset }) => dataset.name));
  assert.equal((await listed())[0], "move");
  assert.equal(await page.locator(".factor-list tr", { hasText: "price level" }).getAttribute("data-name"), "level");
  assert.equal(await page.locator(".factor-list tbody td").nth(2).textContent(), Number(study.show("study")[0].rank_ic).toFixed(3));

  await page.locator(".factor-list th button").first().click();
  await page.locator("#factors select").selectOption("5");
  assert.deepEqual(await listed(), [name, "level", "move"]);
  await page.locator(".factor-list input").fill("IMG");
  await page.locator(".factor-list tbody tr").press("Enter");
  await page.waitForURL(/study.factor=/);
  await page.reload();
  assert.ok((await page.locator(".sheet-title").textContent()).startsWith(name));
  assert.match(await page.locator(".tear-sheet").textContent(), /over 5 bars.*within each busy/);
  assert.equal(await page.locator("#factors .chart").count(), 6);
  for (const chart of await page.locator("#factors .chart").all()) {
    assert.ok((await colouredPixels(await shown(chart))) > 20);
    await hover(chart, 0.5, 0.5);
  }
  assert.equal(await page.locator("img").count(), 0);
});

test("attribution, and the Sharpe ratio against cost and capital, are drawn", async () => {
  const explained = run({ nodes: {
    prices: { ...trending, symbols: 6, bars: 300 },
    ta: { kind: "indicators", input: "prices", columns: { busy: "volume > 1e6" } },
    follow: { kind: "rule", input: "prices", score: "pct_change(close)" },
    trade: { kind: "backtest", input: "follow", positions: "top", top: 2, capital: 1e6, impact: 1, cost_bps: 0 },
    why: { kind: "attribution", input: "trade", by: "busy", categories: "ta" },
  } });
  await explained.open();
  const lastTip = async (title, key) => {
    const chart = await shown(card(title).locator(".chart"));
    await chart.press(key);
    return tipOf(chart);
  };
  const [[cost], [, sharpe]] = await lastTip("against cost", "Home");
  assert.equal(cost, "commission in basis points: 0");
  near(sharpe, explained.result.variants[0].metrics.trade.overall.sharpe, 0.006, "the Sharpe ratio");
  assert.equal((await lastTip("against capital", "End"))[0][0], "capital: 100000000");
  const [[category], [, earned]] = await lastTip("Return by busy", "Home");
  const truth = explained.show("why", "--table", "categories").find((row) => row.category === category);
  assert.equal(earned, `${(100 * truth.yearly_return).toFixed(1)}%`);
});
