// Equity and drawdown of the chosen configurations, against buy and hold or a named benchmark.

// A curve's `[time, equity, drawdown]` points. Its times come as steps, to keep the file small.
function curvePoints(position) {
  const curve = data.curves[position];
  let [time, peak] = [0, 0];
  curve.points ??= curve.equity.map((equity, point) => {
    time += curve.steps[point] * curve.unit;
    peak = Math.max(peak, equity);
    return [time, equity, equity == null ? null : (curve.drawdown?.[point] ?? equity / peak - 1)];
  });
  return curve.points;
}

// Buy and hold at another cost of entry differs by less than the width of its line.
function looksAlike(one, other) {
  const [own, others] = [one, other].map((curve) => data.curves[curve].years.flatMap(([, months]) => months));
  const agrees = (earned, month) => (earned == null) === (others[month] == null) && Math.abs(earned - others[month]) < 0.005;
  return own.length === others.length && curvePoints(one)[0][0] === curvePoints(other)[0][0] && own.every(agrees);
}

function equityLines(rows) {
  const all = rows.map((row) => row.benchmark);
  const benchmarks = all.filter((curve, position) => all.findIndex((other) => looksAlike(curve, other)) === position);
  const held = (curve) => {
    const owner = rows.find((row) => row.benchmark === curve);
    const name = benchmarks.length > 1 ? `${owner.held} (${owner.label})` : owner.held;
    return { name, points: curvePoints(curve), color: theme.muted, isBenchmark: true };
  };
  const own = (row) => ({ name: row.label, points: curvePoints(row.curve), color: seriesColor(row.color) });
  return [...rows.map(own), ...benchmarks.map(held)];
}

function spansManyDoublings(rows) {
  const [least, greatest] = extent(equityLines(rows).flatMap(({ points }) => points.map(([, equity]) => equity || null)));
  return greatest / least > 12;
}

function equityOption(rows, isLogarithmic) {
  const drawn = equityLines(rows);
  byId("key").replaceChildren(...drawn.map(({ name, color }) => element("span", "", swatch(color), name)));
  const clock = data.curves[rows[0]?.curve]?.clock;
  // A power of two on a plain axis gives round ticks on ranges too narrow for powers of ten.
  const height = (equity) => (!isLogarithmic ? equity : equity > 0 ? Math.log2(equity) : null);
  const tick = (value) => `${+(isLogarithmic ? 2 ** value : value).toPrecision(isLogarithmic ? 3 : 6)}×`;
  const line = (panel) => ({ name, points, color, isBenchmark }) => ({
    type: "line", name, color, xAxisIndex: panel, yAxisIndex: panel, symbol: "none", silent: true, z: isBenchmark ? 1 : 2,
    data: points.map(([time, equity, drawdown]) => [time, panel ? drawdown : height(equity)]),
    lineStyle: { width: panel ? 1 : 1.6 },
    areaStyle: panel && (isBenchmark || rows.length === 1) ? { opacity: 0.12 } : undefined,
  });
  const describe = ([{ axisValue: time }]) => {
    const tipRow = ({ name, points, color }) => {
      const [at, equity, drawdown] = points.findLast(([at]) => at <= time) ?? [];
      // A thinned curve may lack this bar, and then says which one it shows.
      const when = at === time ? "" : ` on ${formatTime(at ?? 0, clock)}`;
      return [name, equity == null ? "–" : `${formatNumber(equity)}× · ${formatPercent(drawdown)}${when}`, color];
    };
    return tip(formatTime(time, clock), drawn.map(tipRow));
  };
  const panel = { left: 68, right: 12, outerBoundsMode: "none" };
  return {
    grid: [{ ...panel, top: 14, height: 280 }, { ...panel, top: 322, bottom: 58 }],
    xAxis: [axis("time", "", { axisLabel: { show: false } }), axis("time", "", { gridIndex: 1 })],
    yAxis: [
      axis("value", "equity", { nameGap: 52, axisLabel: { formatter: tick } }),
      axis("value", "drawdown", { nameGap: 52, gridIndex: 1, max: 0, splitNumber: 3, axisLabel: { formatter: percentTick } }),
    ],
    axisPointer: { link: [{ xAxisIndex: "all" }] },
    dataZoom: [{
      type: "slider", xAxisIndex: [0, 1], bottom: 8, height: 16, showDetail: false, showDataShadow: false, brushSelect: false,
      borderColor: theme.line, fillerColor: theme.middle, handleStyle: { color: theme.card, borderColor: theme.muted },
    }],
    tooltip: { trigger: "axis", formatter: describe },
    series: [...drawn.map(line(0)), ...drawn.map(line(1))],
  };
}
