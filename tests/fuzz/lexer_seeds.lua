-- A small scanner in each form: as bare constants, as a tables file, and with its code.
local helper = require "support.helper"
local lexers = require "support.lexers"

local rules = "%option noyywrap\n%x S\n%%\nab|c+ return 1;\n^[0-9]+/a BEGIN(S);\n<*>[a-c]+ return 2;\n"
for i, form in ipairs { "-Cem", "-Ce", "-Cm", "-Cfe", "-CFe", "-CF", "-Cema" } do
  local source = rules .. (form == "-Cema" and "x+/y+ REJECT;\n" or "")
  local seed = ("%s/%d"):format(arg[1], i)
  local object = lexers.build(source, "-w " .. form, "gcc -Os -c")
  helper.sh { "objcopy", "-O", "binary", "-j", ".rodata", object, seed .. ".data" }
  helper.sh { "cp", object, seed .. ".o" }
  assert(lexers.generate(source, ("-w %s --tables-file=%s.tables"):format(form, seed)))
end
