local Browser = require "support.browser"
local helper = require "support.helper"
local rea = require "rea"
local sample = require "support.sample"

local pages = 0

local function page_of(...)
  pages = pages + 1
  local path = helper.path(pages .. ".html")
  helper.sh { helper.command, "graph", "-o", path, ... }
  return path
end

-- The functions of the sample's macros, and more.
local function assemble(text)
  return helper.compile("more.s", sample.source .. ".text\n" .. text, "gcc -Wl,-z,now")
end

-- As assert.same, with a short message for long lists.
local function assert_each(expected, actual)
  assert.equal(#expected, #actual)
  for i, item in ipairs(expected) do assert.equal(item, actual[i]) end
end

local function figure(text) return tonumber((text:gsub("[,+]", ""))) end

describe("the explorer", function()
  local hostile_page = page_of(sample.hostile(), "--focus", "main")

  it("is valid UTF-8, and refers to nothing outside itself", function()
    local page = helper.read(hostile_page)
    assert.truthy(utf8.len(page))
    assert.not_matches("https?:", page)
    assert.not_matches("src=", page)
  end)

  if helper.instrumented then return end
  if not Browser.program then return pending("there is no chromium on PATH") end

  local browser
  setup(function() browser = Browser.start(1200, 800) end)
  teardown(function() browser:close() end)

  local function heading() return browser:first("h1") end
  local function focused() return browser:eval("document.activeElement.id || document.activeElement.textContent") end

  local function search(text)
    browser:eval("document.getElementById('search').select()")
    browser:type(text)
    return browser:all("#rows .name", "node.closest('.row').title.split('\\n')[0]")
  end

  -- Opens all that can be opened under an element.
  local function unfold(selector)
    for _ = 1, 3 do
      browser:all(selector .. " details", "node.open = true")
      browser:settle()
      browser:all(selector .. " .more:not([hidden])", "node.click()")
    end
  end

  local lua = helper.which("lua5.4")
  local with_libc = helper.compile("find.c", [[
    #include <string.h>
    int main(int n, char **words) { return !strstr(words[0], words[1]); }]], "gcc -O2 -s -Wl,-z,now")
  local lua_page, libc_page = page_of(lua), page_of("--libs", with_libc)
  local odd = assemble [[
    .type ping, @function; ping: dec %edi; jnz pong; ret; .size ping, . - ping
    .type pong, @function; pong: dec %edi; jnz ping; ret; .size pong, . - pong
    .type leaf, @function; leaf: mov %edi, -40(%rsp); ret; .size leaf, . - leaf
    .type indexer, @function; indexer: mov %edi, -8(%rsp); mov %sil, -16(%rsp,%rdi); ret; .size indexer, . - indexer
    function rally, 8; call ping; call walk; end rally
    function huge, 2097160; call large; end huge
    function large, 65208; call leaf; end large
    function a_name_that_is_far_too_long_for_the_list_as_it_starts_with_a_needle, 8
    end a_name_that_is_far_too_long_for_the_list_as_it_starts_with_a_needle
  ]]
  local odd_page = page_of(odd)

  it("searches, sorts and follows calls by keyboard, and names stay text", function()
    local hostile = rea.visible(sample.hostile_name)
    browser:open(hostile_page)
    assert.equal("main", heading())
    browser:click("[data-by=frame]")
    assert.same({ hostile, "unused" }, { table.unpack(browser:all("#rows .name"), 1, 2) })
    browser:press("/")
    assert.same({ "shape::area(int)" }, search("SHAPE::"))
    search(" ")
    for _, key in ipairs { "ArrowDown", "ArrowDown", "Enter" } do browser:press(key) end
    assert.equal("parse", heading())
    assert.same({ "112 bytes static", "1,120 bytes bounded" }, { table.unpack(browser:all("dd"), 1, 2) })
    assert.same({ "main" }, browser:all("#callers a"))
    assert.same({ hostile, "shape::area(int)" }, browser:all("#callees a"))
    assert.same({ "112", "1,120" }, browser:all("#path td:last-child"))
    assert.same({ 112, 1008, 112, 48 }, browser:all(".box", "Math.round(parseFloat(node.style.width) * 11.2)"))
    browser:first(".box", "node.tabIndex || node.focus()")
    for _, key in ipairs { "ArrowRight", "ArrowDown", "Enter" } do browser:press(key) end
    assert.equal("shape::area(int)", heading())
    search("h6")
    browser:press("Enter")
    browser:open(hostile_page, browser:eval("location.hash"))
    assert.equal(hostile, heading())
    assert.same({}, browser:all("h6"))
  end)

  local function assert_has_depths(page, path, hints)
    local program <close> = assert(rea.open(path))
    local stack, expected = assert(program:stack { hints = hints }), {}
    for i, f in ipairs(program:functions()) do
      local depth, words = stack:depth(f), {}
      for _, step in ipairs(depth:path()) do words[#words + 1] = not step.is_pushed and step.fn.name or nil end
      for _, reason in ipairs(depth:reasons()) do words[#words + 1] = (reason.import or reason.fn).name end
      for _, assumption in ipairs(depth:assumptions()) do words[#words + 1] = assumption.text end
      expected[i] = depth.bytes .. " " .. table.concat(words, " ")
    end
    browser:open(page)
    assert_each(expected, browser:eval([[ids.filter(id => !isImport(id)).map(id => [endOf(pathOf(id)),
      pathOf(id).filter(step => !step.beyond).map(step => symbolOf(step.id)),
      reasonsIn(countedUnder(id)).flatMap(group => group.reasons).map(r => symbolOf(r.callee < 0 ? r.id : r.callee)),
      assumptionsIn(countedUnder(id)).map(assumption => assumption.text)].flat().join(" "))]]))
  end

  it("has the library's depth, path, reasons and assumptions for every function", function()
    assert_has_depths(lua_page, lua)
  end)

  it("asks the command's questions, and with their answers shows a bound and what it assumes", function()
    browser:open(odd_page, "#fn=main")
    unfold("#questions")
    local lines = browser:all("#questions li")
    local asked = helper.rea("stack", odd, "--from", "main", "--format", "hints"):gsub("^#[^\n]*\n", "")
    assert.matches("recursion walk %?", asked)
    assert.equal(asked, table.concat(lines, "\n") .. "\n")

    local hints = asked:gsub("%?", "100") .. "interrupt leaf level 1 frame 40\ninterrupt parse level 2 frame 40\n"
    local file = helper.write("answers.hints", hints)
    local page = page_of(odd, "--hints", file, "--focus", "main")
    assert_has_depths(page, odd, hints)
    unfold("#assumptions")
    assert.equal(helper.json("stack", odd, "--from", "main", "--hints", file).roots[1].depth,
      figure(browser:all("dd")[2]:match("(%S+) bytes bounded")))
    assert.same({}, browser:all("#obstacles"))
    assert.matches("answers.hints:%d: recursion walk 100", browser:first("#assumptions"))
    assert.matches("pushed for a handler", browser:first("#path"))
  end)

  it("shows each obstacle that `rea stack` gives, with its place, and each cycle with all its members", function()
    local reasons = helper.json("stack", lua, "--from", "luaL_loadfilex").roots[1].reasons
    browser:open(lua_page, "#fn=luaL_loadfilex")
    unfold("#reasons")
    local items = browser:all("#reasons > details > div > ul > li")
    assert.is_true(#reasons > 10)
    assert.equal(#reasons, #items)
    for i, reason in ipairs(reasons) do
      assert.matches(("in %s at %s"):format(reason["function"], reason.address), items[i], 1, true)
      if reason.cycle then assert.matches(table.concat(reason.cycle, " → ") .. " → ", items[i], 1, true) end
    end
    local members = tonumber(reasons[1].text:match("among (%d+) functions"))
    assert.equal(members, browser:first("#reasons li ul", "node.querySelectorAll('a').length"))
  end)

  it("does not blame a cycle of tail calls", function()
    browser:open(odd_page, "#fn=rally")
    assert.same({ "recursion (1)" }, browser:all("#reasons > details > summary"))
    assert.matches("walk → walk takes 64 bytes a round", browser:first("#reasons"))
    assert.not_matches("p[io]ng", browser:first("#reasons"))
  end)

  it("shows an IFUNC's implementations, and the path and reasons through them", function()
    local root = helper.json("stack", "--libs", with_libc, "--from", "strstr").roots[1]
    local path = {}
    for i, step in ipairs(root.path) do path[i] = step.name end
    browser:open(libc_page, "#fn=libc.so.6:strstr")
    unfold("#detail")
    assert.matches("An IFUNC", browser:first("article"))
    assert.is_true(#browser:all("#callees tbody tr") >= 2)
    for _, row in ipairs(browser:all("#callees tbody tr")) do assert.matches(" implementation", row) end
    assert.matches("%[libc.so.6%].*%[libc.so.6%]", browser:first("#path .module") .. browser:first("#callees .module"))
    assert.same(path, browser:all("#path a"))
    assert.equal(root.depth, figure(browser:first("#path tr:last-child td:last-child")))
    assert.equal(#root.reasons, #browser:all("#reasons > details > div > ul > li"))
  end)

  it("finds first what the command finds, and shows the module and what matched", function()
    local program <close> = assert(rea.open(with_libc, { libs = true }))
    local inside = ("0x%x"):format(program:find("qsort_r").address + 21)
    browser:open(libc_page)
    for _, text in ipairs { inside, "libc.so.6:" .. inside, "fopen64", "main", "libc.so.6:strstr", "strlen", "read",
      "memcpy", "qsort@plt", "exit()" } do
      search(text)
      assert.equal(program:find(text).id, browser:eval("list.shown[0].id"), text)
    end
    search("libc.so.6:qsort")
    assert.equal("libc.so.6", browser:first("#row0 .module"))
    assert.equal("qsort", browser:first("#row1 mark"))
    local other = program:find("fopen").name == "fopen" and "fopen64" or "fopen"
    search(other)
    assert.equal("alias " .. other, browser:first("#row0 .matched"))

    browser:open(odd_page)
    search(odd:match("[^/]*$"))
    assert.equal(odd:match("[^/]*$"), browser:first("#row0 .module mark"))
    search("needle")
    assert.is_true(browser:first("#row0 mark",
      "node.getBoundingClientRect().right <= node.parentNode.getBoundingClientRect().right"))
  end)

  it("draws only frames, never cuts a figure, and keeps its legend", function()
    local cut = [[{ const box = node.parentNode.getBoundingClientRect(), own = node.getBoundingClientRect();
      return own.top >= box.bottom - 1 ? "hidden" : own.right - 3 <= box.right + 0.5 ? "whole" : "cut"; }]]
    for _, case in ipairs { { lua_page, "#fn=luaL_loadfilex" }, { odd_page, "#fn=huge" } } do
      browser:open(table.unpack(case))
      local states = table.concat(browser:all(".figure", cut), " ")
      assert.matches("whole.*hidden", states)
      assert.not_matches("cut", states)
      assert.same({}, browser:eval([[pathsToDraw(resolveHash().id).flat()
        .filter(step => !step.beyond && !step.note && step.bytes > data.frame[step.id] + 8)]]))
    end
    local legend = browser:first("#legend")
    browser:mouse("Moved", browser:point(".box"))
    assert.equal("huge: 2,097,168 bytes, from 0", browser:first("#caption"))
    assert.equal(legend, browser:first("#legend"))
  end)

  it("shows a red zone that adds up to the depth", function()
    browser:open(odd_page, "#fn=leaf")
    assert.same({ "8 bytes static", "40 bytes", "48 bytes bounded" }, { table.unpack(browser:all("dd"), 1, 3) })
    assert.same({ "leaf", "8", "8", "red zone", "40", "48" }, browser:all("#path td"))
    browser:open(odd_page, "#fn=indexer")
    local facts = browser:all("dd", "parseInt(node.textContent)")
    assert.is_true(facts[2] > 8)
    assert.equal(facts[3], facts[1] + facts[2])
  end)

  it("opens the same function from a URL after a rebuild, or says that it cannot", function()
    local function hash_of(page, text)
      browser:open(page)
      search(text)
      browser:press("Enter")
      return browser:eval("location.hash"), heading()
    end
    local rebuilt = helper.compile("rebuilt.s", ".type added, @function; added: ret; .size added, 1\n" .. sample.source,
      "gcc")
    local rebuilt_page = page_of(rebuilt)
    browser:open(rebuilt_page, (hash_of(odd_page, "shape::area")))
    assert.equal("shape::area(int)", heading())
    browser:open(rebuilt_page, (hash_of(odd_page, "rally")))
    assert.equal("No function is named rally in this build.", browser:first("#detail"))

    -- Both builds have a function with no name at this address.
    for _, file in ipairs { rebuilt, odd } do helper.sh { "strip", file, "-o", file .. ".bare" } end
    local bare_page, other_page = page_of(odd .. ".bare"), page_of(rebuilt .. ".bare")
    local hash, name = hash_of(bare_page, ("0x%x"):format(sample.address("frame_dummy")))
    browser:open(bare_page, hash)
    assert.equal(name, heading())
    browser:open(other_page, hash)
    assert.matches("of another build", browser:first("#problem"))
    assert.equal(name, browser:first("#row0 .name"))
    browser:open(other_page, "#3")
    assert.is_nil(heading())
  end)

  it("goes back with Alt-Left, to the same scroll position, rows and focus", function()
    browser:open(lua_page, "#fn=luaL_loadfilex")
    browser:click("#path .more")
    local last = "#path tr:nth-child(27) a"
    browser:point(last)
    local scroll, name = browser:first("#detail", "node.scrollTop"), browser:first(last)
    assert.is_true(scroll > 500)
    for _, from in ipairs { "#detail", ".box", "#list", "#search", "#splitter" } do
      browser:click(last)
      assert.equal(name, heading())
      assert.equal(0, browser:first("#detail", "node.scrollTop"))
      browser:eval(("document.querySelector(%q).focus()"):format(from))
      browser:press("ArrowLeft", true)
      browser:wait("location.hash === '#fn=luaL_loadfilex'")
      assert.equal("luaL_loadfilex", heading(), from)
      assert.equal(scroll, browser:first("#detail", "node.scrollTop"))
      assert.equal(name, focused())
    end
  end)

  it("has room for a frame of megabytes, and a list that can be widened", function()
    browser:open(odd_page, "#fn=huge")
    assert.equal("2,097,168", browser:first("#row0 > :nth-child(2)"))
    assert.not_matches("true", table.concat(browser:all("#rows .row > :not(.names), td:not(:first-child), .total",
      "String(node.scrollWidth > node.clientWidth)")))
    search("a_name")
    local is_cut = "node.scrollWidth > node.clientWidth"
    assert.is_true(browser:first("#row0 .name", is_cut))
    local x, y = browser:point("#splitter")
    browser:mouse("Pressed", x, y)
    browser:mouse("Moved", 860, y)
    browser:mouse("Released", 860, y)
    assert.equal(860, browser:first("nav", "node.offsetWidth"))
    assert.is_false(browser:first("#row0 .name", is_cut))
    browser:first("#splitter", "node.focus()")
    browser:press("ArrowLeft")
    assert.equal(820, browser:first("nav", "node.offsetWidth"))
  end)

  it("shows places, locals and targets", function()
    local binary = helper.compile("log.c", [[
      void use(char *);
      struct sink { void (*put)(char *); } sink;
      static void small(char *text) { use(text + 1); }
      static void big(char *text) { char copy[500] = {*text}; use(copy); }
      __attribute__((always_inline)) static inline void slow_log(void) {
        char line[4096];
        use(line);
        sink.put(line);
      }
      __attribute__((noinline)) void handle(int n) { slow_log(); }
      __attribute__((noipa)) void use(char *text) { *text = 0; }
      int main(int n) { sink.put = n > 1 ? small : big; handle(n); }]], "gcc -O2 -g -Wl,-z,now")
    browser:open(page_of(binary, "--focus", "handle"))
    unfold("#detail")
    assert.matches("log.c:10$", browser:first("h1 + .note"))
    assert.same({ "line: char[4096] log.c:6 in slow_log, inlined at log.c:10", "4,096" },
      browser:all("#locals tbody tr:first-child td"))
    assert.matches("use log.c:7 in slow_log, inlined at log.c:10", browser:first("#callees"), 1, true)
    assert.matches("2 targets.*log.c:8 in slow_log", browser:first("#open summary"))
    assert.same({ "big", "small" }, browser:all("#open a"))
    assert.same({ "slow_log" }, browser:all("#inlined li"))
    for _, text in ipairs { "slow_log", "log.c:7" } do assert.same({ "handle" }, search(text)) end
  end)

  it("has the library's set for every call through a pointer", function()
    local graph, expected = helper.json("graph", lua), {}
    for i, call in ipairs(graph.open_calls) do
      expected[i] = call.site .. " " .. table.concat(graph.target_sets[call.targets + 1], ",")
    end
    browser:open(lua_page)
    assert_each(expected,
      browser:eval("ids.flatMap(id => openCallsOf(id).map(call => siteText(id, call.site) + ' ' + targetsOf(call)))"))
  end)
end)
