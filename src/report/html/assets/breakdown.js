// A node's scores by fold or by symbol: one metric as a chart, and all of them as a table.

function breakdown({ node, by, plain, uneven, metrics, rows }) {
  const format = (metric) => (plain ? formatNumber : formatMetric(metric));
  const choice = element("select");
  choice.ariaLabel = "Metric";
  const isBaseline = (metric) => !plain && data.baselines.some(([, baseline]) => baseline === withoutHorizon(metric));
  choice.append(...metrics.filter((metric) => !isBaseline(metric)).map((metric) => new Option(metric, metric)));
  choice.value = data.headlines.find((metric) => metrics.includes(metric)) ?? choice.value;

  const box = chart((box) => {
    const metric = choice.value;
    const [of, stated] = data.baselines.find(([of]) => of === withoutHorizon(metric)) ?? [];
    const baseline = of && metric.replace(of, stated);
    const value = ([, values], name) => values[metrics.indexOf(name)];
    const rank = (row) => value(row, metric) ?? -Number.MAX_VALUE;
    const ordered = by === "symbol" ? rows.toSorted((a, b) => rank(b) - rank(a)) : rows;
    const column = (name) => ordered.map((row) => value(row, name));
    const width = Math.max(2, Math.min(44, (0.85 * (box.clientWidth - 60)) / rows.length));
    // Bars start at 0, which would flatten accuracies that all lie near 50%.
    const [least, greatest] = extent(column(metric));
    const isBunched = least > greatest / 2;
    const dotted = { type: "scatter", name: metric, data: column(metric), symbolSize: Math.min(10, width + 1) };
    const series = [isBunched ? dotted : bar([metric, column(metric)])];
    if (metrics.includes(baseline)) {
      const mark = { symbol: "rect", symbolSize: [width, 2], itemStyle: { color: theme.text, opacity: 0.85 } };
      series.push({ type: "scatter", name: baseline, data: column(baseline), ...mark });
    }
    const names = namesOf(ordered);
    return {
      ...layout(series.map(({ name }) => name)),
      xAxis: categoryAxis("", names, { axisLabel: slant(names, box) }),
      yAxis: axis("value", "", { scale: isBunched, axisLabel: !plain && isShare(metric) ? { formatter: percentTick } : {} }),
      tooltip: axisTip((item) => `${by} ${item.name}`, format(metric), "shadow"),
      series,
    };
  });
  choice.addEventListener("change", () => redraw(box));

  const heading = element("div", "bar", element("h3", "", node, element("small", "", ` by ${by}`)), choice);
  const table = () => dataTable([by, ...metrics], rows.map(([name, values]) => [name, ...values]), { formats: [by, ...metrics].map(format) });
  const caveat = "The symbols' bars start on different dates, and so do their folds. Each fold here mixes the periods that start between its two dates.";
  return element("div", "card", heading, ...(uneven ? [element("small", "", caveat)] : []), box, foldOut("Table", table));
}
