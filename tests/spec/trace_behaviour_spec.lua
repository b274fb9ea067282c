-- A traced program does what it does untraced, and nothing is left behind whatever happens to rea.
local helper = require "support.helper"
local join = require("rea.shell").join

local source = helper.read("tests/fixtures/trace/scenes.c")
local builds = {
  { "x86-64", helper.compile("scenes.c", source, "gcc -O2 -pthread") },
  { "i386", helper.compile("scenes.c", source, "gcc -O2 -m32 -pthread") },
  { "static and stripped", helper.compile("scenes.c", source, "gcc -O0 -DSTATIC -static -s -pthread") },
}
local scenes = builds[1][2]
local report = helper.path("report.json")

-- `cat` waits for every process that still holds the output.
local function run(before, words)
  local line = "ulimit -c 0; %s; printf 'some input' | %s 3>&1 2>/dev/null | cat"
  return (helper.run(line:format(before or ":", join(words))))
end

local function assert_same_run(command, options, before)
  local status = helper.path("status")
  local expected = run(before, { "sh", "-c", '(exec "$@" 2>&3); echo $? >"$0"', status, table.unpack(command) })
  local words = { helper.command, "trace", "-o", report, table.unpack(options) }
  table.move({ "--", table.unpack(command) }, 1, #command + 1, #words + 1, words)
  os.remove(report)
  assert.equal(expected, run(before, { "sh", "-c", '(exec "$@" 2>&3)', status, table.unpack(words) }))
  assert.equal(tonumber(helper.read(status)), helper.decode(helper.read(report)).exit)
end

describe("a traced program", function()
  for i, build in ipairs(builds) do
    for _, scene in ipairs {
      "race", "heap_stack", "traps", "storm", "stops", "forks", "vforks", "orphans", "headless", "abrupt", "jumps",
      "coroutine", "undumpable", "traps_in_threads",
    } do
      if i == 1 or not helper.instrumented then
        it(("behaves the same in %s, %s"):format(scene, build[1]), function()
          assert_same_run({ build[2], scene }, {})
          assert_same_run({ build[2], scene }, { "--all" })
          if i < 3 and (scene == "traps" or scene == "vforks") then
            assert_same_run({ build[2], scene }, { "--all", "--libs" })
          end
        end)
      end
    end
  end

  it("gets its arguments, environment and streams, and no other descriptor", function()
    assert_same_run({ scenes, "echo", "", "two words", "--all", "-o", "--", "\xff" }, {})
  end)

  it("keeps the signals that it was started with ignored", function()
    local script = "kill -TRAP $$; kill -QUIT $$; kill -INT $$; grep 'Sig[BI]' /proc/self/status"
    assert_same_run({ "sh", "-c", script }, {}, "trap '' TRAP QUIT INT")
  end)

  it("gets the processor's results from the instructions that the tracer executes", function()
    local forms = helper.compile("forms.s", helper.read("tests/fixtures/trace/forms.s"), "gcc")
    assert.is_true(#helper.sh { forms } > 450)
    assert_same_run({ forms }, { "--all" })
    assert_same_run({ forms }, {})
  end)

  it("throws and catches", function()
    local path = helper.compile("throw.cpp", [[
      extern "C" int printf(const char *, ...);
      struct Note { int n; ~Note() { printf("~%d ", n); } };
      struct Base { virtual int dive(int) = 0; };
      struct Diver : Base { int dive(int n) { Note note{n}; if (!n) throw 7; return dive(n - 1) + 1; } } diver;
      Base *volatile base = &diver;
      int main() { for (int i = 0; i < 3; i++) try { base->dive(i); } catch (int n) { printf("%d\n", n); } }
    ]], "g++ -O1")
    for _, options in ipairs { { "--libs" }, { "--all" }, { "--from", "Diver::dive" } } do
      assert_same_run({ path }, options)
    end
    local log = helper.decode(helper.read(report)).adjustments
    for _, event in ipairs(log) do assert.equal("Diver::dive(int)", event.demangled) end
    assert.is_true(#log > 5)
  end)

  it("can read a table that lies in its code", function()
    local path = helper.compile("table.s", [[
      .globl main
      main: movzbl table(%rip), %eax; lea table(%rip), %rcx; add 1(%rcx), %al; ret
      .p2align 4
      table: .byte 0x55, 0x5d, 0xc3
      .section .note.GNU-stack, "", @progbits
    ]], "gcc -s")
    assert_same_run({ path }, {})
  end)
end)

describe("when rea is interrupted", function()
  local driver = helper.compile("interrupt.c", helper.read("tests/fixtures/trace/interrupt.c"), "gcc", "-lutil")
  local function interrupt(how, ...)
    os.remove(report)
    return helper.sh { driver, how, helper.command, "trace", "--all", "-o", report, "--", scenes, "forever", ... }
  end
  local function reported() return helper.decode(helper.read(report)).exit end

  it("by Ctrl-C, the program gets it once and there is a report", function()
    assert.matches("rea: 130, program: gone\n$", interrupt("terminal"))
    assert.equal(130, reported())
    assert.matches("^[^t]*tidied 4%s+rea: 0, program: gone\n$", interrupt("terminal", "tidy"))
    assert.equal(0, reported())
  end)

  it("by Ctrl-Z, the program's handler runs before the job stops", function()
    assert.matches("^stopped: 1\n.*tidied 4%s+rea: 0, program: gone\n$", interrupt("suspend", "tidy"))
  end)

  it("by a signal for it alone, the program is told, or in the end killed", function()
    assert.matches("rea: 130, program: gone\n$", interrupt("2"))
    assert.matches("tidied 17%s+rea: 0, program: gone\n$", interrupt("15", "tidy"))
    assert.matches("rea: 143, program: gone\n$", interrupt("15", "stubborn"))
    assert.equal(137, reported())
  end)

  it("by SIGKILL, the program dies with it", function()
    assert.matches("rea: 137, program: gone\n$", interrupt("9", "stubborn"))
    assert.matches("rea: 137, program: gone\n$", interrupt("9"))
  end)

  it("in a script, the program is killed and the script ends", function()
    local script = helper.write("script.lua", 'rea.trace({ arg[1], "forever", "stubborn" }) print("went on")')
    assert.matches("^[^w]*rea: 130, program: gone\n$", helper.sh { driver, "2", helper.command, "run", script, scenes })
  end)
end)
