// What all charts share: the theme, axes, tooltips, and drawing only once they are in view.

const SERIES_COLORS = 8;
// A chart narrower than this gives up its axes' names.
const NARROW = 480;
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
  if (!chart.instance) {
    chart.instance = echarts.init(box);
    chart.onReady?.(chart.instance);
  }
  const { tooltip, ...option } = chart.option(box);
  chart.series = option.series;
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
// `onReady` gets its ECharts instance, and `isInView` tells the keyboard which points to stop at.
function chart(option, { className = "", ...hooks } = {}) {
  const box = element("div", `chart ${className}`);
  charts.set(box, { option, ...hooks });
  readByKeys(box, charts.get(box));
  // By then it is in the page, and the charts that it replaces are not.
  queueMicrotask(() => {
    box.ariaLabel = box.closest(".card")?.querySelector("h3").textContent;
    releaseRemovedCharts();
  });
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

const valueAxis = (name, { tick }, more) => axis("value", name, { axisLabel: tick ? { formatter: tick } : {}, ...more });

// A month or a day alone would not say when it is.
const TIME_TICKS = { year: "{yyyy}", month: "{MMM} {yyyy}", day: "{d} {MMM}" };
const timeAxis = (more) => axis("time", "", { axisLabel: { formatter: TIME_TICKS, textMargin: [0, 8] }, ...more });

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

// From neutral at 0 to a colour for each sign; or over the range alone if 0 lies outside it.
// `tones` lie evenly from `min` to `max`, and `css` gives the colour of a value.
function colorScale([least, greatest]) {
  const reach = Math.max(-least, greatest);
  const [min, max, tones] = least >= 0 ? [least, greatest, ["middle", "high"]]
    : greatest <= 0 ? [least, greatest, ["low", "middle"]] : [-reach, reach, ["low", "middle", "high"]];
  const css = (value) => {
    if (value == null) return "";
    const place = Math.max(0, Math.min(1, (value - min) / (max - min || 1))) * (tones.length - 1);
    const below = Math.min(Math.floor(place), tones.length - 2);
    return `color-mix(in srgb, var(--${tones[below + 1]}) ${100 * (place - below)}%, var(--${tones[below]}))`;
  };
  return { min, max: max > min ? max : min + 1, tones, css };
}

const NO_COLOR = { min: 0, max: 1, tones: ["middle", "middle"], css: () => "var(--middle)" };

function swatch(color) {
  const made = element("i");
  made.style.background = color;
  return made;
}

// A tooltip of `[name, value, color]` rows. It is an element, because ECharts reads a string as HTML.
function tip(title, rows, units) {
  const row = ([name, value, color]) =>
    element("div", "", color ? swatch(color) : "", element("span", "", name), element("b", "", value));
  return element("div", "tip", element("div", "muted", element("span", "", title), units && element("b", "", units)), ...rows.map(row));
}

// A tooltip that lists every series at one place on the x axis.
const axisTip = (title, format = formatNumber, pointer = "line") => ({
  trigger: "axis",
  axisPointer: { type: pointer, shadowStyle: { color: theme.muted, opacity: 0.12 } },
  formatter: (items) =>
    tip(title(items[0]), items.map((item) => [item.seriesName, format([item.value].flat().at(-1)), item.color])),
});
