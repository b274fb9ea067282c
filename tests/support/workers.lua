-- Programs whose `worker` runs on a painted stack, and what rea says of them.
--
-- A worker's first lines name a Debian `source:` package, a shell line to `prepare:` it, its `files:`, and the most
-- `questions:` that rea may ask before it gives a bound.

local helper = require "support.helper"
local rea = require "rea"

local workers = {}

workers.folder = helper.root .. "/tests/fixtures/workers"
workers.flags = "-w -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2 -Wl,-z,now"

function workers.field(path, name) return helper.read(path):match("// " .. name .. ": ([^\n]*)") end

-- Builds a worker in the folder of its library's source, or in any.
function workers.build(path, output, folder)
  local inputs = { helper.quote(path), workers.field(path, "files") }
  if path:find("%.cpp$") then inputs[#inputs + 1] = "-lstdc++" end
  if path:find("%.rs$") then
    helper.sh { "rustc", "-O", "-g", "--crate-type", "staticlib", path, "-o", output .. ".a" }
    inputs = { helper.quote(output .. ".a"), "-Wl,--gc-sections" }
  end
  helper.sh(("cd %s && %s && gcc %s -I. %s/main.c %s -lm -o %s"):format(helper.quote(folder or "."),
    workers.field(path, "prepare") or "true", workers.flags, helper.quote(workers.folder), table.concat(inputs, " "),
    helper.quote(output)))
  return output
end

-- Answers the questions about `worker` generously. Returns its depth before, their lines, and its depth after.
function workers.answer(binary, options)
  local program <close> = assert(rea.open(binary, options or { libs = true }))
  local function depth(hints)
    local stack = assert(program:stack { from = "worker", hints = hints, only_roots = true })
    local root = stack:roots()[1]
    return { bytes = root.bytes, bounded = root.bounded }, stack:write { format = "hints" }
  end
  local before, file = depth()
  local questions, answers = {}, {}
  for line in file:gmatch("\n([^\n]-) %?  #") do
    questions[#questions + 1] = line
    answers[#answers + 1] = line .. (line:find("^recursion") and " 8" or " 64K")
  end
  return before, questions, (depth(table.concat(answers, "\n")))
end

-- What is wrong with rea's account of a built worker, or nil; and then the figures.
function workers.judge(path, binary, options)
  local used, most = tonumber(helper.sh { binary }), tonumber(workers.field(path, "questions"))
  local before, questions, after = workers.answer(binary, options)
  local fault = #questions > most and "too many questions: " .. table.concat(questions, "; ")
    or not after.bounded and "the answers give no bound"
    or math.min(before.bytes, after.bytes) < used and "below the run"
    or before.bounded and before.bytes > used * 1.25 + 4096 and "too far above the run"
  return fault or nil, used, before, #questions
end

return workers
