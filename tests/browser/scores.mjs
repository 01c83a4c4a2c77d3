// The tests behind a verdict, and the names, units and periods of scores.

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, cells, choose, follow, hostile, near, page, parseCsv, prices, run, saved, shown, tipOf, trade, trending } from "./support.mjs";

const tests = () => cells(page.locator(".tests:visible tbody tr"));
const tone = () => page.locator(".verdict strong").evaluate((words) => getComputedStyle(words).color);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const modelled = {
  ta: { kind: "indicators", input: "prices", columns: { gain: "pct_change(close)" } },
  target: { kind: "label", input: "prices" },
  model: { kind: "classifier", input: "ta", labels: "target", model: "naive_bayes" },
};

async function tableOf(title) {
  await card(title).locator("summary").click();
  return parseCsv(await saved(card(title)));
}

test("the first screen shows each test, and only skill passes them all", async () => {
  const skill = run({ nodes: { prices: trending, follow, trade } });
  await skill.open();
  const { y, height } = await page.locator(".tiles").boundingBox();
  assert.ok(y + height < page.viewportSize().height);
  assert.deepEqual((await tests()).map(([name]) => name), ["Profit", "Sharpe ratio", "Alpha over buy and hold", "Alpha over equal weights"]);
  assert.deepEqual([skill.result.evidence.verdict, await page.locator(".tests .passed").count()], ["skill", 8]);
  const good = await tone();

  // With closes alone, the replay fills a whole bar later, when the trend has faded.
  const closes = ["time,close", ...skill.show("prices").map(({ time, close }) => `${time},${close}`)].join("\n");
  await run({ nodes: { prices: { kind: "fetch", path: "closes.csv" }, follow, trade: { ...trade, fill: "close" } } }, { "closes.csv": closes }).open();
  assert.match(await page.locator(".verdict > p").textContent(), /^Fragile.*fills on the next bar/);
  assert.notEqual(await tone(), good);
  assert.ok((await tests()).every(([, , result]) => result.endsWith("✓")) && (await tests()).some(([, , , replay]) => replay.endsWith("✗")));
  assert.match(await card("Luck").textContent(), /In the replay, fills on the next bar/);

  await hostile().open();
  for (const [at, { verdict, luck, metrics, buy_and_hold: held }] of hostile().result.evidence.configurations.entries()) {
    await choose(at + 1);
    const [profit, sharpe, alpha] = await tests();
    assert.equal(profit[2], percent(metrics.total_return) + (luck.profitable ? "✓" : "✗"));
    assert.ok(sharpe[2].includes(`(${luck.sharpe_interval[0].toFixed(2)} to `), sharpe[2]);
    assert.ok(alpha[1].includes(`buy and hold (Sharpe ratio ${held.sharpe.toFixed(2)})`), alpha[1]);
    near(parseFloat(alpha[2].replace("<", "")), 100 * luck.deflated_alphas.buy_and_hold, 0.11, "alpha");
    assert.equal((await page.locator(".tests:visible .failed").count()) === 0, verdict === "skill");
  }
});

test("a model alone shows its intervals, and what it lacks", async () => {
  await run({ nodes: { prices: trending, ...modelled } }).open();
  assert.match(await page.locator(".verdict > p").textContent(), /^Inconclusive.*tradable IC of \S+ \(\S+ to \S+\)/);
  assert.deepEqual((await tests()).map(([name, , result]) => name + result.at(-1)), ["Tradable IC✓", "Profit✗"]);
  assert.match(await page.locator("#scores").textContent(), /95% interval/);
});

test("a named benchmark is never called buy and hold", async () => {
  const nodes = { prices: { kind: "fetch", path: "prices.csv" }, index: { kind: "fetch", path: "index.csv" }, follow, trade: { ...trade, benchmark: "index" } };
  const files = { "prices.csv": prices(["SPY", "A", "B"], 500, (symbol) => symbol > 0), "index.csv": prices(["SPY"], 500) };
  await run({ nodes, sweep: { "trade.positions": ["long_flat", "long_short"] } }, files).open();
  assert.equal(await page.locator("#board tfoot td").nth(1).textContent(), "Holding SPY");
  for (const rank of ["", 2]) {
    await choose(rank);
    // The verdict also tests against buy and hold of the traded symbols, and only there is it named.
    const others = await page.locator(".verdict > p:visible, .tiles:visible, #page > section").allTextContents();
    assert.doesNotMatch(others.join(), /buy and hold/i);
    assert.match(await page.locator(".key").textContent(), /holding SPY/);
    assert.ok((await tests()).some(([name]) => name === "Alpha over holding SPY"));
  }
  assert.ok("Sharpe ratio of holding SPY" in (await tableOf("trade by symbol"))[0]);
});

test("folds have dates, also in a comparison of records", async () => {
  const { open, result, quantdag } = hostile();
  const names = ["2020-07-19 to 2020-10-26", "2020-10-27 to 2021-02-03", "2021-02-04 to 2021-05-14"];
  quantdag("compare", result.record, "--cache", "cache", "--to", "record.html");
  for (const file of ["index.html", "record.html"]) {
    await open("", file);
    await choose(1);
    assert.deepEqual((await tableOf("model by fold")).map(({ Fold }) => Fold), names);
  }
  assert.match(await page.locator("#portfolio").textContent(), /record holds no holdings/);
});

test("where symbols start in different years, scores go by calendar year and not by fold", async () => {
  const nodes = { prices: { kind: "fetch", path: "prices.csv" }, ...modelled, trade: { ...trade, input: "model" } };
  const uneven = run({ split: { train: 200, test: 200 }, nodes }, { "prices.csv": prices(["A", "B"], 1300, (symbol, day) => day >= 600 * symbol) });
  await uneven.open();
  assert.doesNotMatch(await page.locator("#scores").textContent(), /by fold/);
  const labels = new Map(uneven.show("target").map(({ symbol, time, label }) => [symbol + time, label]));
  const scored = uneven.show("model").filter(({ symbol, time }) => labels.get(symbol + time));
  const years = await tableOf("model by year");
  assert.deepEqual(years.map(({ Year }) => Year), ["2020", "2021", "2022", "2023"]);
  for (const { Year, Accuracy } of years) {
    const own = scored.filter(({ time }) => time.startsWith(Year));
    near(Accuracy, own.filter(({ symbol, time, prediction }) => prediction === labels.get(symbol + time)).length / own.length, 1e-5, Year);
  }
  const curve = uneven.show("trade", "--table", "benchmark");
  const close = (year) => curve.findLast(({ time }) => time.startsWith(year)).equity;
  near((await tableOf("trade by year"))[1]["Total return"], close("2021") / close("2020") - 1, 1e-5, "2021");
});

test("importance counts every symbol, and a feature called volatility is a plain number", async () => {
  // `select` drops `volatility` for B, whose volume never changes.
  const [heading, ...lines] = prices(["A", "B"], 500).split("\n");
  const varied = lines.map((line, day) => (line.includes(",A,") ? line.replace(/1000$/, 1000 + ((day * 37) % 11)) : line));
  const features = run({ split: { scheme: "holdout", test: 0.5 }, nodes: {
    prices: { kind: "fetch", path: "prices.csv" },
    ...modelled,
    ta: { ...modelled.ta, columns: { gain: "pct_change(close)", volatility: "volume / lag(volume)" } },
    kept: { kind: "select", input: "ta", min_variance: 0 },
    model: { ...modelled.model, input: "kept" },
    why: { kind: "importance", input: "model" },
    look: { kind: "explore", input: "ta" },
  } }, { "prices.csv": [heading, ...varied].join("\n") });
  await features.open();
  const { A, B } = features.result.variants[0].metrics.why.symbols;
  assert.ok(A.volatility && !B.volatility);
  const { Importance } = parseCsv(await saved(card("why by feature"))).find(({ Feature }) => Feature === "volatility");
  near(Importance, A.volatility / 2, 1e-4 * Math.abs(A.volatility), "the mean of two symbols");

  await card("why by symbol").locator("select").selectOption("volatility");
  await card("why by symbol").locator("summary").click();
  for (const title of ["why by symbol", "Permutation importance", "volatility over time"]) {
    await (await shown(card(title).locator(".chart"))).press("Home");
    assert.ok((await tipOf(card(title))).length > 1);
    assert.doesNotMatch(await card(title).textContent(), /%|Volatility/);
  }
  assert.doesNotMatch(await card("why by feature").textContent(), /%|Volatility/);
});

test("labels are plain words", async () => {
  await hostile().open();
  const results = await page.locator("#board th").allTextContents();
  await choose(1);
  const scores = await page.locator("#scores td.text, #scores option, .tiles:visible small:first-child").allTextContents();
  assert.ok(scores.includes("Turnover (× equity a year)"));
  assert.deepEqual([...results, ...scores].filter((words) => /_|^[a-z]/.test(words) && !/^\w+\.\w+$/.test(words)), []);
});
