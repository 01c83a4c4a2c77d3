// What the reader has chosen. It is kept in the address, so that a link, a reload and Back show the
// same. A page in a frame's `srcdoc`, as in a notebook, has no address and keeps it in memory.

const hasAddress = location.protocol !== "about:";
const readAddress = () => new URLSearchParams(hasAddress ? location.hash.slice(1) : "");
// Browsers refuse a page that changes its address too often.
const WRITING_DELAY = 120;

let state = readAddress();
let writing;

function changed(changes) {
  const next = new URLSearchParams(state);
  for (const [key, value] of Object.entries(changes)) {
    if (value == null) next.delete(key);
    else next.set(key, value);
  }
  return next;
}

function writeAddress(method) {
  clearTimeout(writing);
  if (hasAddress) history[method](null, "", `${location.href.split("#")[0]}#${state}`);
}

// Notes a choice that is already shown.
function remember(changes) {
  state = changed(changes);
  clearTimeout(writing);
  writing = setTimeout(writeAddress, WRITING_DELAY, "replaceState");
}

// Shows another page, from which Back returns.
function go(changes) {
  writeAddress("replaceState");
  state = changed(changes);
  writeAddress("pushState");
  showPage();
  showSection();
}

// In a frame the browser would follow the link to the page around it, so it follows none unless it
// is to open a new tab.
function link(changes, follow, ...children) {
  const made = control("a", { href: `#${changed(changes)}` }, ...children);
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    if (hasAddress && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    follow(changes);
  });
  return made;
}

// A menu of `[value, words]` options, whose choice is kept under `key`.
function menu(key, label, options, usual, show) {
  const made = control("select", { ariaLabel: label }, ...options.map(([value, words]) => new Option(words, value)));
  const isOffered = (wanted) => options.some(([value]) => value === wanted);
  made.value = [state.get(key), usual].find(isOffered) ?? made.value;
  made.addEventListener("change", () => {
    remember({ [key]: made.value });
    show();
  });
  return made;
}

addEventListener("popstate", () => {
  clearTimeout(writing);
  state = readAddress();
  showPage();
});
