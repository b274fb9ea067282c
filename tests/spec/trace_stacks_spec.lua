-- Traces of programs that lock their memory, switch stacks, or make children that ask not to be traced.
local helper = require "support.helper"
local rea = require "rea"

local REFUSED = 77 -- the system does not allow what the scene needs

local function largest_adjustment(trace)
  local largest = 0
  for _, adjustment in ipairs(trace:adjustments()) do largest = math.max(largest, math.abs(adjustment.bytes)) end
  return largest
end

local function assert_between(least, value, most)
  assert(least <= value and value <= most, ("%d is not from %d to %d"):format(value, least, most))
end

for _, flags in ipairs { "-z now", "-z now -m32", "-static" } do
  describe("a trace of a program built with " .. flags, function()
    local source = helper.read("tests/fixtures/trace/stacks.c")
    local program = helper.compile("stacks.c", source, "gcc -O2 -pthread -fno-stack-clash-protection " .. flags)

    local function scene(title, name, check)
      it(title, function()
        local trace <close> = assert(rea.trace { program, name })
        if trace.exit == REFUSED then return pending("the system refuses " .. name) end
        assert.equal(0, trace.exit)
        check(trace)
      end)
    end

    scene("counts no page that mlockall brought in", "locked", function(trace)
      for i, thread in ipairs(trace:threads()) do
        assert_between(i > 1 and 2000 or 0, thread.peak, i > 1 and 4096 or 16384)
      end
    end)

    scene("counts a frame that holds only zeros", "zeros", function(trace)
      assert_between(300000, trace.peak, 312000)
    end)

    scene("takes no such frame for a huge page", "aligned_zeros", function(trace)
      assert_between(200000, trace.peak - largest_adjustment(trace), 208192)
    end)

    for name, own_use in pairs { fiber = 50000, switched = 0, handler = 0 } do
      scene("says that the peak leaves out the stack of: " .. name, name, function(trace)
        assert.is_true(trace:threads()[1].has_left_stack)
        assert.matches("peak leaves out the other stacks", trace:write())
        assert.is_true(helper.decode(trace:write { format = "json" }).threads[1].left_stack)
        assert_between(own_use - 128, trace.peak, own_use + 16384)
        assert_between(49000, largest_adjustment(trace), 51000)
      end)
    end

    scene("says nothing of a thread that stays on its stack", "stays", function(trace)
      assert.same({ false, {} }, { trace:threads()[1].has_left_stack, trace:warnings() })
    end)

    for _, name in ipairs { "untraced_copy", "untraced_shared", "untraced_raw", "untraced_clone3" } do
      scene("lets the child live: " .. name, name, function(trace) assert.equal(1, #trace:threads()) end)
    end
  end)
end

describe("a trace of a Go program", function()
  it("takes no switch between goroutines for growth", function()
    local source = helper.write("main.go", [[
      package main
      func dive(n int) int { var block [100]int; if n > 0 { block[n%100] = dive(n - 1) }; return block[1] }
      func main() {
        done := make(chan int)
        for i := 0; i < 8; i++ { go func() { done <- dive(200) }() }
        for i := 0; i < 8; i++ { <-done }
      }
    ]])
    helper.sh { "go", "build", "-o", helper.path("main"), source }
    local trace <close> = assert(rea.trace { helper.path("main") })
    assert.equal(0, trace.exit)
    assert.is_true(trace:threads()[1].has_left_stack)
    -- Go gives a thread 16 KiB for its own work.
    assert_between(100, trace.peak, 16384)
    assert_between(100, largest_adjustment(trace), 16384)
  end)
end)
