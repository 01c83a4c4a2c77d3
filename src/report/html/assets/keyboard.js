// Reads a chart by keyboard: the keys move its tooltip from point to point.

const announcer = document.body.appendChild(control("div", { className: "unseen", ariaLive: "polite" }));

// For each series that has tooltips, its position and those of its points that are in view.
function stopsOf({ series, isInView = () => true }) {
  const isDrawn = (point) => [point].flat().at(-1) != null && isInView(point);
  const stops = series.map(({ data: points, silent }, position) => [position, silent ? [] : [...points.keys()].filter((at) => isDrawn(points[at]))]);
  return stops.filter(([, points]) => points.length > 0);
}

function showTip({ instance, series }, seriesIndex, dataIndex) {
  const { type, data: points } = series[seriesIndex];
  if (type !== "line") return instance.dispatchAction({ type: "showTip", seriesIndex, dataIndex });
  // Rounding can put a point at the edge of its plot outside it, where it would have no tooltip.
  const [across, down] = instance.convertToPixel({ seriesIndex }, points[dataIndex]);
  const around = [1e-6, -1e-6].flatMap((a) => [1e-6, -1e-6].map((b) => [across + a, down + b]));
  const [x, y] = around.find((pixel) => instance.containPixel({ seriesIndex }, pixel)) ?? [across, down];
  instance.dispatchAction({ type: "showTip", x, y });
}

function readByKeys(box, drawn) {
  Object.assign(box, { tabIndex: 0, role: "application", ariaRoleDescription: "chart" });
  let [line, place] = [0, -1];
  const hide = () => {
    drawn.instance?.dispatchAction({ type: "updateAxisPointer", currTrigger: "leave" });
    drawn.instance?.dispatchAction({ type: "hideTip" });
  };
  box.addEventListener("blur", hide);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hide();
    if (event.altKey || event.ctrlKey || event.metaKey || !/^(Arrow|Page|Home|End)/.test(event.key)) return;
    if (!drawn.instance) draw(box);
    const stops = stopsOf(drawn);
    if (stops.length === 0) return;
    event.preventDefault();
    line = (line + stops.length + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? 0)) % stops.length;
    const [seriesIndex, points] = stops[line];
    const page = Math.ceil(points.length / 20);
    const step = { ArrowRight: 1, ArrowLeft: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key] ?? 0;
    place = Math.max(0, Math.min(points.length - 1, place + step));
    showTip(drawn, seriesIndex, points[place]);
    announcer.textContent = box.querySelector(".tip")?.innerText ?? "";
  });
}
