---@meta rea
-- The types of the module, for editors. The REPL's help() shows the same text.

---Stack frames, call graphs and flex scanners from x86 and x86-64 binaries.
---@class rea
---@field version string
---@field profile string what depths assume of the C library and the system, in the language of hints
local rea = {}

---How a program is opened.
---@class rea.Options
---@field libs? boolean also load the shared libraries that the files need; none is ever run
---@field root? string the same, with this folder standing for / in the search
---@field map? string a linker map, PDB or debug file that names the first file's functions
---@field no_side_files? boolean look for no debug file, PDB or map
---@field no_copy? boolean map the files, which is quicker; the process dies if one is cut short while open
---@field no_unwind? boolean ignore unwind tables
---@field threads? integer default: one for each processor; results never depend on it
---@field progress? fun(stage: string, done: integer, total: integer): boolean? returning false stops the work

---Opens a file, or several that form one program, in link order. It analyses nothing yet.
---@param paths string|string[]
---@param options? rea.Options
---@return rea.Program? program
---@return string? message names the file and the cause
function rea.open(paths, options) end

---Opens the bytes of a file.
---@param bytes string
---@param name? string stands for the file in results and messages
---@param options? rea.Options
---@return rea.Program? program
---@return string? message
function rea.open_memory(bytes, name, options) end

---Opens raw machine code, with a function at its first byte.
---@param bytes string
---@param address? integer where it runs; default: 0
---@param bits? 32|64 default: 64
---@param options? rea.Options
---@return rea.Program? program
---@return string? message
function rea.open_code(bytes, address, bits, options) end

---How a file with no headers lies in memory.
---@class rea.RawLayout
---@field address? integer of its first byte; default: 0
---@field data? integer where its writable data starts; default: any byte may change
---@field bits? 32|64 default: 64
---@field entries? {address: integer, name: string?}[] where functions start; default: at the first byte

---Opens the bytes of such a file, as of a firmware image.
---@param bytes string
---@param name string stands for the file in results and messages
---@param layout? rea.RawLayout
---@param options? rea.Options
---@return rea.Program? program
---@return string? message
function rea.open_raw(bytes, name, layout, options) end

---Makes an empty call graph, to fill with functions and calls of your own.
---@param options? rea.Options
---@return rea.Graph
function rea.new_graph(options) end

---The readable form of a C++ symbol. Any other name comes back as it is.
---@param name string
---@return string
function rea.demangle(name) end

---Makes text safe to print: control characters and bytes that are not UTF-8 become \xNN.
---@param text string
---@return string
function rea.visible(text) end

---One or more files, linked. The first question that needs it analyses the code.
---@class rea.Program: rea.CallGraph, rea.Contents
local Program = {}

---Finds the functions, frames and calls now. Other methods raise an error where this one returns it.
---@return rea.Program? self
---@return string? message
function Program:analyze() end

---The same for a program that is opened to answer one question: `stack` with `only_roots`, `path` or `forbid`. It calls
---`ask` with more and more modules analysed, until that returns a result; then ask the program itself. The program has
---no functions of the skipped modules, and a later question of those kinds fails if they could change its answer.
---@param ask fun(graph: rea.Graph): any the graph is closed after the call
---@return rea.Program? self
---@return string? message
function Program:analyze_for(ask) end

---Frees the program. Its objects raise an error from then on. `<close>` and the collector do the same.
function Program:close() end

---Where a report goes, and in what form.
---@class rea.WriteOptions
---@field format? string "table" (the default), "json", or another that the report has
---@field to? file*|fun(piece: string) default: return the report as a string

return rea
