// The chart of the deepest paths. Each row is a path, each box a frame, and width is bytes.

const MOST_PATHS = 10;

// The deepest path, and then those that leave a path so far by its largest other calls, if they have new frames to
// show. In a cycle a branch may come back to a function on its way, which no depth counts.
function pathsToDraw(root) {
  const MOST_TRIES = 500, LEAST = data.depth[root] / 100, paths = [], drawn = new Set(), branches = [];
  function add(path) {
    paths.push(path);
    path.forEach((step, at) => {
      step.isRepeat = paths.length > 1 && (step.beyond ? path[at - 1]?.isRepeat : drawn.has(step.id));
      if (step.beyond || drawn.has(step.id)) return;
      drawn.add(step.id);
      for (const call of callsOf(step.id)) {
        if (call.depth >= 0 && ownDepth(call.to) > LEAST && step.start + call.depth <= data.depth[root]) branches.push({ path, at, call });
      }
    });
    branches.sort((a, b) => a.call.depth - b.call.depth);
  }
  add(pathOf(root));
  for (let tries = 0; paths.length < MOST_PATHS && branches.length && tries < MOST_TRIES; ) {
    const { path, at, call } = branches.pop();
    if (drawn.has(call.to)) continue;
    tries++;
    const way = path.slice(0, at + 1).map(step => ({ ...step })), onWay = new Set(way.map(step => step.id));
    way[at].bytes = call.height;
    const rest = followPath([], call.to, way[at].start + call.height);
    const newBytes = rest.reduce((sum, step) => sum + (drawn.has(step.id) || step.beyond ? 0 : step.bytes), 0);
    if (newBytes > LEAST && !rest.some(step => onWay.has(step.id))) add(way.concat(rest));
  }
  return paths;
}

function axis(total) {
  const step = 2 ** Math.ceil(Math.log2(Math.max(total / 6, 8))), ticks = [];
  for (let at = 0; at < total * 0.88; at += step) ticks.push(element("span", { class: "tick", style: `left:${(100 * at) / total}%` }, number(at)));
  return element("div", { class: "axis", "aria-hidden": true }, ticks);
}

// The figure is whole or absent: the style sheet wraps it out of sight when it does not fit.
function box(step, total, isDeepest) {
  const name = step.beyond ?? data.name[step.id];
  const look = step.isRepeat ? "repeat" : step.beyond || step.note === "assumed" ? "beyond" : kindOf(step.id) !== "static" ? "unsure" : isDeepest ? "deepest" : "";
  return element("a", {
    class: "box " + look, href: hashOf(step.id), tabindex: -1,
    title: `${data.name[step.id]}${step.beyond ? ", " + step.beyond : ""}: ${counted(step.bytes, "byte")}, from ${number(step.start)}`,
    style: `left:${(100 * step.start) / total}%;width:${(100 * step.bytes) / total}%`,
  }, element("span", { class: "name" }, element("span", {}, name)), element("span", { class: "figure" }, number(step.bytes)));
}

function onChartKey(event) {
  const from = event.target, bar = from.parentNode;
  const under = other => other && [...other.children].findLast(each => each.offsetLeft <= from.offsetLeft + from.offsetWidth / 2);
  const moves = {
    ArrowLeft: () => from.previousSibling,
    ArrowRight: () => from.nextSibling,
    ArrowUp: () => under(bar.parentNode.previousSibling?.querySelector(".bar")),
    ArrowDown: () => under(bar.parentNode.nextSibling?.querySelector(".bar")),
  };
  if (hasModifier(event) || !moves[event.key]) return;
  event.preventDefault();
  moves[event.key]()?.focus();
}

function chart(root) {
  const FINEST = 4000, total = data.depth[root] || 1;
  const rows = pathsToDraw(root).sort((a, b) => endOf(b) - endOf(a)).map((path, i) => element("div", { class: "path" },
    element("div", { class: "bar", style: `background-size:${(100 * endOf(path)) / total}% 21px` },
      path.filter(step => step.bytes > total / FINEST).map(step => box(step, total, i === 0))),
    element("span", { class: "total" }, number(endOf(path)))));
  const paths = element("div", {}, rows), caption = element("p", { id: "caption", class: "note" });
  paths.querySelector(".box")?.setAttribute("tabindex", 0);
  paths.onkeydown = onChartKey;
  for (const type of ["mouseover", "focusin"]) {
    paths.addEventListener(type, event => (caption.textContent = event.target.closest(".box")?.title ?? ""));
  }
  const keys = { deepest: "the deepest path", "": "a branch off it", repeat: "in another row too", unsure: "not static", beyond: "not a frame" };
  const legend = element("p", { id: "legend", class: "note" }, "A row is a path, a box a frame, and width is bytes.", element("br", {}),
    Object.entries(keys).filter(([look]) => paths.querySelector(`[class="box ${look}"]`))
      .map(([look, text]) => element("span", {}, element("i", { class: look }), text)));
  const node = section("chart", "Deepest paths", legend, axis(total), paths, caption);
  node.style.setProperty("--total", number(total).length + 1 + "ch");
  return node;
}
