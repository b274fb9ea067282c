local grammars = require "support.grammars"
local helper = require "support.helper"
local random_grammar = require "support.random_grammar"
local rea = require "rea"

describe("a random grammar", function()
  -- Each of these has a layout, or a form of the switch, that the range lacks.
  local seeds = helper.instrumented and { 2, 241 }
    or { 2, 27, 45, 74, 143, 144, 188, 238, 241, 302, 345, 395, 535, 765, 800, 838, 854, 995, 5065, 5079, 5143, 5214,
      9189 }
  for seed = 101, helper.instrumented and 109 or 130 do seeds[#seeds + 1] = seed end
  for _, seed in ipairs(seeds) do
    local grammar = random_grammar.new(seed)
    it(("%d, from %s and %s, comes back"):format(seed, grammar.generator, grammar.compiler), function()
      local lost, is_exact = random_grammar.check(grammar)
      -- bison cannot always settle a conflict of several reductions as lemon does.
      assert.is_true(is_exact or lost > 0 or grammar.generator == "lemon")
    end)
  end
end)

describe("Debian's", function()
  for _, package in ipairs { "bash", "bison", "flex", "libpcap0.8", "mawk" } do
    it(package .. " has the grammars of its source", function()
      local expected = helper.decode(helper.read("tests/cases/grammars/" .. package .. ".json"))
      local version = helper.run { "dpkg-query", "-W", "-f", "${Version}", package }
      if version:gsub("%+b%d+$", "") ~= expected.version:gsub("%+b%d+$", "") then
        return pending(("%s %s is not installed"):format(package, expected.version))
      end
      local files = helper.sh { "dpkg-query", "-L", package }
      for _, own in ipairs(expected.parsers) do
        local path = files:match("\n(/[%w/]-[bl]i[nb]/[^\n]-" .. own.file:gsub("%p", "%%%0") .. ")\n")
        assert.is_nil(grammars.round_trip(assert(grammars.identify(rea.open(path):parsers(), own.rules), own.source)))
      end
    end)
  end

  it("SQLite has a grammar with keywords", function()
    local fts5, parser = table.unpack(assert(rea.open("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0")):parsers())
    assert.same({ 28, true }, { #fts5:rules(), fts5.exact }) -- YYNRULE in fts5parse.c
    assert.same({ "lemon", true }, { parser.generator, parser.exact })
    assert.matches("^VACUUM ", parser:shortest("VACUUM").text)
    for _, rule in ipairs(parser:rules()) do assert.truthy(rule.rhs) end
  end)

  it("programs with tables of other kinds have none", function()
    for path in helper.sh("ls /usr/lib/*/libc.so.6 /usr/lib/*/libLLVM-14.so.1 /usr/bin/lua5.4"):gmatch("[^\n]+") do
      local program <close> = assert(rea.open(path))
      assert.same({}, program:parsers(), path)
    end
  end)
end)

describe("ptxas", function()
  it("has a grammar, and takes its inputs", function()
    local path = helper.which("ptxas")
    if not path or not helper.sh("ptxas --version"):find("V13.1.115", 1, true) then
      return pending("ptxas 13.1.115 is not on PATH")
    end
    local parser = grammars.only(path)
    assert.same({ 512, 1099, true }, { #parser:rules(), parser.state_count, parser.exact })
    assert.matches("^%.%a+ a %.local_maxnreg %S+ ", parser:shortest(".local_maxnreg").text)
    -- Without these two directives ptxas stops before it parses the rest.
    for _, word in ipairs { ".local_maxnreg", ".maxntid", ".reg", ".branchtargets" } do
      local source = helper.write("in.ptx", ".version 9.0\n.target sm_75\n" .. parser:shortest(word).text .. "\n")
      assert.equal("", (select(2, helper.run { path, "-arch=sm_75", "-o", helper.path("out"), source })))
    end
  end)
end)

describe("rea.h", function()
  it("leaves scanners and parsers out with REA_NO_LANGUAGES", function()
    if helper.instrumented then return end
    local object = helper.compile("none.c", '#define REA_IMPLEMENTATION\n#include "rea.h"\n',
      "gcc -Wall -Wextra -Werror -DREA_NO_LANGUAGES -I. -c")
    local symbols = helper.sh { "nm", object }
    assert.matches(" rea_analyze\n", symbols)
    assert.falsy(symbols:find("rea_lexer") or symbols:find("rea_parser") or symbols:find("rea__dfa"))
  end)
end)
