---@meta _

---A function, its name, demangled name or alias, "MODULE:name", or an address inside it.
---@alias rea.Name rea.Function|string|integer

---What programs and graphs of your own making share.
---@class rea.CallGraph
local CallGraph = {}

---Every function that a file defines, by module and address.
---@return rea.Function[]
function CallGraph:functions() end

---Every function that is used, but that no file defines.
---@return rea.Function[]
function CallGraph:imports() end

---The one function that a name, a demangled name, "MODULE:name" or an address stands for.
---@param name string|integer
---@return rea.Function? function
---@return string? message lists the candidates, or the nearest names
function CallGraph:find(name) end

---All the functions that it stands for.
---@param name string|integer
---@return rea.Function[]
function CallGraph:find_all(name) end

---The function whose code holds an address.
---@param address integer
---@param module? rea.Module default: the first
---@return rea.Function?
function CallGraph:function_at(address, module) end

---Every call, by caller and site.
---@return rea.Call[]
function CallGraph:calls() end

---Every indirect call whose targets are not proven.
---@return rea.OpenCall[]
function CallGraph:open_calls() end

---Every place that takes the address of a function.
---@return rea.Reference[]
function CallGraph:references() end

---The groups of functions that call each other in a circle.
---@return rea.Cycle[]
function CallGraph:cycles() end

---Maps each function that can be reached to "proven" or "possible". What is missing from the default is dead.
---@param from? rea.Name default: the entry points, initializers and exports
---@return table<rea.Function, "proven"|"possible">
function CallGraph:reachable(from) end

---The shortest proven path or, failing that, one with the fewest steps that are only possible.
---@param from rea.Name
---@param to rea.Name
---@param rules? rea.PathRules
---@return rea.Path
function CallGraph:path(from, to, rules) end

---Whether every input could be read. If not, no depth is bounded and no "no" is final.
---@return boolean
function CallGraph:is_complete() end

---@class rea.CallOptions
---@field kind? "call"|"tail"|"indirect"|"observed" default: "call"
---@field site? integer the address of the instruction
---@field height? integer bytes that the caller holds meanwhile; default: its frame, or 0 for a jump
---@field is_tail? boolean
---@field is_dynamic? boolean an alloca may lie under it

---Adds a call.
---@param from rea.Name
---@param to rea.Name
---@param options? rea.CallOptions
function CallGraph:add_call(from, to, options) end

---@class rea.FramesOptions: rea.WriteOptions
---@field source? boolean add the file and line of each function

---Writes every function and its frame, as `rea frames` does.
---@param options? rea.FramesOptions
---@return string|true|nil report
---@return string? message
function CallGraph:write_frames(options) end

---A part of a graph. "dot" is a further format.
---@class rea.GraphOptions: rea.WriteOptions
---@field focus? rea.Name default: every function
---@field callers? integer levels above the focus; default: 4
---@field callees? integer levels below it; default: 4
---@field exclude? string[] names to leave out; * and ? are wildcards
---@field max_nodes? integer in DOT; default: 60 around a focus, and no limit otherwise
---@field cuts_text? boolean `max_nodes`, if it is given, also holds for a table and JSON
---@field possible? boolean also follow the possible targets of open calls, and callbacks
---@field modules? boolean a node for each module, in place of its functions

---Writes the call graph, as `rea graph` does.
---@param options? rea.GraphOptions
---@return string|true|nil report
---@return string? message
function CallGraph:write_graph(options) end

---A call graph of your own making, from rea.new_graph.
---@class rea.Graph: rea.CallGraph
local Graph = {}

---Adds a module.
---@param name string
---@return rea.Module
function Graph:add_module(name) end

---@class rea.NewFunction
---@field name? string default: sub_ADDRESS
---@field module? rea.Module
---@field address? integer
---@field size? integer
---@field frame? integer
---@field kind? "static"|"dynamic"|"unknown" default: "static"
---@field red_zone? integer
---@field returns? boolean default: true
---@field is_import? boolean

---Adds a function.
---@param fields rea.NewFunction
---@return rea.Function
function Graph:add_function(fields) end

---Frees the graph. Its objects raise an error from then on.
function Graph:close() end

---A function or an import. There is one value for each, so it can be the key of a table.
---@class rea.Function
---@field id integer as in the JSON of the whole graph, from 0
---@field name string as the file spells it, or sub_ADDRESS; it can be set
---@field demangled string the readable form of the name, or the name itself
---@field module? rea.Module nil for an import
---@field address? integer the file's own virtual address; nil for an import
---@field size integer bytes of code, cold parts included
---@field frame integer the most bytes of stack that it takes, with the return address
---@field kind "static"|"dynamic"|"unknown" only a static frame is a bound
---@field red_zone integer the most bytes touched below the stack pointer
---@field reason? string why the frame is not static
---@field reason_address? integer the instruction that `reason` speaks of
---@field returns boolean false only when it is proven never to return
---@field is_import boolean no file defines it
---@field is_inlined boolean `add_inlined` made it
---@field is_replaced boolean linking chose another module's function of this name
local Function = {}

---The functions that call it, each once.
---@return rea.Function[]
function Function:callers() end

---The functions that it calls, each once.
---@return rea.Function[]
function Function:callees() end

---The calls that it makes, by site.
---@return rea.Call[]
function Function:calls() end

---The calls of it, by caller and site.
---@return rea.Call[]
function Function:incoming_calls() end

---Its indirect calls whose targets are not proven.
---@return rea.OpenCall[]
function Function:open_calls() end

---The places that take its address.
---@return rea.Reference[]
function Function:references() end

---A safe name for a file about it, which differs from every other function's.
---@return string
function Function:file_name() end

---An edge of the graph. The kinds "possible" and "callback" appear only in paths.
---@class rea.Call
---@field from rea.Function
---@field to rea.Function
---@field kind "call"|"tail"|"indirect"|"observed"|"possible"|"callback"
---@field site integer the address of the instruction
---@field height integer bytes that the caller holds under the callee's frame
---@field is_tail boolean a jump, direct or not
---@field is_dynamic boolean an alloca may lie under it, besides `height`

---An indirect call whose targets are not proven.
---@class rea.OpenCall
---@field from rea.Function
---@field site integer the address of the instruction
---@field height integer bytes that the caller holds under the callee's frame
---@field slot? integer its offset in a virtual table
---@field is_tail boolean a jump
---@field is_dynamic boolean an alloca may lie under it, besides `height`
---@field through? string what holds the pointer, such as "z_stream.zalloc" or "Shape::area"
---@field basis "flow"|"class"|"signature"|"address taken" what its set of targets rests on
---@field is_closed boolean otherwise the pointer may also hold a function from outside the graph
local OpenCall = {}

---The functions that it may reach.
---@return rea.Function[]
function OpenCall:targets() end

---Where the address of a target is stored or passed on its way to this call, or else where it is taken.
---@param target rea.Name
---@return rea.Reference? origin nil if it is no target, or only code outside the graph has its address
function OpenCall:origin(target) end

---A place that holds or computes the address of a function.
---@class rea.Reference
---@field address integer
---@field module rea.Module
---@field from? rea.Function the function with the instruction; nil for a pointer in data
---@field to rea.Function

---Functions that all reach each other. A plain table.
---@class rea.Cycle
---@field members rea.Function[]
---@field round rea.Call[] one way round
---@field bytes integer of stack that this round takes

---How one function reaches another, or that it does not.
---@class rea.Path
---@field from rea.Function
---@field to rea.Function
---@field reach? "proven"|"possible" nil when there is no path
---@field steps rea.Call[]
---@field from_inlined? rea.Source the declaration of the function where it starts, if that is inlined in `from`
---@field to_inlined? rea.Source the same for where it ends; its `inlined_at` is the call
---@field may_be_inlined boolean there is no path, but no debug information tells whether `to` was inlined
local Path = {}

---Writes the path, as `rea path` does.
---@param options? rea.WriteOptions
---@return string|true|nil report
---@return string? message
function Path:write(options) end

---Frees the path before the collector would.
function Path:close() end
