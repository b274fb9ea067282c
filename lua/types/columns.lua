---@meta rea.columns
-- For the explorer. No part of the public API.

local columns = {}

---Writes an element for each function of the stack's program by id, or for each root or module, with commas between.
---@param stack rea.Stack
---@param name string
---@param file file*
---@param quote fun(text: string): string makes JSON of text that is not plain
function columns.write(stack, name, file, quote) end

return columns
