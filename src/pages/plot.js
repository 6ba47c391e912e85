// Plots in SVG.

function linearTicks(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 8));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 8);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; ++count) ticks.push(count * step);
  return ticks;
}

function logTicks(low, high) {
  if (high / low < 6) return linearTicks(low, high);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; ++power) {
    for (const factor of high / low > 1e4 ? [1] : [1, 2, 5]) ticks.push(factor * 10 ** power);
  }
  return ticks.filter((tick) => low <= tick && tick <= high);
}

/** Leaves out each tick whose label would touch the one before. */
function spaced(ticks, at, room) {
  const kept = [];
  for (const tick of ticks) if (kept.length === 0 || Math.abs(at(tick) - at(kept.at(-1))) >= room) kept.push(tick);
  return kept;
}

/** Maps `values`, with a margin round them, onto the pixels `from` to `to`. */
function axis({ values, log }, from, to) {
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const [least, most] = [Math.min, Math.max].map((pick) => warp(values.reduce((a, b) => pick(a, b))));
  const margin = (most - least) * 0.06 || 0.1;
  const [low, high] = [unwarp(least - margin), unwarp(most + margin)];
  const at = (value) => from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low));
  return { at, low, high, ticks: spaced((log ? logTicks : linearTicks)(low, high), at, 28) };
}

/** Each of `across` and `up` has a `title`, the `values` that must fit, and perhaps `log`. */
function plot(across, up, widest = 1100) {
  // Drawn at about the width that it is shown at, so that its text keeps its size on a phone.
  const width = Math.min(Math.max(innerWidth - 50, 300), widest);
  const height = width < 700 ? 340 : 460;
  const [left, right, top, bottom] = [56, width - 10, 14, height - 46];
  const x = axis(across, left, right);
  const y = axis(up, bottom, top);
  const tickText = (tick) => String(Number(tick.toPrecision(8)));
  const node = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-label": `${up.title} against ${across.title}` },
    x.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${x.at(tick)} ${top}V${bottom}` }),
      svg("text", { x: x.at(tick), y: bottom + 18, "text-anchor": "middle" }, tickText(tick)),
    ]),
    y.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${left} ${y.at(tick)}H${right}` }),
      svg("text", { x: left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, tickText(tick)),
    ]),
    svg("text", { x: (left + right) / 2, y: height - 6, "text-anchor": "middle" }, across.title),
    svg("text", { transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, up.title),
  );
  const add = (tag, attributes, text) => node.appendChild(svg(tag, attributes, text));
  return {
    node,
    x,
    y,
    line: (points, attributes) => add("polyline", { points: points.map(([a, b]) => [x.at(a), y.at(b)]).join(" "), ...attributes }),
    dot: (a, b, attributes) => add("circle", { cx: x.at(a), cy: y.at(b), ...attributes }),
    /** Beside a point, on the side that has more room. */
    label(a, b, text, dy) {
      const side = x.at(a) > width / 2 ? { dx: -12, "text-anchor": "end" } : { dx: 12 };
      add("text", { class: "label", x: x.at(a), y: y.at(b), dy, ...side }, text);
    },
  };
}
