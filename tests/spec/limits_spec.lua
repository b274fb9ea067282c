-- Input past a limit, under a cap on memory and processor time.
local helper = require "support.helper"

local rea = helper.quote(helper.command)

-- A sanitizer needs more of both.
local function capped(line)
  local _, messages, status = helper.run((helper.instrumented and "" or "ulimit -v 600000; ulimit -t 10; ") .. line)
  return messages, status
end

local function assert_refused(cause, line)
  local messages, status = capped(line)
  assert.matches(cause, messages, 1, true)
  assert.equal(2, status)
end

describe("a limit", function()
  it("stops a stream that never ends", function() assert_refused("limit of 128 MiB", rea .. " frames /dev/zero") end)

  it("refuses a huge file unread", function()
    helper.sh { "truncate", "-s", "5G", helper.path("huge") }
    assert_refused("limit of 4 GiB", rea .. " frames " .. helper.path("huge"))
  end)

  it("refuses too many members", function()
    local archive = helper.write("many.a", "!<arch>\n" .. ("%-48s%-10d`\n"):format("x.o/", 0):rep(1000001))
    assert_refused("more than 1000000 members", rea .. " frames " .. archive)
  end)

  it("is not reached by the memory that a small file claims", function()
    local program = helper.compile("vast.c", "char vast[1L << 44]; int main(int n) { return vast[n]; }",
      "gcc -w -O1 -mcmodel=large")
    assert.same({ "", 0 }, { capped(rea .. " stack " .. program) })
  end)

  it("on work makes a frame unknown", function()
    local object = helper.compile("tables.s", [[
      .globl busy; .type busy, @function
      busy:
      .rept 64
        test %esi, %esi; jz 1f
        movzwl %di, %eax; jmp *table(, %rax, 8)
      1: dec %esi
      .endr
      done: ret
      .size busy, . - busy
      .section .rodata
      table: .rept 65536; .quad done; .endr
    ]], "gcc -nostdlib -static -Wl,-e,busy")
    local busy = helper.by("name", helper.json("frames", object).functions).busy
    assert.same({ "unknown", "the function is past the limit on work" }, { busy.kind, busy.reason })
  end)
end)

describe("an input that is cut short under a command", function()
  it("ends it with a message", function()
    local input, gate = helper.path("input"), helper.path("gate")
    helper.sh { "cp", "/usr/bin/flex", input }
    helper.sh { "mkfifo", gate }
    -- The gate opens once rea has loaded the first file, and holds it back until that is empty.
    assert_refused("cut short",
      ("{ : >%s; cat /usr/bin/true; } >%s & %s frames %s %s"):format(input, gate, rea, input, gate))
  end)
end)
