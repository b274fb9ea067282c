// All that the page says of one function.

const FEW = 5; // a list of no more starts open

function identity(id) {
  if (isImport(id)) return note("An import, which none of the files defines");
  const names = [...(aliases.get(id) ?? [])];
  return note(joined([data.address[id], modulePath(id), levelsOf(data.place?.[id])[0]?.at, data.symbol[id],
    names.length && "also " + names.join(", ")], " · "));
}

function facts(id) {
  const fact = (name, bytes, verdict, style) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, counted(bytes, "byte"), verdict && element("span", { class: style }, " " + verdict)));
  const redZone = data.countedRedZone[id], [reason, site] = data.frameReason[id] || [];
  const isLast = pathOf(id)[1]?.beyond === "red zone", implementations = callsOf(id).filter(call => call.kind === "implementation");
  return [
    element("dl", {},
      fact("Frame", data.frame[id], kindOf(id), kindOf(id) === "static" ? "good" : "doubt"),
      redZone && fact("Red zone", redZone, !isLast && "not on the deepest path", "note"),
      fact("Depth", data.depth[id], ...(data.bounded[id] ? ["bounded", "good"] : ["or more", "doubt"])),
      data.aborting[id] && fact("If it aborts", data.aborting[id], "found", "note"),
      fact("Code", data.size[id])),
    data.underCallbacks[id] && note(`It takes at most that, or ${counted(data.underCallbacks[id] - 1, "byte")} plus a callback from outside.`),
    reason && note(`The frame is ${kindOf(id)}: ${data.texts[reason]} at ${siteText(id, site)}.`),
    redZone > data.redZone[id] && note(`It touches ${counted(data.redZone[id], "byte")} of its red zone at fixed offsets, but also indexes it, so all of it counts.`),
    implementations.length && note(`An IFUNC. This code chooses among ${counted(implementations.length, "implementation")}, `
      + "which are listed with its callees, and the depth covers them all."),
  ];
}

function cycle([bytes, round, members]) {
  return [
    element("div", {}, joined([...round, round[0]].map(link), " → "), ` takes ${counted(bytes, "byte")} a round`),
    members.length > round.length && disclosure(`one of the cycles among ${counted(members.length, "function")}`, () => bullets(members, link)),
  ];
}

function reasonItem({ id, site, place: at, callee, through, detail }) {
  if (typeof detail === "string") return [link(id), remark(detail)];
  if (callee === id) return link(id);
  return [callee >= 0 && [link(callee), ", called "], "in ", link(id), " at ", siteText(id, site), through && ", through " + through, remark(place(at)), detail && cycle(detail)];
}

// A line of a hints file.
const hintLine = (text, comment) => [text, remark(comment && " # " + comment)];

const shellWord = text => (/^[\w.:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function questionList(id) {
  const subject = byKey.get(keyOf(id)).length > 1 ? keyOf(id).slice(0, -symbolOf(id).length) + data.address[id] : keyOf(id);
  const lines = questions.get(id), command = `rea stack --from ${shellWord(subject)} --format hints`;
  if (!lines) return note("For the hints that would give it a bound, run ", element("code", {}, command), " on the same files.");
  const make = () => [note("Put a number for each ?, and give the lines to --hints."), bullets(lines, line => hintLine(...line.split(/  # (.*)/)))];
  return element("div", { id: "questions" }, disclosure(`A bound needs ${counted(lines.length, "hint")}`, make, lines.length <= FEW));
}

function whatItRestsOn(id) {
  const functions = countedUnder(id), assumed = assumptionsIn(functions);
  const groups = reasonsIn(functions).map(({ kind, reasons }) =>
    disclosure(`${kind} (${number(reasons.length)})`, () => bullets(reasons, reasonItem), reasons.length <= FEW));
  const assumption = ({ source, text, comment }) => [`${source}: `, hintLine(text, comment)];
  return [
    groups.length && section("obstacles", "Why there is no bound", element("div", { id: "reasons" }, groups), questionList(id)),
    assumed.length && section("assumptions", "What the depth assumes",
      disclosure(counted(assumed.length, "assumption"), () => bullets(assumed, assumption), assumed.length <= FEW)),
  ];
}

function listing(id, heading, titles, items, cells) {
  return items.length && section(id, `${heading} (${number(items.length)})`, table(titles, items, cells));
}

function pathTable(id) {
  return listing("path", "Deepest path", ["bytes", "total"], pathOf(id), step => [
    step.beyond ?? [rowLink(step.id), remark(isImport(step.id) && "import", step.note, place(step.place))],
    number(step.bytes), number(step.start + step.bytes),
  ]);
}

function localsTable(id) {
  return listing("locals", "In the frame", ["bytes"], localsOf(id), local =>
    [[local.name, local.type && ": " + local.type, remark(local.note, place(local.place))], number(local.bytes)]);
}

// A call that seems deeper than its caller closes a cycle, which the depth does not go round.
function calleesTable(id) {
  return listing("callees", "Callees", ["depth via"], callsOf(id).sort((a, b) => b.depth - a.depth), call => [
    [rowLink(call.to), remark(call.kind, call.count > 1 && "×" + call.count, place(call.place))],
    call.depth < 0 ? "not counted" : call.depth > ownDepth(id) ? "cycle" : depthText(call.to, call.depth),
  ]);
}

function openCalls(id) {
  const calls = openCallsOf(id);
  return calls.length && section("open", `Calls through a pointer (${number(calls.length)})`, bullets(calls, call => {
    const targets = targetsOf(call).sort((a, b) => data.depth[b] - data.depth[a]);
    const summary = [`${siteText(id, call.site)} `, call.through && `through ${call.through}: `, counted(targets.length, "target"),
      remark(`by ${call.basis}, ${call.isClosed ? "and no other" : "or code from outside"}`, place(call.place))];
    return disclosure(summary, () => table(["depth"], targets, target => [rowLink(target), depthText(target)]), calls.length === 1 && targets.length <= FIRST_ROWS);
  }));
}

function inlinedList(id) {
  const names = (data.inlined?.[id] ?? []).map(name => data.texts[name]).sort();
  return names.length && section("inlined", `Inlined (${number(names.length)})`, bullets(names, name => name));
}

function detailOf(id) {
  const callersTable = listing("callers", "Callers", ["frame"], callers[id], from => [rowLink(from), frameText(from)]);
  const tables = isImport(id) ? callersTable : [pathTable(id), localsTable(id), calleesTable(id), callersTable, openCalls(id), inlinedList(id)];
  return element("article", {}, element("h1", {}, data.name[id]), identity(id),
    !isImport(id) && [facts(id), chart(id), whatItRestsOn(id)], element("div", { class: "columns" }, tables));
}
