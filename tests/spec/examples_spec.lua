local helper = require "support.helper"
local sample = require "support.sample"

if helper.instrumented then return end

describe("the example", function()
  it("in C lists frames and the deepest path", function()
    local output = helper.sh { helper.build .. "/example_frames", sample.path }
    assert.matches("\n +208  unused\n.*deepest: 1152 bytes or more\n +32  main\n +112  parse\n +1008  buffer\n$",
      output)
  end)

  it("in C++ draws from memory, and gives all of it back", function()
    local output, messages, status = helper.run { helper.build .. "/example_embed", sample.path, "shape::area" }
    assert.same({ "digraph", "0", 0 }, { output:match("digraph"), messages:match("(%d+) left"), status })
  end)

  it("in C++ keeps to its budget", function()
    local _, messages, status = helper.run { helper.build .. "/example_embed", sample.path, "main", "30000" }
    assert.same({ "memory", "0", 2 }, { messages:match("memory"), messages:match("(%d+) left"), status })
  end)
end)
