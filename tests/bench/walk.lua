-- `walk.lua THREADS FILE TASK` opens a file and does one of the tasks below. `walk` does as walk.c does.
local rea = require "rea"
local program <close> = assert(rea.open(arg[2], { threads = tonumber(arg[1]) }))

-- Sums a figure over every `step`th function.
local function sum(step, figure)
  local functions, total = program:functions(), 0
  for i = 1, #functions, step do total = total + figure(functions[i]) end
  return total
end

local function over_calls(figure)
  return function(f)
    local total = f.frame
    for _, call in ipairs(f:calls()) do total = total + figure(call) end
    return total
  end
end

local tasks = {
  analyse = function() return assert(program:analyze()) end,
  walk = function() return sum(1, over_calls(function(call) return call.to.frame end)) end,
  strings = function() return #program:strings() end,
  arguments = function() return sum(100, over_calls(function(call) return #call:argument(1) end)) end,
  listings = function() return sum(100, function(f) return #f:listing() end) end,
}
print(tasks[arg[3]]())
