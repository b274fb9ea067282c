local helper = require "support.helper"
local lexers = require "support.lexers"
local random_scanner = require "support.random_scanner"
local rea = require "rea"

describe("a random scanner", function()
  -- gcc tests a copy of the rule in ch for 313; the accept table of 332 also passes for a wider one.
  local seeds = { 313, 332 }
  for seed = 1, helper.instrumented and 8 or 40 do seeds[#seeds + 1] = seed end
  for _, seed in ipairs(seeds) do
    local scanner = random_scanner.new(seed)
    it(("%d, from flex %s and %s, survives the round trip"):format(seed, scanner.options, scanner.compiler), function()
      random_scanner.check(scanner)
    end)
  end
end)

describe("Debian's", function()
  for _, package in ipairs { "bison", "flex", "binutils-x86-64-linux-gnu", "libsepol2" } do
    it(package .. " has the scanners of its source", function()
      local expected = lexers.expected(package)
      if helper.run { "dpkg-query", "-W", "-f", "${Version}", package } ~= expected.version then
        return pending(("%s %s is not installed"):format(package, expected.version))
      end
      local files = helper.sh { "dpkg-query", "-L", package }
      for _, scanner in ipairs(expected.scanners) do
        local path = files:match("\n(/[%w/]*[bl]i[nb]/[^\n]-" .. scanner.file:gsub("%p", "%%%0") .. ")\n")
        local lexer = assert(lexers.identify(rea.open(path):lexers(), scanner), scanner.source)
        assert.equal(scanner.form, lexer.form)
        assert.is_nil(lexers.disagreement(lexer, lexers.rebuild(lexer)))
      end
    end)
  end

  it("programs with tables of other kinds have none", function()
    local paths = helper.run("ls /usr/bin/ld.gold /usr/bin/x86_64-w64-mingw32-windres /usr/lib/*/libc.so.6 "
      .. "/usr/lib/*/libxkbcommon.so.0 /usr/lib/*/libLLVM-??.so.1")
    assert.is_not.equal("", paths)
    for path in paths:gmatch("[^\n]+") do
      local program <close> = assert(rea.open(path))
      assert.same({}, program:lexers(), path)
    end
  end)
end)
