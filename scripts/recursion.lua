-- Each recursion, the costliest first, with one way round it.
-- rea run scripts/recursion.lua FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { ... }):analyze())

local cycles = program:cycles()
table.sort(cycles, function(a, b) return a.bytes > b.bytes end)

for _, cycle in ipairs(cycles) do
  local names = { cycle.round[1].from.demangled }
  for _, call in ipairs(cycle.round) do names[#names + 1] = call.to.demangled end
  print(("%d bytes a round, in a group of %d:"):format(cycle.bytes, #cycle.members))
  print("  " .. rea.visible(table.concat(names, " -> ")))
end
