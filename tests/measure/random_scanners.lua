-- The round trip of random scanners, over more seeds than the tests have time for.
-- ./dev measure random_scanners [FIRST [LAST]]     With one seed, it also prints the scanner.
local random_scanner = require "support.random_scanner"

local first = math.tointeger(tonumber(arg[1] or 1))
local last = math.tointeger(tonumber(arg[2] or arg[1] or 500))
local failures = 0
io.stdout:setvbuf("line")
for seed = first, last do
  local scanner = random_scanner.new(seed)
  if first == last then io.write(scanner.source) end
  local passed, problem = pcall(random_scanner.check, scanner)
  if not passed then
    print(("seed %d, flex %s, %s: %s"):format(seed, scanner.options, scanner.compiler, problem))
    failures = failures + 1
  end
end
print(("%d of %d scanners fail"):format(failures, last - first + 1))
os.exit(failures == 0)
