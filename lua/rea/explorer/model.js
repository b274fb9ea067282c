"use strict";
// The program as columns indexed by function id, and the questions that the page asks of it.

const data = JSON.parse(document.getElementById("data").textContent);
const ids = data.name.map((_, id) => id);
const recursive = new Set(data.recursive);
const callKinds = ["", "tail", "indirect", "observed"];

function callsOf(from) {
  const numbers = data.callees[from], calls = [];
  for (let i = 0; i < numbers.length; i += 4) {
    const [to, height, kind, count] = numbers.slice(i, i + 4);
    calls.push({ from, to, height, kind: callKinds[kind], count, depth: height + data.depth[to], place: data.callPlaces?.[from][i / 4] });
  }
  return calls.sort((a, b) => b.depth - a.depth);
}

const callers = ids.map(() => []);
data.callees.forEach((numbers, from) => {
  for (let i = 0; i < numbers.length; i += 4) callers[numbers[i]].push(from);
});

const lowerNames = data.name.map(name => name.toLowerCase());
const lowerModules = data.modules.length > 1 ? data.modules.map(name => name.toLowerCase()) : [];
const sortKeys = { name: lowerNames, frame: data.frame, depth: data.depth, callers: callers.map(list => list.length) };

function sorted(by, order) {
  const keys = sortKeys[by];
  return ids.slice().sort((a, b) => (keys[a] < keys[b] ? -order : keys[a] > keys[b] ? order : a - b));
}

// Every word must occur in the name, the symbol, the module, the place or the name of an inlined function, or start
// the address. The exact name comes first.
function matching(list, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (id, word) =>
    lowerNames[id].includes(word) ||
    (data.symbol[id] && data.symbol[id].toLowerCase().includes(word)) ||
    lowerModules[data.module[id]]?.includes(word) ||
    (data.place?.[id] && data.place[id].toLowerCase().includes(word)) ||
    data.inlined?.[id]?.some(name => name.toLowerCase().includes(word)) ||
    (word.startsWith("0x") && data.address[id] && data.address[id].startsWith(word.slice(2)));
  const found = list.filter(id => words.every(word => holds(id, word)));
  const isExact = id => lowerNames[id] === words.join(" ");
  return found.filter(isExact).concat(found.filter(id => !isExact(id)));
}

// The deepest path from `root`, and the branches off it that take the most stack, as one tree.
// A node is a function entered with
// `start` bytes in use. A function is opened once; where it comes again, the node is a `repeat`.
// A call that is deeper than its caller's depth closes a cycle, and is left out, as it is from the depth.
function deepestPaths(root, mostPaths) {
  const opened = new Set(), waiting = [];
  const tree = { id: root, start: 0, children: [] };

  function follow(node) {
    for (;;) {
      node.repeat = opened.has(node.id) && data.callees[node.id].length > 0;
      if (node.repeat) return;
      opened.add(node.id);
      const calls = callsOf(node.id).filter(call => call.depth <= data.depth[node.id] && call.to !== node.id);
      const options = calls.map(call => ({ parent: node, call }));
      const deepest = options.findIndex(option => option.call.depth === data.depth[node.id] && !opened.has(option.call.to));
      const next = calls[0]?.depth === data.depth[node.id] && options.splice(Math.max(deepest, 0), 1)[0];
      waiting.push(...options.slice(0, mostPaths).filter(option => data.depth[option.call.to] > 0));
      if (!next) return void (node.endsPath = true);
      node = attach(next);
    }
  }

  function attach({ parent, call }) {
    const node = { id: call.to, start: parent.start + call.height, kind: call.kind, parent, children: [] };
    if (!parent.children.length) parent.place = call.place;
    parent.children.push(node);
    return node;
  }

  follow(tree);
  for (let paths = 1; paths < mostPaths && waiting.length; ) {
    const best = waiting.reduce((at, option, i) => (option.call.depth > waiting[at].call.depth ? i : at), 0);
    const [option] = waiting.splice(best, 1);
    if (opened.has(option.call.to)) continue;
    follow(attach(option));
    paths++;
  }
  return tree;
}

// The tree as boxes, each over `rows` paths from `row`, parents first.
function layOut(tree) {
  const boxes = [], pending = [tree];
  let row = 0;
  while (pending.length) {
    const node = pending.pop();
    node.row = row;
    node.rows = node.repeat || node.endsPath ? 1 : 0;
    row += node.rows;
    boxes.push(node);
    pending.push(...node.children.slice().reverse());
  }
  for (const node of boxes.slice().reverse()) {
    if (node.parent) node.parent.rows += node.rows;
    const first = node.repeat || node.endsPath ? null : node.children[0];
    node.bytes = first ? first.start - node.start : data.depth[node.id];
  }
  return boxes;
}
