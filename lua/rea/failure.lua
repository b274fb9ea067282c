-- How a command ends early: with one message and an exit status, and no traceback.

---@class rea.Failure
---@field message? string
---@field status integer
local Failure = { __tostring = function(self) return self.message or "" end }

local failure = {}

---@param message? string nil ends in silence
---@param status? integer 2, for bad usage or input, unless given
function failure.raise(message, status) error(setmetatable({ message = message, status = status or 2 }, Failure)) end

---Like assert, for a result that is `nil, message` on bad input.
---@generic T
---@param result? T
---@param message? any
---@return T
function failure.check(result, message)
  if not result then failure.raise(message) end
  return result
end

---@param value any
---@return boolean
function failure.is(value) return getmetatable(value) == Failure end

---Whether an error is the one that Ctrl-C raises.
---@param problem any
---@return boolean
function failure.is_interrupt(problem) return type(problem) == "string" and problem:find("interrupted!$") ~= nil end

---An error with the part of the stack that lies above the nearest xpcall. It is a message handler.
---@param problem any
---@return any
function failure.with_traceback(problem)
  if failure.is(problem) or failure.is_interrupt(problem) then return problem end
  local trace = debug.traceback(tostring(problem), 2)
  return (trace:gsub("\n\t%[C%]: in function 'xpcall'.*", ""):gsub("\n\t", "\n  "))
end

return failure
