// Moving between the overview and the configurations, with the state in the address or in a frame.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { card, cells, choose, hostile, page, shown, tipOf } from "./support.mjs";

// The name in the bar, the name in the heading and the total return must all be those of `rank`.
async function assertShows(rank, within = page) {
  const { name, set, metrics } = hostile().result.evidence.configurations[rank - 1];
  const label = [name, ...Object.entries(set).map((pair) => pair.join("="))].join(", ");
  await within.locator("header:visible h1").getByText(label, { exact: true }).waitFor();
  assert.equal(await within.locator("#choice option:checked").textContent(), `${rank}. ${label}`);
  const [[, total]] = await cells(within.locator("#scores tr", { hasText: "Total return" }).first());
  assert.equal(total, `${(100 * metrics.total_return).toFixed(1)}%`);
}

test("Back and Forward keep a configuration's name with its own scores", async () => {
  await hostile().open();
  await page.locator("#board tbody tr").last().locator("td").nth(2).click();
  await assertShows(12);
  await choose(3);
  await assertShows(3);
  await page.goto("about:blank");
  await page.goBack();
  await assertShows(3);
  await page.goBack();
  await assertShows(12);
  await page.goBack();
  await page.locator("#board").waitFor();
  assert.deepEqual([await page.locator("#choice").inputValue(), await page.locator("#scores").count()], ["", 0]);
  await page.goForward();
  await assertShows(12);
});

test("the name stays in view, and another configuration opens at the same section", async () => {
  await hostile().open();
  await page.locator("#board tbody a").nth(1).press("Enter");
  await page.locator("nav a", { hasText: "Scores" }).click();
  await choose(5);
  await assertShows(5);
  const [name, heading] = await Promise.all(["#choice", "#scores h2"].map((own) => page.locator(own).boundingBox()));
  assert.ok(name.y >= 0 && name.y + name.height < heading.y && heading.y < 100);
});

test("the address keeps the order, search, curves, zoom, date, score and theme", async () => {
  await hostile().open();
  await page.locator("#board input[type=checkbox]").first().uncheck();
  await page.locator("#board th button", { hasText: "Total return" }).click();
  await page.locator("#board input[type=search]").fill("long_short");
  await page.getByLabel("Logarithmic").check();
  const chart = await shown(page.locator("#equity .chart"));
  const { x, y, width, height } = await chart.boundingBox();
  await page.mouse.move(x + 69, y + height - 19);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + height - 19);
  await page.mouse.up();
  await page.waitForURL(/from=/);
  await page.locator("#theme").click();
  const overview = async () => {
    await (await shown(chart)).press("Home");
    return [await cells(page.locator("#board tr")), await tipOf(chart), await page.getByLabel("Logarithmic").isChecked()];
  };
  const before = await overview();
  assert.deepEqual([before[0].length, before[1][0][0] > "2020-11"], [7, true]);

  await choose(2);
  await page.getByLabel("Date of the holdings").fill("2020-11-03");
  await card("model by symbol").locator("select").selectOption("auc");
  await page.waitForURL(/=auc/);
  const address = page.url();
  await page.goto("about:blank");
  await page.goto(address);
  await assertShows(2);
  assert.match(await page.locator(".totals").textContent(), /2020-11-03/);
  assert.equal(await card("model by symbol").locator("select").inputValue(), "auc");
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await page.locator("#home").click();
  assert.deepEqual(await overview(), before);
});

test("an address from another report shows the overview", async () => {
  await hostile().open("#configuration=gone&drawn=99-x--1&from=%&to=1&leaderboard.sort=up:none&section=<img>&date=never&theme=x");
  assert.equal(await page.locator("#board tbody tr").count(), 12);
  await choose(1);
  await assertShows(1);
});

for (const sandbox of ["", 'sandbox="allow-scripts"']) {
  test(`it works inside a notebook's frame ${sandbox}`, async () => {
    const { file, open } = hostile();
    const quoted = fs.readFileSync(file("index.html"), "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
    fs.writeFileSync(file("notebook.html"), `<meta charset="utf-8"><iframe ${sandbox} width="1100" height="700" srcdoc="${quoted}"></iframe><p style="height: 2000px">`);
    await open("", "notebook.html");
    const [frame, address] = [page.frameLocator("iframe"), page.url()];
    await frame.locator("#board input[type=search]").fill("cost_bps=20");
    await frame.locator("#choice").selectOption("4");
    await frame.locator("nav a", { hasText: "Portfolio" }).click();
    await frame.locator("#portfolio canvas").first().waitFor();
    await assertShows(4, frame);
    if (!sandbox) {
      await frame.locator(".holdings .save").click();
      await frame.locator(".copy summary").click();
      assert.match(await frame.locator("textarea").inputValue(), /^Symbol,Side,Weight/);
    }
    await frame.locator("#home").click();
    assert.equal(await frame.locator("#board tbody tr").count(), 4);
    assert.deepEqual([page.url(), await page.evaluate(() => scrollY)], [address, 0]);
  });
}
