---@meta rea.columns
-- For the explorer. No part of the public API.

local columns = {}

---Writes the page's data, as JSON that can stand inside a script element.
---@param stack rea.Stack
---@param file file*
---@return true? ok
---@return string? message
---@return integer? errno
function columns.write(stack, file) end

return columns
