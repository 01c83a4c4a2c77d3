// A factor study: the list of factors at one horizon, the chosen one's tear sheet, and correlations.

const SIGNIFICANT = 0.05;
const decimals = (count) => (value) => (value == null ? "–" : rounded(value, count));
const finePercent = (share) => (share == null ? "–" : `${rounded(share * 100, Math.abs(share) < 0.001 ? 3 : 2)}%`);
const formatChance = (chance) => (chance != null && chance < 0.0005 ? "<0.1%" : formatPercent(chance));

// Each figure's heading, key and format.
const FACTOR_FIGURES = [
  ["IC", "ic", decimals(3)],
  ["rank IC", "rank_ic", decimals(3)],
  ["ICIR", "icir", decimals(2)],
  ["t", "t", decimals(1)],
  ["q", "q", formatChance],
  ["top less bottom", "top_less_bottom", finePercent],
  ["its t", "top_less_bottom_t", decimals(1)],
  ["turnover", "turnover", formatPercent],
  ["autocorrelation", "autocorrelation", decimals(2)],
];

const horizonName = (horizon) => (/^\d+$/.test(horizon) ? `${horizon} bar${horizon === "1" ? "" : "s"}` : horizon);
const strength = ({ t }) => (t == null ? -1 : Math.abs(t));
const pill = (words, tone = "") => element("span", `mark ${tone}`, words);

// Over a twentieth of the values, and missing until there are that many.
function movingMean(values) {
  const length = Math.ceil(values.length / 20);
  return values.map((_, end) => {
    const known = values.slice(Math.max(0, end + 1 - length), end + 1).filter((value) => value != null);
    return end + 1 < length || known.length === 0 ? null : known.reduce((a, b) => a + b) / known.length;
  });
}

function summaryTable(first, names, summaries) {
  const rows = summaries.map((summary, row) => [names[row], ...FACTOR_FIGURES.map(([, key]) => summary[key])]);
  const formats = [null, ...FACTOR_FIGURES.map(([, , format]) => format)];
  return { columns: [first, ...namesOf(FACTOR_FIGURES)], rows, formats };
}

function tearSheet(study, factor, horizon, choose) {
  const { columns, rows, formats } = summaryTable("horizon", study.horizons.map(horizonName), factor.summaries);
  const figures = element("div", "card wide", dataTable(columns, rows, { formats }));
  const sheet = factor.sheets[horizon];
  if (!sheet) return [figures, element("p", "muted", "To keep this file small, only the strongest factors are drawn. The node's tables hold them all.")];
  const held = horizonName(study.horizons[horizon]);
  const barCard = (title, categories, y, values, format) => card(title, bars({ categories, y, series: [[y, values]], format }));
  const lineCard = (title, y, values, format) => {
    const series = [{ name: y, points: values.map((value, at) => [study.times[at], value]) }];
    return card(title, lines({ x: { Time: study.clock }, y, series, format, fromZero: true }));
  };
  const percent = { value: finePercent, tick: percentTick };
  const cards = [
    barCard(`Return over ${held} by group, lowest first`, sheet.groups.map((_, at) => `${at + 1}`), "above all symbols", sheet.groups, percent),
    lineCard("Top less bottom, summed, before costs", "return", sheet.cumulative, percent),
    lineCard("Rank IC, moving mean", "rank IC", movingMean(sheet.rank_ic)),
    barCard("Rank IC by year", study.years, "rank IC", sheet.years),
  ];
  if (study.categories.length > 0) cards.push(barCard(`Rank IC within each ${study.by}`, study.categories, "rank IC", sheet.categories));
  if (factor.nearest.length > 0) {
    const options = { formats: [null, formatRatio], choose: ([name]) => choose(name) };
    cards.push(card("Most like it", dataTable(["factor", "correlation"], factor.nearest, options)));
  }
  return [figures, ...cards];
}

function factorStudy({ node, study, mark, priceLevels }) {
  const byName = new Map(study.factors.map((factor) => [factor.name, factor]));
  let chosen = study.factors[0];
  const choice = element("select", "", ...study.horizons.map((horizon, at) => new Option(horizonName(horizon), at)));
  choice.ariaLabel = "Horizon";
  choice.value = chosen.summaries.indexOf(chosen.summaries.reduce((a, b) => (strength(b) > strength(a) ? b : a)));
  const search = Object.assign(element("input"), { type: "search", placeholder: "Find a factor", ariaLabel: "Find a factor" });
  const [list, title, sheet] = [element("div", "factor-list"), element("h3", "sheet-title"), element("div", "grid tear-sheet")];
  const marks = (name) => (priceLevels.includes(name) ? [pill("price level")] : []);

  function showSheet(name = chosen.name) {
    chosen = byName.get(name);
    const { dates, symbols } = chosen.summaries[choice.value];
    const extent = dates > 0 ? ` ${formatNumber(dates)} dates, with ${formatNumber(Math.round(symbols))} symbols on average` : " no dates";
    title.replaceChildren(name, ...marks(name), element("small", "", extent));
    sheet.replaceChildren(...tearSheet(study, chosen, Number(choice.value), showSheet));
    for (const line of list.querySelectorAll("tbody tr")) line.classList.toggle("selected", line.dataset.name === name);
    releaseRemovedCharts();
  }

  function showList() {
    const summary = (factor) => factor.summaries[choice.value];
    const found = study.factors.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
    found.sort((a, b) => strength(summary(b)) - strength(summary(a)));
    const { columns, rows, formats } = summaryTable("factor", found.map(({ name }) => name), found.map(summary));
    const dress = (line, [name]) => {
      line.dataset.name = name;
      line.cells[0].append(...marks(name));
      line.classList.toggle("selected", name === chosen.name);
      line.classList.toggle("faint", !((summary(byName.get(name)).q ?? 1) <= SIGNIFICANT));
    };
    // A new horizon or search keeps the order that the reader chose.
    const sorted = list.querySelector("th[aria-sort]");
    const order = sorted && [sorted.cellIndex, sorted.getAttribute("aria-sort")];
    list.replaceChildren(dataTable(columns, rows, { formats, dress, order, choose: ([name]) => showSheet(name) }));
  }

  choice.addEventListener("change", () => [showList(), showSheet()]);
  search.addEventListener("input", showList);
  showList();
  // Charts are made once their boxes are in the page, where `releaseRemovedCharts` leaves them.
  queueMicrotask(showSheet);
  const heading = element("h3", "", node, ...(mark ? [pill(mark, mark)] : []), element("small", "", ` returns from ${study.from}, before costs`));
  const hint = "Click a factor for its tear sheet, or a heading to sort. Grey rows have a q-value above 5%, so luck can explain them.";
  const controls = element("div", "bar", heading, element("span", "controls", search, choice));
  const parts = [element("div", "card", controls, list, element("small", "", hint)), title, sheet];
  if (study.correlations.length > 1) {
    const names = study.factors.slice(0, study.correlations.length).map(({ name }) => name);
    const which = names.length < study.factors.length ? `the ${names.length} strongest` : "the factors";
    parts.push(card(`Rank correlation of ${which}`, heatmap({ x: "", y: "", columns: names, rows: names, values: study.correlations })));
  }
  return element("div", "stack", ...parts);
}
