-- ./dev bench --only trace: times compute-bound programs natively, under `rea trace` and under callgrind,
-- and checks that their output is the same. Each figure is the best of a few runs; callgrind runs once.
local helper = require "support.helper"
local system = require "rea.system"

local ROUNDS = 5

local script = helper.write("work.lua", [[
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
local words = {}
for i = 1, 200000 do words[i] = ("%x"):format(i * 2654435761 % 2 ^ 32 // 1):gsub("%d", "<%0>") end
table.sort(words)
print(fib(34), #table.concat(words), words[1])
]])
local query = [[
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 900000)
  select i, printf('%x', i * 2654435761 % 4294967296) as word from n;
create index by_word on t(word);
select count(*), sum(length(word)) from t where word like '%a%';
select substr(word, 1, 1), count(*), avg(i) from t group by 1;
]]
local text = helper.path("input")
helper.sh(("seq 1 700000 | rev >%s"):format(helper.quote(text)))

local cases = {
  { "lua5.4", script },
  { "sqlite3", ":memory:", query },
  { "xz", "-T2", "--block-size=1MiB", "-c", text },
  { "python3", "-c", "import json; print(sum(len(json.dumps([i, str(i)])) for i in range(400000)))" },
}
local ways = {
  { name = "native" },
  { name = "rea trace", helper.command, "trace", "-o", helper.path("report"), "--" },
  { name = "with --libs", helper.command, "trace", "--libs", "-o", helper.path("report"), "--" },
  { name = "callgrind", once = true, "valgrind", "--tool=callgrind", "--callgrind-out-file=" .. helper.path("out") },
}
if not helper.which("valgrind") then print("not on this machine: " .. table.remove(ways).name) end

local function time(way, case)
  local words = table.move(case, 1, #case, #way + 1, { table.unpack(way) })
  local start = system.clock()
  local output = helper.sh(words)
  return system.clock() - start, output
end

print(("\n%-8s %-12s %8s %7s"):format("program", "run", "seconds", "ratio"))
for _, case in ipairs(cases) do
  local best, expected = {}, nil
  for round = 1, helper.which(case[1]) and ROUNDS or 0 do
    for i, way in ipairs(ways) do
      if round == 1 or not way.once then
        local seconds, output = time(way, case)
        expected = expected or output
        assert(output == expected, ("%s: %s changes the output"):format(case[1], way.name))
        best[i] = math.min(best[i] or math.huge, seconds)
      end
    end
  end
  if not expected then print("not on this machine: " .. case[1]) end
  for i, seconds in ipairs(best) do
    print(("%-8s %-12s %8.3f %7.2f"):format(case[1], ways[i].name, seconds, seconds / best[1]))
  end
end
