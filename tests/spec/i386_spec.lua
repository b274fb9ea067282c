-- Generated i386 functions whose imports remove their arguments, with nothing to say how many.

local helper = require "support.helper"
local random_i386 = require "support.random_i386"
local rea = require "rea"

if helper.instrumented then return end

local count = 140

describe("no static i386 frame is too small", function()
  local keeps_ebp = " -fno-omit-frame-pointer"
  local builds = { [10] = "-O2 -fPIC", [12] = "-O2" .. keeps_ebp, [13] = "-Os -fPIC" .. keeps_ebp }
  for seed, flags in pairs(builds) do
    it("by gcc's figure, with " .. flags, function()
      local object = helper.compile("f.cc", random_i386.source(seed, count),
        "g++ -w -m32 -fno-pie -fstack-usage -c " .. flags)
      for _, no_unwind in ipairs { false, true } do
        local program <close> = assert(rea.open(object, { no_unwind = no_unwind }))
        local static = 0
        for name, figure in helper.read(object .. ".su"):gmatch("int (f%d+)%([^\t]*\t(%d+)") do
          local fn = assert(program:find(name))
          assert(fn.kind ~= "static" or fn.frame >= tonumber(figure), name)
          if fn.kind == "static" then static = static + 1 end
        end
        assert.is_true(static > 0.75 * count)
      end
    end)
  end

  it("in a DLL, by the figure for its object, whose names say what each callee removes", function()
    local object = helper.compile("f.cc", random_i386.source(5, count),
      "clang --target=i686-pc-windows-msvc -w -fno-exceptions -Oz -fno-omit-frame-pointer -c")
    local names = "c0 c1 c3 c5 s1@4 s2@8 s3@12 s4@16 s6@24 b0 b2 die1 die3 keep ??0guard@@QAE@XZ ??1guard@@QAE@XZ"
    local list = helper.write("x.def", "LIBRARY x.dll\nEXPORTS\n" .. names:gsub(" ", "\n"))
    helper.sh { "llvm-dlltool", "-m", "i386", "-k", "-d", list, "-l", helper.path("x.lib") }
    helper.sh(("lld-link /dll /noentry /safeseh:no /nodefaultlib /opt:noicf /out:%s %s %s $(seq -f /export:f%%g %d)")
      :format(helper.path("f.dll"), object, helper.path("x.lib"), count))
    local told <close> = assert(rea.open(object))
    local linked <close> = assert(rea.open(helper.path("f.dll")))
    local equal = 0
    for i = 1, count do
      local fn, truth = linked:find("f" .. i), told:find("f" .. i)
      assert(fn.kind ~= "static" or fn.frame >= truth.frame, fn.name)
      if fn.kind == "static" and fn.frame == truth.frame then equal = equal + 1 end
    end
    assert.is_true(equal > 0.85 * count)
  end)
end)
