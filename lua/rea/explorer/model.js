"use strict";
// The library's answers, as records. src/report/explorer describes their layout. Nothing here analyses: it looks up.

const { title, data } = JSON.parse(document.getElementById("data").textContent);
const ids = data.name.map((_, id) => id);

// Cuts a flat array into records. `make` takes one parameter for each field.
function records(fields, make) {
  const made = [];
  for (let i = 0; i < fields?.length; i += make.length) made.push(make(...fields.slice(i, i + make.length)));
  return made;
}

const kindOf = id => data.texts[data.kind[id]];
const isImport = id => kindOf(id) === "import";
const symbolOf = id => data.symbol[id] || data.name[id];
const moduleLabel = id => data.modules[data.module[id]]?.[0];
const modulePath = id => data.modules[data.module[id]]?.[1];
const siteText = (id, offset) => "0x" + BigInt.asUintN(64, BigInt(data.address[id] ?? 0) + BigInt(offset)).toString(16);

// A place and then each call that it is inlined at.
function levelsOf(place) {
  const levels = [];
  while (place) {
    const [file, line, inlined, caller] = data.places.slice(4 * place - 4, 4 * place);
    levels.push({ at: (data.texts[file] || "?") + (line ? ":" + line : ""), inlined: data.texts[inlined] });
    place = caller;
  }
  return levels;
}

const aliases = new Map();
for (const [id, alias] of records(data.aliases, (id, alias) => [id, alias])) {
  if (!aliases.has(id)) aliases.set(id, new Set());
  aliases.get(id).add(alias);
}

function handlersOf(id) {
  const [, paths, all] = data.handlers?.[id] ?? [0, [0, id], []];
  return { paths, all };
}

// What a call of the function takes, without the handlers that may run on top.
const ownDepth = id => data.depth[id] - (data.handlers?.[id][0] ?? 0);

// `depth` is that through the call, or -1 when no depth counts it.
const callsOf = from => records(data.callees[from], (to, more, height, kind, place) =>
  ({ from, to, count: more + 1, height, kind: data.texts[kind], place, depth: height < 0 ? -1 : height + ownDepth(to) }));

const callers = ids.map(() => []);
for (const id of ids) for (const call of callsOf(id)) callers[call.to].push(id);

const localsOf = id => records(data.locals?.[id], (bytes, name, type, note, place) =>
  ({ bytes, name: data.texts[name], type: data.texts[type], note: data.texts[note], place }));

const openCallsOf = id => records(data.openCalls[id], (site, place, set, basis, isClosed, through) =>
  ({ site, place, set, basis: data.texts[basis], isClosed, through: data.texts[through] }));

function targetsOf(call) {
  const set = data.targetSets[call.set];
  if (typeof set !== "string") return set.slice();
  return data.targetPool.slice(0, 6 * set.length).filter((_, i) => (set.charCodeAt(i / 6) - 63) >> i % 6 & 1);
}

// Appends the deepest path from a function, which is entered with `start` bytes in use. What lies beyond the last
// frame, such as a red zone, is a step of its own.
function followPath(path, root, start) {
  for (let step = root; step >= 0; ) {
    const [id, next, bytes, extra, what, note, place] = data.steps.slice(7 * step, 7 * step + 7);
    path.push({ id, start, bytes: bytes - extra, note: data.texts[note], place: place || data.place?.[id] });
    start += bytes;
    if (extra) path.push({ id, start: start - extra, bytes: extra, beyond: data.texts[what] });
    step = next;
  }
  return path;
}

const endOf = path => (path.length ? path.at(-1).start + path.at(-1).bytes : 0);

// The whole deepest path, with the handlers on top.
function pathOf(root) {
  const path = [];
  for (const [pushed, id] of records(handlersOf(root).paths, (pushed, id) => [pushed, id])) {
    if (pushed) path.push({ id, start: endOf(path), bytes: pushed, beyond: "pushed for a handler" });
    followPath(path, id, endOf(path));
  }
  return path;
}

// The library keeps each reason and assumption with the function that it lies in. So those of a depth are in all the
// functions that it counts, which this lists, the nearest first.
function countedUnder(root) {
  const reached = new Set([root, ...handlersOf(root).all]);
  for (const id of reached) for (const call of callsOf(id)) if (call.depth >= 0) reached.add(call.to);
  return [...reached];
}

// By kind, in the order of `rea stack --reasons`, which lists an import once.
function reasonsIn(functions) {
  const byKind = data.reasonKinds.map(kind => ({ kind, reasons: [], imports: new Set() }));
  for (const id of functions) {
    const own = records(data.reasons[id], (kind, site, place, callee, through, detail) =>
      ({ id, kind, site, place, callee, through: data.texts[through], detail }));
    for (const reason of own) {
      const { reasons, imports } = byKind[reason.kind];
      if (!imports.has(reason.callee)) reasons.push(reason);
      if (reason.callee >= 0) imports.add(reason.callee);
    }
  }
  return byKind.filter(group => group.reasons.length);
}

const assumptions = records(data.assumptions, (source, text, comment) => ({ source, text, comment }));
const assumptionsIn = functions => [...new Set(functions.flatMap(id => data.assumes[id]))].sort((a, b) => a - b).map(i => assumptions[i]);

// Only some functions have theirs.
const questions = new Map(records(data.questions, (id, lines) => [id, lines]));
