-- rea on its own code. Only its regular expressions are walked by recursion, and they are at most
-- REA__REGEX_MAX_DEPTH deep, so it needs little stack on any input.

local helper = require "support.helper"
local rea = require "rea"

describe("the library", function()
  it("has only bounded recursion, and no large or dynamic frame", function()
    if helper.instrumented then return end
    local program <close> = assert(rea.open(helper.build .. "/rea.so"))
    local faults, count = {}, 0
    local depth = tonumber(helper.read("src/language/pattern/regex.h"):match("MAX_DEPTH (%d+)"))
    local lexer_source = helper.sh("cat src/language/pattern/*.c")
    for _, cycle in ipairs(program:cycles()) do
      local name = cycle.members[1].name:match("^rea_[%w_]*")
      local is_bounded = name and lexer_source:find(name .. "%([^)]*rea__regex") and cycle.bytes * depth < 128 * 1024
      if name and not is_bounded then faults[#faults + 1] = ("cycle: %s %d"):format(name, cycle.bytes) end
    end
    for _, fn in ipairs(program:functions()) do
      if fn.name:match("^rea_") then
        count = count + 1
        if fn.kind ~= "static" or fn.frame > 32768 then faults[#faults + 1] = ("%s %s"):format(fn.name, fn.frame) end
      end
    end
    assert.same({}, faults)
    assert.is_true(count > 300)
  end)
end)
