// The parts that the page is made of. Names come from a binary, so they only ever enter it as text nodes and
// attribute values.

const FIRST_ROWS = 25, MORE_ROWS = 500;
const $ = id => document.getElementById(id);
const number = n => n.toLocaleString("en-US");
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const frameText = id => (isImport(id) ? "import" : number(data.frame[id]) + (kindOf(id) === "static" ? "" : "+"));
const depthText = (id, bytes = data.depth[id]) => (isImport(id) && !data.depth[id] ? "import" : number(bytes) + (data.bounded[id] ? "" : "+"));

// Children may be nested in arrays, and those that are false are left out.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const joined = (items, separator) => items.filter(Boolean).map((item, i) => [i && separator, item]);
const note = (...parts) => element("p", { class: "note" }, parts);

function link(id) {
  const module = data.modules.length > 1 && moduleLabel(id);
  return element("a", { href: hashOf(id), title: data.name[id] + (module ? ` [${module}]` : "") }, data.name[id]);
}

// For a row of a table, which has room for the module.
const rowLink = id => [link(id), data.modules.length > 1 && moduleLabel(id) && element("span", { class: "note module" }, ` [${moduleLabel(id)}]`)];

function remark(...parts) {
  return parts.some(Boolean) && element("span", { class: "note" }, " ", joined(parts, " · "));
}

// Its folders are in its title.
function place(at) {
  const levels = levelsOf(at);
  const spell = file => levels.map((level, i) => file(level.at) + (levels[i + 1] ? ` in ${level.inlined}, inlined at ` : "")).join("");
  return at && element("span", { class: "place", title: spell(path => path) }, spell(path => path.replace(/.*[/\\]/, "")));
}

// Fills `body` with the first items, and returns the button that adds more.
function moreButton(body, items, make) {
  const button = element("button", { class: "more" });
  function grow(count) {
    body.append(...items.slice(body.children.length, body.children.length + count).map(make));
    button.textContent = `${number(items.length - body.children.length)} more`;
    button.hidden = body.children.length === items.length;
  }
  button.onclick = () => {
    const next = body.children.length;
    grow(MORE_ROWS);
    body.children[next].querySelector("a, summary")?.focus();
  };
  grow(FIRST_ROWS);
  return button;
}

// `cells` gives an item's text, and then its figures, which `titles` name.
function table(titles, items, cells) {
  const body = element("tbody", {});
  const more = moreButton(body, items, item => element("tr", {}, cells(item).map(cell => element("td", {}, cell))));
  return [element("table", {}, element("thead", {}, element("tr", {}, ["", ...titles].map(name => element("th", {}, name)))), body), more];
}

function bullets(items, make) {
  const body = element("ul", {});
  return [body, moreButton(body, items, item => element("li", {}, make(item)))];
}

// Its content is made when it is first opened.
function disclosure(summary, make, isOpen) {
  const node = element("details", {}, element("summary", {}, summary));
  const fill = () => node.open && node.children.length === 1 && node.append(element("div", {}, make()));
  node.open = isOpen;
  node.ontoggle = fill;
  fill();
  return node;
}

const section = (id, heading, ...content) => element("section", { id }, element("h2", {}, heading), content);
