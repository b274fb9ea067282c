-- What a trace reports. tests/spec/trace_behaviour_spec.lua checks that the program cannot tell.
local helper = require "support.helper"
local rea = require "rea"
local traced = require "support.traced"

local source = helper.read("tests/fixtures/trace/scenes.c")
local scenes = helper.compile("scenes.c", source, "gcc -O2 -pthread -fno-stack-clash-protection -z now")
local scenes32 = helper.compile("scenes.c", source, "gcc -O2 -m32 -pthread -fno-stack-clash-protection")
local deny = helper.compile("deny.c", helper.read("tests/fixtures/trace/deny.c"))

-- Returns the report, and what the program printed.
local function trace(...)
  local words = { helper.command, "trace", "-o", helper.path("run.json"), ... }
  local output = helper.sh("ulimit -c 0; ulimit -s 8192; " .. require("rea.shell").join(words))
  return helper.decode(helper.read(helper.path("run.json"))), output
end

local function where(records, wanted)
  local found = {}
  for _, record in ipairs(records) do
    local matches = true
    for key, value in pairs(wanted) do matches = matches and record[key] == value end
    if matches then found[#found + 1] = record end
  end
  return found
end

local function symbol(path, name)
  return ("0x%x"):format(tonumber(helper.sh { "nm", path }:match("(%x+) %a " .. name .. "\n"), 16))
end

local function assert_near(truth, peak) assert.is_true(math.abs(peak - truth) <= 4096, peak .. " for " .. truth) end

describe("rea trace", function()
  local signs = [[
.intel_syntax noprefix
.globl main
main: xor eax, eax
take: add rsp, -128
  call leaf
give: sub rsp, -128
  xor eax, eax
  ret
leaf: xor eax, eax
more: sub rsp, 0x40
less: add rsp, 0x40
  ret
.section .note.GNU-stack, "", @progbits
]]
  it("keeps the table's columns in line under a long instruction", function()
    local text = helper.sh { helper.command, "trace", "--all", "--", helper.compile("signs.s", signs, "gcc") }
    local column = text:find("function")
    assert.equal(column, text:match("[^\n]*ffff80[^\n]*"):find("main"))
    assert.equal(column, text:match("[^\n]*0x40 [^\n]*"):find("leaf"))
  end)

  for _, flags in ipairs { "-pie", "-no-pie", "-static" } do
    it("logs add rsp, -128 as 128 bytes, with " .. flags .. ", stripped or not", function()
      local path = helper.compile("signs.s", signs, "gcc " .. flags)
      local expected = {}
      for i, name in ipairs { "take", "more", "less", "give" } do
        expected[i] = { symbol(path, name), ({ 128, 64, -64, -128 })[i], ({ 136, 72, 8, 8 })[i] }
      end
      for _, is_stripped in ipairs { false, true } do
        if is_stripped then helper.sh { "strip", path } end
        local report, log = trace("--all", "--", path), {}
        for i, event in ipairs(report.adjustments) do log[i] = { event.site, event.bytes, event.height } end
        assert.same(expected, log)
        assert.equal("main", report.adjustments[1]["function"])
      end
    end)
  end

  for _, path in ipairs { scenes, scenes32 } do
    it("reports an alloca behind a pointer, its caller's target and the peak", function()
      local report, truth = trace("--", path, "big_alloca")
      local taken = where(report.adjustments, { ["function"] = "take", dynamic = true })[1]
      assert.is_true(taken.bytes >= 50000 and taken.bytes <= 50032 and not taken.budget_spent)
      assert.matches("^sub [er]sp, [er]", taken.instruction)
      assert.equal(1, #where(report.calls, { ["function"] = "late", target = symbol(path, "take") }))
      assert_near(tonumber(truth), report.peak)
      assert.same({ 0, "main", false }, { report.exit, report.static["function"], report.static.bounded })
    end)

    it("measures a peak that no breakpoint saw, and that wrote only zeros", function()
      local report, truth = trace("--", path, "unseen")
      assert_near(tonumber(truth), report.peak)
    end)

    it("measures each thread, on a stack that is used again", function()
      local threads = trace("--", path, "stacks").threads
      assert.equal(4, #threads)
      for i, frames in ipairs { 1, 10, 3 } do assert_near(frames * 20030 + 200, threads[i + 1].peak) end
    end)

    it("shows where a stack overflows", function()
      for scene, expected in pairs {
        overflow = { "endless", 0, 139 },
        overflow_at_once = { "take", 0, 139 },
        overflow_in_thread = { "endless", 1, 139 },
        overflow_in_libc = { "chatty", 0, 139 },
        overflow_caught = { "endless", 0, 11 },
      } do
        local report = trace("--", path, scene)
        local fault = report.fault
        assert.same(expected, { fault.caller_function or fault["function"], fault.thread, report.exit })
        assert.is_true(fault.overflow and report.peak > 8000000)
      end
    end)
  end

  it("tells a crash from an overflow", function()
    local report = trace("--", scenes, "crash")
    assert.same({ 11, "crash", false }, { report.signal, report.fault["function"], report.fault.overflow })
    assert.equal("late", trace("--", scenes, "call_null").fault.caller_function)
    assert.matches("ended by SIGSEGV\nstack overflow in endless at 0x",
      helper.sh(("ulimit -c 0; ulimit -s 1024; %s trace %s overflow"):format(helper.command, scenes)))
  end)

  it("stops once at a constant site, and says where a budget was spent", function()
    local report = trace("--budget", "50", "--", scenes, "hot")
    local taken = where(report.adjustments, { ["function"] = "take", dynamic = true })[1]
    assert.same({ 16 + 64 * 19 + 16, 70, true }, { taken.bytes, taken.stops, taken.budget_spent })
    local calls = where(report.calls, { ["function"] = "late" })
    assert.same({ 1, 51, true }, { #calls, calls[1].stops, calls[1].budget_spent })
    for _, constant in ipairs(where(report.adjustments, { dynamic = false })) do assert.equal(1, constant.stops) end
    assert.is_true(report.stops < 400)
  end)

  it("misses no event while threads race on its breakpoints", function()
    local counts = {}
    for _, event in ipairs(trace("--from", "late", "--", scenes, "race").adjustments) do
      if event["function"] == "take" and event.bytes > 8 then counts[event.thread] = (counts[event.thread] or 0) + 1 end
    end
    assert.same({ 100, 100, 100, 100, 100, 100, 100, 100 }, counts)
  end)

  it("logs only inside the named function, also when longjmp leaves it", function()
    local log = trace("--from", "dive", "--", scenes, "jumps").adjustments
    assert.same({ 18, 18 }, { #log, #where(log, { ["function"] = "dive" }) })
  end)

  it("logs what a step through every instruction sees", function()
    if helper.instrumented then return end
    for _, scene in ipairs { "big_alloca", "jumps", "coroutine" } do
      local _, steps = helper.run { helper.build .. "/example_tracer", "main", scenes, scene }
      local expected, log = {}, {}
      for site, bytes, foreseen in steps:gmatch("(0x%x+) +(%S+) +(%S+)[^\n]*") do
        assert.is_true(foreseen == "varies" or foreseen == bytes)
        expected[#expected + 1] = site .. " " .. bytes
      end
      for i, event in ipairs(trace("--all", "--", scenes, scene).adjustments) do
        log[i] = event.site .. " " .. event.bytes
      end
      assert.is_true(#log > 10)
      assert.same(expected, log)
      -- Without the log, the same sites are reported.
      local sites = helper.by("site", trace("--", scenes, scene).adjustments)
      for _, step in ipairs(expected) do assert.truthy(sites[step:match("%S+")], step) end
    end
  end)

  it("follows exec, from a script and from another thread", function()
    local script = helper.write("wrapper", ("#!/bin/sh\nexec %s execs %s big_alloca\n"):format(scenes, scenes32))
    helper.sh { "chmod", "+x", script }
    local report, truth = trace("--", script)
    assert.equal(1, #where(report.calls, { module = scenes32:match("[^/]*$"), target_function = "take" }))
    assert_near(tonumber(truth), report.peak)
  end)

  it("traces libraries that come and go at the same address", function()
    local plugins = {}
    for i, extra in ipairs { 0, 1024 } do
      plugins[i] = helper.compile("plug.c", ([[int plug(int n) {
        volatile char *p = __builtin_alloca(n + %d); return *p = 1; }]]):format(extra),
        "gcc -O2 -shared -fPIC -fno-stack-clash-protection")
    end
    local names = { plugins[1]:match("[^/]*$"), plugins[2]:match("[^/]*$") }
    local report = trace("--", scenes, "plugins", plugins[1], plugins[2])
    local calls = where(report.calls, { target_function = "plug" })
    assert.same(names, { calls[1].target_module, calls[2].target_module })
    assert.same({}, where(report.adjustments, { ["function"] = "plug" }))
    report = trace("--libs", "--from", "plug", "--", scenes, "plugins", plugins[1], plugins[2], plugins[1])
    local sizes = {}
    for _, event in ipairs(where(report.adjustments, { dynamic = true })) do
      if event.bytes > 0 then sizes[#sizes + 1] = event.module .. " " .. event.bytes // 1000 end
    end
    assert.same({ names[1] .. " 7", names[2] .. " 8", names[1] .. " 7" }, sizes)
  end)

  it("sees through a retpoline", function()
    local path = helper.compile("a.c", [[int f(void) { return 0; } int (*volatile p)(void) = f;
      int main(void) { return p() * 2; }]], "gcc -O2 -fcf-protection=none -mindirect-branch=thunk")
    assert.equal(1, #where(trace("--", path).calls, { ["function"] = "main", target = symbol(path, "f") }))
  end)

  it("refuses what it cannot do before anything runs", function()
    for expected, words in pairs {
      ["no%-such%-program: cannot be run: No such file"] = { "--", "no-such-program" },
      ["cannot be run: Permission denied"] = { "--", helper.write("plain", "") },
      ["no function is named 'tale'.*take"] = { "--from", "tale", "--", scenes, "echo" },
      ["printf is in a library"] = { "--from", "printf", "--", scenes, "echo" },
      ["/absent/run.json: No such file"] = { "-o", helper.path("absent/run.json"), "--", scenes, "echo" },
      ["is an input"] = { "-o", scenes, "--", scenes, "echo" },
    } do
      local output, messages, status = helper.rea("trace", table.unpack(words))
      assert.matches(expected, messages)
      assert.same({ "", 2 }, { output, status })
    end
  end)

  it("leaves the words after the program to it, with no -- too", function()
    local report, output = trace("--budget=5", "--threads", "1", "echo", "--all", "-o", "--", "x")
    assert.same({ false, "--all -o -- x\n" }, { report.all, output })
  end)

  it("says so where ptrace is forbidden", function()
    if helper.instrumented then return end -- LeakSanitizer needs ptrace itself
    local output, messages, status = helper.run { deny, "101", helper.command, "trace", scenes, "echo" }
    assert.matches("ptrace is forbidden", messages)
    assert.same({ "", 2 }, { output, status })
  end)

  it("measures threads where clone3 is refused, and paints no heap", function()
    local function run(scene)
      local output = helper.sh { deny, "435", helper.command, "trace", "--format", "json", scenes, scene }
      return helper.decode(output:match("{.*")).threads, output
    end
    for i, frames in ipairs { 1, 10, 3 } do assert_near(frames * 20030 + 200, run("stacks")[i + 1].peak) end
    local threads, output = run("heap_stack")
    assert.matches("\n0 changed", output)
    assert.is_false(threads[2].measured)
  end)
end)

describe("rea.trace", function()
  it("gives events to a callback, or keeps them", function()
    local seen = {}
    local function note(event) seen[#seen + 1] = { event.kind, event.site, event.bytes, event.height } end
    local streamed <close> = assert(rea.trace({ scenes, "quiet" }, { all = true, on_event = note }))
    local kept <close> = assert(rea.trace({ scenes, "quiet" }, { all = true }))
    local first = seen
    seen = {}
    for _, event in ipairs(kept:events()) do note(event) end
    assert.same(first, seen)
    assert.same({ 0, 103, "take", 1 }, { #streamed:events(), kept.exit, kept:calls()[1].target_name, #kept:threads() })
    assert.equal(kept.peak, kept:threads()[1].peak)
    assert.is_true(kept:modules()[1].is_traced and #kept:adjustments() > 4)
    assert.matches("^trace: exit status 103", tostring(kept))
  end)

  it("kills the program when the callback stops or fails", function()
    assert.matches("interrupted", select(2, rea.trace({ scenes, "race" }, { on_event = function(event)
      return event.thread < 5
    end })))
    assert.error_matches(function()
      rea.trace({ scenes, "echo" }, { on_event = function() error("mine") end })
    end, "mine")
    assert.error_matches(function()
      rea.trace({ scenes, "echo" }, { on_event = function() rea.trace { "true" } end })
    end, "during another")
    assert.equal("", helper.run("grep -ls '" .. scenes:gsub(".$", "[%0]") .. "' /proc/[0-9]*/cmdline"))
  end)

  it("leaves other children to their owner", function()
    local other = assert(io.popen("exit 9"))
    assert.equal(0, rea.trace { "sleep", "0.05" }.exit)
    assert.equal(9, select(3, other:close()))
  end)
end)

describe("a saved trace", function()
  local saved = helper.path("saved.json")
  setup(function() helper.sh { helper.command, "trace", "--save", saved, "--", scenes, "big_alloca" } end)

  it("adds observed edges to graph, path and stack, and bounds nothing", function()
    local graph = helper.json("graph", scenes, "--trace", saved, "--trace", saved)
    local observed = where(graph.calls, { kind = "observed" })
    assert.same({ 1, "late", "take" },
      { #observed, graph.functions[observed[1].from + 1].name, graph.functions[observed[1].to + 1].name })
    local path = helper.json("path", scenes, "--from", "late", "--to", "take", "--trace", saved).path
    assert.equal("observed", path[2].kind)
    local root = helper.json("stack", scenes, "--from", "late", "--trace", saved).roots[1]
    assert.is_false(root.bounded)
    assert(root.depth > helper.json("stack", scenes, "--from", "take").roots[1].depth)
  end)

  it("makes a target in a library an import, or finds it there", function()
    local path = helper.compile("a.c", [[#include <stdlib.h>
      int (*volatile p)(int) = abs; int main(void) { return p(0) * 2; }]])
    local run <close> = assert(rea.trace { path })
    for _, libs in ipairs { false, true } do
      local program <close> = assert(assert(rea.open(path, { libs = libs })):add_trace(run))
      local call = where(program:find("main"):calls(), { kind = "observed" })[1]
      assert.same({ "abs", not libs }, { call.to.name, call.to.is_import })
    end
  end)

  it("is taken for a stripped copy, and after another tool has written it again", function()
    helper.sh { "strip", scenes, "-o", helper.path("copy") }
    local again = require("dkjson").encode(require("dkjson").decode(helper.read(saved), 1, require("dkjson").null),
      { indent = true })
    local path = helper.write("again.json", "\239\187\191" .. again:gsub("\n", "\r\n"):gsub("scenes", "\\u0073cenes"))
    assert.equal(1, #where(helper.json("graph", helper.path("copy"), "--trace", path).calls, { kind = "observed" }))
  end)

  it("is refused when it is of another build or version, or damaged", function()
    local text = helper.read(saved)
    local patched = helper.write("patched", (helper.read(scenes):gsub("it goes on", "it goes up")))
    for _, case in ipairs {
      { scenes32, text, "another build" },
      { patched, text, "another build" },
      { scenes, text:gsub('"version":1', '"version":2'), "version 2" },
      { scenes, text:sub(1, -20), "cut off" },
      { scenes, text:gsub('"target":"0x', '"target":"'), 'proper "target"' },
      { scenes, text:gsub('"module_id":0', '"module_id":7'), "module that the trace lacks" },
      { scenes, "peak: 8 bytes\n", "not a saved trace" },
      { scenes, "", "not a saved trace" },
    } do
      local output, messages, status = helper.rea("stack", case[1], "--trace", helper.write("bad.json", case[2]))
      assert.matches("bad.json: .*" .. case[3], messages)
      assert.same({ "", 2 }, { output, status })
    end
  end)
end)

describe("a real run under --all", function()
  local scanner = helper.write("a.l", "%%\nab+ return 1;\n")
  local words = helper.write("words", ("pear\napple\nfig\n"):rep(20))
  for _, command in ipairs {
    { "lua5.4", "-e", "local t = {} for w in ('b a c'):gmatch('%a') do t[#t + 1] = w end table.sort(t) pcall(error)" },
    { "flex", "-o", helper.path("a.c"), scanner },
    { "sort", "-o", helper.path("sorted"), words, libs = true },
    { "bash", "--norc", "-c", "f() { local x=$(($1 * 2)); }; f 1" },
    { scenes32, "quiet", libs = true },
  } do
    it("of " .. command[1]:match("[^/]*$") .. " keeps to its static frames and its graph", function()
      if helper.instrumented and command[1] ~= "lua5.4" then return end
      local problems, heights, calls = traced.check(command, command.libs)
      assert.same({}, problems)
      assert.is_true(heights > 10 and (calls > 0 or command[1] == "flex"))
    end)
  end
end)
