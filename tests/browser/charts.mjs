// Charts draw, follow the theme, and give true values to a mouse, a keyboard and a finger.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, card, choose, colouredPixels, follow, hostile, hover, near, newPage, page, recordedCurves, run, shown, tipOf, trade, trending } from "./support.mjs";

const picture = (chart) => chart.locator("canvas").first().evaluate((canvas) => canvas.toDataURL());
const equityChart = () => shown(page.locator("#equity .chart"));

// Checks every line of the equity tooltip that `truth` has a curve for. Returns its date, and how
// many lines named another.
async function checkTip(chart, truth) {
  const [[title], ...lines] = await tipOf(chart);
  const known = lines.filter(([name]) => name in truth);
  assert.equal(known.length, Object.keys(truth).length, `${lines}`);
  let others = 0;
  for (const [name, words] of known) {
    const [, equity, drawdown, date = title] = words.match(/^(\S+)× · (\S+)%(?: on (\S+))?$/);
    const [trueEquity, trueDrawdown] = truth[name].get(date);
    near(equity / trueEquity, 1, 0.006, `${name} on ${title}`);
    near(drawdown, 100 * trueDrawdown, 0.06, `the drawdown of ${name} on ${title}`);
    others += date !== title;
  }
  return [title, others];
}

test("charts wait until they are in view, and then every kind draws", async () => {
  await hostile().open();
  const kinds = await page.evaluate(() => {
    const { figures } = JSON.parse(document.getElementById("data").textContent);
    return [...new Set(figures.flat().map(({ plot }) => Object.keys(plot)[0]))].sort();
  });
  assert.deepEqual(kinds, ["Bars", "Boxes", "Heatmap", "Histogram", "Lines", "Pairs", "Scatter", "Scatter3d", "Table"]);
  for (const rank of ["", 1]) {
    await choose(rank);
    assert.equal(await page.locator("#figures canvas").count(), 0);
    for (const chart of await page.locator(".chart").all()) {
      assert.ok((await colouredPixels(await shown(chart))) > 20, `${await chart.getAttribute("aria-label")} is blank`);
      await hover(chart, 0.5, 0.5);
    }
  }
});

test("the equity tooltip gives the record's values for the date that it names, also below the leaders", async () => {
  const index = { kind: "fetch", source: "synthetic", drift: 0.2, bars: 2015 };
  const nodes = { prices: { ...trending, signal: 0, bars: 2015 }, index, follow, trade: { ...trade, benchmark: "index" } };
  const swept = run({ nodes, sweep: { "trade.cost_bps": [0, 1, 2, 3, 4, 5] } });
  const curves = recordedCurves(swept);
  const truth = Object.fromEntries(curves.map(({ set, equity }) => [`trade.cost_bps=${set["trade.cost_bps"]}`, equity]));
  await swept.open();
  await page.locator("#board input[type=checkbox]").last().check();
  const chart = await equityChart();
  for (let across = 0.1; across < 0.95; across += 0.04) {
    await hover(chart, across, across < 0.5 ? 0.3 : 0.75);
    assert.equal((await checkTip(chart, truth))[1], 0);
  }

  await choose(6);
  const { dates, equity, benchmark } = curves[5];
  const own = { "trade.cost_bps=5": equity, [swept.result.evidence.configurations[5].benchmark]: benchmark };
  await (await equityChart()).focus();
  const moves = [["ArrowRight", 0], ["ArrowRight", 1], ["End", dates.length - 1], ["ArrowLeft", dates.length - 2], ["Home", 0]];
  const stride = Math.ceil(dates.length / 20);
  for (let step = 1; step < 20; step++) moves.push(["PageDown", step * stride]);
  for (const [key, bar] of moves) {
    await page.keyboard.press(key);
    assert.deepEqual(await checkTip(chart, own), [dates[bar], 0]);
  }
});

test("a thinned curve names the bar that its tooltip shows", async () => {
  const long = run({ nodes: { prices: { ...trending, signal: 0, bars: 14_000 }, follow, trade } });
  const [{ equity, benchmark }] = recordedCurves(long);
  await long.open();
  const chart = await equityChart();
  let others = 0;
  for (let across = 0.1; across < 0.95; across += 0.04) {
    await hover(chart, across, 0.3);
    others += (await checkTip(chart, { p: equity, "buy and hold": benchmark }))[1];
  }
  assert.ok(others > 0);
});

test("every chart with tooltips is read by keyboard, and tells a screen reader", async () => {
  await hostile().open();
  for (const rank of ["", 1]) {
    await choose(rank);
    for (const chart of await page.locator(".chart").all()) {
      const title = await chart.getAttribute("aria-label");
      if (title.startsWith("Pairs")) continue;
      await chart.focus();
      await page.keyboard.press("Home");
      const first = await tipOf(chart);
      await page.keyboard.press("End");
      assert.ok(first.length > 1, title);
      assert.ok((await page.locator("[aria-live]").textContent()).includes((await tipOf(chart))[0][0]), title);
      if (/Growth|Exposure|by symbol|by fold|Confusion|Histogram/.test(title)) assert.notDeepEqual(await tipOf(chart), first, title);
    }
  }
});

test("on a phone nothing overflows, a name stays beside its result, and a tap reads a chart", async () => {
  await newPage(PHONE);
  await hostile().open();
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.equal(await overflow(), 0);
  const ranking = await page.locator("#board tbody td").nth(2).boundingBox();
  assert.ok(ranking.x + ranking.width < PHONE.viewport.width);
  await page.locator("#board tbody a").first().tap();
  const chart = await equityChart();
  await chart.tap({ position: { x: 200, y: 100 } });
  const tip = await chart.locator(".tip").boundingBox();
  assert.ok(tip.x >= 0 && tip.x + tip.width <= PHONE.viewport.width);
  assert.match((await tipOf(chart))[0][0], /^202\d-/);
  await shown(card("Correlation").locator(".chart"));
  assert.equal(await overflow(), 0);
});

test("a 3-D scatter turns when it is dragged", async () => {
  await hostile().open();
  await choose(1);
  const chart = await shown(page.locator(".turnable").first());
  const first = await picture(chart);
  await hover(chart, 0.05, 0.5);
  await page.mouse.down();
  await hover(chart, 0.95, 0.5);
  await page.mouse.up();
  assert.notEqual(await picture(chart), first);
});

test("the page follows the dark theme, and the button overrides it", async () => {
  await hostile().open();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = [await background(), await picture(await equityChart())];
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForFunction((before) => document.querySelector("#equity canvas").toDataURL() !== before, light[1]);
  assert.notEqual(await background(), light[0]);
  await page.locator("#theme").click();
  assert.equal(await background(), light[0]);
});
