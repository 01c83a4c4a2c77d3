// Which parameter of a sweep matters, and maps of each pair, all on one colour scale.

const MOST_CHIPS = 12;

function whatMatters({ effects, points }, label, format) {
  const [{ key, share, means }] = effects;
  const ordered = means.toSorted(([, a], [, b]) => a - b);
  const [worst, best] = [ordered[0], ordered.at(-1)].map(([value, mean]) => `${format(mean)} (at ${value})`);
  const named = element("code", "", key);
  if (share === 0) return [`No parameter changes the mean ${label} by itself.`];
  if (effects.length === 1) return [`Over ${counted(points, "value")} of `, named, `, the ${label} runs from ${worst} to ${best}.`];
  const rest = 1 - effects.reduce((sum, effect) => sum + effect.share, 0);
  const together = rest > share ? " More than that comes from how the parameters combine, or from chance." : "";
  const runs = `Its mean ${label} runs from ${worst} to ${best}, which explains ${rounded(100 * share, 0)}% of the variance over ${points} configurations.`;
  return [named, ` matters most. ${runs}${together}`];
}

function effectTable({ effects }, label, format, scale) {
  const chip = ([value, mean]) => {
    const made = element("span", "chip", element("small", "", value), element("b", "", format(mean)));
    made.style.background = scale.css(mean);
    return made;
  };
  const isShared = effects.length > 1;
  const line = ({ key, share, means }) => element("div", "effect",
    element("div", "", element("code", "", key), isShared && element("small", "", control("meter", { value: share }), ` ${rounded(100 * share, 0)}% of the variance`)),
    element("div", "chips", ...means.map(chip)));
  if (isShared || effects[0].means.length <= MOST_CHIPS) return element("div", "", ...effects.map(line));
  const [{ key, means }] = effects;
  const values = namesOf(means);
  return chart((box) => {
    const { series, isBunched } = barsOrDots(label, means.map(([, mean]) => mean), 9);
    return {
      ...layout([]),
      xAxis: categoryAxis("", values, { axisLabel: slant(values, box) }),
      yAxis: valueAxis(label, metricFormat(data.rankedBy), { scale: isBunched }),
      tooltip: axisTip((item) => `${key} = ${item.name}`, format, "shadow"),
      series: [series],
    };
  });
}

function sweeps() {
  if (data.sweeps.length === 0) return null;
  const [{ label: title }, format] = [data.measures[data.rankedBy], metricFormat(data.rankedBy)];
  const label = /^(Sharpe|[A-Z]{2}|R²)/.test(title) ? title : title[0].toLowerCase() + title.slice(1);
  // Scores that may have seen the future neither stretch the scale nor take its colours.
  const sound = data.sweeps.filter(({ mark }) => !mark);
  const range = extent(sound.flatMap(({ effects, maps }) => [
    ...effects.flatMap(({ means }) => means.map(([, mean]) => mean)), ...maps.flatMap(({ values }) => values.flat()),
  ]));
  const shared = colorScale(range);
  const legend = element("div", "scale", `${title}: ${format.value(range[0])}`, element("i"), format.value(range[1]));
  legend.children[0].style.background = `linear-gradient(to right, ${[...Array(21).keys()].map((at) => shared.css(range[0] + (at / 20) * (range[1] - range[0])))})`;

  const cards = (sweep) => {
    const { name, mark, effects, maps } = sweep;
    const scale = mark ? NO_COLOR : shared;
    const heading = (words) => element("h3", "", name ? `${name}: ${words}` : capitalised(words), pill(mark));
    const means = () => effects.flatMap(({ key, share, means: own }) => own.map(([value, mean]) => [key, share, value, mean]));
    const save = saveButton(`sweep ${name}`.trim(), () => [["Parameter", "Share of the variance", "Value", `Mean ${label}`], ...means()]);
    const bar = tableBar(heading(effects.length > 1 ? "which parameter matters" : `${label} by ${effects[0].key}`), save);
    const summary = element("div", "card sweep", bar, element("p", "", ...whatMatters(sweep, label, format.value)), effectTable(sweep, label, format.value, scale));
    summary.classList.toggle("wide", effects.length > 1);
    const map = (own) => element("div", "card", heading(`${effects.length > 2 ? "mean " : ""}${label} by ${own.y} and ${own.x}`), heatmap(own, format, scale));
    return [summary, ...maps.map(map)];
  };
  return element("div", "stack", sound.length > 0 && legend, element("div", "grid", ...data.sweeps.flatMap(cards)));
}
