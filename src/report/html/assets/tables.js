// Tables that can be sorted, searched and saved.

const ROWS_AT_ONCE = 60;
const LONG_TABLE = 10;
const collator = new Intl.Collator("en", { numeric: true });

// A cell is a number, a string, or `{ key, text }` where it sorts by one and reads as the other.
const sortKey = (cell) => (cell?.text == null ? cell : cell.key);
const cellText = (cell, format = formatNumber) => cell?.text ?? (typeof cell === "string" ? cell : format(cell));

// Absent values come last in either direction.
function sortedBy(rows, column, isRising) {
  return rows.toSorted((one, other) => {
    const [a, b] = [sortKey(one[column]), sortKey(other[column])];
    if (a == null || b == null) return (a == null) - (b == null);
    const isNumeric = typeof a === "number" && typeof b === "number";
    return (isNumeric ? a - b : collator.compare(a, b)) * (isRising ? 1 : -1);
  });
}

const tableBar = (heading, ...tools) => element("div", "bar", heading, element("span", "controls", ...tools));

// Each column has a `name`, and may have a `format` and say that it `isText`. The reader's order and
// search are kept under `name`, and more rows are added as they scroll. `dress` adds to a row's
// element, and `choose` is called with a row that is clicked. `replaceRows` shows others.
function dataTable(name, columns, rows, { heading, tools = [], dress, choose, footer, isLong = rows.length > LONG_TABLE } = {}) {
  const [sortedKey, soughtKey] = [`${name}.sort`, `${name}.find`];
  const isText = columns.map((column, at) => column.isText ?? typeof rows[0]?.[at] === "string");
  const cell = (tag, at, ...content) => element(tag, isText[at] ? "text" : "", ...content);
  const headings = columns.map((column, at) => cell("th", at, control("button", { onclick: () => sort(at) }, column.name)));
  const body = element("tbody");
  const foot = footer && element("tfoot", "", element("tr", "", ...footer.map((words, at) => cell("td", at, words))));
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body, foot);
  const box = control("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: name }, table);
  const search = control("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${name}`, value: state.get(soughtKey) ?? "" });
  const found = control("small", { role: "status" });
  let shown;

  function line(row) {
    const made = element("tr", choose ? "choosable" : "", ...columns.map(({ format }, at) => cell("td", at, cellText(row[at], format))));
    dress?.(made, row);
    if (choose) made.addEventListener("click", () => choose(row));
    if (choose && !made.querySelector("a")) {
      made.tabIndex = 0;
      made.addEventListener("keydown", ({ key }) => key === "Enter" && choose(row));
    }
    return made;
  }

  const showMore = () => body.append(...shown.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE).map(line));

  function show() {
    const words = isLong ? search.value.toLowerCase().split(/\s+/).filter(Boolean) : [];
    const text = (row) => row.flatMap((own, at) => (isText[at] ? [cellText(own)] : [])).join(" ").toLowerCase();
    shown = words.length === 0 ? rows : rows.filter((row) => words.every((word) => text(row).includes(word)));
    const [, direction, by] = state.get(sortedKey)?.match(/^(up|down):(.*)$/s) ?? [];
    const column = columns.findIndex((own) => own.name === by);
    if (column >= 0) shown = sortedBy(shown, column, direction === "up");
    headings.forEach((own, at) => (own.ariaSort = at !== column ? null : direction === "up" ? "ascending" : "descending"));
    found.textContent = `${words.length > 0 ? `${formatCount(shown.length)} of ` : ""}${counted(rows.length, "row")}`;
    body.replaceChildren();
    showMore();
  }

  function showFromTop(changes) {
    remember(changes);
    show();
    box.scrollTop = 0;
  }

  function sort(column) {
    const before = headings[column].ariaSort;
    const isRising = before ? before === "descending" : isText[column];
    showFromTop({ [sortedKey]: `${isRising ? "up" : "down"}:${columns[column].name}` });
  }

  search.addEventListener("input", () => showFromTop({ [soughtKey]: search.value || null }));
  box.addEventListener("scroll", () => box.scrollTop + 2 * box.clientHeight > box.scrollHeight && showMore());
  show();
  const saved = (row) => row.map((own, at) => (isText[at] ? (own?.text ?? own) : sortKey(own)));
  const save = saveButton(name, () => [columns.map((column) => column.name), ...shown.map(saved)]);
  const made = element("div", "table", tableBar(heading, isLong && found, isLong && search, ...tools, save), box);
  made.replaceRows = (others) => {
    rows = others;
    show();
  };
  return made;
}

// A short table of words that keeps its order. Its first column names the lines.
function smallTable(headings, lines) {
  const row = (tag) => (cells) => element("tr", "", ...headings.map((_, at) => element(tag, at === 0 ? "text" : "", cells[at])));
  return element("table", "small", element("thead", "", row("th")(headings)), element("tbody", "", ...lines.map(row("td"))));
}
