-- Random flex scanners whose actions are known, and a check of all that rea says of one.

local helper = require "support.helper"
local lexers = require "support.lexers"

local random_scanner = {}

local random = math.random
local function pick(list) return list[random(#list)] end
local function chance(share) return random() < share end

local letters = { "a", "b", "c", "x", "Y", "0", "1", "_", '"+"', '"-"', '"."', '" "', "\\n", '\\"', "\\\\", '"/"',
  '"]"' }
local classes = {
  "[a-z]", "[A-Za-z_]", "[0-9]", "[a-c]", "[ \\t]", "[^a]", '[^"\\n]', ".", "[0-9a-fA-F]", "[-+]", "[\\0q]", "[^\\0x]",
}
local words = { "if", "else", "abc", "xa", "ab", "end", "b0", "cab", "axx" }

local function single(is_wide)
  if is_wide and chance(0.05) then return pick { "[\\x80-\\xff]", "\\xe9" } end
  return chance(0.5) and pick(letters) or pick(classes)
end

local function expression(depth, is_wide)
  local kind = depth == 0 and random(2) or random(7)
  local function part() return expression(depth - 1, is_wide) end
  if kind == 1 then return single(is_wide) end
  if kind == 2 then return (chance(0.2) and "(?i:%s)" or "(%s)"):format(pick(words)) end
  if kind == 3 then return ("(%s|%s)"):format(part(), part()) end
  if kind == 4 then return ("(%s)%s"):format(part(), pick { "*", "+", "?", "{2}", "{1,3}" }) end
  if kind == 5 then return single(is_wide) .. "+" end
  return part() .. part()
end

-- A head is never empty, so that a run always moves on.
local function pattern(is_wide, is_compressed)
  local text, context = expression(random(0, 3), is_wide), random(12)
  local head = single(is_wide) .. text
  if context == 1 then text = head .. "$" end
  if context == 2 then text = head .. "/" .. single(is_wide) .. single(is_wide) end
  if context == 3 then text = single(is_wide) .. single(is_wide) .. "/" .. text end
  if context == 4 and is_compressed then text = single(is_wide) .. "[a-c]+/[0-9]+" .. text end
  return (chance(0.1) and "^" or "") .. text
end

local function condition_name(condition) return condition == 0 and "INITIAL" or "S" .. condition end

local function action(conditions, style)
  local expected, code = { tokens = {}, begins = {} }, {}
  if conditions > 1 and chance(0.3) then
    expected.begins = { random(0, conditions - 1) }
    code[1] = ("BEGIN(%s);"):format(condition_name(expected.begins[1]))
  end
  local kind, token = random(10), random(258, 999)
  if kind == 1 then
    expected.tokens = { token, token + random(50) }
    code[#code + 1] = ("return either ? %d : %d;"):format(table.unpack(expected.tokens))
  elseif kind > 4 then
    expected.tokens, expected.value = { token }, chance(0.5) and random(-5, 500) or nil
    if expected.value then
      code[#code + 1] = ("%syylval = %d;"):format(style == "bridge" and "*" or "", expected.value)
    end
    code[#code + 1] = ("return %d;"):format(token)
  end
  return "{ " .. table.concat(code, " ") .. " }", expected
end

local options_of = { plain = "", lines = "yylineno", reentrant = "reentrant", bridge = "reentrant bison-bridge" }

-- The driver is a file of its own, so that only link-time optimization can inline the scanner.
local driver = [[
#include <stdio.h>
int either, yylval;
int yylex(), yylex_init(), yyget_leng();
int main(void) {
  void *scanner = 0;
  int token;
  %s;
  while ((token = %s)) printf("%%d:%%d ", token, yyget_leng(scanner));
  return 0;
}
]]
local drivers = {
  plain = driver:format("", "yylex()"),
  lines = driver:format("", "yylex()"),
  reentrant = driver:format("yylex_init(&scanner)", "yylex(scanner)"),
  bridge = driver:format("yylex_init(&scanner)", "yylex(&yylval, scanner)"),
}

random_scanner.forms = { "-Cem", "-Ce", "-Cm", "-C", "-Cf", "-Cfe", "-CF", "-CFe" }

-- The same seed gives the same scanner. Successive seeds go through the forms.
function random_scanner.new(seed)
  math.randomseed(seed)
  local form = random_scanner.forms[seed % #random_scanner.forms + 1]
  local is_wide, is_compressed = chance(0.7), not form:lower():find("f")
  local style = pick { "plain", "plain", "lines", "reentrant", "bridge" }
  local scanner = {
    form = form, alphabet = is_wide and 256 or 128, conditions = random(4), rules = {}, driver = drivers[style],
    options = ("-w %s%s %s%s"):format(form, chance(0.2) and "a" or "", is_wide and "-8" or "-7",
      chance(0.1) and " -i" or ""),
    compiler = ("%s %s %s %s -s"):format(pick { "gcc", "clang" }, pick { "-O0", "-O1", "-O2", "-O2", "-Os" },
      pick { "-fPIE -pie", "-fno-pie -no-pie", "-fPIC -pie" },
        pick { "", "", "-m32", "-m32", "-fno-jump-tables", "-fcf-protection" }),
  }
  local lines = {
    "%{", "#define ECHO", "#define YYSTYPE int",
      style == "bridge" and "extern int either;" or "extern int either, yylval;",
    "%}", "%option noyywrap " .. options_of[style],
  }
  for condition = 1, scanner.conditions - 1 do
    lines[#lines + 1] = pick { "%x ", "%s " } .. condition_name(condition)
  end
  lines[#lines + 1] = "%%"
  for number = 1, random(1, 25) do
    local code
    code, scanner.rules[number] = action(scanner.conditions, style)
    local prefix = pick { "", "", "<*>", ("<%s>"):format(condition_name(random(0, scanner.conditions - 1))) }
    lines[#lines + 1] = prefix .. pattern(is_wide, is_compressed) .. " " .. code
  end
  scanner.source = table.concat(lines, "\n") .. "\n%%\n"
  local pieces, extra = {}, { "a", "b", "c", "x", "Y", "0", "1", "_", "+", "-", ".", " ", "\n", '"', "\\", "q", "\0",
    "\1", "IF" }
  for i = 1, 400 do pieces[i] = is_wide and chance(0.02) and "\xe9" or pick(chance(0.3) and words or extra) end
  -- With yy_NUL_trans and compressed tables, flex's own code can crash or loop on a NUL.
  scanner.input = table.concat(pieces):gsub("\0", (form == "-C" or form == "-Cm") and "" or "\0")
  return scanner
end

-- What the driver would print if the scanner were as `lexer` says.
local function simulate(lexer, input)
  local rules, printed = lexer:rules(), {}
  local position, condition, at_line_start = 1, 0, true
  while position <= #input do
    local number, length = lexer:match(input, condition, at_line_start, position)
    local rule = rules[number]
    assert(length > 0, "an empty match")
    if rule.tokens[1] then printed[#printed + 1] = ("%d:%d "):format(rule.tokens[#rule.tokens], length) end
    position, condition = position + length, rule.begins[1] or condition
    at_line_start = input:sub(position - 1, position - 1) == "\n"
  end
  return table.concat(printed)
end

local function expect(what, expected, actual)
  if expected ~= actual then error(("%s: expected %s, got %s"):format(what, expected, actual), 0) end
end

-- Builds the scanner, and raises at the first thing that rea gets wrong.
function random_scanner.check(scanner)
  local compiler = scanner.compiler .. " -w " .. helper.write("driver.c", scanner.driver)
  local binary = lexers.build(scanner.source, scanner.options, compiler)
  local lexer = lexers.only(binary)
  expect("rules", #scanner.rules + 1, lexer.rule_count)
  expect("conditions", scanner.conditions, lexer.condition_count)
  expect("alphabet", scanner.alphabet, lexer.alphabet)
  -- Without templates, the forms with and without meta can be the same bytes.
  expect("form", scanner.form:gsub("m", ""), (lexer.form:gsub("m", "")))
  expect("actions", nil, lexer.actions_reason)
  expect("NUL assumed", false, lexer.nul_assumed)
  for number, expected in ipairs(scanner.rules) do
    local rule = lexer:rules()[number]
    expect("tokens of rule " .. number, table.concat(expected.tokens, " "), table.concat(rule.tokens, " "))
    expect("begins of rule " .. number, expected.begins[1], rule.begins[1])
    -- On i386, the pointer to yylval can be reloaded in ways that hide which one it is.
    if rule.value or not (scanner.compiler:find("-m32") and scanner.source:find("bridge")) then
      expect("value of rule " .. number, expected.value, rule.value)
    end
    expect("skips of rule " .. number, #expected.tokens == 0, rule.skips)
    expect("yymore of rule " .. number, false, rule.more)
    expect("doubts of rule " .. number, false, not rule.read or rule.returns_other or rule.kept == "unknown")
  end
  local again, simulated = lexers.rebuild(lexer), simulate(lexer, scanner.input)
  expect("round trip", nil, lexers.disagreement(lexer, again))
  expect("run after the round trip", simulated, simulate(again, scanner.input))
  -- With accept lists as well, it does so on any input.
  if lexer.accept_lists and not lexer.form:find("e") then return end
  expect("run", helper.sh(("timeout 10 %s < %s"):format(binary, helper.write("input", scanner.input))), simulated)
end

return random_scanner
