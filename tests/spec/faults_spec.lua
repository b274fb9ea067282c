-- Each program in tests/faults is written to draw a false proof, and must meet its `expect:` lines.

local expectations = require "support.expectations"
local rea = require "rea"

describe("the program", function()
  for _, path in ipairs(expectations.programs("tests/faults/*")) do
    it(path:match("[^/]*$"), function()
      local output = expectations.build(path)
      local program <close> = assert(rea.open(output))
      local function find(name) return (program:find(name)) end
      assert.same({}, expectations.unmet(path, { program = program, path = output, find = find }))
    end)
  end
end)
