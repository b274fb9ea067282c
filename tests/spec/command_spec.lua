local cli = require "rea.cli"
local helper = require "support.helper"
local sample = require "support.sample"

local rea = helper.quote(helper.command)
local binary = helper.quote(sample.path)

-- Runs a shell line with a terminal for its output.
local function on_terminal(line)
  return helper.sh { "env", "-u", "NO_COLOR", "TERM=xterm", "script", "-qec", line, "/dev/null" }
end

local function assert_refused(pattern, ...)
  local output, messages, status = helper.rea(...)
  assert.same({ "", 2 }, { output, status })
  assert.matches("^rea: [^\n]*\n$", messages)
  assert.matches(pattern, messages)
end

describe("the command", function()
  it("has a version, and help with examples for each subcommand", function()
    assert.matches("^rea %d+%.%d+%.%d+\n$", helper.sh(rea .. " --version"))
    for _, name in ipairs(cli.commands) do
      assert.matches("\n   " .. name .. " ", helper.sh(rea .. " --help"))
      assert.matches("Examples:\n.*rea " .. name, helper.sh { helper.command, name, "--help" })
    end
  end)

  it("refuses bad usage and input in one line", function()
    assert_refused("no command 'frame'", "frame")
    assert_refused("missing argument", "frames")
    assert_refused("no format 'dot'", "frames", sample.path, "--format", "dot")
    assert_refused("'0' is not a whole number", "frames", sample.path, "--threads", "0")
    assert_refused("is not a size", "stack", sample.path, "--limit", "8x")
    assert_refused("need %-%-focus", "graph", sample.path, "--callers", "1")
    assert_refused("parse", "stack", sample.path, "--from", "prase")
    assert_refused("no%-hints: No such file", "stack", sample.path, "--hints", helper.path("no-hints"))
    assert_refused("missing: No such file", "frames", helper.path("missing"))
    assert_refused("short: ", "frames", helper.write("short", helper.read(sample.path):sub(1, 100)))
  end)

  it("gives frames as JSON", function()
    local f = helper.by("name", helper.json("frames", sample.path).functions).parse
    assert.same({ ("0x%x"):format(sample.address("parse")), 112, "static" }, { f.address, f.frame, f.kind })
  end)

  it("reads standard input for -", function()
    assert.matches("1008", helper.sh(("cat %s | %s frames -"):format(binary, rea)))
  end)

  it("gates on a limit", function()
    local function status(...) return select(3, helper.rea("stack", sample.path, ...)) end
    assert.equal(0, status("--from", "parse", "--limit", "1120"))
    assert.equal(1, status("--from", "parse", "--limit", "1119"))
    assert.equal(0, status("--from", "parse", "--from", "unused", "--limit", "2K"))
    assert.equal(1, status("--from", "parse", "--limit", "0x400"))
    assert.equal(1, status("--from", "report", "--limit", "1MiB"))
    assert.equal(0, status("--from", "report", "--limit", "1M", "--allow-unbounded"))
    assert.equal(1, status("--from", "report", "--limit", "8", "--allow-unbounded"))
    assert.equal(0, status("--from", "report", "--limit", "1M", "--hints", helper.write("hints", "import puts 500\n")))
  end)

  it("exits with 1 when there is no path", function()
    assert.matches("report", helper.sh(rea .. " path --from main --to puts " .. binary))
    assert.equal(1, select(3, helper.rea("path", sample.path, "--from", "parse", "--to", "main")))
  end)

  it("cuts a graph to the levels asked for", function()
    local graph = helper.json("graph", sample.path, "--focus", "parse", "--callers", "0", "--exclude", "shape::*")
    assert.same({ "parse", "buffer" }, { graph.functions[1].name, graph.functions[2].name, graph.functions[3] })
  end)

  it("takes the format from the output's extension, and draws with Graphviz", function()
    helper.sh { helper.command, "graph", sample.hostile(), "--focus", "parse", "-o", helper.path("a.svg") }
    assert.matches("<svg.*shape::area", helper.read(helper.path("a.svg")))
    local _, messages, status = helper.run(("PATH=/nowhere %s graph --format svg %s"):format(rea, binary))
    assert.same({ "apt install graphviz", 2 }, { messages:match("apt install graphviz"), status })
  end)

  it("refuses an extension that promises a format which the subcommand lacks", function()
    for _, words in ipairs { { "graph", "a.png" }, { "frames", "b.SVG" } } do
      local _, messages, status = helper.rea(words[1], sample.path, "-o", helper.path(words[2]))
      assert.matches(words[2] .. ": no format", messages)
      assert.same({ 2 }, { status, (io.open(helper.path(words[2]))) })
    end
    helper.sh { helper.command, "frames", sample.path, "--format", "table", "-o", helper.path("b.svg") }
  end)

  it("fails when what a script or the help prints cannot be written", function()
    for _, line in ipairs { "%s --help >/dev/full", "echo 'print(1)' | %s run - >/dev/full" } do
      local _, messages, status = helper.run(line:format(rea))
      assert.same({ "rea: standard output", 2 }, { messages:match("^rea: [^:]*"), status })
    end
  end)

  it("writes a graph for each function, with safe names", function()
    helper.sh { helper.command, "graph", sample.hostile(), "--format", "dot", "--each", helper.path("each") }
    local listing = helper.sh { "ls", "-A", helper.path("each") }
    assert.equal("", (listing:gsub("[%w_-]+%.dot\n", "")))
    assert.equal(#helper.json("frames", sample.path).functions, select(2, listing:gsub("\n", "")))
  end)

  it("surveys each file in one line, bad ones too", function()
    local output, _, status = helper.rea("survey", helper.write("text", "hello"), sample.path)
    local bad, good = output:match("^(.-)\n(.-)\n$")
    assert.equal(2, status)
    assert.matches("text", helper.decode(bad).error)
    assert.same({ name = "buffer", frame = 1008 }, helper.decode(good).largest_frame)
  end)

  it("has colour only on a terminal, and not with NO_COLOR", function()
    local line = rea .. " frames " .. binary
    assert.matches("\27%[", on_terminal(line))
    assert.not_matches("\27", on_terminal("NO_COLOR=1 " .. line))
    assert.not_matches("\27", helper.sh(line))
  end)

  it("shows progress on a terminal once work has lasted a second, and wipes it", function()
    local script = helper.write("slow.lua", [[
      local progress = require("rea.terminal").progress() or function() end
      progress("early", 1, 4)
      os.execute("sleep 1.05")
      progress("late", 1, 2)]])
    assert.equal("\r\27[Klate 50%\r\27[K", on_terminal(rea .. " run " .. script))
  end)

  it("keeps names and paths from steering the terminal", function()
    for _, words in ipairs { { "frames" }, { "stack" }, { "graph" }, { "survey" }, { "frames", "\27[31m" } } do
      local output, messages = helper.rea(words[1], sample.hostile(), words[2])
      assert.not_matches("[\27\xff]", output .. messages)
    end
  end)

  it("is silent when its pipe closes, also where SIGPIPE is ignored", function()
    for _, trap in ipairs { "", "trap '' PIPE; " } do
      local line = "%s%s graph --format json \"$(command -v lua5.4)\" | true"
      assert.equal("", select(2, helper.run(line:format(trap, rea))))
    end
  end)
end)

describe("-o", function()
  local expected = helper.sh(rea .. " frames " .. binary)

  it("never overwrites an input, under any name", function()
    local input = helper.write("input", helper.read(sample.path))
    helper.sh { "ln", "-s", input, helper.path("soft") }
    helper.sh { "ln", input, helper.path("hard") }
    for _, name in ipairs { "input", "soft", "hard" } do
      assert_refused("is an input", "frames", input, "-o", helper.path(name))
    end
    assert.equal(helper.read(sample.path), helper.read(input))
    local hints = helper.write("kept.hints", "import puts 1\n")
    assert_refused("is an input", "stack", input, "--hints", hints, "-o", hints)
  end)

  it("leaves the old file, and no other, when a run fails", function()
    helper.sh { "mkdir", helper.path("folder") }
    local old = helper.write("folder/old", "precious")
    assert_refused("nothing", "graph", sample.path, "--focus", "nothing", "-o", old)
    -- The limit would also cut the counts of a coverage build short, so they go elsewhere.
    local _, messages, status = helper.run(
      ("trap '' XFSZ; ulimit -f 1; GCOV_PREFIX=%s GCOV_ERROR_FILE=/dev/null %s graph --format html %s -o %s"):format(
        helper.path("counts"), rea, binary, old))
    assert.same({ "rea: " .. old .. ": File too large\n", 2 }, { messages, status })
    assert.same({ "precious", "old\n" }, { helper.read(old), helper.sh { "ls", "-A", helper.path("folder") } })
  end)

  it("leaves the old file, and no other, on Ctrl-C", function()
    helper.sh { "mkdir", helper.path("stopped") }
    local old = helper.write("stopped/old", "precious")
    local script = helper.write("stopped.lua", [[
      require("rea.system").catch_interrupts(true)
      require("rea.output").write(arg[1], function(file)
        file:write("half"):flush()
        io.popen("kill -INT $PPID"):close()
        while true do end
      end)]])
    assert.same({ "", "", 130 }, { helper.rea("run", script, old) })
    assert.same({ "precious", "old\n" }, { helper.read(old), helper.sh { "ls", "-A", helper.path("stopped") } })
  end)

  it("reports a full disk", function()
    assert_refused("/dev/full: No space left", "frames", sample.path, "-o", "/dev/full")
    local _, messages, status = helper.run(("%s frames %s >/dev/full"):format(rea, binary))
    assert.same({ "rea: standard output: No space left on device\n", 2 }, { messages, status })
  end)

  it("names a path that cannot be written", function()
    assert_refused("nowhere/out: No such file", "frames", sample.path, "-o", helper.path("nowhere/out"))
    assert_refused("Is a directory", "frames", sample.path, "-o", helper.path(""))
  end)

  it("writes through a link, and keeps the permissions", function()
    local target = helper.write("target", "old")
    helper.sh(("chmod 640 %s; ln -s target %s"):format(target, helper.path("link")))
    helper.sh { helper.command, "frames", sample.path, "-o", helper.path("link") }
    assert.same({ expected, "640\n" }, { helper.read(target), helper.sh { "stat", "-c", "%a", target } })
  end)

  it("writes to a named pipe, and to standard output without losing what is there", function()
    local fifo, log = helper.path("fifo"), helper.write("log", "before\n")
    assert.equal(expected, helper.sh(("mkfifo %s; %s frames %s -o %s & cat %s"):format(fifo, rea, binary, fifo, fifo)))
    helper.sh(("%s frames %s -o /dev/stdout >>%s"):format(rea, binary, log))
    assert.equal("before\n" .. expected, helper.read(log))
  end)
end)
