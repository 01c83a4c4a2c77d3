// Connects the page: the theme, the leaderboard and the chosen configuration.

const FIRST_OVERLAID = 5;
const overlaid = new Set();
const boardRows = [...(byId("board")?.tBodies[0].rows ?? [])];
let equityBox;

function applyTheme() {
  readTheme();
  for (const box of charts.keys()) redraw(box);
}

function overlay(position, isShown) {
  const row = data.rows[position];
  if (row.curve == null || overlaid.has(row) === isShown) return;
  if (isShown) {
    const taken = new Set([...overlaid].map(({ color }) => color));
    for (row.color = 0; taken.has(row.color); ) row.color += 1;
    overlaid.add(row);
  } else {
    overlaid.delete(row);
  }
  const box = boardRows[position]?.querySelector("input");
  if (box) {
    box.checked = isShown;
    box.style.accentColor = `var(--series-${row.color % SERIES_COLORS})`;
  }
  redraw(equityBox);
}

function figureGroup({ node, figures }) {
  const grid = element("div", "grid", ...data.figures[figures].map((described) => figure(described)));
  grid.classList.toggle("thirds", grid.children.length === 3);
  const group = element("details", "", element("summary", "", node), grid);
  group.open = true;
  return group;
}

// Configurations that share their studies keep what the reader has chosen in them.
function showStudies(studies) {
  const box = byId("studies");
  if (!box || box.dataset.shown === studies.join()) return;
  box.dataset.shown = studies.join();
  const none = element("p", "muted", "This configuration has no factor study in this file.");
  box.replaceChildren(...(studies.length > 0 ? studies.map((study) => factorStudy(data.studies[study])) : [none]));
}

function select(position) {
  const row = data.rows[position];
  boardRows.forEach((line, other) => line.classList.toggle("selected", other === position));
  if (byId("choice")) byId("choice").value = position;
  for (const [slot, parts] of Object.entries(row.parts)) {
    byId(slot)?.replaceChildren(...parts.map((part) => byId(`part-${part}`).content.cloneNode(true)));
  }
  const months = (curve) => data.curves[curve].years;
  const monthly = row.curve == null ? [] : [card("Monthly returns", monthlyTable(months(row.curve), months(row.benchmark), row.held))];
  byId("monthly")?.replaceChildren(...monthly);
  const tooMany = "To keep this file small, only the leading configurations have scores by fold and symbol. The JSON output of a run has them all.";
  byId("breakdowns")?.replaceChildren(...(row.breakdowns?.map(breakdown) ?? [element("p", "muted", tooMany)]));
  const folds = data.folds[row.folds];
  const foldTable = () => dataTable(folds.columns, folds.rows);
  byId("folds")?.replaceChildren(...(folds ? [element("div", "card", foldOut("Folds and their usable rows", foldTable))] : []));
  const lacksSome = row.figures.length < Math.max(...data.rows.slice(0, 50).map(({ figures }) => figures.length));
  const whose = data.rows.length > 1 ? `Of ${row.label}.${lacksSome ? " In a large sweep, only some configurations have all their figures; run one alone to see them." : ""}` : "";
  byId("node-figures")?.replaceChildren(...(whose ? [element("p", "muted", whose)] : []), ...row.figures.map(figureGroup));
  showStudies(row.studies);
  releaseRemovedCharts();
  overlay(position, true);
}

function connectBoard(board) {
  const key = (line, column) => {
    const { dataset, textContent } = line.cells[column];
    return dataset.key == null ? textContent : dataset.key === "" ? null : Number(dataset.key);
  };
  sortOnClick(board, boardRows, key, (sorted) => board.tBodies[0].append(...sorted));
  board.tBodies[0].addEventListener("click", ({ target }) => {
    const position = boardRows.indexOf(target.closest("tr"));
    if (target.matches("input")) overlay(position, target.checked);
    else if (position >= 0) select(position);
  });
  byId("choice").addEventListener("change", ({ target }) => select(Number(target.value)));
}

readTheme();
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
darkSystem.addEventListener("change", applyTheme);
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : darkSystem.matches;
  dataset.theme = isDark ? "light" : "dark";
  applyTheme();
});
addEventListener("beforeprint", () => [...charts.keys()].forEach(draw));

if (byId("board")) connectBoard(byId("board"));
data.rows.slice(0, FIRST_OVERLAID).forEach((_, position) => overlay(position, true));
if (byId("curves")) {
  const logarithmic = byId("logarithmic");
  logarithmic.checked = spansManyDoublings([...overlaid]);
  logarithmic.addEventListener("change", () => redraw(equityBox));
  equityBox = byId("curves").appendChild(chart(() => equityOption([...overlaid], logarithmic.checked), "tall"));
}
byId("sweep-figures")?.append(...data.sweeps.map((described) => figure(described, data.rankedBy)));
if (data.rows.length > 0) select(0);
