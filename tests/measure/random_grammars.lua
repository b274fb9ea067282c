-- Random grammars with conflicts, over more seeds than the tests have time for.
-- ./dev measure random_grammars [FIRST [LAST [BISON]]]     With one seed, it also prints the grammar.
local random_grammar = require "support.random_grammar"

local first = math.tointeger(tonumber(arg[1] or 1))
local last = math.tointeger(tonumber(arg[2] or arg[1] or 600))
local total = { failed = 0, whole = 0, whole_exact = 0, cut = 0, cut_exact = 0 }
io.stdout:setvbuf("line")
for seed = first, last do
  local grammar = random_grammar.new(seed)
  if arg[3] and grammar.generator == "bison" then grammar.command = arg[3] end
  if first == last then print(grammar.source) end
  local is_right, lost, is_exact = pcall(random_grammar.check, grammar)
  local kind = not is_right and "failed" or lost == 0 and "whole" or "cut"
  total[kind] = total[kind] + 1
  if is_exact then
    total[kind .. "_exact"] = total[kind .. "_exact"] + 1
  else
    print(("%d (%s, %d rules, %s): %s"):format(seed, grammar.command, #grammar.rules, grammar.compiler,
      is_right and ("not exact, with %d rules that are never reduced"):format(lost) or lost))
  end
end
print(("%d failed; exact are %d of %d in which every rule is reduced, and %d of %d others")
  :format(total.failed, total.whole_exact, total.whole, total.cut_exact, total.cut))
os.exit(total.failed == 0)
