// Opens reports in headless Chromium with no network.
//
//     npm ci --prefix tests/browser && node tests/browser/check.mjs target/release/quantdag

import "./charts.mjs";
import "./figures.mjs";
import "./pages.mjs";
import "./portfolio.mjs";
import "./scores.mjs";
import "./tables.mjs";
