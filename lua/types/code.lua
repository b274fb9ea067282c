---@meta _

---@class rea
local rea = {}

---Decodes the instruction at the start of some bytes. It has no target, reference or height.
---@param bytes string
---@param address? integer default: 0
---@param bits? 32|64 default: 64
---@return rea.Instruction? instruction nil when there is none
function rea.decode(bytes, address, bits) end

---@class rea.Function
local Function = {}

---Its reachable instructions, by address.
---@return rea.Instruction[]
function Function:instructions() end

---The instruction that holds an address, with the stack height there.
---@param address integer
---@return rea.Instruction?
function Function:instruction_at(address) end

---Its basic blocks, by address.
---@return rea.Block[]
function Function:blocks() end

---Its switches that jump through a table, by address.
---@return rea.Switch[]
function Function:switches() end

---@class rea.Case
---@field value integer
---@field signed_value integer? where the code is the same for a signed selector of one or two bytes
---@field target integer

---A plain table.
---@class rea.Switch
---@field address integer of the jump
---@field cases rea.Case[] without those that go where the default does
---@field default? integer where the check of the range goes

---One machine instruction.
---@class rea.Instruction
---@field address integer
---@field length integer
---@field bytes string
---@field text string in Intel syntax
---@field mnemonic string
---@field operands string[]
---@field control "next"|"branch"|"jump"|"call"|"return"|"stop"
---@field is_indirect boolean a jump or call through a register or memory
---@field target? integer of a direct jump or call
---@field reference? integer an address in the module that an operand spells out
---@field stack_effect "none"|"constant"|"align"|"dynamic" what it does to the stack pointer
---@field stack_bytes integer that it takes, or gives back if negative; or the alignment
---@field height? integer bytes of stack in use before it runs: 8 at a 64-bit entry
---@field height_kind? "static"|"dynamic"|"unknown"
---@field fn? rea.Function
local Instruction = {}

---An operand as a value, or nil when there is none.
---@param n integer from 1, as in `operands`
---@return rea.Operand?
function Instruction:operand(n) end

---A plain table.
---@class rea.Operand
---@field kind "register"|"immediate"|"memory"
---@field size integer in bytes
---@field name? string of a register
---@field value? integer an immediate or a displacement; one that counts from the instruction is made an address
---@field base? string
---@field index? string
---@field scale? integer
---@field segment? "fs"|"gs"

---Instructions that run in a row. A table, which equals the same block from another call.
---@class rea.Block
---@field address integer
---@field instructions rea.Instruction[]
---@field successors rea.Block[]

---@class rea.Program
local Program = {}

---Works out stack heights with the unwind tables ignored, and compares them with those tables, as `rea check` does.
---@return rea.Check? check
---@return string? message
function Program:check() end

---The result of the self-check. A plain table.
---@class rea.Check
---@field compared integer instructions at which both give a height
---@field agreed integer
---@field skipped integer instructions for which the table has no height to compare
---@field functions integer as found without the tables
---@field unknown_functions integer
---@field disagreements rea.Disagreement[]

---Instructions in a row at which rea and the table differ in the same way. A plain table.
---@class rea.Disagreement
---@field module rea.Module
---@field address integer of the first
---@field function_address integer
---@field instructions integer how many
---@field height integer rea's; that of rbp where the table counts from rbp
---@field table_height integer
