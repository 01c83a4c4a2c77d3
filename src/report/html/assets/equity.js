// Equity and drawdown against what they are compared with, and the table of monthly returns.

// A curve's `[time, equity, drawdown]` points.
function curvePoints(position) {
  const curve = data.curves[position];
  if (!curve.points) {
    const { times } = timeline(curve.timeline);
    let peak = 0;
    curve.points = curve.equity.map((equity, point) => {
      peak = Math.max(peak, equity);
      return [times[point], equity, equity == null ? null : (curve.drawdown?.[point] ?? equity / peak - 1)];
    });
  }
  return curve.points;
}

// Buy and hold at another cost of entry differs by less than the width of its line.
function looksAlike(one, other) {
  const [own, others] = [one, other].map((curve) => data.curves[curve].years.flatMap(([, months]) => months));
  const agrees = (earned, month) => (earned == null) === (others[month] == null) && Math.abs(earned - others[month]) < 0.005;
  const [a, b] = [one, other].map(curvePoints);
  return own.length === others.length && a[0][0] === b[0][0] && Math.abs(a.at(-1)[1] / b.at(-1)[1] - 1) < 0.005 && own.every(agrees);
}

// `rows` have colours.
function comparedLines(rows) {
  const isAlike = (row, other) => row.held === other.held && looksAlike(row.drawing.benchmark, other.drawing.benchmark);
  const owners = rows.filter((row, position) => rows.findIndex((other) => other === row || isAlike(row, other)) === position);
  const held = (row) => ({ name: owners.length > 1 ? `${row.held} (${row.label})` : row.held, curve: row.drawing.benchmark, isBenchmark: true });
  const own = ({ label, mark, drawing, color }) => ({ name: mark ? `${label} [${mark}]` : label, curve: drawing.equity, color });
  return [...rows.map(own), ...owners.map(held)];
}

function ownLines(row) {
  const { benchmark, equalWeights, replay } = row.drawing;
  const lines = comparedLines([{ ...row, color: 0 }]);
  if (replay != null) lines.push({ name: "harsher replay", curve: replay, color: 1, isFaint: true });
  if (equalWeights != null && !looksAlike(equalWeights, benchmark)) lines.push({ name: "equal weights", curve: equalWeights, color: 2, isFaint: true });
  return lines;
}

const lineColor = ({ color }) => (color == null ? theme.muted : seriesColor(color));
const clockOf = ({ curve }) => data.timelines[data.curves[curve].timeline][0];

// The times that the reader has zoomed in on, if any.
function zoomed() {
  const ends = ["from", "to"].map((key) => Date.parse(state.get(key)));
  return ends[0] < ends[1] ? ends : null;
}

function equityTip(drawn, time) {
  const tipRow = (line) => {
    const [at, equity, drawdown] = curvePoints(line.curve).findLast(([at]) => at <= time) ?? [];
    // A thinned curve may lack this bar, and then says which one it shows.
    const when = at === time ? "" : ` on ${formatTime(at ?? 0, clockOf(line))}`;
    return [line.name, equity == null ? "–" : `${formatNumber(equity)}× · ${formatPercent(drawdown)}${when}`, lineColor(line)];
  };
  return tip(formatTime(time, clockOf(drawn[0])), drawn.map(tipRow), "equity · drawdown");
}

function equityOption(drawn, isLogarithmic, isNarrow) {
  // A power of two on a plain axis gives round ticks on ranges too narrow for powers of ten.
  const height = (equity) => (!isLogarithmic ? equity : equity > 0 ? Math.log2(equity) : null);
  const tick = (value) => `${+(isLogarithmic ? 2 ** value : value).toPrecision(isLogarithmic ? 3 : 6)}×`;
  const series = (panel) => (line) => ({
    type: "line", name: line.name, color: lineColor(line), xAxisIndex: panel, yAxisIndex: panel, symbol: "none",
    z: line.isBenchmark || line.isFaint ? 1 : 2, emphasis: { disabled: true },
    data: curvePoints(line.curve).map(([time, equity, drawdown]) => [time, panel ? drawdown : height(equity)]),
    lineStyle: { width: panel || line.isFaint ? 1 : 1.6 },
    areaStyle: panel && line.isBenchmark ? { opacity: 0.12 } : undefined,
  });
  const panel = { left: isNarrow ? 42 : 68, right: 12, outerBoundsMode: "none" };
  const named = (name) => (isNarrow ? "" : name);
  const [startValue, endValue] = zoomed() ?? [];
  return {
    grid: [{ ...panel, top: 14, height: "56%" }, { ...panel, top: "65%", bottom: 62 }],
    xAxis: [axis("time", "", { axisLabel: { show: false } }), timeAxis({ gridIndex: 1 })],
    yAxis: [
      axis("value", named("equity"), { nameGap: 52, axisLabel: { formatter: tick } }),
      axis("value", named("drawdown"), { nameGap: 52, gridIndex: 1, max: 0, splitNumber: 3, axisLabel: { formatter: percentTick } }),
    ],
    axisPointer: { link: [{ xAxisIndex: "all" }] },
    dataZoom: [{
      type: "slider", xAxisIndex: [0, 1], bottom: 8, height: 22, showDetail: false, showDataShadow: false, brushSelect: false, startValue, endValue,
      borderColor: theme.line, fillerColor: theme.middle, handleStyle: { color: theme.card, borderColor: theme.muted },
    }],
    tooltip: { trigger: "axis", formatter: ([{ axisValue }]) => equityTip(drawn, axisValue) },
    series: [...drawn.map(series(0)), ...drawn.filter(({ isFaint }) => !isFaint).map(series(1))],
  };
}

// `lines()` gives what to draw. The card's `refresh` draws them anew.
function equityCard(lines) {
  const [least, greatest] = extent(lines().flatMap(({ curve }) => data.curves[curve].equity.map((equity) => equity || null)));
  const checked = state.has("scale") ? state.get("scale") === "log" : greatest / least > 12;
  const logarithmic = control("input", { type: "checkbox", checked });
  const key = element("div", "key");
  const fillKey = () => key.replaceChildren(...lines().map((line) => element("span", "", swatch(lineColor(line)), line.name)));
  const keepZoom = (instance) => instance.on("datazoom", ({ start, end }) => {
    const { startValue, endValue } = instance.getOption().dataZoom[0];
    const [from, to] = [startValue, endValue].map((time) => (start === 0 && end === 100 ? null : new Date(time).toISOString()));
    remember({ from, to });
  });
  const isInView = ([time], ends = zoomed()) => !ends || (ends[0] <= time && time <= ends[1]);
  const box = chart(({ clientWidth }) => {
    fillKey();
    return equityOption(lines(), logarithmic.checked, clientWidth < NARROW);
  }, { className: "tall", onReady: keepZoom, isInView });
  logarithmic.addEventListener("change", () => {
    remember({ scale: logarithmic.checked ? "log" : "linear" });
    redraw(box);
  });
  fillKey();
  const title = element("h3", "", "Growth of 1 after costs, and the fall from each peak");
  const made = element("div", "card", tableBar(title, element("label", "", logarithmic, " Logarithmic")), key, box);
  return Object.assign(made, { refresh: () => redraw(box) });
}

function monthlyCard({ drawing, held }) {
  // Each year is `[year, its twelve months, its return]`.
  const [years, heldYears] = [drawing.equity, drawing.benchmark].map((curve) => data.curves[curve].years);
  const names = ["Year", ..."Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" "), "Whole year", capitalised(held)];
  const rows = years.map(([year, months, total], position) => [`${year}`, ...months, total, heldYears[position][2]]);
  // One wild month must not wash out the rest.
  const sizes = years.flatMap(([, months]) => months.filter(Boolean).map(Math.abs)).sort((a, b) => a - b);
  const large = sizes[Math.floor(0.95 * sizes.length)] ?? 1;
  const shade = colorScale([-large, large]);
  const dress = (line, row) => row.slice(1, 13).forEach((value, month) => (line.cells[month + 1].style.background = shade.css(value)));
  const columns = names.map((name) => ({ name, format: (value) => (value == null ? "" : formatPercent(value)) }));
  return element("div", "card months", dataTable("months", columns, rows, { heading: element("h3", "", "Monthly returns"), dress, isLong: false }));
}
