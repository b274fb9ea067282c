---@meta rea.columns
-- For the explorer. No part of the public API.

local columns = {}

---Writes an element for each function of the stack's program, by id, with commas between them.
---@param stack rea.Stack
---@param name "size"|"frame"|"redZone"|"depth"|"bounded"|"openCalls"|"callees"
---@param file file*
function columns.write(stack, name, file) end

return columns
