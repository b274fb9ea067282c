local helper = require "support.helper"
local sample = require "support.sample"

local function script(name, ...) return helper.rea("run", "scripts/" .. name .. ".lua", ...) end

describe("the scripts", function()
  it("list the largest frames", function()
    assert.matches("^[^\n]*\n +1008  static +1  buffer\n +208  static +0  unused\n",
      (script("largest_frames", sample.path)))
  end)

  it("list recursion", function()
    assert.equal("64 bytes a round, in a group of 1:\n  walk -> walk\n", (script("recursion", sample.path)))
  end)

  it("list who reaches an import", function()
    assert.matches("^  1  report %-> puts\n  2  main %-> report\n", (script("who_reaches", "puts", sample.path)))
  end)

  it("list dead functions", function()
    local output = script("dead_functions", sample.path)
    assert.matches(" unused ", output)
    assert.not_matches("on_event", output)
    assert.not_matches("buffer", output)
  end)

  it("show what grew between two builds", function()
    local grown = helper.compile("grown.s", sample.source:gsub("buffer, 1000", "buffer, 2008"), "gcc")
    local output, _, status = script("stack_growth", sample.path, grown)
    assert.matches("buffer: frame 1008 %-> 2016, depth 1008 %-> 2016\n.*parse: frame 112 %-> 112, depth 1120 %-> 2128",
      output)
    assert.equal(1, status)
    assert.same({ "", "", 0 }, { script("stack_growth", grown, sample.path) })
  end)

  it("say in one line what is wrong with a file", function()
    local bad = helper.write("bad.txt", "no binary\n")
    for _, words in ipairs { { "largest_frames", bad }, { "recursion", bad }, { "dead_functions", bad },
      { "who_reaches", "puts", bad }, { "stack_growth", sample.path, bad } } do
      local _, messages, status = script(table.unpack(words))
      assert.matches("^rea: [^\n]*bad.txt: [^\n]+\n$", messages)
      assert.equal(2, status)
    end
  end)

  if helper.instrumented then return end

  it("find the module from the root of the checkout with no environment, whichever version `lua` is", function()
    local path = helper.write("it's.lua", "local v = require('rea').version print(_VERSION, v, ...) os.exit(3)")
    for _, lua in ipairs { "lua5.4", helper.which("lua"), helper.which("lua5.1") } do
      local output, _, status = helper.run { "env", "-i", "PATH=" .. os.getenv("PATH"), lua, path, "a 'b'" }
      assert.same({ "Lua 5.4\t" .. require("rea").version .. "\ta 'b'\n", 3 }, { output, status })
      output = helper.sh(("echo 'print(_VERSION, rea.decode ~= nil)' | %s -i -l rea"):format(lua))
      assert.matches("Lua 5.4\ttrue", output)
    end
  end)
end)
