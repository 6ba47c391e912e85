// The report of `detector sweep`. Its rows have the columns of results.csv.

const rows = data.rows;
const colours = colouring(rows.map((row) => row.family));
const winner = rows.find((row) => row.status === "winner");

const latency = field("latency, ms", "latency_ms", fixed(2));
const slowest = field("end‑to‑end p95, ms", "p95_ms", fixed(2));
const work = field("multiply-adds", "macs", prefixed(""));
const parameters = field("parameters", "parameters", prefixed(""));
const memory = field("memory", "memory_bytes", prefixed("B"));
const nwot = field("NWOT", "nwot", fixed(2));
const map = field("mAP@0.50:0.95", "map", fixed(3));
const interval = field("95% interval", "map_low", (low, row) => `${low.toFixed(3)}–${row.map_high.toFixed(3)}`);
const isUsed = (each) => rows.some((row) => shown(each, row));

const gains = [
  { ...map, key: "map", axis: "mAP@0.50:0.95, with its 95% interval" },
  { ...nwot, key: "nwot", axis: "NWOT, a guess at accuracy without training" },
].filter(isUsed);
const columns = [
  latency, slowest, work, parameters, memory, nwot, map, interval,
  field("front", `${gains[0]?.key}_front`, String), field("status", "status"), field("error", "error"),
].filter(isUsed);
const details = [...columns, field("mAP@0.50", "map50", fixed(3)), field("training steps", "steps"), field("timed runs", "runs")];

function verdict() {
  if (!winner) {
    const isOpen = rows.length < data.candidates || rows.some((row) => ["shortlisted", "in doubt"].includes(row.status));
    const isAnyTooSlow = rows.some((row) => row.status === "too slow");
    const lack = isAnyTooSlow ? "No candidate with a result is fast enough." : "No candidate has a result.";
    const reason = isOpen ? "The sweep is not finished." : lack;
    return html("section", { class: "verdict" }, html("h2", {}, "No winner"), html("p", {}, reason));
  }
  const rule = known(winner.map) ? "the fastest of those whose mAP ties with the best" : "the highest NWOT, as nothing was trained";
  const limit = known(data.max_ms) ? ` within ${data.max_ms} ms` : "";
  const figures = facts([map, interval, latency, slowest, nwot, work, parameters, memory], winner);
  return html(
    "section",
    { class: "verdict" },
    html("h2", {}, winner.name),
    html("p", {}, `The winner${limit}: ${rule}.`),
    html("dl", { class: "figures" }, figures.map((pair) => html("div", {}, pair))),
  );
}

/** Steps, since nothing between two candidates exists. */
function drawFront(chart, members, key, kind) {
  members.sort((a, b) => a.latency_ms - b.latency_ms);
  const corners = members.flatMap((row, place) => [[row.latency_ms, (members[place - 1] ?? row)[key]], [row.latency_ms, row[key]]]);
  chart.line(corners, { class: `line front ${kind}` });
}

function scatter({ key, axis: title }, family) {
  const points = rows.filter((row) => known(row[key]) && row.latency_ms > 0);
  const extent = (row) => (key === "map" ? [row.map_low, row.map, row.map_high] : [row[key]]);
  const frontOf = (row) => row[`${key}_front`];
  const chart = plot(
    { title: "latency of the forward pass, ms", values: points.map(latency.value), log: true },
    { title, values: points.flatMap(extent) },
  );
  if (known(data.max_ms) && chart.x.low < data.max_ms && data.max_ms < chart.x.high) {
    chart.line([[data.max_ms, chart.y.low], [data.max_ms, chart.y.high]], { class: "line minor limit" });
    chart.label(data.max_ms, chart.y.low, `${data.max_ms} ms`, -8);
  }
  drawFront(chart, points.filter((row) => frontOf(row) === 2), key, "minor");
  drawFront(chart, points.filter((row) => frontOf(row) === 1), key, "");

  const radiusOf = (row) => (row === winner ? 8 : { 1: 6, 2: 5 }[frontOf(row)] ?? 4);
  for (const row of points.sort((a, b) => radiusOf(a) - radiusOf(b))) {
    const colour = colours.get(row.family);
    const isMuted = known(family) && row.family !== family;
    if (key === "map" && !isMuted) {
      chart.line(extent(row).map((value) => [row.latency_ms, value]), { class: "whisker", stroke: colour });
    }
    const kind = row === winner ? "winner" : isMuted ? "muted" : frontOf(row) <= 2 || known(family) ? "" : "behind";
    const attributes = { class: `dot ${kind}`, r: radiusOf(row), fill: colour, tabindex: frontOf(row) === 1 ? 0 : undefined };
    withTip(chart.dot(row.latency_ms, row[key], attributes), row.name, details, row);
  }
  if (winner && known(winner[key])) chart.label(winner.latency_ms, winner[key], winner.name, -10);
  return chart.node;
}

/** `family`, if there is one, stands out from the others. */
function chartCard(gain, family) {
  const choice = (label, isChosen, ...next) =>
    html("button", { "aria-pressed": isChosen, click: () => section.replaceWith(chartCard(...next)) }, label);
  const familyChoice = ([name, colour]) => choice([swatch(colour), name], name === family, gain, name === family ? null : name);
  const section = card(
    `${gain.title} against latency`,
    gains.length > 1 && html("div", { class: "choices" }, gains.map((each) => choice(each.title, each === gain, each, family))),
    html("p", {}, "Up and left is better. The solid line is the first Pareto front, and the dashed one the second."),
    html("div", { class: "choices" }, [...colours].map(familyChoice)),
    scatter(gain, family),
  );
  return section;
}

function tableCard() {
  const classes = { winner: "marked", "too slow": "faded", failed: "failed" };
  const gain = (row) => row[gains[0]?.key] ?? -1;
  const best = [...rows].sort((a, b) => gain(b) - gain(a));
  const table = sortableTable([field("name", "name"), ...columns], best, (row) => ({ class: classes[row.status] }));
  const filter = ({ target }) => {
    const wanted = target.value.toLowerCase();
    for (const row of table.querySelectorAll("tbody tr")) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  };
  return card(
    "All candidates",
    html("input", { type: "search", placeholder: "Filter by name", input: filter }),
    html("p", {}, "Latency is the median forward pass. End-to-end adds resizing and NMS, and is what a time budget limits."),
    table,
  );
}

const training = data.training ? ` Trained on ${data.training}.` : "";
const busy = rows.filter((row) => row.busy).length;
const doubt = busy ? ` The machine was busy while ${busy} of them were timed, so those times may be too long.` : "";
const main = start("sweep", `${rows.length} of ${data.candidates} candidates, timed on ${data.bench}.${doubt}${training}`);
filled(main, {}, [verdict(), gains.length > 0 && chartCard(gains[0], null), tableCard()]);
