// What the reports are built from. Text enters the page only as text nodes, so a name is never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const palette = ["#6c4fe0", "#e8833a", "#1f9e89", "#d6457f", "#3b8fe0", "#b59a12", "#8c5a3c", "#62b03c", "#7d8596", "#c23b33"];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const known = (value) => value !== undefined && value !== null;
const fixed = (digits) => (value) => value.toFixed(digits);
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** Three digits and a metric prefix: "7.60 MB". */
const prefixed = (unit) => (value) => {
  let step = 0;
  for (; value >= 999.5 && step < 4; ++step) value /= 1000;
  return `${step ? value.toPrecision(3) : Math.round(value)} ${["", "k", "M", "G", "T"][step]}${unit}`.trim();
};

/** Gives each of `names` a colour. */
function colouring(names) {
  const colour = (place) => palette[place] ?? `hsl(${place * 137.5} 55% 50%)`;
  return new Map([...new Set(names)].map((name, place) => [name, colour(place)]));
}

const swatch = (colour) => html("i", { class: "swatch", style: `background: ${colour}` });

function start(kind, subtitle) {
  document.title = `Dusknet ${kind}`;
  const main = document.querySelector("main");
  main.replaceChildren(html("h1", {}, "Dusknet ", html("span", {}, kind)), html("p", {}, subtitle));
  return main;
}

const card = (title, control, ...content) =>
  html("section", {}, html("header", {}, html("h2", {}, title), control), ...content);

// A field has a `title`, a `value` for each item, and perhaps a `format`. One without a format is text.
const field = (title, key, format) => ({ title, value: (item) => item[key], format });

function shown({ value, format = String }, item) {
  return known(value(item)) ? format(value(item), item) : "";
}

/** The titles and values of those fields that the item has. */
const facts = (fields, item) =>
  fields.filter((each) => shown(each, item)).map((each) => [html("dt", {}, each.title), html("dd", {}, shown(each, item))]);

/** Shows the item's details beside `node` while the pointer or the focus is on it. */
function withTip(node, title, fields, item) {
  const tip = document.getElementById("tip");
  const show = () => {
    tip.replaceChildren(html("b", {}, title), html("dl", {}, facts(fields, item).flat()));
    tip.hidden = false;
    tip.style.left = 0;
    const { left, right, top } = node.getBoundingClientRect();
    const fitsRight = right + tip.offsetWidth + 30 < innerWidth;
    tip.style.left = `${fitsRight ? right + 10 : Math.max(left - tip.offsetWidth - 10, 0)}px`;
    tip.style.top = `${Math.max(Math.min(top, innerHeight - tip.offsetHeight - 8), 0)}px`;
  };
  const hide = () => (tip.hidden = true);
  return filled(node, { mouseenter: show, focus: show, mouseleave: hide, blur: hide }, []);
}

/** A click on a heading sorts by it, and another reverses that. Empty cells stay last. */
function sortableTable(fields, items, rowAttributes = () => ({})) {
  const classOf = (each) => (each.format ? undefined : "text");
  const cell = (each, item) =>
    html("td", { class: classOf(each), title: each.format ? undefined : shown(each, item) }, shown(each, item));
  const rows = items.map((item) => [item, html("tr", rowAttributes(item), fields.map((each) => cell(each, item)))]);
  const body = html("tbody", {}, rows.map(([, row]) => row));
  const collator = new Intl.Collator("en", { numeric: true });

  const sort = ({ value, format }, heading) => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (a, b) =>
      known(a) && known(b) ? sign * (format ? a - b : collator.compare(a, b)) : known(b) - known(a);
    for (const [, row] of rows.sort(([a], [b]) => compare(value(a), value(b)))) body.append(row);
  };
  const headings = fields.map((each) =>
    html("th", { class: classOf(each), click: (event) => sort(each, event.currentTarget) }, html("button", {}, each.title)),
  );
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body));
}
