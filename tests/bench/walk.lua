-- `walk.lua THREADS FILE [analyze]` analyses a file and visits every function and call, as walk.c does.
local rea = require "rea"
local program <close> = assert(rea.open(arg[2], { threads = tonumber(arg[1]) }))
assert(program:analyze())
if arg[3] == "analyze" then return end

local sum = 0
for _, f in ipairs(program:functions()) do
  sum = sum + f.frame
  for _, call in ipairs(f:calls()) do sum = sum + call.to.frame end
end
print(sum)
