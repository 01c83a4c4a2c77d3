// The first screen: the tests behind a verdict, and the leading figures.

const OUTCOMES = { true: ["✓", "passed"], false: ["✗", "failed"] };

function testCell(mark) {
  const [words, hasPassed] = mark ?? ["–"];
  const [sign, outcome] = OUTCOMES[hasPassed] ?? [];
  return element("td", outcome ?? "muted", words, sign && control("b", { role: "img", ariaLabel: outcome }, sign));
}

function testTable({ checks }) {
  if (checks.length === 0) return "";
  const hasReplay = checks.some(({ replay }) => replay);
  const headings = ["Test", "What it needs", "Result", ...(hasReplay ? ["In a harsher replay"] : [])];
  const line = ({ test, needs, result, replay }) =>
    element("tr", "", element("th", "text", test), element("td", "text needs", needs), testCell(result), hasReplay && testCell(replay));
  const head = element("tr", "", ...headings.map((words, at) => element("th", ["text", "text needs"][at], words)));
  return element("table", "tests", element("thead", "", head), element("tbody", "", ...checks.map(line)));
}

function tiles({ tiles: own, mark }, ...more) {
  const tile = ([title, value, beside]) =>
    element("div", "card", element("small", "", title, pill(mark)), element("b", "", value), element("small", "", beside));
  return element("div", "tiles", ...[...own, ...more].map(tile));
}

function verdictCard(row) {
  const [opening] = row.sentence.split(":");
  const sentence = element("p", "", element("strong", "", opening), ...withCode(row.sentence.slice(opening.length)));
  return element("div", `card verdict ${row.verdict}`, sentence, testTable(row));
}

function scoreCard(position) {
  const { title, note: kind, mark, headings, lines: cells } = data.cards[position];
  const heading = element("h3", "", title, element("small", "", ` ${kind}`), pill(mark));
  const save = saveButton(title, () => [headings, ...cells.map((line) => headings.map((_, at) => line[at]))]);
  return element("div", "card", tableBar(heading, save), element("div", "sideways", smallTable(headings, cells)));
}
