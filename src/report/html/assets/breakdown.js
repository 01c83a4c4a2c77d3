// A node's scores by fold, year, symbol or feature: one metric as a chart, and all as a table.

function breakdown({ node, by, plain, note: caveat, metrics, rows }, held) {
  const name = `${node} by ${by}`;
  // A feature's name says nothing about its values.
  const label = (metric) => (plain ? metric : data.measures[metric].label.replace(data.anyBenchmark, () => held));
  const format = (metric) => (plain ? PLAIN : metricFormat(metric));
  const baselineOf = (metric) => (plain ? null : data.measures[metric].baseline);
  const title = element("h3", "", node, element("small", "", ` by ${by}`));
  const columns = [{ name: capitalised(by) }, ...metrics.map((metric) => ({ name: label(metric), format: format(metric).value }))];
  const table = (heading) => dataTable(name, columns, rows.map(([own, values]) => [own, ...values]), { heading });
  const hint = caveat && element("small", "", caveat);
  if (by === "feature") return element("div", "card", table(title), hint);

  const offered = metrics.filter((metric) => !metrics.some((other) => baselineOf(other) === metric));
  const usual = plain ? null : [...data.headlines, "contribution"].find((metric) => metrics.includes(metric));
  const choice = menu(name, `Score of ${name}`, offered.map((metric) => [metric, label(metric)]), usual, () => redraw(box));
  const box = chart((box) => {
    const [metric, baseline] = [choice.value, baselineOf(choice.value)];
    const value = ([, values], own) => values[metrics.indexOf(own)];
    const rank = (row) => value(row, metric) ?? -Number.MAX_VALUE;
    const ordered = by === "symbol" ? rows.toSorted((a, b) => rank(b) - rank(a)) : rows;
    const column = (own) => ordered.map((row) => value(row, own));
    const width = Math.max(2, Math.min(44, (0.85 * (box.clientWidth - 60)) / rows.length));
    const { series: own, isBunched } = barsOrDots(label(metric), column(metric), width);
    const series = [own];
    if (metrics.includes(baseline)) {
      const mark = { symbol: "rect", symbolSize: [width, 2], itemStyle: { color: theme.text, opacity: 0.85 } };
      series.push({ type: "scatter", name: label(baseline), data: column(baseline), ...mark });
    }
    const names = namesOf(ordered);
    const axisLabel = by === "symbol" ? slant(names, box) : { formatter: (dates) => dates.split(" to ")[0] };
    return {
      ...layout(series.map((line) => line.name)),
      xAxis: categoryAxis("", names, { axisLabel }),
      yAxis: valueAxis("", format(metric), { scale: isBunched }),
      tooltip: axisTip((item) => item.name, format(metric).value, "shadow"),
      series,
    };
  });
  return element("div", "card", tableBar(title, choice), box, hint, foldOut("Table", table));
}

// Its last columns are of the models that `nodes` names.
function foldTable({ models, rows }, nodes) {
  const fixed = ["Symbol", "Fold", "Trained from", "Tested from", "Tested to", "Test rows"];
  const isShown = [...fixed.map(() => true), ...models.map((model) => nodes.includes(model))];
  const shown = (cells) => cells.filter((_, at) => isShown[at]);
  const columns = shown([...fixed, ...models.map((model) => `Training rows of ${model}`)]).map((name) => ({ name }));
  return dataTable("folds", columns, rows.map(shown));
}
