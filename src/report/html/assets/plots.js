// One function for each kind of plot that a node can describe.

const namesOf = (pairs) => pairs.map(([name]) => name);

// The x axis of a line or scatter plot, with how to place and write its values.
function horizontal({ Time: clock, Number: plain, Logarithmic: byRatio }) {
  if (!clock) {
    const name = plain ?? byRatio;
    const short = new Intl.NumberFormat("en", { notation: "compact" });
    const make = () => (byRatio == null ? axis("value", name) : axis("log", name, { axisLabel: { formatter: short.format } }));
    return { make, place: (points) => points, write: (x) => `${name} ${formatNumber(x)}` };
  }
  return {
    make: () => axis("time"),
    place: (points) => points.map(([micros, y]) => [micros / 1000, y]),
    write: (x) => formatTime(x, clock),
  };
}

const shareFormat = (name) => (isShare(name) ? { value: formatPercent, tick: percentTick } : undefined);

// A `format` says how to write a `value` and a `tick`.
function lines({ x, y, series, format = shareFormat(y), fromZero }) {
  const { make, place, write } = horizontal(x);
  const line = ({ name, points }) => ({
    type: "line", name, data: place(points), showSymbol: points.length <= 20, symbol: "circle", lineStyle: { width: 1.5 },
  });
  return chart(() => ({
    ...layout(series.map(({ name }) => name)),
    xAxis: { ...make(), min: "dataMin", max: "dataMax", splitLine: { show: false } },
    yAxis: axis("value", y, { scale: !fromZero, axisLabel: format ? { formatter: format.tick } : {} }),
    tooltip: axisTip((item) => write(item.value[0]), format?.value),
    series: series.map(line),
  }));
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

// The points are scaled into a cube, turned, and projected on the screen.
function scatter3d({ axes, groups }) {
  const complete = groups.map(([name, points]) => [name, points.filter((point) => !point.includes(null))]);
  const ranges = axes.map((_, side) => extent(complete.flatMap(([, points]) => points.map((point) => point[side]))));
  const inCube = (point) => point.map((value, side) => {
    const [least, greatest] = ranges[side];
    return greatest > least ? (2 * (value - least)) / (greatest - least) - 1 : 0;
  });
  let [turn, tilt] = [0.6, 0.35];
  const project = ([x, y, z]) => {
    const depth = x * Math.sin(turn) + y * Math.cos(turn);
    return [x * Math.cos(turn) - y * Math.sin(turn), z * Math.cos(tilt) + depth * Math.sin(tilt)];
  };
  const edge = (side, first, second) => {
    const corner = (end) => project([first, second].toSpliced(side, 0, end));
    const isAxis = first < 0 && second < 0;
    const label = { show: true, color: theme.text, formatter: () => axes[side] };
    return {
      type: "line", silent: true, z: isAxis ? 3 : 1, symbol: "circle", symbolSize: 0,
      lineStyle: { width: 1, color: isAxis ? theme.muted : theme.line },
      data: [corner(-1), isAxis ? { value: corner(1.08), label } : corner(1)],
    };
  };
  const edges = () => [0, 1, 2].flatMap((side) => [-1, 1].flatMap((a) => [-1, 1].map((b) => edge(side, a, b))));
  const describe = ({ seriesName, value }) => tip(seriesName, axes.map((name, side) => [name, formatNumber(value[side + 2])]));
  const box = chart(({ clientWidth, clientHeight }) => {
    const size = Math.min(clientWidth, clientHeight - 16);
    const hidden = { type: "value", show: false, min: -1.8, max: 1.8 };
    const cloud = ([name, points]) => dots(name, points.map((point) => [...project(inCube(point)), ...point]), 5);
    return {
      legend: legend(namesOf(groups)),
      grid: { left: (clientWidth - size) / 2, top: 16, width: size, height: size },
      xAxis: hidden,
      yAxis: hidden,
      tooltip: { formatter: describe },
      series: [...complete.map(cloud), ...edges()],
    };
  }, "turnable");
  box.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (buttons !== 1) return;
    turn += movementX / 120;
    tilt = Math.max(-1.5, Math.min(1.5, tilt + movementY / 120));
    redraw(box);
  });
  return element("div", "", box, element("small", "", "Drag to turn."));
}

const bar = ([name, values]) => ({ type: "bar", name, data: values, barMaxWidth: 40, barGap: "8%" });

function bars({ categories, y, series, format = shareFormat(y) }) {
  return chart((box) => ({
    ...layout(namesOf(series)),
    xAxis: categoryAxis("", categories, { axisLabel: slant(categories, box) }),
    yAxis: axis("value", y, { scale: false, axisLabel: format ? { formatter: format.tick } : {} }),
    tooltip: axisTip((item) => item.name, format?.value, "shadow"),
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
    yAxis: axis("value", "", { scale: false }),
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

function heatmap({ x, y, columns, rows, values }, metric) {
  const cells = values.flatMap((row, down) => row.map((value, across) => [across, down, value]));
  const [least, greatest] = extent(values.flat());
  const reach = Math.max(-least, greatest);
  const format = formatMetric(metric);
  const isSmall = !metric && reach >= 0.5 && reach < 10 && !values.flat().every(Number.isInteger);
  const label = ({ value }) => (isSmall ? formatRatio : format)(value[2]);
  const shades = () => {
    // Counts are shaded from 0, so that a near tie looks like one; a sweep's scores over their range.
    const min = metric && least < greatest ? least : 0;
    if (least >= 0) return { min, max: greatest || 1, inRange: { color: [theme.middle, theme.high] } };
    return { min: -reach, max: reach, inRange: { color: [theme.low, theme.middle, theme.high] } };
  };
  const describe = ({ value: [across, down, value] }) =>
    tip(format(value), [[y || "row", rows[down]], [x || "column", columns[across]]]);
  const box = chart((box) => ({
    grid: { ...layout([]).grid, top: 4, right: 64 },
    xAxis: categoryAxis(x, columns, { axisLine: { show: false }, axisLabel: slant(columns, box) }),
    yAxis: categoryAxis(y, rows, { axisLine: { show: false }, inverse: true, axisLabel: { width: box.clientWidth / 4 } }),
    visualMap: {
      ...shades(), right: 0, top: "middle", itemWidth: 10, itemHeight: 110, hoverLink: false,
      text: [shades().max, shades().min].map(format), textStyle: { color: theme.muted },
    },
    tooltip: { formatter: describe },
    series: [{
      type: "heatmap",
      data: cells.filter(([, , value]) => value != null),
      progressive: 0,
      itemStyle: { borderColor: theme.card, borderWidth: columns.length > 40 ? 0 : 1 },
      label: { show: columns.length * 48 < box.clientWidth - 200 && rows.length <= 30, color: theme.text, fontSize: 11, formatter: label },
    }],
  }));
  box.style.height = `${Math.min(680, Math.max(280, 110 + 18 * rows.length))}px`;
  return box;
}

// The lower triangle of every column against every other.
function pairs({ columns, groups }) {
  const sides = Math.max(1, columns.length - 1);
  const panels = columns.flatMap((_, down) => columns.slice(0, down).map((_, across) => [across, down]));
  const box = chart(({ clientWidth, clientHeight }) => {
    const [width, height] = [(clientWidth - 64) / sides, (clientHeight - 72) / sides];
    const side = (column, gridIndex, isOuter, nameGap) => axis("value", isOuter ? columns[column] : "", {
      gridIndex, nameGap, splitNumber: 3, splitLine: { show: false }, nameTruncate: { maxWidth: Math.min(width, height) },
      axisLabel: { show: isOuter, fontSize: 10, showMinLabel: false, showMaxLabel: false, formatter: formatNumber },
    });
    const clouds = ([across, down], panel) => groups.map(([name, rows], group) => ({
      ...dots(name, rows.map((row) => [row[across], row[down]]), 3),
      xAxisIndex: panel, yAxisIndex: panel, color: seriesColor(group), silent: true, large: true, largeThreshold: 1, progressive: 0,
    }));
    return {
      legend: legend(namesOf(groups)),
      grid: panels.map(([across, down]) => ({
        show: true, borderColor: theme.line, outerBoundsMode: "none",
        left: 64 + across * width, top: 30 + (down - 1) * height, width: width - 8, height: height - 8,
      })),
      xAxis: panels.map(([across, down], panel) => side(across, panel, down === sides, 26)),
      yAxis: panels.map(([across, down], panel) => side(down, panel, across === 0, 48)),
      series: panels.flatMap(clouds),
    };
  });
  box.style.height = `${Math.min(900, Math.max(280, 72 + 140 * sides))}px`;
  return box;
}

const sheet = ({ columns, rows }) => dataTable(columns, rows.map((row) => row.map((cell) => cell.Text ?? cell.Number)), {
  // Other columns may be named after features.
  formats: columns.map((name) => (name === "yearly_return" ? formatPercent : formatNumber)),
});

const PLOTS = {
  Lines: lines, Scatter: scatter, Scatter3d: scatter3d, Bars: bars, Histogram: histogram,
  Boxes: boxes, Heatmap: heatmap, Pairs: pairs, Table: sheet,
};

function figure({ title, plot }, metric) {
  const [[kind, content]] = Object.entries(plot);
  const made = card(title, PLOTS[kind](content, metric));
  const across = (content.columns ?? content.categories ?? (kind === "Boxes" ? content : [])).length;
  made.classList.toggle("wide", across > ({ Pairs: 3, Table: 6 }[kind] ?? 16));
  return made;
}
