// What all charts share: the theme, axes, tooltips, and drawing only once they are in view.

const SERIES_COLORS = 8;
const charts = new Map();
let theme;

function readTheme() {
  const probe = document.body.appendChild(element("i"));
  const read = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const names = ["card", "line", "text", "muted", "low", "middle", "high"];
  theme = Object.fromEntries(names.map((name) => [name, read(name)]));
  theme.series = Array.from({ length: SERIES_COLORS }, (_, position) => read(`series-${position}`));
  theme.font = getComputedStyle(probe).fontFamily;
  probe.remove();
}

const seriesColor = (position) => theme.series[position % SERIES_COLORS];

function draw(box) {
  const chart = charts.get(box);
  chart.instance ??= echarts.init(box);
  const { tooltip, ...option } = chart.option(box);
  const frame = { backgroundColor: theme.card, borderColor: theme.line, textStyle: { color: theme.text } };
  const shared = {
    animation: false,
    useUTC: true,
    color: theme.series,
    textStyle: { fontFamily: theme.font },
    tooltip: tooltip && { ...frame, confine: true, transitionDuration: 0, ...tooltip },
  };
  chart.instance.setOption({ ...shared, ...option }, true);
}

const redraw = (box) => charts.get(box)?.instance && draw(box);

const inView = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting && charts.has(target) && !charts.get(target).instance) draw(target);
  }
}, { rootMargin: "300px" });

const resized = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const instance = charts.get(target)?.instance;
    if (instance && target.clientWidth > 0 && instance.getWidth() !== target.clientWidth) {
      instance.resize();
      draw(target);
    }
  }
});

// A box that draws `option(box)` when it comes into view, and again when the theme changes.
function chart(option, className = "") {
  const box = element("div", `chart ${className}`);
  charts.set(box, { option });
  inView.observe(box);
  resized.observe(box);
  return box;
}

function releaseRemovedCharts() {
  for (const [box, { instance }] of charts) {
    if (box.isConnected) continue;
    instance?.dispose();
    inView.unobserve(box);
    resized.unobserve(box);
    charts.delete(box);
  }
}

function axis(type, name, { axisLabel, ...more } = {}) {
  const lineStyle = { color: theme.line };
  return {
    type,
    name,
    scale: true,
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: theme.muted },
    axisLine: { lineStyle, onZero: false, show: type !== "value" },
    axisTick: { show: false },
    axisLabel: { color: theme.muted, hideOverlap: true, ...axisLabel },
    splitLine: { show: type === "value", lineStyle },
    ...more,
  };
}

const categoryAxis = (name, categories, { axisLabel, ...more } = {}) =>
  axis("category", name, { data: categories, axisLabel: { width: 130, overflow: "truncate", ...axisLabel }, ...more });

// Slants labels that would not fit side by side.
function slant(categories, box) {
  const [, longest] = extent(categories.map((name) => name.length));
  const room = (box.clientWidth - 80) / categories.length;
  if (longest < 3 || (longest + 1) * 7 <= room) return {};
  return room < 11 ? { rotate: 90, interval: Math.ceil(16 / room) } : { rotate: room < 22 ? 90 : 40, interval: 0, hideOverlap: false };
}

const legend = (names) => ({
  type: "scroll",
  show: names.length > 1,
  data: names,
  top: 0,
  left: 0,
  icon: "roundRect",
  itemWidth: 12,
  itemHeight: 5,
  padding: [6, 4],
  itemGap: 14,
  textStyle: { color: theme.text, lineHeight: 16 },
  inactiveColor: theme.line,
  pageIconColor: theme.muted,
  pageIconInactiveColor: theme.line,
  pageIconSize: 10,
  pageTextStyle: { color: theme.muted },
});

// The legend and plot area for series of these names.
const layout = (names) => ({
  legend: legend(names),
  grid: { top: names.length > 1 ? 36 : 12, right: 12, bottom: 4, left: 4, outerBoundsMode: "same" },
});

function swatch(color) {
  const made = element("i");
  made.style.background = color;
  return made;
}

// A tooltip of `[name, value, color]` rows. It is an element, because ECharts reads a string as HTML.
function tip(title, rows) {
  const row = ([name, value, color]) =>
    element("div", "", color ? swatch(color) : "", element("span", "", name), element("b", "", value));
  return element("div", "tip", element("div", "muted", title), ...rows.map(row));
}

// A tooltip that lists every series at one place on the x axis.
const axisTip = (title, format = formatNumber, pointer = "line") => ({
  trigger: "axis",
  axisPointer: { type: pointer, shadowStyle: { color: theme.muted, opacity: 0.12 } },
  formatter: (items) =>
    tip(title(items[0]), items.map((item) => [item.seriesName, format([item.value].flat().at(-1)), item.color])),
});
