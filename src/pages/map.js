// The report of `detector map`. Its data is that of `map -json`, cut down to a bounded size, and with pictures.

const nameOf = (id) => data.names[id];
const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
const inks = { true: "#35d07f", missed: "#ffc233", false: "#ff5470", precision: palette[1], recall: palette[2] };
const legend = (entries) => html("div", { class: "choices" }, entries.map(([ink, text]) => html("span", {}, swatch(ink), text)));
const stepOf = (threshold) => Math.round(100 * threshold);
const averagePrecision = `AP@${data.iou_threshold.toFixed(2)}`;

function verdict() {
  const { best_threshold: best, precision, recall, f1 } = data.curves;
  const step = stepOf(best);
  const figures = [
    [`m${averagePrecision}`, data.labelled_map],
    ["COCO AP[.50:.95]", data.coco_ap],
    ...data.sizes.filter((size) => size.labels > 0).map((size) => [`${size.name}: ${counted(size.labels, "label")}`, size.coco_ap]),
  ];
  const [title, reason] = f1[step] > 0
    ? [`Use the threshold ${best.toFixed(2)}`,
       `F1 is highest there, at ${f1[step].toFixed(2)}: the model finds ${percent(recall[step])} of the labels, and ${percent(precision[step])} of its boxes are right.`]
    : ["No label is found", "At no threshold does a box match a label."];
  return html(
    "section",
    { class: "verdict" },
    html("h2", {}, title),
    html("p", {}, reason),
    html("dl", { class: "figures" }, figures.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value.toFixed(3))))),
    html("p", {}, "The means are over the classes that have labels. COCO's AP is also given by size: small is up to 32×32 pixels, and large from 96×96."),
  );
}

const unitPlot = (across, up) => plot({ title: across, values: [0, 1] }, { title: up, values: [0, 1] }, 540);
const pointsOf = (curve) => curve.map((value, step) => [step / 100, value]);

function recallChart(curves, others) {
  const chart = unitPlot("recall", "precision");
  for (const each of others) chart.line(pointsOf(each.curves.precision_by_recall), { class: "line other" });
  chart.line(pointsOf(curves.precision_by_recall), { class: "line" });
  return chart.node;
}

function thresholdChart(curves) {
  const chart = unitPlot("threshold", "F1, precision and recall");
  // Above the highest score there are no boxes, and so no precision.
  const precision = pointsOf(curves.precision.slice(0, curves.recall.findLastIndex((recall) => recall > 0) + 1));
  chart.line(precision, { class: "line minor", style: `stroke: ${inks.precision}` });
  chart.line(pointsOf(curves.recall), { class: "line minor", style: `stroke: ${inks.recall}` });
  chart.line(pointsOf(curves.f1), { class: "line" });
  const details = [["F1", "f1"], ["precision", "precision"], ["recall", "recall"]].map(([title, key]) => ({
    title, value: (step) => curves[key][step], format: fixed(3),
  }));
  const best = stepOf(curves.best_threshold);
  curves.f1.forEach((f1, step) => {
    const look = step === best ? { class: "dot chosen", r: 6, tabindex: 0 } : { class: "dot muted", r: 4, fill: "transparent" };
    withTip(chart.dot(step / 100, f1, look), `threshold ${(step / 100).toFixed(2)}`, details, step);
  });
  chart.label(best / 100, curves.f1[best], curves.best_threshold.toFixed(2), 20);
  return chart.node;
}

function curvesCard() {
  const measured = data.classes.filter((each) => each.curves);
  const charts = html("div", { class: "pair" });
  const show = (each) => {
    const curves = each?.curves ?? data.curves;
    charts.replaceChildren(
      html("div", {}, legend([["var(--accent)", each?.name ?? "the mean"], ["var(--rule)", "each class"]]), recallChart(curves, measured)),
      html("div", {}, legend([["var(--accent)", "F1"], [inks.precision, "precision"], [inks.recall, "recall"]]), thresholdChart(curves)),
    );
  };
  show();
  const options = [html("option", {}, "All classes"), ...measured.map((each) => html("option", {}, each.name))];
  return card(
    "Precision and recall",
    measured.length > 1 && html("select", { "aria-label": "class", change: ({ target }) => show(measured[target.selectedIndex - 1]) }, options),
    html("p", {}, "A higher threshold gives fewer false boxes, and misses more objects."),
    charts,
  );
}

function classesCard() {
  const ifLabelled = (title, value, format) => ({ title, value: (each) => (each.curves ? value(each) : undefined), format });
  const ofTally = (title, key, format = String) => ({ title, value: (each) => each.tally[key], format });
  const columns = [
    field("class", "name"),
    ofTally("labels", "labels"),
    ifLabelled(averagePrecision, (each) => each.average_precision, fixed(3)),
    ifLabelled("COCO AP", (each) => each.coco_ap, fixed(3)),
    ofTally("missed", "false_negatives"),
    ofTally("false boxes", "false_positives"),
    ofTally("precision", "precision", fixed(2)),
    ifLabelled("recall", (each) => each.tally.recall, fixed(2)),
    ifLabelled("best threshold", (each) => (each.average_precision > 0 ? each.curves.best_threshold : undefined), fixed(2)),
  ];
  const rank = (each) => (each.curves ? each.average_precision : 2);
  const cut = data.class_count > data.classes.length
    ? ` These are the ${data.classes.length} commonest of ${data.class_count} classes; map -json has all.`
    : "";
  return card(
    "Classes",
    undefined,
    html("p", {}, `The weakest come first. Here and below, boxes count if they score above ${data.threshold}, which -thresh sets.${cut}`),
    sortableTable(columns, [...data.classes].sort((a, b) => rank(a) - rank(b)), (each) => ({ class: each.curves ? undefined : "faded" })),
  );
}

function confusionCard() {
  const { classes, counts } = data.matrix;
  const [others, nothing] = [classes.length, classes.length + 1];
  const titles = [...classes.map(nameOf), "(other classes)", "(nothing)"];
  const places = [...titles.keys()].filter((place) => place !== others || data.class_count > classes.length);
  const cell = (row, column) => {
    const count = counts[row][column];
    const share = count / counts[row].reduce((a, b) => a + b);
    const style = `--share: ${count ? 8 + 52 * share : 0}%`;
    return html("td", { class: row === column && row !== nothing ? "right" : undefined, style }, count ? String(count) : "");
  };
  const matrix = html(
    "table",
    { class: "matrix" },
    html("thead", {}, html("tr", {}, html("th"), places.map((place) => html("th", { title: titles[place] }, html("span", {}, titles[place]))))),
    html("tbody", {}, places.map((row) => html("tr", {}, html("th", { title: titles[row] }, titles[row]), places.map((column) => cell(row, column))))),
  );
  const named = (title, key) => ({ title, value: (each) => nameOf(each[key]) });
  const columns = [named("labelled", "labelled"), named("taken for", "detected"), field("times", "count", String)];
  return card(
    "Confusion matrix",
    undefined,
    html("p", {}, "Rows are what the labels say, and columns what the model says. The last column holds the misses, and the last row the false boxes."),
    html("div", { class: "beside" }, html("div", { class: "scroll" }, matrix), data.mix_ups.length > 0 && sortableTable(columns, data.mix_ups)),
  );
}

/** `marks` are pairs of a kind and a box. Only mistakes get a caption; many of them, only when enlarged. */
function figure({ picture, file }, marks, caption, textShare) {
  const text = html("figcaption", {}, caption, html("small", {}, file));
  if (!picture) return html("figure", {}, text);
  const [x, y, right, bottom] = picture.box;
  const [width, height] = [right - x, bottom - y];
  const textSize = textShare * Math.max(width, height);
  const isCrowded = marks.filter(([kind]) => kind !== "true").length > 5;
  const mark = ([kind, each]) => {
    const [left, top, right, bottom] = each.box;
    const title = `${nameOf(each.class_id)}${known(each.score) ? ` ${each.score.toFixed(2)}` : ""}`;
    const line = kind === "missed" ? Math.min(bottom + textSize, y + height - textSize / 3) : Math.max(top - textSize / 3, y + textSize);
    const side = left > x + width / 2 ? { x: Math.min(right, x + width), "text-anchor": "end" } : { x: Math.max(left, x) };
    return svg(
      "g",
      { class: kind, color: inks[kind] },
      withTip(svg("rect", { x: left, y: top, width: right - left, height: bottom - top }), title, [], each),
      kind !== "true" && svg("text", { ...side, y: line }, title),
    );
  };
  const drawing = svg(
    "svg",
    { viewBox: `${x} ${y} ${width} ${height}`, "font-size": textSize, click: () => node.classList.toggle("large") },
    svg("image", { x, y, width, height, preserveAspectRatio: "none", href: `data:image/jpeg;base64,${picture.jpeg}` }),
    marks.map(mark),
  );
  const node = html("figure", { class: isCrowded ? "crowded" : undefined }, drawing, text);
  return node;
}

function worstCard() {
  const drawn = (image) => {
    const marks = [["true", image.true_boxes], ["missed", image.missed], ["false", image.false_boxes]];
    const { false_negatives: missed, false_positives: wrong, true_positives: found } = image.tally;
    const caption = `${missed} missed, ${counted(wrong, "false box", "false boxes")}, ${found} found`;
    return figure(image, marks.flatMap(([kind, boxes]) => boxes.map((box) => [kind, box])), caption, 0.033);
  };
  return card(
    "The worst photos",
    legend([[inks.missed, "missed"], [inks.false, "false box"], [inks.true, "found"]]),
    html("p", {}, data.worst_images.length > 0 ? "Those with the most mistakes come first. Point at a box for its class, or click to enlarge the photo." : "No photo has a mistake."),
    html("div", { class: "gallery" }, data.worst_images.map(drawn)),
  );
}

function suspectsCard() {
  const captions = {
    missing: ({ detection }) => `No label on this ${nameOf(detection.class_id)}?`,
    wrong_class: ({ label, detection }) => `${nameOf(detection.class_id)}, and not ${nameOf(label.class_id)}?`,
    misplaced: () => "Is the label in the right place?",
    spurious: ({ label }) => `Is there any ${nameOf(label.class_id)} here?`,
  };
  const drawn = (suspect) => {
    const marks = [["missed", suspect.label], ["false", suspect.detection]].filter(([, box]) => box);
    return figure(suspect, marks, captions[suspect.kind](suspect), 0.06);
  };
  const advice = "The model is sure of something that the labels do not say. Either may be wrong, so look before you change a label.";
  return card(
    "Labels to check",
    legend([[inks.missed, "the label"], [inks.false, "the model"]]),
    html("p", {}, data.suspect_labels.length > 0 ? advice : "No label is in doubt."),
    html("div", { class: "gallery crops" }, data.suspect_labels.map(drawn)),
  );
}

const source = data.data ? ` of ${data.data}` : "";
const main = start("map", `${data.model} on ${counted(data.images, "image")}${source}, with ${counted(data.tally.labels, "label")}.`);
filled(main, {}, [verdict(), curvesCard(), classesCard(), confusionCard(), worstCard(), suspectsCard()]);
