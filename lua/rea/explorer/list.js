// The list of all functions, of which only the rows in sight exist, and the splitter that widens it.

const ROW = 26;
const list = { by: "depth", order: -1, all: [], shown: [], cursor: 0 };
const sortKeys = { name: lowerNames, frame: data.frame, depth: data.depth, callers: callers.map(from => from.length) };

function marked(text, match) {
  const at = match ? text.toLowerCase().indexOf(match.word) : -1, end = at + match?.word.length;
  return at < 0 ? text : [element("span", {}, text.slice(0, at)), element("mark", {}, text.slice(at, end)), text.slice(end)];
}

// Cuts the text before a mark that lies past the end of its cell.
function bringIntoSight(mark) {
  const KEPT = 4, before = mark.previousSibling;
  const isHidden = mark.getBoundingClientRect().right > mark.parentNode.getBoundingClientRect().right;
  if (isHidden && before.textContent.length > KEPT + 1) before.textContent = "…" + before.textContent.slice(-KEPT);
}

function row({ id, matches }, index) {
  const inName = matches.find(match => !match.what), inModule = matches.find(match => match.what === "module");
  const other = matches.find(match => match !== inName && match !== inModule);
  const module = (data.modules.length > 1 || inModule) && moduleLabel(id);
  return element("div", {
    class: "row", id: "row" + index, "data-index": index, role: "option", "aria-selected": index === list.cursor,
    title: [data.name[id], other?.text, modulePath(id)].filter(Boolean).join("\n"), style: `top:${index * ROW}px`,
  }, element("span", { class: "names" },
    element("span", { class: "name" }, marked(data.name[id], inName)),
    other && element("span", { class: "note matched" }, other.what, " ", marked(other.text, other)),
    module && element("span", { class: "note module" }, marked(module, inModule))),
  [frameText(id), isImport(id) ? "" : depthText(id), number(callers[id].length)].map(text => element("span", {}, text)));
}

function drawRows() {
  const first = Math.floor($("list").scrollTop / ROW);
  const inSight = list.shown.slice(first, first + Math.ceil($("list").clientHeight / ROW) + 1);
  $("rows").replaceChildren(...inSight.map((found, i) => row(found, first + i)));
  for (const mark of $("rows").querySelectorAll("mark")) bringIntoSight(mark);
}

function moveCursor(to) {
  list.cursor = Math.max(0, Math.min(to, list.shown.length - 1));
  const box = $("list"), top = list.cursor * ROW;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + ROW - box.clientHeight));
  for (const owner of [box, $("search")]) owner.setAttribute("aria-activedescendant", "row" + list.cursor);
  drawRows();
}

function filterList() {
  list.shown = search(list.all, $("search").value);
  $("rows").style.height = list.shown.length * ROW + "px";
  $("count").textContent = `${number(list.shown.length)} of ${number(ids.length)}`;
  moveCursor(0);
}

function sortList(by, order) {
  const keys = sortKeys[by];
  Object.assign(list, { by, order, all: ids.slice().sort((a, b) => (keys[a] < keys[b] ? -order : keys[a] > keys[b] ? order : a - b)) });
  for (const button of $("sorters").children) button.dataset.order = button.dataset.by === by ? order : 0;
  filterList();
}

// Keys with these are the browser's: Alt-Left goes back.
const hasModifier = event => event.altKey || event.ctrlKey || event.metaKey;

function onListKey(event) {
  const page = Math.floor($("list").clientHeight / ROW) - 1;
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
  if (event.target === $("list")) Object.assign(steps, { Home: -Infinity, End: Infinity });
  if (hasModifier(event)) return;
  if (event.key in steps) {
    moveCursor(list.cursor + steps[event.key]);
  } else if (event.key === "Enter" && list.shown.length) {
    visit(list.shown[list.cursor].id, $("detail"));
  } else {
    return;
  }
  event.preventDefault();
}

function setListWidth(pixels) {
  const LEAST = 320, width = Math.round(Math.max(LEAST, Math.min(pixels, innerWidth - LEAST)));
  document.body.style.setProperty("--list", width + "px");
  $("splitter").setAttribute("aria-valuenow", Math.round((100 * width) / innerWidth));
  drawRows();
}

function startSplitter(splitter) {
  const STEP = 40;
  splitter.onpointerdown = event => splitter.setPointerCapture(event.pointerId);
  splitter.onpointermove = event => splitter.hasPointerCapture(event.pointerId) && setListWidth(event.clientX);
  splitter.onkeydown = event => {
    const step = { ArrowLeft: -STEP, ArrowRight: STEP }[event.key];
    if (step && !hasModifier(event)) setListWidth(splitter.offsetLeft + step);
  };
}

function startList() {
  // Each column of figures is as wide as its largest, and as its title.
  const widths = ["frame", "depth", "callers"].map(by => Math.max(by.length, number(sortKeys[by].reduce((a, b) => Math.max(a, b), 0)).length) + 2.5);
  document.body.style.setProperty("--figures", widths.map(width => width + "ch").join(" "));
  $("search").oninput = filterList;
  $("search").onkeydown = $("list").onkeydown = onListKey;
  $("list").onscroll = window.onresize = drawRows;
  $("rows").onclick = event => {
    moveCursor(Number(event.target.closest(".row").dataset.index));
    visit(list.shown[list.cursor].id, $("list"));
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
  startSplitter($("splitter"));
  sortList(list.by, list.order);
}
