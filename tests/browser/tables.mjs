// Tables sort, search and save, and users' text stays text in the page and in a spreadsheet.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SYMBOLS, card, cells, choose, follow, hostile, hover, near, page, parseCsv, run, saved, shown, tipOf, trade, trending } from "./support.mjs";

test("the leaderboard sorts by value in both directions, and keeps names and headings in view", async () => {
  await page.setViewportSize({ width: 900, height: 500 });
  await hostile().open();
  const column = async (heading) => {
    const position = (await page.locator("#board th").allTextContents()).indexOf(heading);
    await page.locator("#board th button").nth(position).press("Enter");
    return (await cells(page.locator("#board tbody tr"))).map((row) => parseFloat(row[position]));
  };
  const falling = await column("Total return");
  assert.ok(falling.length === 12 && falling[0] > falling[11]);
  assert.deepEqual(falling, falling.toSorted((a, b) => b - a));
  assert.deepEqual(await column("Total return"), falling.toReversed());
  assert.deepEqual([...new Set(await column("trade.cost_bps"))], [0, 5, 20]);

  const box = page.locator("#board .scroll");
  await box.evaluate((own) => own.scrollTo(own.scrollWidth, own.scrollHeight));
  assert.ok(await box.evaluate((own) => own.scrollLeft > 0 && own.scrollTop > 0));
  const [frame, name, heading] = await Promise.all([box, box.locator("tbody a").last(), box.locator("th").last()].map((own) => own.boundingBox()));
  assert.ok(name.x > frame.x && Math.abs(heading.y - frame.y) < 1);
});

test("a search reaches rows that are not drawn yet, and a saved table holds all that it finds", async () => {
  await hostile().open();
  await choose(1);
  const [trades, rows] = [card("Trades"), card("Trades").locator("tbody tr")];
  const all = parseCsv(await saved(trades));
  assert.ok((await rows.count()) < all.length);
  const oldest = all.at(-1);
  await page.getByLabel("Search trades").fill(`${oldest.Entered} ${oldest.Side.toUpperCase()}`);
  const wanted = all.filter(({ Entered, Exited, Side }) => [Entered, Exited].includes(oldest.Entered) && Side === oldest.Side);
  assert.deepEqual([parseCsv(await saved(trades)), await rows.count()], [wanted, wanted.length]);
  await page.getByLabel("Search trades").fill("");
  await trades.locator(".scroll").press("End");
  await rows.nth(60).waitFor();
});

test("in a saved table, names stay text and numbers stay numbers", async () => {
  const names = ["=1+1", "+a", "-a", "@a", 'a,"b";=c', "Škoda 株"];
  const variants = Object.fromEntries(names.map((name, at) => [name, { "trade.cost_bps": 100 + at }]));
  const named = run({ nodes: { prices: { ...trending, bars: 200 }, follow, trade }, variants });
  await named.open();
  const text = await saved(page.locator("#board"));
  assert.ok(text.startsWith("\ufeff#,Configuration,"));
  const rows = parseCsv(text);
  assert.deepEqual(rows.map(({ Configuration }) => Configuration), ["'=1+1", "'+a", "'-a", "'@a", ...names.slice(4)]);
  named.result.evidence.configurations.forEach(({ metrics }, at) => {
    assert.ok(metrics.total_return < 0);
    near(rows[at]["Total return"], metrics.total_return, 1e-6, "the return");
  });
});

test("hostile names stay text, also in tooltips and tables", async () => {
  await hostile().open();
  assert.equal(await page.locator("h1").textContent(), "<img src=x onerror=alert(1)>");
  const equity = await shown(page.locator("#equity .chart"));
  await hover(equity, 0.5, 0.3);
  assert.match(await equity.locator(".tip").textContent(), /onerror=alert\(4\)|<script>alert\(5\)/);

  await choose(1);
  const bySymbol = card("trade by symbol");
  await hover(await shown(bySymbol.locator(".chart")), 0.55, 0.5);
  assert.ok(SYMBOLS.includes((await tipOf(bySymbol))[0][0]));
  for (const folded of [bySymbol, page.locator(".folds"), page.locator("#pipeline")]) {
    await folded.locator("summary").click();
    await folded.locator("table").first().waitFor();
  }
  assert.deepEqual(await bySymbol.locator("td.text").allTextContents(), SYMBOLS.toSorted());
  assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 3]);
});
