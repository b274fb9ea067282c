-- The parsers of 11 Debian 12 packages against what bison makes of their sources, and each through bison again.
-- ./dev measure grammars [PACKAGE...]     Packages are unpacked in $REA_CORPUS, or build/corpus.
local grammars = require "support.grammars"
local helper = require "support.helper"
local lexers = require "support.lexers"
local rea = require "rea"

local packages = { ... }
if #packages == 0 then
  for name in helper.sh("ls tests/cases/grammars"):gmatch("([^\n]+)%.json") do packages[#packages + 1] = name end
end

local total, right = 0, 0
for _, name in ipairs(packages) do
  local folder, files = lexers.unpack_package(name), {}
  for _, own in ipairs(helper.decode(helper.read("tests/cases/grammars/" .. name .. ".json")).parsers) do
    files[own.file] = files[own.file] or assert(assert(rea.open(lexers.file_in(folder, own.file))):parsers())
    local parser = grammars.identify(files[own.file], own.rules)
    local problem = not parser and "NOT FOUND" or grammars.round_trip(parser)
    total, right = total + 1, right + (problem and 0 or 1)
    print(("%-22s %-16s %5d rules  %s"):format(own.file, own.source, #own.rules, problem or "the same after bison"))
  end
end
print(("\n%d of %d parsers come back rule for rule, and act the same after bison"):format(right, total))
os.exit(right == total)
