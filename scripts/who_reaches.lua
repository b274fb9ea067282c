-- Every function from which proven calls lead to an import or a function, the nearest first.
-- rea run scripts/who_reaches.lua NAME FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { select(2, ...) }):analyze())
local target = check(program:add_inlined((...)))

local queue, distance = { target }, { [target] = 0 }
for _, call in ipairs(target.is_inlined and {} or program:inlined(target.name)) do
  if not distance[call.host] then
    queue[#queue + 1], distance[call.host] = call.host, 1
    print(("%3d  %s -> %s (inlined)"):format(1, rea.visible(call.host.demangled), rea.visible(target.demangled)))
  end
end
for _, f in ipairs(queue) do
  for _, caller in ipairs(f:callers()) do
    if not distance[caller] then
      queue[#queue + 1], distance[caller] = caller, distance[f] + 1
      print(("%3d  %s -> %s"):format(distance[caller], rea.visible(caller.demangled), rea.visible(f.demangled)))
    end
  end
end
