// Shows the page that the address names, under a bar that keeps its name in view.

const runTitle = document.querySelector("h1").textContent;
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

// The address names a row by its label, which stays when a new run ranks it otherwise.
const rowsByKey = new Map();
data.rows.forEach((row, position) => {
  row.rank = position + 1;
  row.key = rowsByKey.has(row.label) ? `${row.label} #${row.rank}` : row.label;
  rowsByKey.set(row.key, row);
});

// Without a row, it is the overview.
const pageOf = (row) => ({ configuration: row?.key, section: null });
const pageLink = (row, ...words) => link(pageOf(row), go, ...words);

function sectionInView() {
  const passed = [...document.querySelectorAll("section")].filter((own) => own.getBoundingClientRect().top < innerHeight / 3);
  return scrollY > 0 ? passed.at(-1)?.id : null;
}

// `scrollIntoView` would also move a notebook around the page.
function showSection() {
  const own = [...document.querySelectorAll("section")].find(({ id }) => id === state.get("section"));
  scrollTo(0, own ? scrollY + own.getBoundingClientRect().top - byId("bar").offsetHeight - 12 : 0);
  const heading = own?.firstChild ?? document.querySelector("header:not([hidden]) h1");
  if (document.hasFocus() && document.activeElement !== chooser) heading.focus({ preventScroll: true });
}

function applyTheme() {
  document.documentElement.dataset.theme = state.get("theme") ?? "";
  readTheme();
  for (const box of charts.keys()) redraw(box);
}

function switchTheme() {
  const isDark = state.has("theme") ? state.get("theme") === "dark" : darkSystem.matches;
  remember({ theme: isDark ? "light" : "dark" });
  applyTheme();
}

function sectionLink({ id, firstChild }) {
  return link({ section: id }, (changes) => [remember(changes), showSection()], firstChild.textContent);
}

function showPage() {
  const row = data.board ? rowsByKey.get(state.get("configuration")) : data.rows[0];
  const isOwnPage = Boolean(data.board && row);
  byId("run").hidden = isOwnPage;
  byId("page").replaceChildren(...(row ? configuration(row) : data.board ? overview() : []).filter(Boolean));
  releaseRemovedCharts();
  applyTheme();
  document.title = `${isOwnPage ? `${row.label} · ` : ""}${runTitle} · quantdag`;
  chooser.value = isOwnPage ? row.rank : "";
  home.classList.toggle("back", isOwnPage);
  sectionLinks.replaceChildren(...[...document.querySelectorAll("section:not([hidden])")].map(sectionLink));
}

const option = ({ rank, label, mark }) => new Option(`${rank}. ${label}${mark ? ` [${mark}]` : ""}`, rank);
const chooser = control("select", { id: "choice", ariaLabel: "Configuration", autocomplete: "off" }, new Option("Overview", ""), ...data.rows.map(option));
// The same section of another configuration is what a reader compares.
chooser.addEventListener("change", () => go({ ...pageOf(data.rows[chooser.value - 1]), section: sectionInView() }));
const home = Object.assign(pageLink(null, runTitle), { id: "home" });
const sectionLinks = element("div", "links");
const themeButton = control("button", { id: "theme", onclick: switchTheme, ariaLabel: "Light or dark", title: "Light or dark" }, "◐");
byId("bar").append(element("div", "", element("div", "place", home, data.board && chooser), sectionLinks, themeButton));
byId("conventions").hidden = !document.querySelector(".conventions");

const [best] = data.rows;
if (best) {
  const overfitting = data.overfitting ? [["Chance of overfitting", data.overfitting, "50% is a coin toss"]] : [];
  byId("tests").replaceWith(testTable(best));
  byId("tiles").replaceWith(tiles(best, ...overfitting));
}
darkSystem.addEventListener("change", applyTheme);
addEventListener("beforeprint", () => [...charts.keys()].forEach(draw));
readTheme();
showPage();
if (state.has("section")) showSection();
