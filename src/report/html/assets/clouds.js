// Points in more than two dimensions.

// The points are scaled into a cube, turned, and projected on the screen.
function scatter3d({ axes, groups }) {
  const complete = groups.map(([name, points]) => [name, points.filter((point) => !point.includes(null))]);
  const ranges = axes.map((_, side) => extent(complete.flatMap(([, points]) => points.map((point) => point[side]))));
  const inCube = (point) => point.map((value, side) => {
    const [least, greatest] = ranges[side];
    return greatest > least ? (2 * (value - least)) / (greatest - least) - 1 : 0;
  });
  let [turn, tilt] = [0.6, 0.35];
  const project = ([x, y, z]) => {
    const depth = x * Math.sin(turn) + y * Math.cos(turn);
    return [x * Math.cos(turn) - y * Math.sin(turn), z * Math.cos(tilt) + depth * Math.sin(tilt)];
  };
  const edge = (side, first, second) => {
    const corner = (end) => project([first, second].toSpliced(side, 0, end));
    const isAxis = first < 0 && second < 0;
    const label = { show: true, color: theme.text, formatter: () => axes[side] };
    return {
      type: "line", silent: true, z: isAxis ? 3 : 1, symbol: "circle", symbolSize: 0,
      lineStyle: { width: 1, color: isAxis ? theme.muted : theme.line },
      data: [corner(-1), isAxis ? { value: corner(1.08), label } : corner(1)],
    };
  };
  const edges = () => [0, 1, 2].flatMap((side) => [-1, 1].flatMap((a) => [-1, 1].map((b) => edge(side, a, b))));
  const describe = ({ seriesName, value }) => tip(seriesName, axes.map((name, side) => [name, formatNumber(value[side + 2])]));
  const box = chart(({ clientWidth, clientHeight }) => {
    const size = Math.min(clientWidth, clientHeight - 16);
    const hidden = { type: "value", show: false, min: -1.8, max: 1.8 };
    const cloud = ([name, points]) => dots(name, points.map((point) => [...project(inCube(point)), ...point]), 5);
    return {
      legend: legend(namesOf(groups)),
      grid: { left: (clientWidth - size) / 2, top: 16, width: size, height: size },
      xAxis: hidden,
      yAxis: hidden,
      tooltip: { formatter: describe },
      series: [...complete.map(cloud), ...edges()],
    };
  }, { className: "turnable" });
  box.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
    if (buttons !== 1) return;
    turn += movementX / 120;
    tilt = Math.max(-1.5, Math.min(1.5, tilt + movementY / 120));
    redraw(box);
  });
  return element("div", "", box, element("small", "", "Drag to turn."));
}

// The lower triangle of every column against every other.
function pairs({ columns, groups }) {
  const sides = Math.max(1, columns.length - 1);
  const panels = columns.flatMap((_, down) => columns.slice(0, down).map((_, across) => [across, down]));
  const box = chart(({ clientWidth, clientHeight }) => {
    const [width, height] = [(clientWidth - 64) / sides, (clientHeight - 72) / sides];
    const side = (column, gridIndex, isOuter, nameGap) => axis("value", isOuter ? columns[column] : "", {
      gridIndex, nameGap, splitNumber: 3, splitLine: { show: false }, nameTruncate: { maxWidth: Math.min(width, height) },
      axisLabel: { show: isOuter, fontSize: 10, showMinLabel: false, showMaxLabel: false, formatter: formatNumber },
    });
    const clouds = ([across, down], panel) => groups.map(([name, rows], group) => ({
      ...dots(name, rows.map((row) => [row[across], row[down]]), 3),
      xAxisIndex: panel, yAxisIndex: panel, color: seriesColor(group), silent: true, large: true, largeThreshold: 1, progressive: 0,
    }));
    return {
      legend: legend(namesOf(groups)),
      grid: panels.map(([across, down]) => ({
        show: true, borderColor: theme.line, outerBoundsMode: "none",
        left: 64 + across * width, top: 30 + (down - 1) * height, width: width - 8, height: height - 8,
      })),
      xAxis: panels.map(([across, down], panel) => side(across, panel, down === sides, 26)),
      yAxis: panels.map(([across, down], panel) => side(down, panel, across === 0, 48)),
      series: panels.flatMap(clouds),
    };
  });
  box.style.height = `${Math.min(900, Math.max(280, 72 + 140 * sides))}px`;
  return box;
}
