-- Frames against the compilers' own figures, starts against symbols, and calls against objdump, over
-- real code built in many ways. An argument is a pattern that picks builds: ./dev measure accuracy 'gcc %-O2'
-- The builds are kept in build/corpus; the first run compiles for about ten minutes.

local corpus = require "support.corpus"
local helper = require "support.helper"
local rea = require "rea"
local truth = require "support.truth"

local settings = { "-O0", "-O1", "-O2", "-O3", "-Os", "-O0 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer",
  "-O0 -fstack-clash-protection", "-O2 -fstack-clash-protection -fno-pie -no-pie", "-O0 -m32", "-O2 -m32",
  "-Os -m32 -fno-pie -no-pie" }
local folder = helper.root .. "/build/corpus"
helper.sh { "mkdir", "-p", folder }

local totals = setmetatable({}, { __index = function() return 0 end })
local function add(key, count) totals[key] = totals[key] + count end

local function show(what, addresses)
  if #addresses == 0 then return end
  local words = {}
  for i = 1, math.min(#addresses, 8) do words[i] = ("%x"):format(addresses[i]) end
  print(("  %d %s: %s"):format(#addresses, what, table.concat(words, " ")))
end

local function tally(what, found, expected)
  local both, extra, missing = truth.compare_sets(found, expected)
  add(what, both)
  add("extra " .. what, #extra)
  add("missing " .. what, #missing)
  show("extra " .. what, extra)
  show("missing " .. what, missing)
end

local function measure(name, compiler)
  local path, report = corpus.build(name, compiler, folder)
  print(path:match("[^/]*$"))
  local counts, faults = truth.compare_frames(corpus.strip(path), path, report, compiler:match("m32") and 4 or 8)
  local group = compiler:match("%a+") .. (compiler:match(" %-m32") or "")
  for verdict, count in pairs(counts) do add(group .. " " .. verdict, count) end
  for i = 1, math.min(#faults, 4) do print(("  (%d) %s"):format(#faults, faults[i])) end

  local stripped <close> = assert(rea.open(corpus.strip(path)))
  tally("calls", truth.found_call_sites(stripped), truth.call_sites(path))

  local bare <close> = assert(rea.open(corpus.strip(path, true)))
  local found = helper.by("address", bare:functions())
  tally("starts", found, select(2, truth.functions(path)))
  local differing = {}
  for _, fn in ipairs(stripped:functions()) do
    local other = found[fn.address]
    if other then add("bare frames", 1) end
    if other and (other.frame ~= fn.frame or other.kind ~= fn.kind) then differing[#differing + 1] = fn.address end
  end
  add("differing frames", #differing)
  show("frames that differ without tables", differing)
end

for _, name in ipairs { "truetype", "image", "googletest" } do
  for _, compiler in ipairs { "gcc", "clang" } do
    for _, setting in ipairs(settings) do
      local build = compiler .. " " .. setting
      if (name .. " " .. build):match(arg[1] or "") then measure(name, build) end
    end
  end
end

local function percent(part, whole) return ("%.3f%%"):format(100 * part / math.max(whole, 1)) end
for _, group in ipairs { "gcc", "gcc -m32", "clang", "clang -m32" } do
  local total, rest = totals[group .. " total"], {}
  for _, verdict in ipairs { "realigned", "pushes left out", "arguments left at a pad", "too small", "unexplained",
    "missing" } do
    rest[#rest + 1] = totals[group .. " " .. verdict] .. " " .. verdict
  end
  print(("%s: %d frames, %s equal; %s"):format(group, total, percent(totals[group .. " equal"], total),
    table.concat(rest, ", ")))
end
for _, what in ipairs { "calls", "starts" } do
  local both = totals[what]
  print(("%s: %d, precision %s, recall %s"):format(what, both, percent(both, both + totals["extra " .. what]),
    percent(both, both + totals["missing " .. what])))
end
local frames = totals["bare frames"]
print(("frames without tables: %s of %d the same"):format(percent(frames - totals["differing frames"], frames), frames))
