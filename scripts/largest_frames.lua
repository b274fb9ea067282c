-- The twenty largest frames, and how many functions call each.
-- rea run scripts/largest_frames.lua FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { ... }):analyze())

local functions = program:functions()
table.sort(functions, function(a, b) return a.frame > b.frame or a.frame == b.frame and a.id < b.id end)

print("   frame  kind     callers  function")
for i = 1, math.min(20, #functions) do
  local f = functions[i]
  print(("%8d  %-7s  %7d  %s"):format(f.frame, f.kind, #f:callers(), rea.visible(f.demangled)))
end
