// Finding functions by what a user types. A match has a rank, and says which text of the function matched.

const RANK = { command: 0, exact: 1, wholeName: 2, inName: 3, elsewhere: 4, inModule: 5 };
const lower = texts => texts.map(text => (text || "").toLowerCase());
const lowerNames = lower(data.name), lowerSymbols = lower(data.symbol), lowerTexts = lower(data.texts);
const preferred = new Map(data.preferred);

function once(make) {
  let value;
  return () => (value ??= make());
}

const starts = once(() => data.address.map(address => address && BigInt(address)));
const declarations = once(() => ids.map(id => levelsOf(data.place?.[id])[0]?.at));

function holdsAddress(id, address) {
  if (isImport(id)) return false;
  const offset = Number(address - starts()[id]);
  return records(data.ranges[id] || [0, data.size[id] || 1], (site, size) => site <= offset && offset < site + size).includes(true);
}

// "area" is the whole name of "shape::area(int)" and of "area<int>()", but not of "f(area)".
function isWholeName(name, word) {
  const at = name.indexOf(word);
  return /(^|[:\s*&])$/.test(name.slice(0, at)) && !name.slice(0, at).includes("(") && /^($|[(<[.]|::<)/.test(name.slice(at + word.length));
}

// Returns a function that gives the best match of `typed` for an id, or nothing.
function matcher(typed) {
  const word = typed.toLowerCase(), chosen = preferred.get(typed), isLine = /:\d+$/.test(word);
  const address = /^(0x[\da-f]+|(?=.*\d)[\da-f]+)$/.test(word) ? BigInt(word.replace(/^(0x)?/, "0x")) : null;
  const has = text => text?.toLowerCase().includes(word);
  const modules = data.modules.map(([label, path]) => (has(label) ? label : word.includes("/") && has(path) && path));

  function named(id, what, text) {
    const isExact = text.toLowerCase() === word, isChosen = text === typed && (!chosen || chosen.includes(id));
    const rank = isChosen ? RANK.command : isExact ? RANK.exact : isWholeName(text.toLowerCase(), word) ? RANK.wholeName : RANK.inName;
    return { rank, what, text, word };
  }

  function inSource(id) {
    const inlined = (data.inlined?.[id] ?? []).filter(text => lowerTexts[text].includes(word));
    const whole = inlined.find(text => isWholeName(lowerTexts[text], word));
    if (inlined.length) return { rank: whole ? RANK.wholeName : RANK.elsewhere, what: "inlines", text: data.texts[whole ?? inlined[0]], word };
    const places = isLine ? [...callsOf(id), ...openCallsOf(id), ...localsOf(id)].flatMap(item => levelsOf(item.place)) : [];
    const text = [declarations()[id], ...places.map(level => level.at)].find(at => (isLine ? at?.toLowerCase().endsWith(word) : has(at)));
    return text && { rank: RANK.elsewhere, what: "in", text, word };
  }

  return id => {
    const matches = [];
    if (lowerNames[id].includes(word)) matches.push(named(id, "", data.name[id]));
    if (lowerSymbols[id].includes(word)) matches.push(named(id, "symbol", data.symbol[id]));
    for (const alias of aliases.get(id) ?? []) if (has(alias)) matches.push(named(id, "alias", alias));
    if (address !== null && holdsAddress(id, address)) {
      const rank = !word.startsWith("0x") ? RANK.wholeName : address === starts()[id] ? RANK.command : RANK.exact;
      matches.push({ rank, what: "holds", text: word, word });
    } else if (word.startsWith("0x") && data.address[id]?.startsWith(word)) {
      matches.push({ rank: RANK.elsewhere, what: "at", text: data.address[id], word });
    }
    if (data.place?.[id]) matches.push(inSource(id));
    if (modules[data.module[id]]) matches.push({ rank: RANK.inModule, what: "module", text: modules[data.module[id]], word });
    return matches.reduce((best, match) => (match && !(best?.rank <= match.rank) ? match : best), undefined);
  };
}

// The whole text as one name or, failing that, each of its words anywhere.
function matchAll(list, text) {
  const whole = matcher(text), words = /\s/.test(text) ? text.split(/\s+/).map(matcher) : [];
  return list.flatMap(id => {
    const match = whole(id), matches = match ? [match] : words.map(word => word(id));
    if (!matches.length || !matches.every(Boolean)) return [];
    return { id, matches, rank: match ? match.rank : Math.max(RANK.exact, Math.min(...matches.map(each => each.rank))) };
  }).sort((a, b) => a.rank - b.rank);
}

// The functions of `list` that match, the best first. As in a command, "MODULE:" may come before a name, and "@VERSION"
// or "()" after it.
function search(list, query) {
  const text = query.trim();
  if (!text) return list.map(id => ({ id, matches: [] }));
  const [, module, name] = text.match(/^(.*[^:]):(?!:)(.*)$/) ?? [];
  const isNamed = data.modules.map(([, path]) => module && path.toLowerCase().includes(module.toLowerCase()));
  const readings = [[list, text]];
  if (module) readings.push([list.filter(id => isNamed[data.module[id]]), name || module]);
  const decoration = /(?<=.)(@.*|\s*\(\))$/;
  if (decoration.test(text)) readings.push(...readings.map(([among, typed]) => [among, typed.replace(decoration, "")]));
  for (const [among, typed] of readings) {
    const found = matchAll(among, typed);
    if (found.length) return found;
  }
  return [];
}
