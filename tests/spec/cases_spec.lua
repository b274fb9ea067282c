-- Each program in tests/cases must meet its `expect:` lines: with its symbols, and again, by address, once stripped.

local expectations = require "support.expectations"
local helper = require "support.helper"
local rea = require "rea"

describe("the case", function()
  for _, path in ipairs(expectations.programs("tests/cases/*.s")) do
    it(path:match("([^/]*)%.s$"), function()
      local output = expectations.build(path)
      local program <close> = assert(rea.open(output))
      local function by_name(name) return (program:find(name)) end
      assert.same({}, expectations.unmet(path, { program = program, path = output, find = by_name }))
      if helper.read(path):match("# build: [^\n]* %-c ") then return end

      local bare = output .. ".bare"
      helper.sh { "llvm-strip", "-o", bare, output }
      local stripped <close> = assert(rea.open(bare))
      local functions = helper.by("address", stripped:functions())
      local function by_address(name)
        local fn = program:find(name)
        return fn and (fn.is_import and stripped:find(name) or functions[fn.address])
      end
      assert.same({}, expectations.unmet(path, { program = stripped, path = bare, find = by_address }))
    end)
  end
end)
