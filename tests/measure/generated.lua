-- Holds rea's proofs to real runs of generated C and C++ programs:
--   ./dev measure generated [FIRST [LAST]] [--keep FOLDER]
-- No bound or static frame may be below a run, no function that ran may be dead or have no path from its callers,
-- and no indirect call may leave its set.
local expectations = require "support.expectations"
local helper = require "support.helper"
local lfs = require "lfs"
local runs = require "support.generated.runs"
local source = require "support.generated.source"

local parser = require("argparse")("generated", "Holds rea's proofs to real runs of generated programs.")
parser:argument("first", "the first seed; default: 1 to 5050"):args("?"):convert(tonumber)
parser:argument("last", "the last seed; default: the first"):args("?"):convert(tonumber)
parser:option("--keep", "the folder that keeps each seed's source, program and log for reuse", "build/generated")
parser:flag("--kept", "check only the seeds that the folder has already")
parser:flag("--make", "only build and run the seeds that the folder lacks")
parser:option("--libs", "also load the system's libraries for every Nth seed", "20", tonumber)
parser:option("--only", "show only the faults that match this Lua pattern", "")
parser:option("--show", "the most faults to show for each seed", "3", tonumber)
local args = parser:parse(arg)
local keep = args.keep:find("^/") and args.keep or helper.root .. "/" .. args.keep

-- A seed's folder appears whole, so that several processes can share the work.
local function make(seed, folder)
  local text, suffix = source.write(seed)
  local path = helper.write(("%d.%s"):format(seed, suffix), text)
  -- A few combinations of flags meet a fault of the compiler or the linker.
  local is_built, program = pcall(expectations.build, path)
  if not is_built then return false, "it does not build: " .. program:match("\n([^\n]*)") end
  if select(3, helper.run("ulimit -c 0; " .. helper.quote(program))) ~= 0 then return false, "it crashes" end
  runs.observe(program)
  local built, partial = program:match("(.*)/"), folder .. ".new"
  helper.sh { "mv", path, ("%s/program.%s"):format(built, suffix) }
  helper.sh { "mv", "-T", built, partial }
  return assert(os.rename(partial, folder))
end

local counts, seeds_by_kind, checked, failed = {}, {}, 0, 0

local function check(seed, folder)
  local faults, options = {}, { libs = seed % args.libs == 0, counts = counts }
  for _, fault in ipairs(runs.contradictions(folder .. "/out.exe", options)) do
    if fault:find(args.only) then faults[#faults + 1] = fault end
  end
  return faults
end

helper.sh { "mkdir", "-p", keep }
io.stdout:setvbuf("line")
for seed = args.first or 1, args.last or args.first or 5050 do
  local folder = ("%s/%d"):format(keep, seed)
  local is_there, problem = lfs.attributes(folder), nil
  if not is_there and not args.kept then is_there, problem = make(seed, folder) end
  if problem then print(("%d: left out, as %s"):format(seed, problem)) end
  if is_there and not args.make then
    local faults, kinds = check(seed, folder), {}
    for i, fault in ipairs(faults) do
      kinds[fault:match("[^:]*")] = true
      if i <= args.show then print(("%d: %s"):format(seed, fault)) end
    end
    for kind in pairs(kinds) do seeds_by_kind[kind] = (seeds_by_kind[kind] or 0) + 1 end
    checked, failed = checked + 1, failed + math.min(#faults, 1)
  end
end

local function summary(numbers)
  local parts = {}
  for name, number in pairs(numbers) do parts[#parts + 1] = ("%s %d"):format(name, number) end
  table.sort(parts)
  return table.concat(parts, ", ")
end
print("checked: " .. summary(counts))
print(("%d of %d builds fail%s"):format(failed, checked, failed > 0 and ": " .. summary(seeds_by_kind) or ""))
os.exit(failed == 0, true)
