// One function for each kind of flat plot that a node can describe.

const namesOf = (pairs) => pairs.map(([name]) => name);

// The x axis of a line or scatter plot, with how to place and write its values.
function horizontal({ Time: clock, Number: plain, Logarithmic: byRatio }) {
  if (!clock) {
    const name = plain ?? byRatio;
    const short = new Intl.NumberFormat("en", { notation: "compact" });
    const make = () => (byRatio == null ? axis("value", name) : axis("log", name, { axisLabel: { formatter: short.format } }));
    return { make, place: (points) => points, write: (x) => `${name}: ${formatNumber(x)}` };
  }
  return {
    make: timeAxis,
    place: (points) => points.map(([micros, y]) => [micros / 1000, y]),
    write: (x) => formatTime(x, clock),
  };
}

function lines({ x, y, series, fromZero }, format = PLAIN, hooks = {}) {
  const { make, place, write } = horizontal(x);
  const line = ({ name, points }) => ({
    type: "line", name, data: place(points), showSymbol: points.length <= 20, symbol: "circle", lineStyle: { width: points.length > 1000 ? 1 : 1.5 },
  });
  return chart(() => ({
    ...layout(series.map(({ name }) => name)),
    xAxis: { ...make(), min: "dataMin", max: "dataMax", splitLine: { show: false } },
    yAxis: valueAxis(y, format, { scale: !fromZero }),
    tooltip: axisTip((item) => write(item.value[0]), format.value),
    series: series.map(line),
  }), hooks);
}

const dots = (name, points, size) => ({ type: "scatter", name, data: points, symbolSize: size, itemStyle: { opacity: 0.65 } });

function scatter({ x, y, series, levels }) {
  const { make, place, write } = horizontal(x);
  const drawn = levels.filter(([, value]) => value != null);
  const marks = () => ({
    // Unseen points stretch the axis to the levels.
    ...dots("", place(drawn.map(([, value]) => [series[0]?.points[0]?.[0], value])), 0),
    silent: true,
    markLine: {
      symbol: "none",
      precision: 12,
      lineStyle: { color: theme.muted },
      label: { position: "insideEndTop", color: theme.text, formatter: ({ name }) => name },
      data: drawn.map(([name, yAxis]) => ({ name, yAxis })),
    },
  });
  const few = series.every(({ points }) => points.length < 60);
  return chart(() => ({
    ...layout(series.map(({ name }) => name)),
    xAxis: make(),
    yAxis: axis("value", y),
    tooltip: { formatter: (item) => tip(write(item.value[0]), [[item.seriesName, formatNumber(item.value[1]), item.color]]) },
    series: [...series.map(({ name, points }) => dots(name, place(points), few ? 9 : 4)), marks()],
  }));
}

const bar = ([name, values]) => ({ type: "bar", name, data: values, barMaxWidth: 40, barGap: "8%" });

// Bars start at 0, which would flatten accuracies that all lie near 50%.
function barsOrDots(name, values, width) {
  const [least, greatest] = extent(values);
  const isBunched = least > greatest / 2;
  return { isBunched, series: isBunched ? { type: "scatter", name, data: values, symbolSize: Math.min(10, width + 1) } : bar([name, values]) };
}

// Dates need not all be written out.
function bars({ categories, y, series, isDated }, format = PLAIN) {
  return chart((box) => ({
    ...layout(namesOf(series)),
    xAxis: categoryAxis("", categories, { axisLabel: isDated ? {} : slant(categories, box) }),
    yAxis: valueAxis(y, format, { scale: false }),
    tooltip: axisTip((item) => item.name, format.value, "shadow"),
    series: series.map(bar),
  }));
}

function histogram({ edges, series }) {
  const centres = edges.slice(1).map((end, bin) => formatNumber((edges[bin] + end) / 2));
  const overlaid = { barGap: "-100%", barCategoryGap: "6%", barMaxWidth: null, itemStyle: { opacity: series.length > 1 ? 0.55 : 1 } };
  const range = ({ dataIndex: bin }) => `${formatNumber(edges[bin])} to ${formatNumber(edges[bin + 1])}`;
  return chart(() => ({
    ...layout(namesOf(series)),
    xAxis: categoryAxis("", centres),
    yAxis: axis("value", "rows", { scale: false }),
    tooltip: axisTip(range, formatNumber, "shadow"),
    series: series.map((counts) => ({ ...bar(counts), ...overlaid })),
  }));
}

function boxes(named) {
  const parts = ["lower whisker", "first quartile", "median", "third quartile", "upper whisker"];
  const describe = ({ dataIndex }) => {
    const [name, values] = named[dataIndex];
    return tip(name, parts.map((part, position) => [part, formatNumber(values[position])]).reverse());
  };
  return chart((box) => ({
    ...layout([]),
    xAxis: categoryAxis("", namesOf(named), { axisLabel: slant(namesOf(named), box) }),
    yAxis: axis("value"),
    tooltip: { formatter: describe },
    series: [{ type: "boxplot", data: named.map(([, values]) => [...values]), itemStyle: { color: theme.middle, borderWidth: 1.3 } }],
  }));
}

// Without a `shared` scale it has one of its own, from 0, so that a near tie looks like one.
function heatmap({ x, y, columns, rows, values }, { value: format } = PLAIN, shared = null) {
  const cells = values.flatMap((row, down) => row.map((value, across) => [across, down, value]));
  const [least, greatest] = extent([0, ...values.flat()]);
  const reach = Math.max(-least, greatest);
  const isSmall = !shared && reach >= 0.5 && reach < 10 && !values.flat().every(Number.isInteger);
  const label = ({ value }) => (isSmall ? formatRatio : format)(value[2]);
  const { min, max, tones } = shared ?? colorScale([least, greatest]);
  const describe = ({ value: [across, down, value] }) =>
    tip(format(value), [[y || "row", rows[down]], [x || "column", columns[across]]]);
  const box = chart((box) => ({
    grid: { ...layout([]).grid, top: 4, right: shared ? 4 : 64 },
    xAxis: categoryAxis(x, columns, { axisLine: { show: false }, axisLabel: slant(columns, box) }),
    yAxis: categoryAxis(y, rows, { axisLine: { show: false }, inverse: true, axisLabel: { width: box.clientWidth / 4 } }),
    visualMap: {
      min, max, inRange: { color: tones.map((tone) => theme[tone]) }, show: !shared,
      right: 0, top: "middle", itemWidth: 10, itemHeight: 110, hoverLink: false,
      text: [max, min].map(format), textStyle: { color: theme.muted },
    },
    tooltip: { formatter: describe },
    series: [{
      type: "heatmap",
      data: cells.filter(([, , value]) => value != null),
      progressive: 0,
      itemStyle: { borderColor: theme.card, borderWidth: columns.length > 40 ? 0 : 1 },
      label: { show: columns.length * 44 < 0.75 * box.clientWidth - (shared ? 20 : 80) && rows.length <= 30, color: theme.text, fontSize: 11, formatter: label },
    }],
  }));
  box.style.height = `${Math.min(680, Math.max(280, 110 + 18 * rows.length))}px`;
  return box;
}
