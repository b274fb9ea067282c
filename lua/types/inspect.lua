---@meta _

---@class rea.Program
local Program = {}

---The strings in the data of every module, by address. It needs no analysis.
---@param part? string list only those that hold this text
---@param least? integer the fewest characters; default: 4
---@return rea.String[]
function Program:strings(part, least) end

---Where it makes Linux's system calls, by function. There is one for each number that a site can have.
---@return rea.SystemCall[]
function Program:system_calls() end

---The names of its functions, as a file that the option `map` reads back.
---@param options? { to: file*|fun(piece: string) }
---@return string|true? result the text, unless `to` is given
---@return string? message
function Program:write_names(options) end

---@class rea.Module
local Module = {}

---The strings in its data, by address.
---@param part? string list only those that hold this text
---@param least? integer the fewest characters; default: 4
---@return rea.String[]
function Module:strings(part, least) end

---Printable characters in a row.
---@class rea.String
---@field address integer
---@field size integer in bytes, without a terminator
---@field text string in UTF-8
---@field encoding "utf-8"|"utf-16"|"utf-32" that the file holds it in
---@field module rea.Module
local String = {}

---The instructions and pointers that name it, or a place inside it.
---@return rea.Use[]
function String:uses() end

---The functions that name it, or that name a variable which points to it.
---@return rea.Function[]
function String:functions() end

---@class rea.Function
local Function = {}

---Its disassembly, with heights, names, strings and the cases of switches. Empty for an import.
---@return string? text
---@return string? message
function Function:listing() end

---@class rea.Call
local Call = {}

---Every constant that an argument can be; none if it can be anything else.
---@param n integer from 1. It counts words, and in System V leaves out floating point.
---@return rea.Constant[]
function Call:argument(n) end

---@class rea.OpenCall
local OpenCall = {}

---Every constant that an argument can be; none if it can be anything else.
---@param n integer from 1
---@return rea.Constant[]
function OpenCall:argument(n) end

---A plain table.
---@class rea.Constant
---@field value integer as the register holds it, so an int of -1 is 0xffffffff
---@field text? string what it points to, if that is a string in the file

---An instruction that enters Linux, or a call that gives the number to a function such as `syscall`. A plain table.
---@class rea.SystemCall
---@field fn rea.Function
---@field site integer
---@field number? integer nil when it is not known
---@field name? string
---@field is_forwarded boolean the number is an argument of `fn`, whose callers are listed too
