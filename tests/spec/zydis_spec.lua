-- Which Zydis rea builds and runs with.
local helper = require "support.helper"
local sample = require "support.sample"

-- The sanitizers' runtime must be the first library.
if helper.instrumented then return end

describe("a Zydis library", function()
  local function frames_with(version)
    local library = helper.compile("version.c", ([[
      #include <Zydis/Zydis.h>
      ZyanU64 ZydisGetVersion(void) { return %s; }
    ]]):format(version), "gcc -shared -fPIC")
    return helper.run { "env", "LD_PRELOAD=" .. library, helper.command, "frames", sample.path }
  end

  for part, shift in pairs { major = 48, minor = 32 } do
    it("of another " .. part .. " version than the headers is refused", function()
      local output, messages, status = frames_with(("ZYDIS_VERSION + (1ull << %d)"):format(shift))
      assert.same({ "", 2 }, { output, status })
      assert.matches("built for Zydis %d+%.%d+, but runs with %d+%.%d+", messages)
    end)
  end

  it("of another patch level is taken", function()
    assert.equal(helper.rea("frames", sample.path), (frames_with("ZYDIS_VERSION + (1ull << 16)")))
  end)
end)

describe("an amalgamated Zydis.h", function()
  it("beside rea.h is used in place of the installed headers", function()
    helper.write("rea.h", helper.read("rea.h"))
    helper.write("Zydis.h", "#define ZYDIS_H\nthe_amalgamated_header\n")
    local user = helper.write("user.c", '#define REA_IMPLEMENTATION\n#include "rea.h"\n')
    local text = helper.sh { "gcc", "-E", user }
    assert.matches("the_amalgamated_header", text, 1, true)
    assert.is_nil(text:find("Zydis/Decoder.h", 1, true))
  end)
end)
