// The figures that a configuration's nodes drew.

// Only these kinds choose the names of their axes and columns. In others a name may be a feature's.
const NAMING_KINDS = ["backtest", "attribution"];
const namedFormat = (name, kind) => (NAMING_KINDS.includes(kind) && /return|exposure/.test(name) ? PERCENT : PLAIN);
const WORDS = { yearly_return: "return a year", t: "t-statistic", p: "p-value", error: "standard error" };

function tableFigure(title, { columns, rows }, node, kind) {
  const words = (name) => (NAMING_KINDS.includes(kind) ? capitalised(WORDS[name] ?? name) : name);
  const described = columns.map((name) => ({ name: words(name), format: namedFormat(name, kind).value }));
  const cells = rows.map((row) => row.map((cell) => cell.Text ?? cell.Number));
  return element("div", "card", dataTable(`${node} ${title}`, described, cells, { heading: element("h3", "", title) }));
}

const PLOTS = {
  Lines: lines, Scatter: scatter, Scatter3d: scatter3d, Bars: bars, Histogram: histogram,
  Boxes: boxes, Heatmap: heatmap, Pairs: pairs,
};

function figure({ title, plot }, node, kind) {
  const [[type, content]] = Object.entries(plot);
  const made = type === "Table" ? tableFigure(title, content, node, kind) : card(title, PLOTS[type](content, namedFormat(content.y, kind)));
  const across = (content.columns ?? content.categories ?? (type === "Boxes" ? content : [])).length;
  made.classList.toggle("wide", across > ({ Pairs: 3, Table: 6 }[type] ?? 16));
  return made;
}

function gallery({ node, kind, figures }) {
  const grid = element("div", "grid", ...data.figures[figures].map((described) => figure(described, node, kind)));
  grid.classList.toggle("thirds", grid.children.length === 3);
  return control("details", { open: true }, element("summary", "", node, element("small", "", ` ${kind}`)), grid);
}
