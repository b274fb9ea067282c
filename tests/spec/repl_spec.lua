local helper = require "support.helper"
local sample = require "support.sample"

local function piped(input, binary)
  local line = "%s repl %s <%s"
  return helper.run(line:format(helper.quote(helper.command), binary or sample.path, helper.write("input", input)))
end

describe("the REPL on a pipe", function()
  it("prints values, with no prompt", function()
    assert.same({ "112\n113\n1\ta\n", "", 0 }, { piped("fn.parse.frame\n_ + 1\nx = 1\nx, 'a'") })
  end)

  it("takes statements and expressions of several lines, and keeps a local", function()
    assert.equal("7\n", (piped("local function f(a)\n  return a + 1\nend\nlocal x <const> = 2\nf(x) +\n4\n")))
  end)

  it("takes a byte-order mark and CRLF", function() assert.equal("3\n", (piped("\xef\xbb\xbfx = 3\r\n\r\nx\r\n"))) end)

  it("goes on after an error, and then exits with 1", function()
    local output, messages, status = piped("fn.prase\n)\n1\nif true then")
    assert.same({ "1\n", 1 }, { output, status })
    assert.matches("^error: [^\n]*parse.*\nerror: .*\nerror: .*<eof>\n$", messages)
  end)

  it("outlives a rebuild that cuts its file short", function()
    local path = helper.write("rebuilt", helper.read(sample.path) .. ("\0"):rep(8 << 20))
    assert.equal("true\n112\n", (piped(("io.open(%q, 'w'):close()\nfn.parse.frame"):format(path), path)))
  end)

  it("prints lists as tables", function()
    assert.matches("^# +address +frame +kind +size +name\n1 +0x%x+ +1008 +static +%d+ +buffer\n2 .* unused\n$",
      (piped("top(program:functions(), 'frame', 2)")))
    assert.matches("^# +bytes +site +fn\n1 +112 +0x%x+ +parse\n2 +1008 +buffer\n$", (piped("fn.parse:depth():path()")))
  end)

  it("prints what any question returns", function()
    local questions = "program\nprogram:calls()\nprogram:open_calls()\nprogram:references()\nprogram:cycles()\n"
      .. "program:reachable()\nprogram:stack()\nfn.main:depth():reasons()\nfn.main:blocks()\nprogram:modules()\n"
      .. "program:symbols()\nrea\n_G\n{}\n{1, {2}, 'a'}\n"
    local output, messages = piped(questions, sample.hostile())
    assert.equal("", messages)
    assert.not_matches("[\27\xff]", output)
  end)

  it("explains objects, functions and names", function()
    assert.matches("fn.NAME", (piped("help")))
    assert.matches("rea.Function.*%.red_zone +integer.*:callers%(%)", (piped("help(fn.main)")))
    assert.matches("stack%(options%).*%.limit +integer", (piped("help(program.stack)")))
    assert.matches("rea.open%(paths, options%)", (piped("help 'open'")))
    assert.matches("%.site", (piped("help 'Call'")))
  end)
end)

describe("completion", function()
  local complete = require "rea.repl.complete"
  local program = assert(require("rea").open(sample.path))
  local globals = { program = program, fn = {}, f = program:find("main"), list = program:functions(), t = { key = 1 } }

  for text, expected in pairs {
    ["prog"] = { "ram" },
    ["x = t.k"] = { "ey" },
    ["'a' ..prog"] = { "ram" },
    ["print(f.red"] = { "_zone" },
    ["f:calle"] = { "es", "rs" },
    ["list[1].fr"] = { "ame" },
    ["fn.par"] = { "se" },
    ["program:find('sha"] = { "pe::area" },
    ["program:path('main', \"on_"] = { "event" },
    ["program:find('main'):calls()[1].to:depth().bo"] = { "unded" },
    ["nothing.at.a"] = {},
  } do
    it("goes on from " .. text, function() assert.same(expected, complete(text, globals)) end)
  end
end)

describe("the REPL on a terminal", function()
  local function tmux(...) return helper.sh { "tmux", "-u", "-f", "/dev/null", "-S", helper.path("tmux"), ... } end
  local function keys(...) tmux("send-keys", ...) end

  local function await(pattern)
    local screen
    for _ = 1, 200 do
      screen = tmux("capture-pane", "-p"):gsub("%s+$", "")
      if screen:find(pattern) then return screen end
      helper.sh("sleep 0.05")
    end
    error(("no %q on the screen:\n%s"):format(pattern, screen), 2)
  end

  local function start(...)
    tmux("new-session", "-d", "-x", "60", "-y", "12", "env", "-u", "LUA_PATH",
      "REA_HISTORY=" .. helper.path("history"), ...)
    tmux("set", "-s", "exit-empty", "off", ";", "set", "-g", "remain-on-exit", "on")
  end

  local function start_repl()
    start(helper.command, "repl", sample.path)
    await("rea>$")
  end

  after_each(function() helper.run { "tmux", "-S", helper.path("tmux"), "kill-session" } end)
  teardown(function() helper.run { "tmux", "-S", helper.path("tmux"), "kill-server" } end)

  it("completes, edits, and remembers from one run to the next", function()
    start_repl()
    keys("fn.buf", "Tab", ".fra", "Tab", "C-a", "1 + ", "Enter")
    await("rea> 1 %+ fn.buffer.frame\n1009\nrea>$")
    tmux("kill-session")
    start_repl()
    keys("Up", "Enter")
    await("1009\nrea>$")
  end)

  it("cuts a table to the screen", function()
    start_repl()
    keys("program:calls()", "Enter")
    assert.matches("^rea> program:calls%(%)\n# +site", await("more; show%(_%) prints all %d+\nrea>$"):match("rea>.*"))
  end)

  it("drops the line, or stops the work, on each Ctrl-C", function()
    start_repl()
    keys("if half")
    await("half$")
    keys("C-c")
    await("interrupted\nrea>$")
    keys("C-l", "print(6 * 7) while true do rea.open(program:modules()[1].path):functions() end", "Enter")
    await("42$")
    keys("C-c")
    await("interrupted\nrea>$")
    keys("fn.main.frame", "Enter")
    await("32\nrea>$")
  end)

  if helper.instrumented then return end

  it("is not needed for the module: lua -i -l rea", function()
    start("lua5.4", "-i", "-l", "rea")
    await(">$")
    keys(("rea.open(%q):find('walk')"):format(sample.path), "Enter")
    await("walk %(0x%x+, frame 64%)")
  end)
end)
