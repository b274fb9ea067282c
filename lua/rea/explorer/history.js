// URLs, and going back. A URL names its function, so it outlives a rebuild. Where the name is made up or not unique it
// also names the build, and opens nothing in another.

const keyOf = id => (data.modules.length > 1 && !isImport(id) ? moduleLabel(id) + ":" : "") + symbolOf(id);
const byKey = new Map();
for (const id of ids) byKey.get(keyOf(id))?.push(id) ?? byKey.set(keyOf(id), [id]);

// FNV-1a, over where each function lies and what it is like.
const build = once(() => {
  let hash = 0x811c9dc5;
  for (const text of [data.address, data.size, data.frame].map(String)) {
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x1000193);
  }
  return (hash >>> 0).toString(16);
});

function hashOf(id) {
  const key = keyOf(id), peers = byKey.get(key), isLasting = peers.length === 1 && !/^sub_[\da-f]+$/.test(symbolOf(id));
  return "#fn=" + encodeURIComponent(key).replaceAll("%3A", ":") + (isLasting ? "" : `&n=${peers.indexOf(id)}&build=${build()}`);
}

// The id that the URL stands for, or else why there is none. A user may also type an alias or an address there.
function resolveHash() {
  if (!location.hash) return ids.length ? { id: data.roots[0] ?? 0 } : { problem: "No functions were found." };
  const fields = new URLSearchParams(location.hash.slice(1)), key = fields.get("fn");
  if (!key) return { problem: "This link names no function." };
  if (fields.has("build")) {
    const id = fields.get("build") === build() ? byKey.get(key)?.[fields.get("n")] : undefined;
    return Number.isInteger(id) ? { id } : { problem: `This link is to ${key} of another build, where it may be another function.`, key };
  }
  const named = byKey.get(key) ?? search(ids, key).filter(({ rank, matches }) => rank === RANK.command || matches[0].what === "holds" && rank === RANK.exact).map(found => found.id);
  if (named.length === 1) return { id: named[0] };
  return { problem: `${named.length ? "Several functions are" : "No function is"} named ${key} in this build.`, key };
}

// The latest entries of the history keep their elements, and with those all that the user opened.
const MOST_VISITS = 50, visits = new Map();
let current, nextFocus;

function visit(id, focus) {
  if (location.hash === hashOf(id)) return focus.focus();
  nextFocus = focus;
  location.hash = hashOf(id);
}

function newVisit() {
  const { id, problem, key } = resolveHash();
  if (key) {
    $("search").value = key;
    filterList();
  }
  const focus = nextFocus ?? (current && $("detail").contains(current.focus) ? $("detail") : current?.focus ?? $("search"));
  const content = problem ? element("p", { id: "problem", role: "alert" }, problem) : detailOf(id);
  const made = { content, focus, scroll: 0, title: problem ? title : `${data.name[id]} · ${title}` };
  history.replaceState(Math.random(), "");
  visits.set(history.state, made);
  if (visits.size > MOST_VISITS) visits.delete(visits.keys().next().value);
  return made;
}

function showVisit() {
  if (current) current.scroll = $("detail").scrollTop;
  current = visits.get(history.state) ?? newVisit();
  nextFocus = undefined;
  document.title = current.title;
  $("detail").replaceChildren(current.content);
  current.focus.focus({ preventScroll: true });
  $("detail").scrollTop = current.scroll;
}

$("title").textContent = title;
history.scrollRestoration = "manual";
document.addEventListener("focusin", event => current && (current.focus = event.target));
window.onhashchange = showVisit;
startList();
showVisit();
