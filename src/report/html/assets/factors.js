// A factor study: the list of factors at one horizon, the chosen one's tear sheet, and correlations.

const SIGNIFICANT = 0.05;
const formatChance = (chance) => (chance != null && chance < 0.0005 ? "<0.1%" : formatPercent(chance));

// Each figure's heading, key and format.
const FACTOR_FIGURES = [
  ["IC", "ic", decimals(3)],
  ["Rank IC", "rank_ic", decimals(3)],
  ["ICIR", "icir", decimals(2)],
  ["t-statistic", "t", decimals(1)],
  ["q-value", "q", formatChance],
  ["Top less bottom", "top_less_bottom", finePercent],
  ["Its t-statistic", "top_less_bottom_t", decimals(1)],
  ["Turnover", "turnover", formatPercent],
  ["Autocorrelation", "autocorrelation", decimals(2)],
];

const horizonName = (horizon) => (/^\d+$/.test(horizon) ? `${horizon} bar${horizon === "1" ? "" : "s"}` : horizon);
const strength = ({ t }) => (t == null ? -1 : Math.abs(t));

const summaryColumns = (first) => [{ name: first, isText: true }, ...FACTOR_FIGURES.map(([name, , format]) => ({ name, format }))];
const summaryRow = (name, summary) => [name, ...FACTOR_FIGURES.map(([, key]) => summary[key])];

function tearSheet(node, study, factor, horizon, choose) {
  const rows = factor.summaries.map((summary, at) => summaryRow(horizonName(study.horizons[at]), summary));
  const heading = element("h3", "", "At each horizon");
  const figures = element("div", "card wide", dataTable(`${node} horizons`, summaryColumns("Horizon"), rows, { heading }));
  const sheet = factor.sheets[horizon];
  if (!sheet) return [figures, element("p", "muted", "To keep this file small, only the strongest factors are drawn. The node's tables hold them all.")];
  const held = horizonName(study.horizons[horizon]);
  const barCard = (title, categories, y, values, format) => card(title, bars({ categories, y, series: [[y, values]] }, format));
  const lineCard = (title, y, values, format) => {
    const series = [{ name: y, points: values.map((value, at) => [study.times[at], value]) }];
    return card(title, lines({ x: { Time: study.clock }, y, series, fromZero: true }, format));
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
    const columns = [{ name: "Factor" }, { name: "Correlation", format: formatRatio }];
    const options = { heading: element("h3", "", "Most like it"), choose: ([name]) => choose(name) };
    cards.push(element("div", "card", dataTable(`${node} nearest`, columns, factor.nearest, options)));
  }
  return [figures, ...cards];
}

function factorStudy({ node, study, mark, priceLevels }) {
  const byName = new Map(study.factors.map((factor) => [factor.name, factor]));
  let chosen = byName.get(state.get(`${node}.factor`)) ?? study.factors[0];
  const strongest = chosen.summaries.indexOf(chosen.summaries.reduce((a, b) => (strength(b) > strength(a) ? b : a)));
  const horizons = study.horizons.map((horizon) => [horizon, horizonName(horizon)]);
  const choice = menu(`${node}.horizon`, "Horizon", horizons, study.horizons[strongest], () => [list.replaceRows(listed()), showSheet()]);
  const summary = (factor) => factor.summaries[choice.selectedIndex];
  const listed = () => study.factors.toSorted((a, b) => strength(summary(b)) - strength(summary(a))).map((factor) => summaryRow(factor.name, summary(factor)));
  const [title, sheet] = [element("h3", "sheet-title"), element("div", "grid tear-sheet")];
  const marks = (name) => (priceLevels.includes(name) ? [pill("price level", "")] : []);

  function showSheet() {
    const { dates, symbols } = summary(chosen);
    const covered = dates > 0 ? ` ${formatNumber(dates)} dates, with ${formatNumber(Math.round(symbols))} symbols on average` : " no dates";
    title.replaceChildren(chosen.name, ...marks(chosen.name), element("small", "", covered));
    sheet.replaceChildren(...tearSheet(node, study, chosen, choice.selectedIndex, choose));
    for (const line of list.querySelectorAll("tbody tr")) line.classList.toggle("selected", line.dataset.name === chosen.name);
  }

  function choose(name) {
    chosen = byName.get(name);
    remember({ [`${node}.factor`]: name, [`${node}.horizon`]: choice.value });
    showSheet();
  }

  const dress = (line, [name]) => {
    line.dataset.name = name;
    line.cells[0].append(...marks(name));
    line.classList.toggle("selected", name === chosen.name);
    line.classList.toggle("faint", !((summary(byName.get(name)).q ?? 1) <= SIGNIFICANT));
  };
  const heading = element("h3", "", node, pill(mark), element("small", "", ` returns from ${study.from}, before costs`));
  const list = dataTable(node, summaryColumns("Factor"), listed(), { heading, tools: [choice], dress, choose: ([name]) => choose(name), isLong: true });
  showSheet();
  const hint = "Click a factor for its tear sheet, or a heading to sort. Grey rows have a q-value above 5%, so luck can explain them.";
  const parts = [element("div", "card factor-list", list, element("small", "", hint)), title, sheet];
  if (study.correlations.length > 1) {
    const names = study.factors.slice(0, study.correlations.length).map(({ name }) => name);
    const which = names.length < study.factors.length ? `the ${names.length} strongest` : "the factors";
    parts.push(card(`Rank correlation of ${which}`, heatmap({ x: "", y: "", columns: names, rows: names, values: study.correlations })));
  }
  return element("div", "stack", ...parts);
}
