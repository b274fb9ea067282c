-- Seeded random grammars with conflicts, built by bison, byacc or lemon, and the check of what rea makes of them.

local grammars = require "support.grammars"
local helper = require "support.helper"
local rea = require "rea"

local random_grammar = {}

local random = math.random
local function chance(probability) return random() < probability end
local function pick(choices) return choices[random(#choices)] end

local ACTION = 0x51ac0000 -- each action loads this plus its rule's place in the source

-- A rule has `lhs`, its right side, and perhaps `action` and `prec`. "{}" is a mid-rule action.
local function make_rules(tokens, nonterminals, has_midrules)
  local rules, seen = {}, {}
  local function add(rule)
    local key = rule.lhs .. ":" .. table.concat(rule, " ")
    rule.action = chance(0.8)
    if not seen[key] and not (#rule == 1 and rule[1] == rule.lhs) then rules[#rules + 1] = rule end
    seen[key] = true
  end
  for i, lhs in ipairs(nonterminals) do
    -- These make it productive, and the next one reachable.
    add { lhs = lhs, pick(tokens) }
    if nonterminals[i + 1] then
      add(chance(0.3) and { lhs = lhs, nonterminals[i + 1] }
        or { lhs = lhs, pick(tokens), nonterminals[i + 1], pick(tokens) })
    end
    for _ = 1, random(0, 4) do
      local shape, rule = random(10), { lhs = lhs }
      if shape <= 3 then
        rule = { lhs = lhs, lhs, pick(tokens), lhs }
      elseif shape == 4 then
        rule = { lhs = lhs, pick(tokens), lhs, prec = chance(0.5) }
      elseif shape == 5 and chance(0.5) then
        rule = { lhs = lhs, "error", pick(tokens) }
      elseif shape > 5 then
        for j = 1, random(2, 5) do rule[j] = pick(chance(j == 1 and 0.85 or 0.5) and tokens or nonterminals) end
        if has_midrules and chance(0.2) then table.insert(rule, random(2, #rule), "{}") end
      end
      add(rule)
    end
  end
  return rules
end

local function make_levels(tokens)
  local levels = {}
  for i = 1, random(0, 5) do levels[i] = { kind = pick { "left", "left", "right", "nonassoc" } } end
  for _, token in ipairs(#levels > 0 and tokens or {}) do
    if chance(0.7) then table.insert(pick(levels), token) end
  end
  return levels
end

local YACC_DRIVER = [[
%%
static char **words;
int yylex(void) { return *words ? atoi(*words++) : 0; }
void yyerror(const char *message) { exit(1); }
int main(int argc, char **argv) { words = argv + 1; return yyparse(); }
]]

local LEMON_DRIVER = [[
%syntax_error { exit(1); }
%parse_failure { exit(1); }
%code {
int main(int argc, char **argv) {
  void *parser = ParseAlloc(malloc);
  for (int i = 1; i <= argc; i++) Parse(parser, argv[i] ? atoi(argv[i]) : 0, 0);
}
}
]]

local function write_source(grammar, tokens, levels, head)
  local is_lemon, ranked = grammar.generator == "lemon", {}
  local prologue = "#include <stdlib.h>\n#include <assert.h>\n"
    .. '#define ACT(n) __asm__ volatile("movl %0, %%eax" :: "i"(n) : "eax")\n'
    .. "int yylex(void);\nvoid yyerror(const char *);\n"
  local lines = { is_lemon and "%include {\n" .. prologue .. "}" or "%{\n" .. prologue .. "%}", head }
  for _, token in ipairs(tokens) do lines[#lines + 1] = ("%%token %s%s"):format(token, is_lemon and "." or "") end
  for _, level in ipairs(levels) do
    table.move(level, 1, #level, #ranked + 1, ranked)
    if level[1] then
      lines[#lines + 1] = ("%%%s %s%s"):format(level.kind, table.concat(level, " "), is_lemon and "." or "")
    end
  end
  lines[#lines + 1] = is_lemon and "" or "%%"
  for i, rule in ipairs(grammar.rules) do
    local prec, rhs = rule.prec and ranked[1] and pick(ranked), table.concat(rule, " "):gsub("{}", "{ ACT(0); }")
    local action = rule.action and ('{ ACT(%d); }'):format(ACTION + i) or ""
    lines[#lines + 1] = is_lemon
      and ("%s ::= %s. %s %s"):format(rule.lhs, rhs, prec and "[" .. prec .. "]" or "", action)
      or ("%s: %s %s %s;"):format(rule.lhs, rhs, prec and "%prec " .. prec or "", action)
  end
  return table.concat(lines, "\n") .. "\n" .. (is_lemon and LEMON_DRIVER or YACC_DRIVER)
end

-- The same seed gives the same grammar. Successive seeds go through the generators.
function random_grammar.new(seed)
  math.randomseed(seed)
  local generator = ({ "bison", "byacc", "lemon" })[seed % 3 + 1]
  local size, tokens, nonterminals = pick { 2, 4, 4, 8, 8, 24 }, {}, {}
  for i = 1, random(size + 2, 4 * size) do
    tokens[i] = generator ~= "lemon" and i <= 26 and chance(0.3) and ("'%c'"):format(96 + i) or "T" .. i
  end
  for i = 1, random(size // 2, size) do nonterminals[i] = "n" .. i end
  local grammar = {
    generator = generator, command = generator,
    rules = make_rules(tokens, nonterminals, generator ~= "lemon"),
    compiler = ("%s %s %s %s -s"):format(pick { "gcc", "clang" }, pick { "-O0", "-O1", "-O2", "-O2", "-Os" },
      pick { "-fPIE -pie", "-fno-pie -no-pie" },
      pick { "", "", "-m32", "-fno-jump-tables", "-DNDEBUG", "-DYYDEBUG=1" }),
  }
  table.insert(grammar.rules, 1, { lhs = "top", "n1", action = true })
  local head = generator == "bison" and pick { "", "", "", "%define parse.error verbose", "%define api.push-pull both",
    "%locations", "%glr-parser", "%define lr.default-reduction consistent" } or ""
  grammar.source = write_source(grammar, tokens, make_levels(tokens), head)
  return grammar
end

local function expect(what, expected, actual)
  if expected ~= actual then error(("%s: expected %s, got %s"):format(what, expected, actual), 0) end
end

-- The rules in the generator's order, each with its `place` in the source.
local function numbered_rules(grammar)
  local rules = {}
  for _, wants_action in ipairs(grammar.generator == "lemon" and { true, false } or { "any" }) do
    for place, rule in ipairs(grammar.rules) do
      if wants_action == "any" or wants_action == rule.action then
        local own = { rule.lhs, place = place, action = rule.action }
        for i, name in ipairs(rule) do
          own[i + 1] = name == "{}" and "@" .. place or name
          if name == "{}" then rules[#rules + 1] = { own[i + 1] } end
        end
        rules[#rules + 1] = own
      end
    end
  end
  return rules
end

-- Each rule that the tables reduce must be the source's, under one renaming of the symbols. Returns how many are not.
local function check_rules(grammar, program, parser)
  local rules, names, sources, lost = numbered_rules(grammar), {}, {}, 0
  expect("rules", #rules + 1, parser.rule_count)
  for number, rule in ipairs(parser:rules()) do
    expect("length of rule " .. number, #rules[number] - 1, rule.length)
    lost = lost + (rule.rhs and 0 or 1)
    for i, symbol in ipairs { rule.lhs, table.unpack(rule.rhs or {}) } do
      local name = rules[number][i]
      names[name], sources[symbol.name] = names[name] or symbol.name, sources[symbol.name] or name
      expect(("symbol %d of rule %d"):format(i, number), names[name] .. name, symbol.name .. sources[symbol.name])
    end
    -- Before an empty rule lemon checks its stack, which a compiler may copy into that case.
    if rules[number].action and rule.rhs and (rule.length > 0 or grammar.generator ~= "lemon") then
      local code = rule.action and program:read(rule.action, 96) or ""
      local first = code:match("(..)\xac\x51")
      expect("action of rule " .. number, rules[number].place, first and string.unpack("<I2", first))
    elseif rules[number].action == false then
      expect("action of rule " .. number, nil, rule.action)
    end
  end
  return lost
end

-- The real parser must accept what rea makes, and agree on inputs that lack a token.
local function check_runs(binary, parser)
  for i, input in ipairs(parser:inputs()) do
    local values, names, dropped = {}, {}, i % 2 == 0 and i // 2 % (#input.tokens + 1)
    for j, token in ipairs(input.tokens) do
      if j ~= dropped then values[#values + 1], names[#names + 1] = token.value, token.name end
    end
    if i > 6 then break end
    local _, _, status = helper.run(("timeout 5 %s %s"):format(binary, table.concat(values, " ")))
    expect("status on " .. table.concat(names, " "), parser:accepts(table.concat(names, " ")) and 0 or 1, status)
  end
end

-- Builds the parser, and raises at the first thing that rea gets wrong. Returns the number of rules that are never
-- reduced, and whether the grammar for bison is exact.
function random_grammar.check(grammar)
  local binary = grammars.build(grammar.source, grammar.command, grammar.compiler)
  local program = assert(rea.open(binary))
  local parsers = program:parsers()
  expect("parsers", 1, #parsers)
  local parser = parsers[1]
  expect("generator", grammar.generator, parser.generator)
  local lost = check_rules(grammar, program, parser)
  if parser.generator == "bison" then
    expect("tables", nil, grammars.disagreement(parser, grammars.report(grammar.source, grammar.command)))
  end
  if not parser.glr then check_runs(binary, parser) end
  if parser.exact then expect("round trip", nil, grammars.round_trip(parser)) end
  return lost, parser.exact
end

return random_grammar
