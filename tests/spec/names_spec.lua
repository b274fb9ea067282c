-- New names for functions: giving, saving, reading back and exporting them.

local helper = require "support.helper"
local rea = require "rea"

local source = [[
__attribute__((noinline)) static int step(int x) { volatile int y = x; return y * FACTOR; }
int main(int count, char **words) { return step(count) == 0; }
]]

local function build(name, flags)
  local path = helper.compile(name .. ".c", source, "gcc -O1 " .. flags)
  local address = tonumber(helper.sh { "nm", path }:match "(%x+) t step", 16)
  helper.sh { "strip", path }
  return path, address
end

local function names_for(path, address, name)
  local program <close> = assert(rea.open(path))
  program:function_at(address).name = name
  return assert(program:write_names())
end

local path, address = build("named", "-DFACTOR=3")

describe("a new name", function()
  it("finds its function, and shows in reports", function()
    local program <close> = assert(rea.open(path))
    local step, main = program:function_at(address), assert(program:find("main"))
    local depth = main:depth()
    step.name = "first"
    assert.equal(step, program:find("first"))
    step.name = "my step"
    assert.is_nil((program:find("first")))
    assert.equal(step, program:find("my step"))
    assert.matches("call my step\n", main:listing())
    assert.matches(" my step\n", program:write_frames())
    assert.equal("my step", depth:path()[2].fn.name)
  end)

  it("leaves the function's symbol in use", function()
    local program <close> = assert(rea.open("/usr/bin/lua5.4"))
    local f = assert(program:find("lua_rotate"))
    f.name = "rotate"
    assert.same({ f, f }, { program:find("rotate"), (program:find("lua_rotate")) })
  end)

  it("is one line, and not for an import", function()
    local program <close> = assert(rea.open(path))
    local step = program:function_at(address)
    for _, name in ipairs { "", " x", "a\nb", "a\0b" } do
      assert.error_matches(function() step.name = name end, "a name is one line")
    end
    assert.error_matches(function() step.frame = 3 end, "only the name")
    assert.error_matches(function() program:imports()[1].name = "x" end, "is an import")
  end)
end)

describe("a file of names", function()
  for kind, flags in pairs { ["a build id"] = "", ["no build id"] = "-Wl,--build-id=none" } do
    it("is read back, and refused for another build, with " .. kind, function()
      local own, at = build("own" .. #flags, "-DFACTOR=3 " .. flags)
      local names = helper.write("names.txt", names_for(own, at, "triple"))
      assert.equal(("0x%x"):format(at),
        helper.by("name", helper.json("frames", own, "--map", names).functions).triple.address)
      local _, message, status =
        helper.rea("frames", (build("other" .. #flags, "-DFACTOR=5 " .. flags)), "--map", names)
      assert.matches("names.txt: it belongs to another build", message)
      assert.equal(2, status)
    end)
  end

  it("of version 1 opens", function()
    local fixed = helper.compile("fixed.s", ".globl _start\n_start: call 1f\nhlt\n1: ret\n",
      "gcc -nostdlib -static -s -Wl,--build-id=none,-Ttext=0x401000")
    local hash = 0xcbf29ce484222325
    for _, byte in ipairs { 0xe8, 1, 0, 0, 0, 0xf4, 0xc3 } do hash = (hash ~ byte) * 0x100000001b3 end
    local map = helper.write("stored.txt",
      ("rea names 1\nbuild code-%016x fixed\n0x401006 nothing at all\n"):format(hash))
    local program <close> = assert(rea.open(fixed, { map = map }))
    assert.equal("nothing at all", program:function_at(0x401006).name)
  end)

  it("keeps what does not fit the program in hand", function()
    local text = names_for(path, address, "triple") .. "0x3 no function\nbuild 0123 libgone.so\n0x1000 elsewhere\n"
    local program <close> = assert(rea.open(path, { map = helper.write("kept.txt", text) }))
    assert.equal(text, program:write_names())
  end)

  it("holds the new names of libraries", function()
    local program <close> = assert(rea.open(path, { libs = true }))
    program:find("qsort").name = "sort things"
    local again <close> = assert(rea.open(path, { libs = true, map = helper.write("libs.txt", program:write_names()) }))
    assert.equal("sort things", again:find("qsort").name)
  end)

  it("may be saved by any editor", function()
    local text = "\xef\xbb\xbf# mine\n\n"
      .. names_for(path, address, "triple"):gsub("\n", " \r\n\t"):gsub("(0x%x+) ", "%1\t ")
    local program <close> = assert(rea.open(path, { map = helper.write("edited.txt", text) }))
    assert.equal("triple", program:function_at(address).name)
  end)

  it("says which line is wrong", function()
    for text, message in pairs { ["rea names 2\n"] = "line 1: this rea reads only version 1",
      ["rea names 1\n0x10 a\n"] = "line 2: a `build` line",
        ["rea names 1\nbuild 12 a\n\nstep\n"] = "line 4: expected" } do
      assert.matches("bad.txt: " .. message, select(2, rea.open(path, { map = helper.write("bad.txt", text) })))
    end
  end)

  it("is refused rather than lose the names of an object", function()
    local program <close> =
      assert(rea.open { path, helper.compile("part.c", "int part(void) { return 1; }", "gcc -c") })
    program:find("part").name = "piece"
    assert.matches("cannot be saved", select(2, program:write_names()))
  end)
end)

describe("exported names", function()
  local function export(tool, file, names) return (helper.rea("run", "scripts/export_names.lua", tool, file, names)) end

  for i, flags in ipairs { "", "-no-pie", "-m32" } do
    it("load in gdb, for a build with " .. (flags == "" and "the defaults" or flags), function()
      local file, at = build("debugged" .. i, "-DFACTOR=3 " .. flags)
      local symbols = helper.write("names.sym",
        export("gdb", file, helper.write("gdb.txt", names_for(file, at, "triple"))))
      local output =
        helper.sh { "gdb", "-nx", "-batch", "-e", file, "-s", symbols, "-ex", "break triple", "-ex", "run" }
      assert.matches("\nBreakpoint 1, 0x%x+ in triple %(%)", output)
    end)
  end

  it("stay text in the scripts for other tools", function()
    local names = helper.write("odd.txt", names_for(path, address, 'a"; !rm `x`'))
    local hex = ("0x%x"):format(address)
    assert.matches("\na____rm__x_ " .. hex .. " f\n", export("ghidra", path, names))
    assert.matches("\naf a____rm__x_ " .. hex .. "\n", export("radare2", path, names))
    assert.matches("set_name%(" .. hex .. ', "a____rm__x_", SN_NOWARN', export("ida", path, names))
  end)
end)
