-- Builds a small program as its `build:` line says, and checks its `expect:` lines.
--
-- `build:` is a shell line, run in an empty folder: {src} is the file, {out} the result, {dir} is tests/faults.
-- Each `expect:` line names one of the checks below, and gives its arguments.

local helper = require "support.helper"
local rea = require "rea"
local runs = require "support.generated.runs"

local expectations = {}

local function calls(from, to)
  for _, callee in ipairs(from:callees()) do
    if callee == to then return true end
  end
  return false
end

local function has_no_bound_below(fn, bytes)
  local depth = fn:depth()
  return not depth.bounded or depth.bytes >= bytes, ("at most %d, against %d"):format(depth.bytes, bytes)
end

local function of_kind(kind)
  return function(fn) return fn.kind == kind, fn.kind end
end

-- Checks of the function that the first argument names. Each returns whether it holds, and may add what it saw.
local function_checks = {
  frame = function(fn, size) return fn.frame == tonumber(size), fn.frame end,
  redzone = function(fn, size) return fn.red_zone == tonumber(size), fn.red_zone end,
  static = of_kind("static"),
  dynamic = of_kind("dynamic"),
  unknown = of_kind("unknown"),
  returns = function(fn) return fn.returns end,
  noreturn = function(fn) return not fn.returns end,
  import = function(fn) return fn.is_import end,
  edge = function(fn, name, subject) return calls(fn, subject.find(name)) end,
  ["no-edge"] = function(fn, name, subject) return not calls(fn, subject.find(name)) end,
  ["call-height"] = function(fn, height)
    local sites = fn:calls()
    return sites[#sites].height == tonumber(height), sites[#sites].height
  end,
  open = function(fn, count) return #fn:open_calls() == tonumber(count), #fn:open_calls() end,
  bounded = function(fn) return fn:depth().bounded end,
  ["at-least"] = function(fn, bytes) return has_no_bound_below(fn, tonumber(bytes)) end,
  ["at-most"] = function(fn, bytes)
    local depth = fn:depth()
    return depth.bounded and depth.bytes <= tonumber(bytes), depth.bytes
  end,
  live = function(fn, _, subject) return subject.program:reachable()[fn] end,
  reaches = function(fn, name, subject)
    local target = subject.find(name)
    return target and subject.program:path(fn, target).reach
  end,
  -- The program prints the bytes that it used. No bound is below them, with its libraries or without.
  covers = function(fn, _, subject)
    local used = assert(tonumber(helper.sh { subject.path }))
    local holds, seen = has_no_bound_below(fn, used)
    if not holds then return false, seen end
    local linked <close> = assert(rea.open(subject.path, { libs = true }))
    local same = assert(fn.address and linked:function_at(fn.address) or linked:find(fn.name))
    holds, seen = has_no_bound_below(same, used)
    return holds, "with its libraries " .. seen
  end,
}

-- Checks of the first scanner.
local scanner_checks = {
  rules = function(lexer, count) return lexer.rule_count == tonumber(count), lexer.rule_count end,
  token = function(lexer, number, token)
    local rule = lexer:rules()[tonumber(number)]
    for _, returned in ipairs(rule.tokens) do
      if returned == tonumber(token) then return true end
    end
    local is_unknown = not rule.read or rule.returns_other
    return is_unknown, "{" .. table.concat(rule.tokens, ", ") .. "}"
  end,
}

local function check(subject, name, first, second)
  -- `sound run`: a run of the program contradicts no frame, bound, path or target set.
  if name == "sound" then
    runs.observe(subject.path)
    local faults = runs.contradictions(subject.path, {})
    return #faults == 0, table.concat(faults, "; ")
  end
  if scanner_checks[name] then
    local lexer = assert(subject.program:lexers())[1]
    if not lexer then return false, "no scanner" end
    return scanner_checks[name](lexer, first, second)
  end
  local fn = subject.find(first)
  if not fn then return false, "no such function" end
  return assert(function_checks[name], "no such check")(fn, second, subject)
end

-- The programs that match a shell pattern, or only the one that `./dev test` was given.
function expectations.programs(pattern)
  local chosen = os.getenv("REA_PROGRAM")
  if chosen then return { chosen } end
  local paths = {}
  for path in helper.run("grep -sl 'build: ' " .. pattern):gmatch("[^\n]+") do paths[#paths + 1] = path end
  return paths
end

-- Returns the path of the result.
function expectations.build(path)
  local folder = helper.path(path:match("[^/]*$") .. ".built")
  local places = {
    src = path:find("^/") and path or helper.root .. "/" .. path,
    dir = helper.root .. "/tests/faults",
    out = folder .. "/out.exe", -- MinGW would add the suffix
  }
  local line = helper.read(path):match("build: ([^\n]*)"):gsub("{(%a+)}", function(place)
    return places[place] and helper.quote(places[place])
  end)
  helper.sh(("mkdir %s && cd %s && %s"):format(helper.quote(folder), helper.quote(folder), line))
  return places.out
end

-- The `expect:` lines of the file at `path` that do not hold of `subject`, which has the `program`, its `path`, and
-- a function to `find` a name in it.
function expectations.unmet(path, subject)
  local failures, count = {}, 0
  for line, name, first, second in helper.read(path):gmatch("expect: ((%S+) (%S+) ?([^\n]*))") do
    local holds, seen = check(subject, name, first, second)
    if not holds then failures[#failures + 1] = seen and ("%s (%s)"):format(line, seen) or line end
    count = count + 1
  end
  assert(count > 0, path .. " expects nothing")
  return failures
end

return expectations
