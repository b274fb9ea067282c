-- Writes the man page, rea.1, from the subcommands' own help: build/rea run lua/manpage.lua

local cli = require "rea.cli"
local rea = require "rea"

---@param text string
---@return string
local function roff(text) return (text:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("^[.']", "\\&%0")) end

io.write(('.TH REA 1 "" "rea %s"\n'):format(rea.version), [[
.SH NAME
rea \- stack frames, call graphs and flex scanners from x86 and x86-64 binaries
.SH SYNOPSIS
.B rea
.I COMMAND
.RI [ OPTION ...]
.IR FILE ...
.SH DESCRIPTION
rea reads ELF, PE and COFF files and archives, stripped or not. Several files form one program.
Results go to standard output or to \fB\-o\fR \fIFILE\fR, and messages to standard error.
.SH COMMANDS
]])

for _, name in ipairs(cli.commands) do
  local command = cli.load(name)
  io.write('.SS "rea ', name, " ", roff(command.usage), '"\n', roff(cli.describe(command)), "\n")
  local help = cli.parser(name):help_max_width(math.maxinteger):get_help()
  local option_lines = (help:match("\nOptions:\n(.-\n)\n") or ""):gsub("\n     +", "  ")
  for spelling, text in option_lines:gmatch(" +(%-.-)  +(.-)\n") do
    if not spelling:find("--help", 1, true) then io.write(".TP\n.B ", roff(spelling), "\n", roff(text), "\n") end
  end
  io.write(".PP\n.EX\n")
  for _, example in ipairs(command.examples) do io.write(roff(example), "\n") end
  io.write(".EE\n")
end

io.write [[
.SH EXIT STATUS
0 when done, 1 when a check failed or nothing was found, and 2 for bad usage or input.
.SH ENVIRONMENT
.TP
.B NO_COLOR
When it is not empty, there is no colour on a terminal either.
.TP
.B REA_HISTORY
The file for the history of the REPL, in place of ~/.rea_history. When it is empty, none is kept.
]]
