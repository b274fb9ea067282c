---@meta _

---A place in the source. tostring gives it as tables show it: "a.h:5 in helper, inlined at a.c:9".
---@class rea.Source
---@field file? string as the compiler recorded it, after its folder
---@field line integer from 1; 0 when it is not known
---@field column integer the same
---@field name? string the symbol, or else the plain name, of the function whose source this is
---@field inlined_at? rea.Source if that function was inlined here, the call that it replaced

---A row in the account of a frame.
---@class rea.Local
---@field name string of a variable, or of what else the row counts
---@field bytes integer negative for "shared" and "red_zone"; 0 for an array of variable length
---@field kind "variable"|"return_address"|"saved_registers"|"arguments"|"rest"|"shared"|"red_zone"
---@field type? string of a variable
---@field declared_in? string the symbol of the function that declares it, which may have been inlined
---@field source? rea.Source its declaration
---@field offset? integer from the stack pointer before the call
---@field shares? integer the row of the largest other variable in its space
---@field is_estimated? boolean its type is only declared, so `bytes` is the room that it has

---A call that the compiler replaced by the callee's code.
---@class rea.InlinedCall
---@field name string the callee's symbol, or else its plain name
---@field host rea.Function the function that holds the code
---@field address integer of one of its instructions
---@field source? rea.Source the call

---@class rea.Function
local Function = {}

---Where it is declared or, given the address of one of its instructions, where that comes from.
---@param address? integer
---@return rea.Source? source nil with no debug information
function Function:source(address) end

---What fills its frame: the variables, the largest first, and then the rest. The bytes add up to the frame.
---@return rea.Local[]
function Function:locals() end

---Writes those, as `rea locals` does.
---@param options? rea.WriteOptions
---@return string|true|nil report
---@return string? message
function Function:write_locals(options) end

---@class rea.Call
local Call = {}

---Where the call is in the source.
---@return rea.Source? source nil with no debug information
function Call:source() end

---@class rea.OpenCall
local OpenCall = {}

---Where the call is in the source.
---@return rea.Source? source nil with no debug information
function OpenCall:source() end

---@class rea.CallGraph
local CallGraph = {}

---The inlined calls of the functions of a name, or all of them. It reads all the debug information.
---@param name? string
---@return rea.InlinedCall[]
function CallGraph:inlined(name) end

---The one function of a name or, for a line or a function that is only inlined, all that hold its code. It raises
---when there is none.
---@param name rea.Name
---@return rea.Function[]
function CallGraph:hosts(name) end

---As `find`, but for a function that is only inlined it adds one to the graph, to be the focus of a view. Its hosts
---call it, and it makes the calls of all its copies, so their depths may grow.
---@param name string
---@return rea.Function? fn
---@return string? message
function CallGraph:add_inlined(name) end
