-- Real libraries on a painted stack, against their bounds and the questions that those need.
-- `./dev measure workers [NAME...]`. It fetches Debian's sources into build/workers, and needs cmake and rustc.

local helper = require "support.helper"
local workers = require "support.workers"

local kept = helper.root .. "/build/workers"
helper.sh { "mkdir", "-p", kept .. "/apt/lists/partial", kept .. "/apt/sources" }

-- apt gets lists of its own, with the machine's archives as sources.
local function fetch(package)
  local folder = helper.run(("ls -d %s/%s-*/"):format(helper.quote(kept), package)):match("[^\n]+")
  if folder then return folder end
  helper.sh(([[cd %s && apt="apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$PWD/apt/sources
    -o Dir::State::Lists=$PWD/apt/lists -o Dir::Cache=$PWD/apt"
    sed 's/^Types: .*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >apt/sources/debian.sources
    $apt update && $apt source %s]]):format(helper.quote(kept), package))
  return assert(helper.sh(("ls -d %s/%s-*/"):format(helper.quote(kept), package)):match("[^\n]+"))
end

local failures = 0
print("worker       run  first figure  questions  allowed")
for path in helper.sh("ls " .. helper.quote(workers.folder) .. "/*"):gmatch("[^\n]+") do
  local name = path:match("([^/.]*)%.%a+$")
  if name ~= "main" and (not arg[1] or (" " .. table.concat(arg, " ") .. " "):find(" " .. name .. " ", 1, true)) then
    local binary, package = kept .. "/" .. name, workers.field(path, "source")
    if not io.open(binary) then workers.build(path, binary, package and fetch(package)) end
    local fault, used, depth, questions = workers.judge(path, binary)
    print(("%-8s %7d %7d %-5s %10d %8d  %s"):format(name, used, depth.bytes, depth.bounded and "bound" or "found",
      questions, workers.field(path, "questions"), fault or ""))
    failures = failures + (fault and 1 or 0)
  end
end
os.exit(failures == 0, true)
