// The overview of several configurations: the leaderboard, their curves, and the sweeps.

const FIRST_DRAWN = 5;
const VERDICT_TONES = { skill: "good", "no skill": "plain", untested: "plain", leaky: "leaky" };

// The rows whose curves are drawn. The address has their ranks.
function drawnRows() {
  const ranks = state.has("drawn") ? state.get("drawn").split("-") : Array.from({ length: FIRST_DRAWN }, (_, at) => at + 1);
  const rows = [...new Set(ranks.map((rank) => data.rows[rank - 1]))].filter((row) => row?.drawing);
  rows.forEach((row, color) => (row.color = color));
  return rows;
}

function curveSwitch(row, drawn, onChange) {
  const box = control("input", { type: "checkbox", checked: drawn.includes(row), ariaLabel: `Draw ${row.label}` });
  const paint = () => (box.style.accentColor = `var(--series-${row.color % SERIES_COLORS})`);
  box.addEventListener("change", () => {
    if (box.checked) {
      for (row.color = 0; drawn.some(({ color }) => color === row.color); ) row.color += 1;
      drawn.push(row);
    } else {
      drawn.splice(drawn.indexOf(row), 1);
    }
    remember({ drawn: drawn.map(({ rank }) => rank).join("-") });
    paint();
    onChange();
  });
  paint();
  return control("label", { onclick: (event) => event.stopPropagation() }, box);
}

function leaderboard(drawn, onDraw) {
  const { columns: results, parameters, rows: lines, footer, count } = data.board;
  const columns = [
    { name: "#" }, { name: "Configuration", isText: true },
    ...results.map(([name, isText]) => ({ name, isText })), ...parameters.map((name) => ({ name, isText: true })),
  ];
  const cells = lines.map((line, position) => [
    position + 1, data.rows[position].label,
    ...line.results.map(([key, text]) => ({ key, text })), ...line.parameters.map(([key, text]) => ({ key: key ?? text, text })),
  ]);
  const verdictColumn = columns.findIndex(({ name }) => name === "Verdict");
  // A value that most rows have does not tell one from the others.
  const isUsual = (at, text) => 2 * lines.filter((line) => line.parameters[at][1] === text).length > lines.length;
  const dress = (line, [rank]) => {
    const [row, { unnamed, parameters: values }] = [data.rows[rank - 1], lines[rank - 1]];
    if (row.drawing) line.cells[0].prepend(curveSwitch(row, drawn, onDraw));
    const settings = unnamed.filter((at) => !isUsual(at, values[at][1])).map((at) => `${parameters[at]}=${values[at][1]}`).join(", ");
    line.cells[1].replaceChildren(element("div", "", pageLink(row, ...breakable(row.label)), pill(row.mark), settings && control("small", { title: settings }, settings)));
    const verdict = line.cells[verdictColumn];
    verdict.replaceChildren(pill(verdict.textContent, VERDICT_TONES[verdict.textContent] ?? ""));
  };
  const held = footer && ["", capitalised(footer[0]), ...footer[1], ...parameters.map(() => "")];
  const rest = count > lines.length ? ` These are the best of ${formatCount(count)}; \`quantdag compare --to FILE.csv\` lists all.` : "";
  const heading = element("small", "", ...withCode(`Click a row for its page, or a heading to sort. The parameters that differ are at the right.${rest}`));
  const choose = ([rank]) => go(pageOf(data.rows[rank - 1]));
  return control("div", { id: "board", className: "card" }, dataTable("leaderboard", columns, cells, { heading, dress, choose, footer: held }));
}

function overview() {
  const drawn = drawnRows();
  const equity = data.rows.some(({ drawing }) => drawing) && equityCard(() => comparedLines(drawn));
  return [
    section("leaderboard", "Leaderboard", leaderboard(drawn, () => equity.refresh())),
    section("equity", "Equity", equity),
    section("sweeps", "Sweeps", sweeps()),
    section("factors", "Factors", ...sharedStudies().map((study) => factorStudy(data.studies[study]))),
  ];
}

// A study that the leading rows all have belongs to none of them alone.
function sharedStudies() {
  const leading = data.rows.filter(({ hasAllFigures }) => hasAllFigures);
  return leading[0].studies.filter((study) => leading.every(({ studies }) => studies.includes(study)));
}
