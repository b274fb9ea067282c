-- Runs cmocka programs and busted specs side by side, and adds up their TAP output.
-- ./dev test calls it: lua5.4 tests/run.lua BUILD_FOLDER JOBS FILE...

package.path = "lua/?.lua;" .. package.path
local quote = require("rea.shell").quote

local build, jobs = arg[1], arg[2]
local files = { table.unpack(arg, 3) }
local logs = build .. "/logs"
local seconds_allowed, most_lines = 480, 80

local function command_for(file)
  if file:match("_test%.c$") then return quote(build .. "/" .. file:match("([^/]*)%.c$")) end
  local busted = quote(build .. "/rea") .. " run tests/support/busted.lua -o TAP "
  if file:match("%.lua$") then return busted .. quote(file) end
  -- Any other file is one program with `build:` and `expect:` lines.
  local spec = file:find("cases/") and "tests/spec/cases_spec.lua" or "tests/spec/faults_spec.lua"
  return "env REA_PROGRAM=" .. quote(file) .. " " .. busted .. spec
end

-- Each job prints its number and exit status when it ends.
local function start()
  assert(os.execute("mkdir -p " .. quote(logs)))
  local list <close> = assert(io.open(logs .. "/jobs", "wb"))
  for i, file in ipairs(files) do
    local job = 'start=$(date +%%s); TMPDIR=$(mktemp -d); export TMPDIR; timeout %d %s >%s 2>&1 </dev/null; '
      .. 'echo %d $? $(($(date +%%s) - start)); rm -rf "$TMPDIR"\0'
    list:write(job:format(seconds_allowed, command_for(file), quote(logs .. "/" .. i), i))
  end
  list:flush()
  local runner = "CMOCKA_MESSAGE_OUTPUT=TAP LUA_PATH='tests/?.lua;;' REA_BUILD=%s xargs -0 -n1 -P%d sh -c <%s"
  return assert(io.popen(runner:format(quote(build), jobs, quote(logs .. "/jobs"))))
end

local function read_log(path)
  local counts, details, skips = { passed = 0, failed = 0, skipped = 0 }, {}, {}
  for line in io.lines(path) do
    local verdict = line:match("^ok %d") and "passed" or line:match("^not ok %d") and "failed"
    if verdict and line:find("# SKIP") then
      verdict, skips[#skips + 1] = "skipped", line:match("# SKIP%s*(.*)")
    elseif verdict ~= "passed" and not line:match("^1%.%.%d") then
      details[#details + 1] = line
    end
    counts.has_plan = counts.has_plan or line:match("^1%.%.%d")
    if verdict then counts[verdict] = counts[verdict] + 1 end
  end
  return counts, details, skips
end

local totals = { passed = 0, failed = 0, skipped = 0 }
local finished = 0
for line in start():lines() do
  local index, status, seconds = line:match("^(%d+) (%d+) (%d+)$")
  local counts, details, skips = read_log(logs .. "/" .. index)
  if counts.failed == 0 and (status ~= "0" or not counts.has_plan) then
    counts.failed, details[#details + 1] = 1, "ended with status " .. status
  end
  local verdict = counts.failed > 0 and "FAIL" or "ok"
  print(("%-4s %-44s %4d passed %3d s"):format(verdict, files[tonumber(index)], counts.passed, seconds))
  for _, skip in ipairs(skips) do print("     skipped: " .. skip) end
  if counts.failed > 0 then
    print("     " .. table.concat(details, "\n     ", 1, math.min(#details, most_lines)))
    if #details > most_lines then print(("     ... the rest is in %s/%d"):format(logs, index)) end
  end
  io.stdout:flush()
  for name, count in pairs(totals) do totals[name] = count + counts[name] end
  finished = finished + 1
end

totals.failed = totals.failed + #files - finished
if totals.skipped > 0 then print(totals.skipped .. " skipped") end
print(("%d passed, %d failed"):format(totals.passed, totals.failed))
os.exit(totals.failed == 0)
