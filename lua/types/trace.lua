---@meta _

---@class rea
local rea = {}

---How a program is traced.
---@class rea.TraceOptions
---@field all? boolean log every adjustment and indirect call, from the entry of main to its return
---@field from? string the same for each call of this function
---@field libs? boolean trace the libraries too
---@field budget? integer stops in a row with nothing new, after which a site runs free; default: 200
---@field on_event? fun(event: rea.Event): boolean? takes each event, which is then not kept; false kills the program
---@field relay_signals? boolean pass Ctrl-C, SIGTERM and their like on to the program, and finish the trace
---@field no_unwind? boolean ignore unwind tables
---@field threads? integer for the analysis; default: one for each processor

---Runs a program under ptrace, to its end. Nothing else in rea runs a binary.
---@param command string[] the program, which is looked up in PATH, and its arguments
---@param options? rea.TraceOptions
---@return rea.Trace? trace also when the program failed or crashed
---@return string? message why it could not be traced
function rea.trace(command, options) end

---@class rea.Program
local Program = {}

---Adds the calls that a run made to the graph, as "observed". A trace of another build is refused.
---@param trace rea.Trace|string a trace, or its JSON
---@param name? string stands for it in messages
---@return rea.Program? self
---@return string? message
function Program:add_trace(trace, name) end

---What a real run did to its stack.
---@class rea.Trace
---@field exit integer the program's status; 128 plus the signal when one ended it
---@field signal? integer that signal
---@field peak integer the most bytes of stack that any thread used
---@field depth? integer the worst case that the analysis gives for main
---@field bounded boolean `depth` is a proven upper bound
---@field stops integer how often a thread stopped at a breakpoint
---@field fault? rea.Fault where a stack overflowed, or else where a signal ended the program
---@field relayed? integer the last signal that came under `relay_signals`
local Trace = {}

---Each instruction that moved the stack pointer, in the order in which they first ran.
---@return rea.Adjustment[]
function Trace:adjustments() end

---Each target of each indirect call.
---@return rea.ObservedCall[]
function Trace:calls() end

---The log, under `all` or `from` with no `on_event`.
---@return rea.Event[]
function Trace:events() end

---The threads, in the order in which they started.
---@return rea.TracedThread[]
function Trace:threads() end

---The files that the trace speaks of.
---@return rea.TracedModule[]
function Trace:modules() end

---What went unseen, and why.
---@return string[]
function Trace:warnings() end

---Writes the report of `rea trace`. Its JSON is the saved form.
---@param options? rea.WriteOptions
---@return string|true|nil report
---@return string? message
function Trace:write(options) end

---Frees the trace before the collector would.
function Trace:close() end

---An instruction in a run. A plain table.
---@class rea.TracedSite
---@field site integer its address in its file
---@field name? string of the function that holds it
---@field address? integer where that function starts
---@field module? string the name of its file

---An instruction that moved the stack pointer. A plain table.
---@class rea.Adjustment: rea.TracedSite
---@field instruction string
---@field bytes integer positive when it takes stack; the largest seen
---@field stops integer how often it was seen
---@field is_dynamic boolean its effect can differ from one time to the next
---@field is_cut_short boolean its budget was spent, so a larger one may have gone unseen

---One target of an indirect call. A plain table.
---@class rea.ObservedCall: rea.TracedSite
---@field target integer its address in its file
---@field target_name? string
---@field target_module? string nil for code that is in no file
---@field stops integer how often it was seen
---@field is_tail boolean the call is a jump
---@field is_cut_short boolean the site's budget was spent, so it may have had other targets

---One adjustment or call as it happened, with the fields of its kind. A plain table.
---@class rea.Event: rea.Adjustment, rea.ObservedCall
---@field kind "adjustment"|"call"
---@field thread integer its place in `threads()`
---@field height? integer bytes that the function holds after an adjustment or before a call, under `all`
---@field depth? integer the same for the whole thread

---A thread of a run. A plain table.
---@class rea.TracedThread
---@field peak integer the most bytes in use below the stack pointer that it started with
---@field is_measured boolean false when the extent of its stack is not known, so that `peak` may be low
---@field has_left_stack boolean it also ran on another stack, such as a fiber's, which `peak` leaves out

---A file of a run. A plain table.
---@class rea.TracedModule
---@field name string
---@field path string
---@field build_id? string
---@field is_traced boolean it had breakpoints

---Where a stack overflowed, or a signal ended the program. A plain table.
---@class rea.Fault: rea.TracedSite
---@field is_overflow boolean
---@field signal integer
---@field thread integer
---@field caller? integer for a place outside the traced code, the nearest call from there
---@field caller_name? string
---@field caller_module? string
