-- What the tests of grammars share: building parsers, reading bison's report, and comparing with both.

local helper = require "support.helper"
local rea = require "rea"

local grammars = {}

local built = 0

-- Runs a generator's command and returns the path of the C file. With conflicts, lemon fails but writes it.
function grammars.generate(source, generator)
  built = built + 1
  local input, output = helper.write(("parser%d.y"):format(built), source), helper.path(("parser%d.c"):format(built))
  local is_lemon = generator:match("^[^ ]*lemon")
  local _, messages = helper.run(is_lemon and ("%s -q %s"):format(generator, input)
    or ("%s -o %s %s"):format(generator, output, input))
  assert(io.open(output), messages):close()
  return output
end

-- Builds a parser and returns the binary's path.
function grammars.build(source, generator, compiler, libraries)
  local generated = grammars.generate(source, generator or "bison")
  helper.sh(("%s -w %s -o %s.bin %s"):format(compiler or "gcc -O2 -s", generated, generated, libraries or ""))
  return generated .. ".bin"
end

-- The only parser of a file.
function grammars.only(path)
  local found = assert(assert(rea.open(path)):parsers())
  assert(#found == 1, ("%s has %d parsers"):format(path, #found))
  return found[1]
end

-- Rules, each a list of its left side and its right, with symbols numbered as they first appear.
function grammars.renumber(rules)
  local numbers, count, result = {}, 0, {}
  for i, rule in ipairs(rules) do
    result[i] = {}
    for j, name in ipairs(rule) do
      if not numbers[name] then numbers[name], count = count, count + 1 end
      result[i][j] = numbers[name]
    end
  end
  return result
end

-- A parser's rules by their symbols' names, without rule 0.
function grammars.rules_of(parser)
  local rules = {}
  for i, rule in ipairs(parser:rules()) do
    rules[i] = { rule.lhs.name }
    for j, symbol in ipairs(rule.rhs or {}) do rules[i][j + 1] = symbol.name end
  end
  return rules
end

-- The parser among `found` that has exactly these rules, as renumber gives them.
function grammars.identify(found, rules)
  local function spell(list)
    local lines = {}
    for i, rule in ipairs(list) do lines[i] = table.concat(rule, " ") end
    return table.concat(lines, "\n")
  end
  for _, parser in ipairs(found) do
    if spell(grammars.renumber(grammars.rules_of(parser))) == spell(rules) then return parser end
  end
end

-- What bison makes of a source: rules from 0 as lists of names, the value of each token, and states from 0. A state
-- maps a symbol's name, or "$default", to { kind, number }.
function grammars.report(source, bison)
  local xml = helper.path("report.xml")
  grammars.generate(source, ("%s -Wnone --xml=%s"):format(bison or "bison", xml))
  local text, report = helper.read(xml), { rules = {}, values = {}, states = {} }
  for number, body in text:gmatch('<rule number="(%d+)" usefulness="[^"]*"(.-)</rule>') do
    local rule = { body:match("<lhs>(.-)</lhs>") }
    for name in body:gmatch("<symbol>(.-)</symbol>") do rule[#rule + 1] = name end
    report.rules[math.tointeger(number)] = rule
  end
  for value, name in text:gmatch('token%-number="(%d+)"%s+name="([^"]*)"') do
    report.values[name] = math.tointeger(value)
  end
  for number, body in text:gmatch('<state number="(%d+)">.-<actions>(.-)</actions>') do
    local state = {}
    for name, target in body:gmatch('<transition type="%a+" symbol="([^"]*)" state="(%d+)"') do
      state[name] = { "shift", math.tointeger(target) }
    end
    for name, rule in body:gmatch('<reduction symbol="([^"]*)" rule="(%w+)" enabled="true"') do
      state[name] = state[name] or { "reduce", math.tointeger(rule) or 0 }
    end
    for name in body:gmatch('<error symbol="([^"]*)"') do state[name] = { "error" } end
    report.states[math.tointeger(number)] = state
  end
  return report
end

-- Walks a parser's tables beside bison's automaton. Returns nil when they act the same in every state on every token,
-- or else what differs. `numbers` maps the report's rules to the parser's. Other generators choose other default
-- reductions than bison, so there one may stand for an error.
function grammars.disagreement(parser, report, numbers)
  local symbols, by_value, tokens, rules = {}, {}, {}, parser:rules()
  for _, symbol in ipairs(parser:symbols()) do
    if symbol.value then by_value[symbol.value] = symbol end
  end
  for name, value in pairs(report.values) do
    local symbol = name == "error" and parser:symbol("error") or by_value[value]
    if symbol and not symbol.fallback then tokens[name] = symbol end
  end
  for number, rule in pairs(report.rules) do symbols[rule[1]] = rules[numbers and numbers[number] or number].lhs end
  local pending, seen = { { 0, 0 } }, {}
  local function visit(own, other)
    if not seen[own << 32 | other] then pending[#pending + 1] = { own, other } end
    seen[own << 32 | other] = true
  end
  for _, pair in ipairs(pending) do
    local own, state = pair[1], report.states[pair[2]]
    for name, symbol in pairs(tokens) do
      local kind, number = parser:move(own, symbol)
      local expected, other = table.unpack(state[name] or state["$default"] or { "error" })
      if expected == "reduce" and numbers then other = numbers[other] end
      local is_default = parser.generator ~= "bison" and kind ~= "shift" and not state[name]
        and (kind == "error" or select(2, parser:move(own, parser:symbol("$undefined"))) == number)
      -- To lemon, error is no lookahead.
      is_default = is_default or parser.generator == "lemon" and name == "error" and kind ~= "shift"
      if kind == "shift" and expected == kind then
        visit(number, other)
      elseif (kind ~= expected or number ~= other) and not is_default then
        return ("state %d on %s: %s %s, against %s %s"):format(own, symbol.name, kind, number, expected, other)
      end
    end
    for name, move in pairs(state) do
      local target = symbols[name] and report.states[move[2]]
      -- lemon skips a state that only reduces a unit rule.
      local only = target and next(target, next(target)) == nil and target["$default"]
      local rule = only and rules[numbers and numbers[only[2]] or only[2]]
      local _, number = parser:move(own, symbols[name] or parser:symbol("$accept"))
      if target and not number then return ("state %d has no goto on %s"):format(own, name) end
      if target and not (rule and parser.generator == "lemon" and rule.length == 1
        and select(2, parser:move(own, rule.lhs)) == number) then
        visit(number, move[2])
      end
    end
  end
end

-- Puts the recovered source through bison, and compares as above.
function grammars.round_trip(parser)
  local source, numbers = parser:write { format = "bison" }, nil
  if parser.generator == "lemon" then
    numbers = { [0] = 0 }
    for number in source:gmatch("  /%* (%d+)[^\n]* %*/\n") do numbers[#numbers + 1] = math.tointeger(number) end
  end
  local report = grammars.report(source)
  if not numbers then
    -- bison moves useless rules to the end, so each is told by its place in the source.
    local useless = helper.read(helper.path("report.xml")):find('<rule number="%d+" usefulness="useless%-in%-grammar')
    if useless then return "bison finds a rule useless" end
  end
  return grammars.disagreement(parser, report, numbers)
end

return grammars
