// Elements. Every string becomes a text node, so no name is ever read as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Children that are absent or false are left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

const control = (tag, properties, ...children) => Object.assign(element(tag, "", ...children), properties);
const card = (title, ...children) => element("div", "card", element("h3", "", title), ...children);
const note = (words) => element("p", "muted", words);
const pill = (words, tone = words) => words && element("span", `mark ${tone}`, words);

// A part of a page, which the bar at the top links to. Absent if it would be empty.
function section(id, title, ...children) {
  if (!children.some(Boolean)) return null;
  return control("section", { id }, control("h2", { tabIndex: -1 }, title), ...children);
}

// A fold-out whose content is made when it first opens.
function foldOut(title, content) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

// Sets what stands between backticks as code.
const withCode = (words) => words.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));

// A list of settings that breaks between them if it can, and else after `=`, but not in a number.
function breakable(words) {
  const setting = (own) => element("span", "whole", ...own.split(/(?<==)/).flatMap((part) => [part, element("wbr")]));
  return words.split(/(?<=,) /).flatMap((own, at) => [at > 0 && " ", setting(own)]);
}
