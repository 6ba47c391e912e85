// The report of `detector profile -html`.

const networks = data.networks;
const families = new Set(networks.map((network) => network.cfg));
const baseName = (cfg) => cfg.replace(/^.*\//s, "").replace(/\.cfg$/, "");
const namesDiffer = new Set([...families].map(baseName)).size === families.size;
for (const network of networks) network.name = namesDiffer ? baseName(network.cfg) : network.cfg;

/** "direct" of "interleave+direct 2x16". */
const algorithmOf = (layer) => layer.kernel.replace("interleave+", "").match(/^[a-z]*/)[0];
const working = (network) => network.layers.filter((layer) => layer.ms > 0);
const byTime = networks.flatMap(working).sort((a, b) => b.ms - a.ms);
const colours = colouring(byTime.map(algorithmOf));

/** "1-3,7" */
function indexRanges(indices) {
  const parts = indices.map((index, place) => {
    const continues = indices[place - 1] === index - 1;
    return continues ? (indices[place + 1] === index + 1 ? "" : `-${index}`) : `,${index}`;
  });
  return parts.join("").slice(1);
}

const gigaPerSecond = (perMs) => perMs / 1e6;
const rate = { title: "GFLOP/s", value: (item) => (item.flops ? gigaPerSecond(item.flops / item.ms) : null), format: fixed(0) };

const layerFields = (network) => [
  field("kind", "kind"),
  field("ms", "ms", fixed(3)),
  { title: "share", value: (layer) => layer.ms / network.ms, format: percent },
  field("output", "output"),
  field("kernel", "kernel"),
  rate,
  field("moved", "bytes", (bytes) => (bytes ? prefixed("B")(bytes) : "")),
  field("of its limit", "share_of_limit", (share, layer) => (layer.ms ? `${Math.round(100 * share)}% ${layer.limit}` : "")),
];

const withLayerTip = (node, network, layer) => withTip(node, `Layer ${indexRanges(layer.indices)}`, layerFields(network), layer);

/** A bar with a part for each of the layers. A full one stands for `longest` ms. */
function timeBar(network, layers, longest) {
  const total = layers.reduce((sum, layer) => sum + layer.ms, 0);
  const part = (layer) => {
    const style = `width: ${(100 * layer.ms) / total}%; background: ${colours.get(algorithmOf(layer))}`;
    return withLayerTip(html("div", { style }), network, layer);
  };
  return total > 0 ? html("div", { class: "bar", style: `width: ${(100 * total) / longest}%` }, layers.map(part)) : "";
}

function legend(layers) {
  const used = new Set(layers.map(algorithmOf));
  const entries = [...colours].filter(([name]) => used.has(name));
  return html("div", { class: "choices" }, entries.map(([name, colour]) => html("span", {}, swatch(colour), name)));
}

function comparisonCard(choose) {
  const longest = Math.max(...networks.map((network) => network.ms));
  const fields = [
    field("network", "name"),
    field("size", "size"),
    field("ms", "ms", fixed(2)),
    field("", "ms", (_, network) => timeBar(network, working(network), longest)),
    { title: "frames/s", value: (network) => 1000 / network.ms, format: fixed(1) },
    field("work", "flops", prefixed("FLOP")),
    rate,
    field("parameters", "parameters", prefixed("")),
    field("memory", "peak_bytes", prefixed("B")),
  ];
  const rowAttributes = (network) => {
    const click = ({ currentTarget: row }) => {
      for (const other of row.parentNode.children) other.classList.toggle("marked", other === row);
      choose(network);
    };
    const keydown = (event) => event.key === "Enter" && click(event);
    return networks.length > 1 ? { class: `choosable ${network === networks[0] ? "marked" : ""}`, tabindex: 0, click, keydown } : {};
  };
  return card(
    networks.length > 1 ? "Side by side" : "The forward pass",
    legend(byTime),
    html("p", {}, "Each part of a bar is a layer, in the colour of its kernel.", networks.length > 1 && " Choose a row to see it below."),
    sortableTable(fields, networks, rowAttributes),
  );
}

function layersCard(network) {
  const longest = Math.max(...network.layers.map((layer) => layer.ms));
  const fields = layerFields(network);
  fields.splice(3, 0, field("", "ms", (_, layer) => timeBar(network, [layer], longest)));
  return card(
    `Time per layer: ${network.name} at ${network.size}`,
    null,
    html("p", {}, `Fused layers share a row. ${network.busy
      ? "The machine was busy, so each row has its shortest time."
      : `The rows add up to the median of ${network.runs} passes.`}`),
    sortableTable([{ title: "layer", value: (layer) => indexRanges(layer.indices) }, ...fields], network.layers),
  );
}

function drawRoof(chart, peak, bandwidth, kind) {
  const from = Math.max(chart.x.low, chart.y.low / bandwidth);
  const ridge = Math.min(peak / bandwidth, chart.x.high);
  const corners = [from, Math.max(from, ridge), chart.x.high];
  chart.line(corners.map((intensity) => [intensity, Math.min(peak, intensity * bandwidth)]), { class: `line roof ${kind}` });
}

function rooflineCard(network) {
  const layers = working(network).filter((layer) => layer.executed_flops > 0);
  if (layers.length === 0) return null;
  const intensity = (layer) => layer.executed_flops / layer.bytes;
  const speed = (layer) => gigaPerSecond(layer.executed_flops / layer.ms);
  const [peak, activations, weights] = [network.flops_per_ms, network.activation_bytes_per_ms, network.weight_bytes_per_ms].map(gigaPerSecond);
  const ridges = [peak / activations / 2, (2 * peak) / weights];
  const chart = plot(
    { title: "FLOP executed for each byte moved", values: [...layers.map(intensity), ...ridges], log: true },
    { title: "GFLOP/s executed", values: [...layers.map(speed), peak * 1.2, peak / 4], log: true },
  );
  drawRoof(chart, peak, weights, "minor");
  drawRoof(chart, peak, activations, "");
  chart.label(chart.x.high, peak, `${peak.toFixed(0)} GFLOP/s`, -8);
  for (const layer of layers.sort((a, b) => b.ms - a.ms)) {
    const attributes = { class: "dot", r: 3 + 20 * Math.sqrt(layer.ms / network.ms), fill: colours.get(algorithmOf(layer)) };
    withLayerTip(chart.dot(intensity(layer), speed(layer), { ...attributes, "fill-opacity": 0.8 }), network, layer);
  }
  chart.label(intensity(layers[0]), speed(layers[0]), `layer ${indexRanges(layers[0].indices)}`, -18);
  const roofs = `${activations.toFixed(0)} GB/s of activations (solid) and ${weights.toFixed(0)} GB/s of these weights (dashed)`;
  return card(
    "Roofline",
    legend(layers),
    html("p", {}, `Each dot is a layer, and a larger one takes more time. The roofs are measured on this machine, which reads ${roofs}.`),
    chart.node,
  );
}

const chosen = html("div");
function choose(network) {
  chosen.replaceChildren();
  filled(chosen, {}, [layersCard(network), rooflineCard(network)]);
}
start("profile", `One image at a time, on ${data.bench}.`).append(comparisonCard(choose), chosen);
choose(networks[0]);
