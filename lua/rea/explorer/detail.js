// All that the page says of one function.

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
      fact("Code", data.size[id])),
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

function reasonItem({ id, site, place: at, callee, detail }) {
  if (typeof detail === "string") return [link(id), remark(detail)];
  if (callee === id) return link(id);
  return [callee >= 0 && [link(callee), ", called "], "in ", link(id), " at ", siteText(id, site), remark(place(at)), detail && cycle(detail)];
}

function obstacles(id) {
  const FEW = 5;
  const groups = reasonsOf(id).map(({ kind, reasons }) =>
    disclosure(`${kind} (${number(reasons.length)})`, () => bullets(reasons, reasonItem), reasons.length <= FEW));
  return groups.length && section("reasons", "Why there is no bound", groups);
}

function listing(id, heading, titles, items, cells) {
  return items.length && section(id, `${heading} (${number(items.length)})`, table(titles, items, cells));
}

function pathTable(id) {
  return listing("path", "Deepest path", ["bytes", "total"], pathOf(id), step => [
    step.beyond ?? [link(step.id), remark(isImport(step.id) && "import", step.note, place(step.place))],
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
    [link(call.to), remark(call.kind, call.count > 1 && "×" + call.count, place(call.place))],
    call.depth < 0 ? "not counted" : call.depth > data.depth[id] ? "cycle" : depthText(call.to, call.depth),
  ]);
}

function openCalls(id) {
  const calls = openCallsOf(id);
  return calls.length && section("open", `Calls through a pointer (${number(calls.length)})`, bullets(calls, call => {
    const targets = targetsOf(call).sort((a, b) => data.depth[b] - data.depth[a]);
    const summary = [`${siteText(id, call.site)} `, call.through && `through ${call.through}: `, counted(targets.length, "target"),
      remark(`by ${call.basis}, ${call.isClosed ? "and no other" : "or code from outside"}`, place(call.place))];
    return disclosure(summary, () => table(["depth"], targets, target => [link(target), depthText(target)]), calls.length === 1 && targets.length <= FIRST_ROWS);
  }));
}

function inlinedList(id) {
  const names = (data.inlined?.[id] ?? []).map(name => data.texts[name]).sort();
  return names.length && section("inlined", `Inlined (${number(names.length)})`, bullets(names, name => name));
}

function detailOf(id) {
  const callersTable = listing("callers", "Callers", ["frame"], callers[id], from => [link(from), frameText(from)]);
  const tables = isImport(id) ? callersTable : [pathTable(id), localsTable(id), calleesTable(id), callersTable, openCalls(id), inlinedList(id)];
  return element("article", {}, element("h1", {}, data.name[id]), identity(id),
    !isImport(id) && [facts(id), chart(id), obstacles(id)], element("div", { class: "columns" }, tables));
}
