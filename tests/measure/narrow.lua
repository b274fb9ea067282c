-- Holds depths from an analysis of only the modules that matter to those from the whole, for roots picked at random. A
-- root with no bound is asked about again with its questions answered.
-- `./dev measure narrow [PROGRAM [ROOTS]]`; with no program, it generates one of a hundred libraries.

local helper = require "support.helper"
local luassert = require "luassert"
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

local counts, ratios = { same = 0, aborting = 0, estimate = 0, WRONG = 0 }, {}

local function verdict_on(got, want)
  if pcall(luassert.same, want, got) then return "same" end
  got.aborting = want.aborting
  if pcall(luassert.same, want, got) then return "aborting" end
  return (got.bounded or want.bounded or got.under_callbacks or want.under_callbacks) and "WRONG" or "estimate"
end

-- Returns the questions of the narrowed answer, if it is no bound.
local function compare(root, hints)
  local questions, count = nil, 0
  local function ask(graph) return graph:stack { from = root, hints = hints, only_roots = true } end
  local want = helper.decode(narrowed.text(ask, whole)).roots[1]
  start = os.clock()
  local text, analysed, rounds = narrowed.answer(file, function(graph)
    local stack, message = ask(graph)
    questions = stack and stack:write { format = "hints" }
    return stack, message
  end, options)
  ratios[#ratios + 1] = (os.clock() - start) / whole_time
  for _ in pairs(analysed) do count = count + 1 end
  local got = helper.decode(text).roots[1]
  local verdict = hints and not got.bounded and "WRONG" or verdict_on(got, want)
  counts[verdict] = counts[verdict] + 1
  print(("%-8s %s%s, %s: %d bytes of %d, %d modules, %d rounds, %.2f of the time"):format(verdict, root,
    hints and " with hints" or "", got.bounded and "bounded" or "unbounded", got.depth, want.depth, count, rounds,
    ratios[#ratios]))
  return not got.bounded and questions
end

for _, root in ipairs(roots) do
  local questions = compare(root)
  if questions then
    compare(root, (questions:gsub("(recursion [^#\n]*)%?", "%12"):gsub(" %?", " 1M"):gsub("times 1M", "times 2")))
  end
end
table.sort(ratios)
print(("%d the same, %d but for the aborting figure, %d with another estimate, %d wrong; the median takes %.2f of the "
  .. "time of finding all frames"):format(counts.same, counts.aborting, counts.estimate, counts.WRONG,
  ratios[#ratios // 2 + 1]))
os.exit(counts.WRONG == 0, true)
