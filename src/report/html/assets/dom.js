// Elements and numbers. Every string becomes a text node, so no name is ever read as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const card = (title, ...children) => element("div", "card", element("h3", "", title), ...children);

// A fold-out whose content is made when it first opens.
function foldOut(title, content) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

function formatNumber(value) {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 100 || Number.isInteger(value) ? value.toFixed(0) : value.toPrecision(3);
}

// Without the sign of a negative number that rounds to zero.
const rounded = (value, decimals) => Number(value.toFixed(decimals)).toFixed(decimals);
const formatRatio = (ratio) => (ratio == null ? "–" : rounded(ratio, 2));
const formatPercent = (share) => (share == null ? "–" : `${rounded(share * 100, 1)}%`);
const percentTick = (share) => `${+(share * 100).toPrecision(6)}%`;
// With several horizons a metric ends in its own, as in `accuracy_5`.
const withoutHorizon = (metric) => metric?.replace(/_\d[^_]*$/, "");
const isShare = (metric) => data.shares.includes(withoutHorizon(metric));
const formatMetric = (metric) => (isShare(metric) ? formatPercent : /sharpe$/.test(metric) ? formatRatio : formatNumber);

function formatTime(milliseconds, clock) {
  const [date, time] = new Date(milliseconds).toISOString().split("T");
  return clock === "date" ? date : `${date} ${time.slice(0, 8)}${clock === "zoned" ? " UTC" : ""}`;
}

// The least and greatest of the values that are present.
function extent(values) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const value of values) {
    if (value != null) [least, greatest] = [Math.min(least, value), Math.max(greatest, value)];
  }
  return least <= greatest ? [least, greatest] : [0, 1];
}
