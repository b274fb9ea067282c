local helper = require "support.helper"
local rea = require "rea"
local sample = require "support.sample"

local function names(functions)
  local list = {}
  for i, f in ipairs(functions) do list[i] = f.name end
  return list
end

describe("the module", function()
  local program
  before_each(function() program = assert(rea.open(sample.path)) end)
  after_each(function() program:close() end)

  describe("opening", function()
    it("returns nil and a message that names a bad file", function()
      for _, path in ipairs { helper.path("missing"), helper.write("empty", ""), helper.write("text", "hello\n") } do
        local result, message = rea.open(path)
        assert.is_nil(result)
        assert.matches(path, message, 1, true)
      end
    end)

    it("raises for bad arguments", function()
      assert.error_matches(function() rea.open() end, "string expected")
      assert.error_matches(function() rea.open { 1 } end, "item 1 must be a string")
      assert.error_matches(function() rea.open(sample.path, { thread = 1 }) end, "unknown option 'thread'")
      assert.error_matches(function() rea.open(sample.path, { threads = -1 }) end, "whole number")
      assert.error_matches(function() rea.open_code("\xc3", 0, 16) end, "32 or 64")
      assert.error_matches(function() program.functions(io.stdout) end, "rea.Program expected")
      assert.error_matches(function() program:write_frames { to = "file" } end, "'to' must be a file or a function")
      assert.error_matches(function() program:write_frames { format = "xml" } end, "unknown format 'xml'")
    end)

    it("takes memory and raw code", function()
      local copy <close> = assert(rea.open_memory(helper.read(sample.path), "copy"))
      assert.equal("copy", copy:find("main").module.name)
      local code <close> = assert(rea.open_code("\x55\x83\xec\x10\x83\xc4\x10\x5d\xc3", 0x1000, 32))
      assert.equal(24, code:find(0x1000).frame)
    end)
  end)

  describe("functions", function()
    it("have their fields", function()
      local f = program:find("shape::area")
      assert.same({ "_ZN5shape4areaEi", "shape::area(int)", 48, "static", true },
        { f.name, f.demangled, f.frame, f.kind, f.returns })
      assert.equal(sample.address(f.name), f.address)
      assert.equal(("shape::area(int) (0x%x, frame 48)"):format(f.address), tostring(f))
      assert.is_nil(program:find("puts").address)
      assert.is_true(helper.by("name", program:imports()).puts.is_import)
      assert.is_nil(helper.by("name", program:functions()).puts)
    end)

    it("are one value however they are found", function()
      local f = program:find("buffer")
      local seen = { [f] = true }
      assert.is_true(seen[program:function_at(f.address + 1)])
      assert.is_true(seen[program:find(f.address)])
      assert.is_true(seen[program:find_all("buffer")[1]])
      assert.is_true(seen[program:find("parse"):calls()[2].to])
    end)

    it("list callers and callees once, and calls each time", function()
      local parse, buffer = program:find("parse"), program:find("buffer")
      assert.same({ "_ZN5shape4areaEi", "buffer" }, names(parse:callees()))
      assert.same({ "parse" }, names(buffer:callers()))
      assert.equal(2, #buffer:incoming_calls())
      assert.is_true(parse:calls()[2] == buffer:incoming_calls()[1])
      assert.is_false(parse:calls()[3] == buffer:incoming_calls()[1])
      assert.same({ "call", 112 }, { parse:calls()[1].kind, parse:calls()[1].height })
    end)

    it("are suggested for a mistyped name", function()
      local result, message = program:find("prase")
      assert.is_nil(result)
      assert.matches("parse", message)
    end)

    it("of another program are refused", function()
      local other <close> = assert(rea.open(sample.path))
      assert.error_matches(function() program:path("main", other:find("parse")) end, "another program")
    end)
  end)

  describe("questions", function()
    it("give depths with their paths and reasons", function()
      local depth = program:find("parse"):depth()
      assert.same({ 1120, true }, { depth.bytes, depth.bounded })
      assert.same({ "buffer", 1008 }, { depth:path()[2].fn.name, depth:path()[2].bytes })
      local reasons = helper.by("kind", program:find("main"):depth():reasons())
      assert.equal("puts", reasons.import.import.name)
      assert.equal("dispatch", reasons.open_call.fn.name)
      assert.equal(64, reasons.recursion.cycle.bytes)
    end)

    it("take hints and a limit", function()
      local stack = assert(program:stack { from = { "report" }, hints = "import puts 500", limit = 515 })
      assert.same({ 516, true, true }, { stack:roots()[1].bytes, stack:roots()[1].bounded, stack.fails })
      assert.matches("mine", select(2, program:stack { hints = "import nothing 1", hints_name = "mine" }))
    end)

    it("tell proven from possible", function()
      assert.equal("proven", program:path("main", "puts").reach)
      assert.equal("possible", program:path("dispatch", "on_event").steps[1].kind)
      assert.is_nil(program:path("parse", "main").reach)
      assert.truthy(helper.by("name", program:find("dispatch"):open_calls()[1]:targets()).on_event)
      assert.equal(sample.address("handler"), program:find("on_event"):references()[1].address)
      assert.is_nil(program:reachable()[program:find("unused")])
      assert.equal("proven", program:reachable("main")[program:find("buffer")])
      assert.same({ "walk" }, names(program:cycles()[1].members))
    end)
  end)

  describe("a graph of one's own", function()
    it("keeps its functions valid while it grows, and its depths current", function()
      local graph <close> = rea.new_graph()
      local first = graph:add_function { name = "first", frame = 32, module = graph:add_module("mine") }
      assert.equal(32, first:depth().bytes)
      for i = 1, 200 do
        local f = graph:add_function { name = "f" .. i, frame = i }
        for _ = 1, 2 do graph:add_call(first, f, { site = i }) end
      end
      assert.same({ "mine", 232, 200 }, { first.module.name, first:depth().bytes, #first:callees() })
    end)
  end)

  describe("lifetimes", function()
    it("let a child keep its program alive", function()
      local call = assert(rea.open(sample.path)):find("main"):calls()[1]
      collectgarbage()
      collectgarbage()
      assert.equal("parse", call.to.name)
    end)

    it("end with a clear error", function()
      local f, stack, path = program:find("main"), program:stack(), program:path("main", "parse")
      program:close()
      program:close()
      assert.error_matches(function() return f.name end, "closed rea.Program")
      assert.error_matches(function() return program:functions() end, "closed rea.Program")
      assert.error_matches(function() return stack:roots() end, "closed")
      assert.error_matches(function() return path.steps end, "closed")
      assert.equal("rea.Function (closed)", tostring(f))
    end)
  end)

  describe("callbacks", function()
    it("pass their errors on, and leave the program usable", function()
      local problem, fails = {}, false
      local p <close> = assert(rea.open(sample.path, { progress = function() assert(not fails, problem) end }))
      fails = true
      assert.is_false((pcall(p.functions, p)))
      fails = false
      assert.equal(problem, select(2, pcall(p.write_frames, p, { to = function() error(problem) end })))
      assert.equal(32, p:find("main").frame)
    end)

    it("stop the work by returning false", function()
      local goes_on = true
      local p <close> = assert(rea.open(sample.path, { progress = function() return goes_on end }))
      goes_on = false
      assert.is_nil((p:analyze()))
    end)

    it("cannot close or reenter the program", function()
      assert.error_matches(function() program:write_frames { to = function() program:close() end } end, "busy")
      assert.error_matches(function() program:write_frames { to = function() program:calls() end } end, "busy")
    end)

    it("get the same text as a string or a file does", function()
      local pieces, file <close> = {}, io.tmpfile()
      assert(program:write_graph { format = "dot", to = function(piece) pieces[#pieces + 1] = piece end })
      assert(program:write_graph { format = "dot", to = file })
      file:seek("set")
      assert.equal(program:write_graph { format = "dot" }, table.concat(pieces))
      assert.equal(table.concat(pieces), file:read("a"))
    end)
  end)

  describe("demangling", function()
    it("agrees with c++filt", function()
      for _, name in ipairs { "i", "_Z", "_ZN3foo3barEPKc", "_ZN1a900" .. ("x"):rep(900) .. "Ev" } do
        assert.equal(helper.sh({ "c++filt", name }):match("[^\n]*"), rea.demangle(name))
      end
    end)

    it("leaves a name alone whose text would double with each few bytes", function()
      local name = "_Z1f1pIiiE"
      for digit in ("0123456789ABCDEFGHIJKLMNOPQRSTUVWX"):gmatch(".") do
        name = name .. ("S_IS%s_S%s_E"):format(digit, digit)
      end
      assert.matches("p<p<int, int>, p<int, int> >", rea.demangle(name:sub(1, 20)), 1, true)
      assert.equal(name, rea.demangle(name))
    end)
  end)
end)
