---@meta _

---@class rea.CallGraph
local CallGraph = {}

---@class rea.StackOptions
---@field from? rea.Name|rea.Name[] the roots; default: those that hints limit, or else all entry points
---@field limit? integer bytes; a root fails when it is deeper, or has no bound
---@field allow_unbounded? boolean a root with no bound fails only if its deepest path found does
---@field hints? string the text of a hints file
---@field hints_name? string stands for that file in messages
---@field hints_files? {text: string, name: string}[] more hints files, which count as one with `hints`
---@field profile? string in place of `rea.profile`
---@field profile_name? string stands for that in messages
---@field with_aborts? boolean also count the paths that can only kill the process
---@field only_roots? boolean follow pointers only in what the roots reach; other functions may then lack a bound
---@field all_reasons? boolean a table lists every reason, and not the questions that they come to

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

---Writes the roots with their paths and reasons, as `rea stack` does. The format "hints" gives the questions.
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
---@field limit? integer
---@field aborting integer the deepest path found, with those that can only kill the process
---@field under_callbacks? integer if only callbacks from outside keep it from a bound: the most stack under one
---@field entry? "thread"|"fiber"|"signal"|"interrupt"|"exit" how the function is started, other than by a call
local Depth = {}

---The deepest path. Its steps' bytes add up to the depth.
---@param most? integer give only so many steps
---@return rea.Step[]
function Depth:path(most) end

---What keeps the depth from being a bound, by kind and then the nearest first.
---@return rea.Reason[]
function Depth:reasons() end

---What the depth rests on that rea did not prove.
---@return rea.Assumption[]
function Depth:assumptions() end

---A hint, a line of the profile, or a use of types. A plain table.
---@class rea.Assumption
---@field kind "hint"|"profile"|"types"
---@field text string
---@field place? string as FILE:LINE
---@field comment? string

---One function on a deepest path. A plain table.
---@class rea.Step
---@field fn rea.Function
---@field bytes integer
---@field site? integer of the call to the next step
---@field rounds? integer the step stands for so many rounds of a hinted recursion
---@field is_tail? true the call is a jump
---@field is_observed? true the call comes from a real run
---@field is_hinted? true the call comes from a hint
---@field is_possible? true the call goes through a pointer, or is an import's callback
---@field is_lazy? true `bytes` ends with the loader's, which binds the call
---@field is_outside? true `bytes` ends with what a `callback` hint allows the call
---@field is_pushed? true it is what the processor or the kernel pushes for a handler

---Something that keeps a depth from being a bound. A plain table.
---@class rea.Reason
---@field kind "recursion"|"dynamic_frame"|"unknown_frame"|"open_call"|"import"|"incomplete"|"binding"
---@field fn? rea.Function where it lies
---@field address? integer the instruction
---@field import? rea.Function the function that no file defines
---@field cycle? rea.Cycle the recursion
---@field through? string the field or variable that an open call goes through
---@field is_callback? true the open call's targets are known, but for those from outside
