-- The places of functions and call sites, with their inlined calls, against llvm-symbolizer.
-- ./dev measure places FILE...

local places = require "support.places"
local rea = require "rea"

for _, path in ipairs(arg) do
  local program <close> = assert(rea.open(path))
  local known, differences = places.compare(program, path)
  for i = 1, math.min(#differences, 10) do print("  " .. differences[i]) end
  print(("%s: %.3f%% of %d places are equal"):format(path, 100 - 100 * #differences / known, known))
end
