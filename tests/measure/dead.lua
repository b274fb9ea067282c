-- Holds "dead" to real runs: no function that callgrind sees entered may be dead, with the libraries or without.
-- `./dev measure dead [NAME | PROGRAM ARG...]`

local callgrind = require "support.callgrind"
local rea = require "rea"

local function check_run(file, calls, libs)
  local program <close> = assert(rea.open(file, { libs = libs }))
  local live, modules, ran, count, wrong, dead = program:reachable(), {}, {}, 0, 0, 0
  for _, module in ipairs(program:modules()) do modules[callgrind.real_path(module.path)] = module end
  for _, call in ipairs(calls) do
    local fn = modules[call.to_file] and program:function_at(call.to, modules[call.to_file])
    if fn and not ran[fn] then
      ran[fn], count = true, count + 1
      if not live[fn] then
        wrong = wrong + 1
        print(("  dead, but called from %s 0x%x: %s %s 0x%x"):format(
          call.file, call.site, call.to_file, fn.name, call.to))
      end
    end
  end
  for _, fn in ipairs(program:functions()) do dead = dead + (live[fn] and 0 or 1) end
  print(("%s%s: %d functions are dead, and %d of the %d that ran"):format(
    file, libs and " --libs" or "", dead, wrong, count))
  return wrong
end

local wrong = 0
for _, command in ipairs(callgrind.runs(arg)) do
  if command[1] then
    local calls = callgrind.observe(command)
    wrong = wrong + check_run(command[1], calls, false) + check_run(command[1], calls, true)
  else
    print(command.name .. ": skipped, since it is not installed")
  end
end
os.exit(wrong == 0)
