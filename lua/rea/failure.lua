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

return failure
