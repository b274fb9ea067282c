---@meta _

---@class rea.CallGraph
local CallGraph = {}

---@class rea.StackOptions
---@field from? rea.Name|rea.Name[] the roots; default: the functions that nothing calls
---@field limit? integer bytes; a root fails when it is deeper, or has no bound
---@field allow_unbounded? boolean a root with no bound fails only if its deepest path found does
---@field hints? string the text of a hints file
---@field hints_name? string stands for that file in messages
---@field hints_files? {text: string, name: string}[] more hints files, which count as one with `hints`

---Works out the worst-case stack depth of every function.
---@param options? rea.StackOptions
---@return rea.Stack? stack
---@return string? message what is wrong with the hints
function CallGraph:stack(options) end

---@class rea.Function
local Function = {}

---Its worst-case depth, with no hints.
---@return rea.Depth
function Function:depth() end

---The depths of all the functions of a graph.
---@class rea.Stack
---@field fails boolean there is a limit, and some root does not pass it
local Stack = {}

---The roots: as given, or else the deepest first.
---@return rea.Depth[]
function Stack:roots() end

---The depth of any function, root or not.
---@param name rea.Name
---@return rea.Depth
function Stack:depth(name) end

---Writes the roots with their paths and reasons, as `rea stack` does.
---@param options? rea.WriteOptions
---@return string|true|nil report
---@return string? message
function Stack:write(options) end

---Frees the depths before the collector would.
function Stack:close() end

---The most stack that a function and everything it calls can use.
---@class rea.Depth
---@field fn rea.Function
---@field bytes integer of the deepest path found, when not `bounded`
---@field bounded boolean `bytes` is a proven upper bound
---@field fails boolean there is a limit, and this does not pass it
local Depth = {}

---The deepest path. Its steps' bytes add up to the depth.
---@param most? integer give only so many steps
---@return rea.Step[]
function Depth:path(most) end

---What keeps the depth from being a bound, by kind and then the nearest first.
---@return rea.Reason[]
function Depth:reasons() end

---One function on a deepest path. A plain table.
---@class rea.Step
---@field fn rea.Function
---@field bytes integer
---@field site? integer of the call to the next step
---@field rounds? integer the step stands for so many rounds of a hinted recursion
---@field is_tail? true the call is a jump
---@field is_observed? true the call comes from a real run
---@field is_hinted? true the call comes from a hint

---Something that keeps a depth from being a bound. A plain table.
---@class rea.Reason
---@field kind "recursion"|"dynamic_frame"|"unknown_frame"|"open_call"|"import"|"incomplete"
---@field fn? rea.Function where it lies
---@field address? integer the instruction
---@field import? rea.Function the function that no file defines
---@field cycle? rea.Cycle the recursion
