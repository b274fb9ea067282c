-- Holds depths from an analysis of only the modules that matter to those from the whole, for roots picked at random.
-- `./dev measure narrow [PROGRAM [ROOTS]]`; with no program, it generates one of a hundred libraries.

local helper = require "support.helper"
local narrowed = require "support.narrowed"
local rea = require "rea"

local file = arg[1] or narrowed.build("many", narrowed.generate(100, 400, 1), "", 1)
local options = { libs = true, no_copy = true }
local start = os.clock()
local whole <close> = assert(rea.open(file, options):analyze())
local whole_time, functions, roots = os.clock() - start, {}, {}
for _, fn in ipairs(whole:functions()) do
  if fn.module then
    functions[fn.module] = functions[fn.module] or {}
    table.insert(functions[fn.module], fn)
  end
end
math.randomseed(1)
local modules = whole:modules()
while #roots < tonumber(arg[2] or 40) do
  local list = functions[modules[#roots % 4 == 0 and 1 or math.random(#modules)]]
  local fn = list and list[math.random(#list)]
  if fn then roots[#roots + 1] = ("%s:0x%x"):format(fn.module.name:match("[^/]*$"), fn.address) end
end

local function roots_of(text) return helper.decode(text).roots end
local function without(root, ...)
  local copy = {}
  for key, value in pairs(root) do copy[key] = value end
  for _, key in ipairs { ... } do copy[key] = nil end
  return copy
end
local function same(a, b) return (pcall(require("luassert").same, a, b)) end

local expected = roots_of(narrowed.text(function() return whole:stack { from = roots, only_roots = true } end))
local counts, ratios = { same = 0, aborting = 0, estimate = 0, WRONG = 0 }, {}
for i, root in ipairs(roots) do
  start = os.clock()
  local text, analysed, rounds = narrowed.answer(file, function(graph)
    return graph:stack { from = root, only_roots = true }
  end, options)
  local got, want, count = roots_of(text)[1], expected[i], 0
  ratios[i] = (os.clock() - start) / whole_time
  for _ in pairs(analysed) do count = count + 1 end
  local verdict = same(got, want) and "same" or same(without(got, "aborting"), without(want, "aborting")) and "aborting"
    or not (got.bounded or want.bounded or got.under_callbacks or want.under_callbacks) and "estimate" or "WRONG"
  counts[verdict] = counts[verdict] + 1
  print(("%-8s %s %s: %d bytes of %d, %d modules, %d rounds, %.2f of the time"):format(
    verdict, root, want.bounded and "bounded" or "unbounded", got.depth, want.depth, count, rounds, ratios[i]))
end
table.sort(ratios)
print(("%d the same, %d but for the aborting figure, %d with another estimate, %d wrong; the median takes %.2f of the "
  .. "time of finding all frames"):format(counts.same, counts.aborting, counts.estimate, counts.WRONG,
  ratios[#ratios // 2 + 1]))
os.exit(counts.WRONG == 0, true)
