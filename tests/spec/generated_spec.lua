-- A sample of the generated programs: no run may contradict a proof. `./dev measure generated` checks 5,000.
local expectations = require "support.expectations"
local helper = require "support.helper"
local runs = require "support.generated.runs"
local source = require "support.generated.source"

local SEEDS = helper.instrumented and 10 or 70

-- Forms too rare for the sample: a variable with a copy relocation, a pointer parameter that debug information
-- does not place, and an argument that is set by `and $0, (%esp)`.
local seeds = { 7005, 7284, 7296 }
for seed = 1, SEEDS do seeds[#seeds + 1] = seed end

describe("a generated program", function()
  local counts = {}

  for _, seed in ipairs(seeds) do
    it("of seed " .. seed, function()
      local text, suffix = source.write(seed)
      local program = expectations.build(helper.write(("%d.%s"):format(seed, suffix), text))
      runs.observe(program)
      assert.same({}, runs.contradictions(program, { libs = seed % 20 == 0, counts = counts }))
    end)
  end

  it("gets proofs, so that doubt alone does not pass", function()
    assert.is_true(counts["bounded callers"] > 3 * SEEDS and counts["indirect calls"] > 5 * SEEDS)
  end)
end)
