-- Holds the target sets to real runs: every call through a pointer that callgrind sees must be in the graph.
-- It also prints how large the sets are. `./dev measure indirect [NAME | PROGRAM ARG...]`

local callgrind = require "support.callgrind"
local helper = require "support.helper"
local rea = require "rea"

-- Where binutils sees a call or a jump through a pointer, outside the PLT.
local function indirect_sites(file)
  local sites = {}
  local listing = ("objdump -d --no-show-raw-insn -j .text %s | grep -E '(call|jmp) +\\*'"):format(helper.quote(file))
  for address in helper.sh(listing):gmatch("(%x+):\t") do sites[tonumber(address, 16)] = true end
  return sites
end

-- The functions that the graph has at a site.
local function targets_at(caller, site)
  local targets = {}
  for _, call in ipairs(caller:calls()) do targets[call.to] = targets[call.to] or call.site == site end
  for _, call in ipairs(caller:open_calls()) do
    for _, target in ipairs(call.site == site and call:targets() or {}) do targets[target] = true end
  end
  return targets
end

-- With no libraries it holds the sets to the calls that stay inside the program.
local function check_run(file, calls, libs)
  local program <close> = assert(rea.open(file, { libs = libs }))
  local modules, sites, targets, seen, missed = {}, {}, {}, 0, 0
  for _, module in ipairs(program:modules()) do modules[callgrind.real_path(module.path)] = module end
  for _, call in ipairs(calls) do
    local from, to = modules[call.file], modules[call.to_file]
    sites[call.file] = sites[call.file] or from and indirect_sites(call.file)
    -- The loader binds lazily, and calls entry points and resolvers by addresses from the files' headers.
    local by_loader = call.file:find("/ld%-linux") or call.to_file:find("/ld%-linux")
    if from and to and sites[call.file][call.site] and not by_loader then
      local caller, callee = program:function_at(call.site, from), program:function_at(call.to, to)
      -- callgrind also takes a jump to a cold part for a call.
      if not caller or caller ~= callee or callee.address == call.to then
        local place = call.file .. " " .. call.site
        seen, targets[place] = seen + 1, targets[place] or caller and targets_at(caller, call.site) or {}
        if not (callee and targets[place][callee]) then
          missed = missed + 1
          print(("  missed: %s 0x%x -> %s 0x%x"):format(from.name, call.site, to.name, call.to))
        end
      end
    end
  end
  print(("%s: %d of %d indirect calls of a run are in the graph"):format(
    libs and file .. " --libs" or file, seen - missed, seen))
  return missed
end

local function print_sizes(file, libs)
  local graph = libs and helper.json("graph", "--libs", file) or helper.json("graph", file)
  local program <close> = assert(rea.open(file, { libs = libs }))
  local taken, count = {}, 0
  for _, reference in ipairs(program:references()) do
    count, taken[reference.to] = count + (taken[reference.to] and 0 or 1), true
  end
  local sums = { all = { 0, 0 }, virtual = { 0, 0 } }
  for _, call in ipairs(graph.open_calls) do
    for _, sum in ipairs { sums.all, call.virtual and sums.virtual or nil } do
      sum[1], sum[2] = sum[1] + 1, sum[2] + #graph.target_sets[call.targets + 1]
    end
  end
  for _, kind in ipairs { "all", "virtual" } do
    local calls, total = table.unpack(sums[kind])
    if calls > 0 then
      print(("%s: %d open calls (%s) reach on average %.1f%% of %d address-taken functions"):format(
        libs and file .. " --libs" or file, calls, kind, 100 * total / calls / count, count))
    end
  end
end

local missed = 0
for _, command in ipairs(callgrind.runs(arg)) do
  local name = command.name
  if command[1] then
    print_sizes(command[1])
    if name == "sqlite3" then
      print_sizes(helper.sh { "ldd", command[1] }:match("libsqlite3%S* => (%S+)") or command[1])
      print_sizes(command[1], true)
    end
    local calls = callgrind.observe(command)
    missed = missed + check_run(command[1], calls, true) + check_run(command[1], calls, false)
  else
    print(name .. ": skipped, since it is not installed")
  end
end
os.exit(missed == 0)
