// Times how long reports take to open in headless Chromium: from the request until the page is laid
// out and its first chart is painted. It prints the median of five openings.
//
//     npm ci --prefix tests/browser && node benches/open_report.mjs "$(which chromium)" reports/*/index.html

import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "../tests/browser/node_modules/playwright-core/index.mjs";

const [executablePath, ...files] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0 });

async function milliseconds(file) {
  const page = await browser.newPage({ offline: true, viewport: { width: 1920, height: 1080 } });
  await page.goto(pathToFileURL(file).href);
  const time = await page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const first = document.querySelector(".chart");
    first?.scrollIntoView({ block: "nearest" });
    while (first && !first.querySelector("canvas")) await frame();
    await frame();
    await frame();
    return performance.now();
  });
  await page.close();
  return time;
}

for (const file of files) {
  const times = [];
  while (times.length < 5) times.push(await milliseconds(file));
  const median = times.toSorted((a, b) => a - b)[2];
  console.log(`| ${file} | ${median.toFixed(0)} ms | ${(fs.statSync(file).size / 1e6).toFixed(2)} MB |`);
}
await browser.close();
