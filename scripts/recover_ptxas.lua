-- The tokens of NVIDIA's PTX assembler, as rows of token (hex, or -), rule and text.
-- lua scripts/recover_ptxas.lua [FILE]       FILE defaults to the ptxas on PATH
local rea = require "rea"

local MOST_TEXTS = 1000

local function fail(message, status)
  io.stderr:write("recover_ptxas: ", message, "\n")
  os.exit(status)
end

local path = arg[1] or assert(io.popen("command -v ptxas")):read("*l") or fail("no ptxas on PATH; name one", 2)
local program, problem = rea.open(path)
local lexers
if program then lexers, problem = program:lexers() end
if not lexers then return fail(problem, 2) end
table.sort(lexers, function(a, b) return a.rule_count > b.rule_count end)
local lexer = lexers[1] or fail(rea.visible(path) .. ": no flex scanner found", 1)

local rules, spelled = lexer:rules(), {}
for number, rule in ipairs(rules) do spelled[number] = { rule.examples[1] } end
for _, keyword in ipairs(lexer:keywords()) do
  local texts = spelled[keyword.rule]
  if texts and keyword.text ~= texts[1] then texts[#texts + 1] = keyword.text end
end

for number, rule in ipairs(rules) do
  local texts = spelled[number]
  if rule.finite and (rule.text_count or math.huge) <= MOST_TEXTS then
    texts = {}
    for text in rule:texts() do texts[#texts + 1] = text end
  end
  for _, text in ipairs(texts) do
    text = text:gsub("[^ -~]", function(byte) return ("\\x%02x"):format(byte:byte()) end)
    if #rule.tokens == 0 then print("-", rule.number, text) end
    for _, token in ipairs(rule.tokens) do print(("%x"):format(token), rule.number, text) end
  end
end
