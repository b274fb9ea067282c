-- A library of the user's may export a name that the C library has for a function that never returns.

local helper = require "support.helper"
local rea = require "rea"

local user = [[
  int NAME(int), after(int);
  int work(int x) { NAME(x); return after(x) + 1; }
  int main(int count) { return work(count); }]]
local library = "int NAME(int x) { return x; } int after(int x) { return x; }"

-- Whether `work` returns and the import does, and whether the depth of `work` still asks about the import.
local function verdicts(file, name)
  local program <close> = assert(rea.open(file))
  local is_asked = false
  for _, reason in ipairs(program:stack { from = "work" }:roots()[1]:reasons()) do
    is_asked = is_asked or reason.import == program:find(name)
  end
  return { program:find("work").returns, program:find(name).returns, is_asked }
end

describe("an import with a name from the C library", function()
  local gcc, mingw = "gcc -O1 -w -fno-builtin -DNAME=", "x86_64-w64-mingw32-gcc -O1 -w -fno-builtin -DNAME="

  it("returns when it has no version, or another library's", function()
    local script = helper.write("own.map", "OWN_1 { global: *; };")
    for name, flags in pairs { err = "", abort = "", longjmp = "-Wl,--version-script," .. script } do
      local own = helper.compile("own.c", library, gcc .. name .. " -shared -fPIC " .. flags)
      for _, kind in ipairs { "", " -shared -fPIC" } do
        assert.same({ true, true, true }, verdicts(helper.compile("user.c", user, gcc .. name .. kind, own), name))
      end
    end
  end)

  it("never returns when it is the C library's, or may be", function()
    for _, kind in ipairs { " -shared -fPIC", " -c" } do
      assert.same({ false, false, true }, verdicts(helper.compile("user.c", user, gcc .. "err" .. kind), "err"))
    end
  end)

  it("returns when it comes from a DLL of the user's", function()
    local own = helper.path("own.dll")
    helper.sh(("%serr -shared %s -o %s"):format(mingw, helper.write("own.c", library), own))
    assert.same({ true, true, true }, verdicts(helper.compile("user.c", user, mingw .. "err", own) .. ".exe", "err"))
  end)
end)
