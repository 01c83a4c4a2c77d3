// A backtest's exposure and turnover over time, its holdings on any date, and its trades.

// Sums each symbol's changes into its weights, and those into each date's exposure.
function readPortfolio({ timeline: position, holdings: { symbols, turnover, stride }, units }) {
  const { clock, unit, times } = timeline(position);
  const [long, short] = [times.map(() => 0), times.map(() => 0)];
  const held = symbols.map(({ symbol, runs, changes }) => {
    const weights = new Float64Array(changes.length);
    let [at, weight] = [0, 0];
    for (const [first, end] of runs) {
      for (let date = first; date < end; date += 1, at += 1) {
        weight += changes[at];
        weights[at] = weight / units;
        (weight > 0 ? long : short)[date] += weights[at];
      }
    }
    return { symbol, runs, weights };
  });
  return { clock, unit, times, stride, long, short, held, turnover: turnover.map((traded) => traded / units) };
}

// Each symbol that is held, with its weight and the first date of this side, largest first.
function heldOn({ held }, date) {
  const found = [];
  for (const { symbol, runs, weights } of held) {
    let passed = 0;
    for (const [first, end] of runs) {
      if (first <= date && date < end) {
        const weightOn = (own) => weights[passed + own - first];
        let since = date;
        while (since > first && weightOn(since - 1) * weightOn(date) > 0) since -= 1;
        found.push({ symbol, weight: weightOn(date), since });
      }
      passed += end - first;
    }
  }
  return found.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
}

function holdingsCard(book) {
  const { clock, times, stride, long, short } = book;
  const day = (date) => formatTime(times[date], "date");
  const last = times.length - 1;
  const picker = control("input", { type: "date", min: day(0), max: day(last), ariaLabel: "Date of the holdings" });
  const slider = control("input", { type: "range", min: 0, max: last, ariaLabel: "Move through the dates" });
  const totals = control("p", { className: "totals", role: "status" });
  const columns = [{ name: "Symbol", isText: true }, { name: "Side", isText: true }, { name: "Weight", format: finePercent }];
  // With dates left out, a symbol may have been sold and bought again unseen.
  if (stride === 1) columns.push({ name: "Held since", isText: true });
  const table = dataTable("holdings", columns, [], { heading: totals, isLong: book.held.length > LONG_TABLE });

  // The last date up to a time, or up to the end of a day.
  function dateOf(words) {
    const time = Date.parse(words) + (words?.includes("T") ? 0 : DAY - 1);
    return Number.isNaN(time) ? last : Math.max(0, times.findLastIndex((own) => own <= time));
  }

  function show(date) {
    const held = heldOn(book, date);
    const line = ({ symbol, weight, since }) => [symbol, weight > 0 ? "long" : "short", weight, formatTime(times[since], clock)];
    table.replaceRows(held.map((own) => line(own).slice(0, columns.length)));
    const shorts = held.filter(({ weight }) => weight < 0).length;
    const sides = [[held.length - shorts, "long", long[date]], [shorts, "short", -short[date]]].filter(([count]) => count > 0);
    const parts = sides.map(([count, side, weight]) => `${formatCount(count)} ${side} (${formatPercent(weight)} of the equity)`);
    const when = formatTime(times[date], clock);
    totals.replaceChildren("At the close of ", element("b", "", when), `: ${parts.join(" and ") || "nothing is held"}.`);
    Object.assign(slider, { value: date, ariaValueText: when });
  }

  function choose(date) {
    remember({ date: clock === "date" ? day(date) : new Date(times[date]).toISOString() });
    picker.value = day(date);
    show(date);
  }

  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  // It keeps what is being typed, which may be no trading day.
  picker.addEventListener("change", () => {
    remember({ date: picker.value || null });
    show(dateOf(picker.value));
  });
  const first = dateOf(state.get("date"));
  picker.value = day(first);
  show(first);
  const thinned = stride > 1 ? ` To keep this file small it has one close in ${stride}; \`quantdag show --table holdings\` has all.` : "";
  const hint = element("small", "", ...withCode(`Weights are before any order that is decided at that close.${thinned}`));
  const made = element("div", "card holdings", tableBar(element("h3", "", "Holdings"), picker), slider, table, hint);
  return Object.assign(made, { chooseTime: (time) => choose(dateOf(new Date(time).toISOString())) });
}

function exposureCard({ clock, times, long, short }, onClick) {
  const hasShorts = short.some((weight) => weight < 0);
  const all = hasShorts ? { long, short, net: long.map((weight, date) => weight + short[date]) } : { long };
  // Exposure that is switched on and off daily would be a block of colour.
  const net = all.net ?? long;
  const moved = net.reduce((sum, weight, date) => sum + Math.abs(weight - (net[date - 1] ?? weight)), 0);
  if (moved > 0.1 * net.length && net.length > 200) all[`${hasShorts ? "net" : "long"}, moving mean`] = movingMean(net);
  const series = Object.entries(all).map(([name, values]) => ({ name, points: values.map((value, date) => [times[date] * 1000, value]) }));
  const onReady = (instance) => {
    let pointed;
    instance.on("updateAxisPointer", ({ axesInfo }) => (pointed = axesInfo[0]?.value));
    instance.getZr().on("click", () => pointed != null && onClick(pointed));
  };
  const box = lines({ x: { Time: clock }, y: "share of the equity", series, fromZero: true }, PERCENT, { onReady });
  return card("Exposure", box, element("small", "", "Click a date to see its holdings."));
}

function turnoverCard({ clock, times, turnover, stride }) {
  const days = (times.at(-1) - times[0]) / DAY;
  const [period, letters] = days > 400 ? ["month", 7] : clock === "date" || days > 5 ? ["day", 10] : ["hour", 13];
  const sums = new Map();
  times.forEach((time, date) => {
    const name = formatTime(time, clock).slice(0, letters);
    sums.set(name, (sums.get(name) ?? 0) + turnover[date]);
  });
  const plot = bars({ categories: [...sums.keys()], y: "share of the equity", series: [["bought and sold", [...sums.values()]]], isDated: true }, PERCENT);
  const caveat = stride > 1 && element("small", "", `Up to ${counted(stride - 1, "bar")} may count in the next ${period}.`);
  return card(`Turnover in each ${period}`, plot, caveat);
}

function tradesCard({ trades, exits, allTrades }, { clock, unit }) {
  const stamps = new Map();
  const stamp = (time) => stamps.get(time) ?? stamps.set(time, formatTime(time * unit, clock)).get(time);
  const latestFirst = trades.flatMap(([symbol, own]) => own.map((trade) => [symbol, trade])).sort(([, a], [, b]) => b[1] - a[1]);
  const rows = latestFirst.map(([symbol, [side, entry, entryPrice, duration, exitPrice, bars, earned, profit, exit]]) =>
    [symbol, side > 0 ? "long" : "short", stamp(entry), entryPrice, stamp(entry + duration), exitPrice, bars, earned, profit, exits[exit]]);
  const price = (value) => (Math.abs(value) >= 10 ? formatRatio(value) : (value?.toPrecision(4) ?? "–"));
  const columns = [
    ["Symbol"], ["Side"], ["Entered"], ["Entry price", price], ["Exited"], ["Exit price", price], ["Bars held"],
    ["Return", finePercent], ["Profit", finePercent], ["Why it ended"],
  ].map(([name, format]) => ({ name, format }));
  const latest = rows.length < allTrades ? ` These are the latest of ${formatCount(allTrades)}; \`quantdag show --table trades\` has all.` : "";
  const hint = element("small", "", ...withCode(`Prices are as adjusted. The return is on the position, and the profit is a share of what its account started with; both are after costs.${latest}`));
  return element("div", "card trades", dataTable("trades", columns, rows, { heading: element("h3", "", "Trades") }), hint);
}

function portfolio(position) {
  const own = data.portfolios[position];
  const book = (own.book ??= readPortfolio(own));
  const holdings = holdingsCard(book);
  const overTime = element("div", "stack", exposureCard(book, holdings.chooseTime), turnoverCard(book));
  return element("div", "stack", element("div", "grid portfolio", overTime, holdings), tradesCard(own, book));
}
