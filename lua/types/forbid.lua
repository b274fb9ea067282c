---@meta _

---@class rea.CallGraph
local CallGraph = {}

---What a path may not do.
---@class rea.PathRules
---@field exclude? string[] names or patterns of functions that it may not enter
---@field only_proven? boolean take no step that is only possible
---@field hints? string the text of a hints file; `calls` and `never` change the steps
---@field hints_name? string stands for that file in messages
---@field hints_files? {text: string, name: string}[] more hints files
---@field profile? string in place of `rea.profile`, which only `forbid` assumes
---@field profile_name? string stands for that in messages

---@class rea.ForbidOptions: rea.PathRules
---@field from string|string[] names or patterns
---@field to string|string[] names or patterns, of system calls too; they need not exist
---@field with_aborts? boolean also look inside what a hint or the profile says aborts

---Finds each place where any of `from` can reach any of `to`.
---@param options rea.ForbidOptions
---@return rea.Violations? violations
---@return string? message
function CallGraph:forbid(options) end

---The places where forbidden code is reached.
---@class rea.Violations
---@field count integer
local Violations = {}

---The first 1,000.
---@return rea.Violation[]
function Violations:list() end

---Writes them, as `rea forbid` does.
---@param options? rea.WriteOptions
---@return string|true|nil report
---@return string? message
function Violations:write(options) end

---Frees them before the collector would.
function Violations:close() end

---One place, and a shortest way there. A plain table.
---@class rea.Violation
---@field from rea.Function
---@field to rea.Function the forbidden one, or the one that holds the inlined code or the system call
---@field reach "proven"|"possible"
---@field steps rea.Call[]
---@field inlined? string the forbidden function, where it is inlined
---@field system_call? string its name, or "?" when the number is not known
