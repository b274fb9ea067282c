-- The functions of a file, with their names, for another tool. NAMES is a file that write_names made.
-- rea run scripts/export_names.lua ghidra|ida|radare2|gdb FILE [NAMES] >OUTPUT
--   ghidra   run ImportSymbolsScript.py on it, with the file loaded at its own addresses (a PIE at 0)
--   ida      File > Script file, as NAME.idc
--   radare2  r2 -i OUTPUT FILE
--   gdb      gdb -e FILE -s OUTPUT
local check = require("rea.failure").check
local rea = require "rea"
local tool, path, names = ...
local forms = { ghidra = "NAME ADDRESS f\n", radare2 = "af NAME ADDRESS\nf NAME @ ADDRESS\n",
  ida = '  add_func(ADDRESS, BADADDR); set_name(ADDRESS, "NAME", SN_NOWARN | SN_FORCE);\n' }
check((forms[tool] or tool == "gdb") and path, "usage: export_names.lua ghidra|ida|radare2|gdb FILE [NAMES]")
local program = check(check(rea.open(path, { map = names })):analyze())
check(not program:modules()[1].is_object, "an object that is not linked has no addresses to export")

-- gdb takes names only from an object file: one with the same sections, no contents, and a symbol table.
local function symbol_file()
  local is_64 = program:modules()[1].bits == 64
  local word, header_size, entry_size = is_64 and "I8" or "I4", is_64 and 64 or 52, is_64 and 24 or 16
  local texts, length, sections, section_at = { "\0" }, 1, {}, {}
  local function text(bytes)
    texts[#texts + 1], length = bytes .. "\0", length + #bytes + 1
    return length - #bytes - 1
  end
  local function section(...) sections[#sections + 1] = (("<I4I4WWWWI4I4WW"):gsub("W", word)):pack(...) end
  section(0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
  for _, s in ipairs(program:segments()) do
    section_at[s.address] = #sections
    section(text(s.name), 8, s.is_code and 6 or s.is_writable and 3 or 2, s.address, 0, s.size, 0, 0, 1, 0)
  end
  local symbols = { ("\0"):rep(entry_size) }
  for _, f in ipairs(program:functions()) do
    local name, index = text(f.name), section_at[program:segment_at(f.address).address]
    symbols[#symbols + 1] = is_64 and ("<I4BBI2I8I8"):pack(name, 0x12, 0, index, f.address, 0)
      or ("<I4I4I4BBI2"):pack(name, f.address, 0, 0x12, 0, index)
  end
  local size, symtab, strtab = #symbols * entry_size, text ".symtab", text ".strtab"
  section(symtab, 2, 0, 0, header_size, size, #sections + 1, 1, 1, entry_size)
  section(strtab, 3, 0, 0, header_size + size, length, 0, 0, 1, 0)
  return (("<c16I2I2I4WWWI4I2I2I2I2I2I2"):gsub("W", word)):pack("\127ELF" .. (is_64 and "\2" or "\1") .. "\1\1", 3,
    is_64 and 62 or 3, 1, program:modules()[1].entry or 0, 0, header_size + size + length, 0, header_size, 0, 0,
    #sections[1], #sections, #sections - 1) .. table.concat(symbols) .. table.concat(texts) .. table.concat(sections)
end

if tool == "gdb" then return io.write(symbol_file()) end
if tool == "ida" then io.write "#include <idc.idc>\nstatic main() {\n" end
for _, f in ipairs(program:functions()) do
  -- Each tool reads its script as commands, so a name keeps only what is safe in all of them.
  local fields = { NAME = f.name:gsub("[^%w_.]", "_"), ADDRESS = ("0x%x"):format(f.address) }
  io.write((forms[tool]:gsub("%u+", fields)))
end
if tool == "ida" then io.write "}\n" end
