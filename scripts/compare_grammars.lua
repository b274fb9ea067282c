-- The rules and tokens that went and came between two builds of a parser. Exits with 1 when there are any.
-- rea run scripts/compare_grammars.lua OLD NEW [N]      N counts the parsers from 1; the default is the largest.
local failure = require "rea.failure"
local rea = require "rea"

if #arg < 2 or #arg > 3 then
  io.stderr:write("usage: compare_grammars.lua OLD NEW [N]\n")
  os.exit(2)
end

---@param path string
---@return rea.Parser
local function parser_of(path)
  local parsers = failure.check(failure.check(rea.open(path)):parsers())
  if not arg[3] then table.sort(parsers, function(a, b) return a.rule_count > b.rule_count end) end
  return failure.check(parsers[tonumber(arg[3] or 1)], ("%s: no parser %s"):format(path, arg[3] or "found"))
end

local changes = parser_of(arg[1]):changes(parser_of(arg[2]))
for _, change in ipairs(changes) do
  print((change.added and "+ " or "- ") .. (change.rule and ("rule %d  %s"):format(change.rule.number, change.rule)
    or ("text %s  %s"):format(rea.visible(change.text), change.token)))
end
os.exit(#changes == 0 and 0 or 1)
