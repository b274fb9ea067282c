// The page. Names come from a binary, so they only ever enter it as text nodes and attribute values.

const ROW = 26, BOX_ROW = 22, MOST_PATHS = 12, MOST_BOXES = 3000, FIRST_ROWS = 25;
const $ = id => document.getElementById(id);
const number = n => n.toLocaleString("en-US");

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const isImport = id => data.kind[id] === "import";
const frameText = id => (isImport(id) ? "import" : number(data.frame[id]) + (data.kind[id] ? "+" : ""));
const depthText = (id, bytes = data.depth[id]) => number(bytes) + (data.bounded[id] ? "" : "+");
const link = id => element("a", { href: "#" + id, title: data.name[id] }, data.name[id]);

// ---- The list, of which only the rows in sight exist ----

const list = { by: "depth", order: -1, all: [], shown: [], cursor: 0 };

function drawRows() {
  const first = Math.floor($("list").scrollTop / ROW);
  const rows = list.shown.slice(first, first + Math.ceil($("list").clientHeight / ROW) + 1).map((id, i) => {
    const cells = [data.name[id], frameText(id), isImport(id) ? "" : depthText(id), number(callers[id].length)];
    return element("div", {
      class: "row", id: "row" + id, "data-id": id, role: "option", title: data.name[id],
      "aria-selected": first + i === list.cursor, style: `top:${(first + i) * ROW}px`,
    }, ...cells.map(text => element("span", {}, text)));
  });
  $("rows").replaceChildren(...rows);
}

function moveCursor(to) {
  list.cursor = Math.max(0, Math.min(to, list.shown.length - 1));
  const box = $("list"), top = list.cursor * ROW;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + ROW - box.clientHeight));
  for (const owner of [box, $("search")]) owner.setAttribute("aria-activedescendant", "row" + list.shown[list.cursor]);
  drawRows();
}

function filterList() {
  list.shown = matching(list.all, $("search").value);
  $("rows").style.height = list.shown.length * ROW + "px";
  $("count").textContent = `${number(list.shown.length)} of ${number(ids.length)}`;
  moveCursor(0);
}

function sortList(by, order) {
  Object.assign(list, { by, order, all: sorted(by, order) });
  for (const button of $("sorters").children) button.dataset.order = button.dataset.by === by ? order : 0;
  filterList();
}

function onListKey(event) {
  const page = Math.floor($("list").clientHeight / ROW) - 1;
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
  if (event.target === $("list")) Object.assign(steps, { Home: -Infinity, End: Infinity });
  if (event.key in steps) {
    moveCursor(list.cursor + steps[event.key]);
  } else if (event.key === "Enter" && list.shown.length) {
    location.hash = list.shown[list.cursor];
    $("detail").focus();
  } else {
    return;
  }
  event.preventDefault();
}

// ---- One function ----

function facts(id) {
  const fact = (name, value, remark, style) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value, remark && element("span", { class: style }, " " + remark)));
  const verdict = (isGood, good, bad) => (isGood ? [good, "good"] : [bad, "doubt"]);
  return element("dl", {},
    fact("Frame", number(data.frame[id]) + " bytes", ...verdict(!data.kind[id], "static", data.kind[id])),
    fact("Depth", number(data.depth[id]) + " bytes", ...verdict(data.bounded[id], "bounded", "or more")),
    data.redZone[id] && fact("Red zone", number(data.redZone[id]) + " bytes"),
    fact("Code", number(data.size[id]) + " bytes"));
}

// What stands in the way of a bound, in all that `root` reaches.
function doubts(root) {
  const reached = new Set([root]);
  for (const id of reached) data.callees[id].forEach((to, i) => i % 4 || reached.add(to));
  const tests = {
    "recursive function": id => recursive.has(id),
    "dynamic frame": id => data.kind[id] === "dynamic",
    "unknown frame": id => data.kind[id] === "unknown",
    "caller of an unproven pointer": id => data.openCalls[id],
    "import": isImport,
  };
  const parts = Object.entries(tests).flatMap(([name, test]) => {
    const found = [...reached].filter(test);
    if (!found.length) return [];
    const counted = found.length > 1 ? name.replace(/( of .*)?$/, "s$1") : name;
    return [`; ${number(found.length)} ${counted} (`, link(found[0]), found.length > 1 ? ", …)" : ")"];
  });
  if (!data.complete) parts.push("; input that could not be read");
  if (parts.length) parts[0] = "No bound, as it reaches " + parts[0].slice(2);
  return element("p", { class: "note" }, ...parts);
}

function axis(total) {
  const step = 2 ** Math.ceil(Math.log2(Math.max(total / 8, 8))), ticks = [];
  for (let at = 0; at < total * 0.93; at += step) {
    ticks.push(element("span", { class: "tick", style: `left:${(100 * at) / total}%` }, number(at)));
  }
  return element("div", { class: "axis", "aria-hidden": true }, ...ticks);
}

function icicle(nodes) {
  const total = data.depth[nodes[0].id] || 1;
  const caption = element("p", { id: "caption", class: "note" },
    "The top row is the deepest path, and the others its largest branches. Width is bytes. Hatched boxes are opened elsewhere.");
  const drawn = nodes.filter(node => node.bytes > 0).slice(0, MOST_BOXES);
  const boxes = drawn.map((node, i) => {
    const look = node.repeat ? "repeat" : data.kind[node.id] ? "unsure" : node.row === 0 ? "deepest" : "";
    const text = `${data.name[node.id]}: ${number(node.bytes)} bytes${node.repeat ? " with its callees" : ""}, from ${number(node.start)}`;
    const width = (node.bytes / total) * ($("detail").clientWidth - 40), isUpright = width < 90 && node.rows > 2 && node.rows * BOX_ROW > width * 1.5;
    const label = width > (isUpright ? 12 : 24) && `${data.name[node.id]} ${number(node.bytes)}`;
    const box = element("a", {
      class: `box ${look} ${isUpright ? "upright" : ""}`, href: "#" + node.id, title: text, tabindex: i ? -1 : 0,
      style: `left:${(100 * node.start) / total}%;width:${(100 * node.bytes) / total}%;top:${node.row * BOX_ROW}px;height:${node.rows * BOX_ROW}px`,
    }, label);
    box.onfocus = box.onmouseenter = () => (caption.textContent = text);
    return box;
  });
  const chart = element("div", { class: "icicle", style: `height:${nodes[0].rows * BOX_ROW}px` }, ...boxes);
  chart.onkeydown = event => {
    const from = drawn[boxes.indexOf(event.target)];
    const inRow = row => drawn.filter(node => node.row <= row && row < node.row + node.rows);
    const under = row => inRow(row).findLast(node => node.start <= from.start);
    const moves = {
      ArrowLeft: () => inRow(from.row).findLast(node => node.start < from.start),
      ArrowRight: () => inRow(from.row).find(node => node.start > from.start),
      ArrowUp: () => inRow(from.row - 1).find(node => node.start >= from.start) ?? under(from.row - 1),
      ArrowDown: () => inRow(from.row + from.rows).find(node => node.start >= from.start) ?? under(from.row + from.rows),
    };
    if (event.altKey || !moves[event.key]) return;
    event.preventDefault();
    boxes[drawn.indexOf(moves[event.key]())]?.focus();
  };
  return element("section", {}, element("h2", {}, "Deepest paths"), axis(total), chart, caption);
}

// A table that shows its first rows, and more on request. `cells` gives the cells of one item.
function table(id, heading, titles, items, cells) {
  const body = element("tbody", {}), more = element("button", { class: "more" });
  function grow(count) {
    const added = items.slice(body.rows.length, body.rows.length + count);
    body.append(...added.map(item => element("tr", {}, ...cells(item).map(cell => element("td", {}, ...[cell].flat())))));
    more.textContent = `${number(items.length - body.rows.length)} more`;
    more.hidden = body.rows.length === items.length;
  }
  more.onclick = () => {
    const next = body.rows.length;
    grow(500);
    body.rows[next].querySelector("a").focus();
  };
  grow(FIRST_ROWS);
  const head = element("thead", {}, element("tr", {}, ...titles.map(title => element("th", {}, title))));
  return element("section", { id }, element("h2", {}, `${heading} (${number(items.length)})`),
    items.length && element("table", {}, head, body), more);
}

function remark(...words) {
  const text = words.filter(Boolean).join(" ");
  return text && element("span", { class: "note" }, " " + text);
}

function drawDetail() {
  const asked = /^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : -1;
  const id = asked in ids ? asked : data.focus ?? data.roots[0] ?? ids[0];
  if (id === undefined) return $("detail").replaceChildren("No functions were found.");
  const hadFocus = $("detail").contains(document.activeElement);
  const nodes = layOut(deepestPaths(id, MOST_PATHS));
  const place = isImport(id) ? "An import, which none of the files defines"
    : [`0x${data.address[id]}`, data.modules[data.module[id]], data.place?.[id], data.symbol[id], data.reason[id]].filter(Boolean).join(" · ");
  const tables = [
    table("callers", "Callers", ["", "frame"], callers[id], from => [link(from), frameText(from)]),
    !isImport(id) && table("callees", "Callees", ["", "depth via"], callsOf(id), call =>
      [[link(call.to), remark(call.kind, call.count > 1 && "×" + call.count, call.place)], isImport(call.to) ? "import" : depthText(call.to, call.depth)]),
    !isImport(id) && table("path", "Deepest path", ["", "bytes", "total"], nodes.filter(node => node.row === 0), node =>
      [[link(node.id), remark(node.kind, node.endsPath ? data.place?.[node.id] : node.place)], number(node.bytes), number(node.start + node.bytes)]),
  ];
  if (data.inlined?.[id]) tables[1].append(element("p", { class: "note" }, `Inlined: ${data.inlined[id].join(", ")}`));
  if (data.openCalls[id]) tables[1].append(element("p", { class: "note" }, `Calls with unproven targets: ${data.openCalls[id]}`));
  $("detail").replaceChildren(element("h1", {}, data.name[id]), element("p", { class: "note" }, place),
    ...(isImport(id) ? [] : [facts(id), data.bounded[id] ? "" : doubts(id), icicle(nodes)]),
    element("div", { class: "columns" }, ...tables));
  $("detail").scrollTop = 0;
  if (hadFocus) $("detail").focus();
  document.title = `${data.name[id]} · ${data.title}`;
}

$("title").textContent = data.title;
$("search").oninput = filterList;
$("search").onkeydown = $("list").onkeydown = onListKey;
$("list").onscroll = window.onresize = drawRows;
$("rows").onclick = event => {
  const id = Number(event.target.closest(".row").dataset.id);
  moveCursor(list.shown.indexOf(id));
  location.hash = id;
};
for (const button of $("sorters").children) {
  const by = button.dataset.by;
  button.onclick = () => sortList(by, by === list.by ? -list.order : by === "name" ? 1 : -1);
}
document.onkeydown = event => {
  if ((event.key !== "/" && event.key !== "Escape") || event.target === $("search")) return;
  event.preventDefault();
  $("search").focus();
  $("search").select();
};
window.onhashchange = drawDetail;
sortList(list.by, list.order);
drawDetail();
