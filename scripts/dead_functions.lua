-- The functions that no entry point, initializer or export can reach, even through a pointer.
-- rea run scripts/dead_functions.lua FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { ... }):analyze())

local live, count, bytes = program:reachable(), 0, 0
for _, f in ipairs(program:functions()) do
  if not live[f] then
    count, bytes = count + 1, bytes + f.size
    print(("%8d  %s  %s"):format(f.size, rea.visible(f.demangled), rea.visible(f.module.name)))
  end
end
print(("%8d  bytes in %d dead functions"):format(bytes, count))
