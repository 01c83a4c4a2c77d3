// How numbers and times are written, and how the page's lists of times are read.

const DAY = 86_400_000;

function formatNumber(value) {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 100 || Number.isInteger(value) ? value.toFixed(0) : value.toPrecision(3);
}

// Without the sign of a negative number that rounds to zero.
const rounded = (value, decimals) => Number(value.toFixed(decimals)).toFixed(decimals);
const decimals = (count) => (value) => (value == null ? "–" : rounded(value, count));
const formatRatio = decimals(2);
const formatPercent = (share) => (share == null ? "–" : `${rounded(share * 100, 1)}%`);
const finePercent = (share) => (share == null ? "–" : `${rounded(share * 100, Math.abs(share) < 0.001 ? 3 : 2)}%`);
const percentTick = (share) => `${+(share * 100).toPrecision(6)}%`;
const formatCount = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);

// A format says how to write a `value`, and perhaps the `tick` of an axis.
const PLAIN = { value: formatNumber };
const PERCENT = { value: formatPercent, tick: percentTick };

function metricFormat(metric) {
  const measure = data.measures[metric];
  if (measure.isShare) return PERCENT;
  return measure.decimals == null ? PLAIN : { value: decimals(measure.decimals) };
}

function formatTime(milliseconds, clock) {
  const [date, time] = new Date(milliseconds).toISOString().split("T");
  return clock === "date" ? date : `${date} ${time.slice(0, 8)}${clock === "zoned" ? " UTC" : ""}`;
}

// Times come as steps from one to the next, to keep the file small.
function timeline(position) {
  const [clock, unit, steps] = data.timelines[position];
  let time = 0;
  return { clock, unit, times: steps.map((step) => (time += step * unit)) };
}

// The least and greatest of the values that are present.
function extent(values) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const value of values) {
    if (value != null) [least, greatest] = [Math.min(least, value), Math.max(greatest, value)];
  }
  return least <= greatest ? [least, greatest] : [0, 1];
}

// Over a twentieth of the values, and missing until there are that many.
function movingMean(values) {
  const length = Math.ceil(values.length / 20);
  let [sum, known] = [0, 0];
  return values.map((value, end) => {
    const leaving = values[end - length];
    sum += (value ?? 0) - (leaving ?? 0);
    known += (value != null) - (leaving != null);
    return end + 1 < length || known === 0 ? null : sum / known;
  });
}
