-- Each program in tests/cases is built as its `build:` line says, and must meet its `expect:` lines:
-- with its symbols, and again, by address, once stripped.

local helper = require "support.helper"
local rea = require "rea"

local function calls(from, to)
  for _, callee in ipairs(from:callees()) do
    if callee == to then return true end
  end
  return false
end

local checks = {
  frame = function(fn, size) return fn.frame == tonumber(size) end,
  redzone = function(fn, size) return fn.red_zone == tonumber(size) end,
  static = function(fn) return fn.kind == "static" end,
  dynamic = function(fn) return fn.kind == "dynamic" end,
  unknown = function(fn) return fn.kind == "unknown" end,
  returns = function(fn) return fn.returns end,
  noreturn = function(fn) return not fn.returns end,
  edge = function(fn, name, find) return calls(fn, find(name)) end,
  ["no-edge"] = function(fn, name, find) return not calls(fn, find(name)) end,
  ["call-height"] = function(fn, height)
    local sites = fn:calls()
    return sites[#sites].height == tonumber(height)
  end,
  open = function(fn, count) return #fn:open_calls() == tonumber(count) end,
}

local function unmet(source, find)
  local failures = {}
  for line, check, name, argument in source:gmatch("# expect: ((%S+) (%S+) ?([^\n]*))") do
    local fn = find(name)
    if not (fn and checks[check](fn, argument, find)) then failures[#failures + 1] = line end
  end
  return failures
end

describe("the case", function()
  for path in helper.sh("ls tests/cases/*.s"):gmatch("[^\n]+") do
    it(path:match("([^/]*)%.s$"), function()
      local source, output = helper.read(path), helper.path("case.exe")
      helper.sh((source:match("# build: ([^\n]*)"):gsub("{src}", path):gsub("{out}", helper.quote(output))))
      local program <close> = assert(rea.open(output))
      assert.same({}, unmet(source, function(name) return (program:find(name)) end))
      if source:match("# build: [^\n]* %-c ") then return end

      helper.sh { "llvm-strip", "-o", output .. ".bare", output }
      local stripped <close> = assert(rea.open(output .. ".bare"))
      local by_address = helper.by("address", stripped:functions())
      assert.same({}, unmet(source, function(name)
        local fn = program:find(name)
        return fn and (fn.is_import and stripped:find(name) or by_address[fn.address])
      end))
    end)
  end
end)
