// The page of one configuration, which shows only what belongs to it.

// Says why a row lacks some `things`.
function lacking(row, things) {
  if (row.isRecorded) return note(`A run's record holds no ${things}. Run its pipeline again to see them.`);
  return note(`To keep this file small, only the best configurations have ${things}. Run this one alone to see them.`);
}

function ownHeader(row) {
  const title = control("h1", { tabIndex: -1 }, row.label, pill(row.mark));
  const messages = [...byId("run").querySelectorAll("details > summary")].map(({ textContent }) => textContent);
  const { from, to, trimmed } = (row.drawing && data.period) ?? {};
  const period = from ? ` · ${from} to ${to}${trimmed ? ", which all backtests share; its trades and its model's scores cover its own period" : ""}` : "";
  const place = `Number ${row.rank} of ${formatCount(data.board.count)} in ${runTitle}${period}`;
  const warned = messages.length > 0 && element("span", "", " · ", pageLink(null, `${messages.join(", ")} in the run`));
  return element("header", "stack", element("div", "", title, element("p", "muted", place, warned)), verdictCard(row), tiles(row));
}

function scores(row) {
  const breakdowns = row.breakdowns?.map((own) => breakdown(own, row.held)) ?? [lacking(row, "scores by fold and symbol")];
  const folds = data.folds[row.folds];
  return [
    row.scores.length > 0 && element("div", "columns", ...row.scores.map(scoreCard)),
    breakdowns.length > 0 && element("div", "grid breakdowns", ...breakdowns),
    folds && element("div", "card folds", foldOut("Each fold's dates and rows", () => foldTable(folds, row.nodes))),
  ];
}

function pipeline(row) {
  // Its markup was made, with every name escaped, when the report was written.
  const graph = control("div", { className: "card graph sideways", tabIndex: 0, innerHTML: data.graphs[row.graph] });
  const parameters = () => element("div", "columns parameters", ...row.parameters.map(scoreCard));
  return [graph, foldOut("Parameters, with defaults filled in", parameters)];
}

function configuration(row) {
  const lacksFigures = row.isRecorded || !row.hasAllFigures;
  const studies = row.studies.filter((study) => !(data.board && sharedStudies().includes(study)));
  return [
    data.board && ownHeader(row),
    row.drawing && section("equity", "Equity", equityCard(() => ownLines(row)), monthlyCard(row)),
    section("factors", "Factors", ...studies.map((study) => factorStudy(data.studies[study]))),
    row.drawing && section("portfolio", "Portfolio", row.portfolio == null ? lacking(row, "holdings and trades") : portfolio(row.portfolio)),
    section("scores", "Scores", ...scores(row)),
    section("figures", "Figures", lacksFigures && lacking(row, "figures"), ...row.figures.map(gallery)),
    section("pipeline", "Pipeline", ...pipeline(row)),
  ];
}
