-- Small parsers of each generator: as bare constants, and with their code.
local grammars = require "support.grammars"
local helper = require "support.helper"
local random_grammar = require "support.random_grammar"

for seed = 1, 40 do
  local grammar = random_grammar.new(seed)
  if #grammar.rules < 30 then
    local object, path = grammars.build(grammar.source, grammar.command, "gcc -Os -c"), ("%s/%d"):format(arg[1], seed)
    helper.sh { "objcopy", "-O", "binary", "-j", ".rodata", object, path .. ".data" }
    if seed <= 12 then helper.sh { "cp", object, path .. ".o" } end
  end
end
