-- Each keyword of NVIDIA's PTX assembler with the shortest PTX that uses it, as rows of keyword and text.
-- lua scripts/ptxas_examples.lua [FILE]       FILE defaults to the ptxas on PATH
local rea = require "rea"

local function fail(message, status)
  io.stderr:write("ptxas_examples: ", message, "\n")
  os.exit(status)
end

local path = arg[1] or assert(io.popen("command -v ptxas")):read("*l") or fail("no ptxas on PATH; name one", 2)
local program, problem = rea.open(path)
local parsers
if program then parsers, problem = program:parsers() end
if not parsers then return fail(problem, 2) end
table.sort(parsers, function(a, b) return a.rule_count > b.rule_count end)
local parser = parsers[1] or fail(rea.visible(path) .. ": no parser found", 1)

local is_keyword = {}
for _, keyword in ipairs(parser.lexer and parser.lexer:keywords() or {}) do is_keyword[keyword.text] = true end

for _, token in ipairs(parser:symbols()) do
  for _, text in ipairs(token.texts) do
    if text:find("%a") and (is_keyword[text] or not parser.lexer) then
      local input = parser:shortest(token, text)
      print(rea.visible(text), input and rea.visible(input.text) or "-")
    end
  end
end
