// Sortable tables, and the table of monthly returns.

const ROWS_AT_ONCE = 200;
const collator = new Intl.Collator("en", { numeric: true });

// A click on a heading orders `rows` by `key(row, column)`, absent keys last, and calls `show`.
function sortOnClick(table, rows, key, show) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.querySelector("button")?.addEventListener("click", () => {
      const before = heading.getAttribute("aria-sort");
      const rising = before ? before === "descending" : heading.classList.contains("text");
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
      const keyed = rows.map((row) => [key(row, column), row]);
      keyed.sort(([a], [b]) => {
        if (a == null || b == null) return (a == null) - (b == null);
        const numeric = typeof a === "number" && typeof b === "number";
        return (numeric ? a - b : collator.compare(a, b)) * (rising ? 1 : -1);
      });
      show(keyed.map(([, row]) => row));
      table.parentElement.scrollTop = 0;
    });
  });
}

// Rows of numbers and strings. More are added as the reader scrolls. `dress` adds to a row's
// element, `choose` is called with a row that is clicked, and `order` is a column and its direction.
function dataTable(columns, rows, { formats = [], dress, choose, order } = {}) {
  const align = columns.map((_, column) => (typeof rows[0]?.[column] === "string" ? "text" : ""));
  const heading = (name, column) => element("th", align[column], element("button", "", name));
  const cell = (value, column) =>
    element("td", align[column], typeof value === "string" ? value : (formats[column] ?? formatNumber)(value));
  const body = element("tbody");
  const head = element("thead", "", element("tr", "", ...columns.map(heading)));
  const table = element("table", "", head, body);
  const box = element("div", "scroll", table);
  let ordered = rows;
  const line = (row) => {
    const made = element("tr", choose ? "choosable" : "", ...row.map(cell));
    dress?.(made, row);
    if (choose) {
      made.tabIndex = 0;
      made.addEventListener("click", () => choose(row));
      made.addEventListener("keydown", ({ key }) => key === "Enter" && choose(row));
    }
    return made;
  };
  const showMore = () => {
    const next = ordered.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE);
    body.append(...next.map(line));
  };
  box.addEventListener("scroll", () => {
    if (box.scrollTop + 2 * box.clientHeight > box.scrollHeight) showMore();
  });
  sortOnClick(table, rows, (row, column) => row[column], (sorted) => {
    ordered = sorted;
    body.replaceChildren();
    showMore();
  });
  showMore();
  const sorted = order && head.rows[0].cells[order[0]];
  while (sorted && sorted.getAttribute("aria-sort") !== order[1]) sorted.firstChild.click();
  return box;
}

// Each year is `[year, its twelve months, its return]`.
function monthlyTable(years, benchmarkYears, benchmarkName) {
  const names = ["", ..."Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" "), "Year", benchmarkName];
  // One wild month must not wash out the rest.
  const sizes = years.flatMap(([, months]) => months.filter(Boolean).map(Math.abs)).sort((a, b) => a - b);
  const large = sizes[Math.floor(0.95 * sizes.length)] ?? 1;
  const month = (value) => {
    if (value == null) return element("td");
    const cell = element("td", "", formatPercent(value));
    const strength = Math.min(100, (100 * Math.abs(value)) / large);
    const tone = value < 0 ? "--low" : "--high";
    cell.style.background = `color-mix(in srgb, var(${tone}) ${strength}%, var(--middle))`;
    return cell;
  };
  const row = ([year, months, total], position) => {
    const totals = [total, benchmarkYears[position][2]].map((value) => element("td", "", formatPercent(value)));
    return element("tr", "", element("th", "text", year), ...months.map(month), ...totals);
  };
  const head = element("thead", "", element("tr", "", ...names.map((name) => element("th", "", name))));
  return element("div", "sideways", element("table", "months", head, element("tbody", "", ...years.map(row))));
}
