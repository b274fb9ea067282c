-- ./dev bench [--only PATTERN] [FILE...]: times whole processes, and gives each time in sweeps. A sweep
-- is one ZydisDecoderDecodeFull pass over the file's code on one thread. Each figure is the best of a few runs.
-- "x first" is the time for each byte of code, over that of the first file.
local helper = require "support.helper"
local rea = require "rea"

local SECONDS_FOR_EACH, MOST_RUNS = 1.5, 15
local CPU_INFO = helper.read("/proc/cpuinfo")
local PROCESSORS = select(2, CPU_INFO:gsub("model name", ""))

local function first_of(patterns) return helper.run("ls -dLS " .. patterns):match("[^\n]+") end

local function usual_files()
  local lib = "/usr/lib/x86_64-linux-gnu/"
  local found = {}
  for _, candidate in ipairs {
    { "ptxas", helper.which("ptxas") },
    { "lua5.4", helper.which("lua5.4") },
    { "libsqlite3", first_of(lib .. "libsqlite3.so.0") },
    { "libc", first_of(lib .. "libc.so.6") },
    { "libc.a", first_of(lib .. "libc.a") },
    { "MinGW's libstdc++", first_of("/usr/lib/gcc/x86_64-w64-mingw32/*/libstdc++-6.dll") },
    { "cc1plus", first_of('"$(g++ -print-prog-name=cc1plus)"') },
    { "libLLVM", first_of(lib .. "libLLVM-*.so.1") },
    { "node", helper.which("node") },
    { "python3.11d", helper.which("python3.11d") },
  } do
    if candidate[2] then found[#found + 1] = candidate[2] else print("not on this machine: " .. candidate[1]) end
  end
  return found
end

-- Returns the least seconds, processor seconds and bytes of memory; nothing when the command fails.
local function time(words)
  local best, spent = { math.huge, math.huge, math.huge }, 0
  for _ = 1, MOST_RUNS do
    local figures = { helper.sh({ helper.build .. "/timed", table.unpack(words) }):match("(%S+) (%S+) (%S+) (%S+)") }
    if tonumber(figures[4]) > 1 then return end
    for i = 1, 3 do best[i] = math.min(best[i], tonumber(figures[i])) end
    spent = spent + tonumber(figures[1])
    if spent > SECONDS_FOR_EACH then break end
  end
  return table.unpack(best)
end

-- The ends of the deepest path, and the function with the most callers. Each has a name that no other has.
local function subjects(path)
  local program <close> = assert(rea.open(path))
  local steps, busiest, most = assert(program:stack()):roots()[1]:path(), nil, -1
  local function spelling(f) return #program:find_all(f.name) == 1 and f.name end
  for _, f in ipairs(program:functions()) do
    local count = #f:incoming_calls()
    if count > most and spelling(f) then busiest, most = f.name, count end
  end
  return spelling(steps[1].fn) or busiest, spelling(steps[#steps].fn) or busiest, busiest, #program:functions()
end

local function cases_for(path, from, to, busiest)
  local cases = {}
  local function add(name, threads, ...) cases[#cases + 1] = { name = name, threads = threads, ... } end
  local function command(name, threads, ...)
    local words = { helper.command }
    for word in name:gmatch("%S+") do words[#words + 1] = word end
    table.move({ ... }, 1, select("#", ...), #words + 1, words)
    table.move({ path, "--threads", threads }, 1, threads == PROCESSORS and 1 or 3, #words + 1, words)
    add("rea " .. name, threads, table.unpack(words))
  end
  for threads = 1, 2 do command("frames --format json", threads) end
  for threads = 1, 2 do command("frames --format json --no-unwind", threads) end
  command("frames --source --format json", 2)
  command("locals --of", 2, from)
  command("stack", 2)
  command("stack --from", 2, from)
  command("stack --format json", 2)
  command("stack --format hints", 2)
  command("path", 2, "--from", from, "--to", to)
  command("forbid", 2, "--from", from, "--to", to)
  command("graph --format dot --focus", 2, busiest)
  command("graph --format json", 2)
  command("graph --format html", 2)
  command("check", 2)
  command("lexers", 2)
  command("grammars", 2)
  for threads = 1, 2 do add("C: analyse and walk", threads, helper.build .. "/walk", threads, path) end
  add("C: the same, copying calls", 2, helper.build .. "/walk", 2, path, "copy")
  for _, task in ipairs { "analyse", "walk", "strings", "arguments", "listings" } do
    add("Lua: " .. task, 2, helper.command, "run", "tests/bench/walk.lua", 2, path, task)
  end
  if helper.which("objdump") then add("objdump -d", 1, "objdump", "-d", path) end
  if helper.which("radare2") then
    add("radare2 aa;aac", 1, "radare2", "-2qNe", "anal.vars=false", "-e", "bin.strings=false", "-c", "aa;aac", path)
  end
  return cases
end

local first_rates = {}

local function bench(path, only)
  local from, to, busiest, functions = subjects(path)
  local sweep, code = helper.sh({ helper.build .. "/sweep", path }):match("(%S+) (%S+)")
  local size = require("lfs").attributes(path, "size")
  print(("\n%s: %.1f MB, %.1f MB of code, %d functions; a sweep takes %.1f ms"):format(
    path, size / 1e6, code / 1e6, functions, sweep * 1e3))
  print(("%-38s %7s %9s %7s %7s %10s %8s %6s"):format(
    "", "threads", "ms", "sweeps", "x first", "CPU sweeps", "peak MB", "x file"))
  for _, case in ipairs(cases_for(path, from, to, busiest)) do
    if case.name:find(only) then
      local seconds, processor, memory = time(case)
      local key = case.name .. case.threads
      first_rates[key] = first_rates[key] or seconds and seconds / code
      print(("%-38s %7d "):format(case.name, case.threads) .. (not seconds and "   failed"
        or ("%9.1f %7.2f %7.2f %10.2f %8.1f %6.1f"):format(seconds * 1e3, seconds / sweep,
          seconds / code / first_rates[key], processor / sweep, memory / 1e6, memory / size)))
      io.stdout:flush()
    end
  end
end

local folder, only, files = table.remove(arg, 1), "", {}
if arg[1] == "--only" then only = select(2, table.remove(arg, 1), table.remove(arg, 1)) end
for i, path in ipairs(arg) do files[i] = path:find("^/") and path or folder .. "/" .. path end

print(("%d x %s"):format(PROCESSORS, CPU_INFO:match("model name%s*: ([^\n]*)")))
for _, path in ipairs(files[1] and files or only == "trace" and {} or usual_files()) do
  local ok, problem = pcall(bench, path, only)
  if not ok then print(("\n%s: %s"):format(path, problem)) end
end
if not files[1] and ("rea trace"):find(only) then dofile("tests/bench/trace.lua") end
