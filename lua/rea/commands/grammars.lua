local failure = require "rea.failure"
local options = require "rea.options"
local output = require "rea.output"
local rea = require "rea"
local terminal = require "rea.terminal"

local QUESTIONS = { "use", "rule", "inputs", "accepts" }

---@param parsers rea.Parser[]
---@param args table
---@param needs_one boolean
---@return rea.Parser? chosen nil for all of them
local function choose(parsers, args, needs_one)
  local name = table.concat(args.files, ", ")
  if args.parser then
    return failure.check(parsers[args.parser], ("%s: no parser %d; there are %d"):format(name, args.parser, #parsers))
  end
  if #parsers > 1 and needs_one then
    failure.raise(("%s: has %d parsers; choose one with --parser N"):format(name, #parsers))
  end
  return #parsers == 1 and parsers[1] or nil
end

---@param path string
---@param text string
---@param rejection rea.Rejection
---@return string
local function describe(path, text, rejection)
  local before, names = text:sub(1, rejection.position - 1), {}
  for i, symbol in ipairs(rejection.expected) do names[i] = symbol.name end
  if rejection.expected_count > #names then names[#names + 1] = "..." end
  return ("%s:%d:%d: unexpected %s; expected %s%s"):format(rea.visible(path), select(2, before:gsub("\n", "")) + 1,
    #before + 2 - (before:match(".*\n()") or 1), rejection.text == "" and "end" or rea.visible(rejection.text),
    table.concat(names, " "), rejection.doubt and ("\nnot certain: " .. rejection.doubt) or "")
end

---@param rule rea.GrammarRule
local function recovers(rule)
  for _, symbol in ipairs(rule.rhs or {}) do
    if symbol.name == "error" then return true end
  end
  return false
end

---@param parser rea.Parser
---@param inputs rea.Input[]
local function tell_coverage(parser, inputs)
  local is_used, used, usable = {}, 0, 0
  for _, input in ipairs(inputs) do
    for _, rule in ipairs(input.rules) do is_used[rule.number] = true end
  end
  for _, rule in ipairs(parser:rules()) do
    if rule.rhs and not recovers(rule) then
      usable, used = usable + 1, used + (is_used[rule.number] and 1 or 0)
    end
  end
  if used < usable then terminal.say(("the inputs use %d of %d rules; try --rule for another"):format(used, usable)) end
end

---The lines that answer a question, and the exit status.
---@param parser rea.Parser
---@param args table
---@return string[], integer
local function answer(parser, args)
  if args.accepts then
    local text = options.read(args.accepts == "-" and "/dev/stdin" or args.accepts)
    local _, rejection = parser:accepts(text)
    return { rejection and describe(args.accepts, text, rejection) or "accepted" }, rejection and 1 or 0
  end
  local inputs = args.inputs and parser:inputs { seed = args.seed } or {}
  if args.inputs then
    tell_coverage(parser, inputs)
  elseif args.use then
    failure.check(parser:symbol(args.use), "no symbol or token " .. rea.visible(args.use))
    inputs[1] = parser:shortest(args.use)
  elseif args.rule then
    local problem = ("no rule %d; the last is %d"):format(args.rule, parser.rule_count - 1)
    local rule = failure.check(parser:rules()[args.rule], problem)
    if recovers(rule) then
      failure.raise(("rule %d recovers from an error, so no valid input uses it"):format(args.rule), 1)
    end
    inputs[1] = parser:shortest(rule)
  end
  if not inputs[1] then failure.raise("no input was found that the tables accept", 1) end
  local lines, is_spelled = {}, true
  for i, input in ipairs(inputs) do lines[i], is_spelled = rea.visible(input.text), is_spelled and input.spelled end
  if not is_spelled then terminal.say("a token with no known text stands there by its name") end
  return lines, 0
end

---@type rea.Command
return {
  summary = "the grammars of bison, byacc and lemon parsers",
  usage = "FILE... [--parser N] [OPTION...]",
  description = "Find the parsers that bison, byacc or lemon generated, and give each one's rules, precedence and "
    .. "actions. The format bison is a .y file, mutator a grammar for AFL++'s Grammar-Mutator, and dict a dictionary. "
    .. "Exit with 1 when there is no parser or no such input, or when a text is not accepted.",
  examples = {
    "rea grammars /usr/bin/bison",
    "rea grammars /usr/bin/bison --format bison",
    "rea grammars /usr/bin/bison --use %nonassoc",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--parser", "only the Nth, counted from 1"):argname("N"):convert(options.whole_number(1))
    parser:option("--use", "print the shortest input that uses a token's text, or a symbol"):argname("TEXT")
      :overwrite(false)
    parser:option("--rule", "the same for rule N"):argname("N"):convert(options.whole_number(0)):overwrite(false)
    parser:flag("--inputs", "print random inputs that use as many rules as they can, one to a line")
    parser:option("--seed", "of those (default: 1)"):argname("N"):convert(options.whole_number(0))
    parser:option("--accepts", "tell whether the tables accept the text in FILE, or - for standard input")
      :argname("FILE"):overwrite(false)
    options.add_output(parser, { "table", "json", "bison", "mutator", "dict" })
    options.add_loading(parser)
  end,
  run = function(args)
    local asked = {}
    for _, name in ipairs(QUESTIONS) do asked[#asked + 1] = args[name] and "--" .. name or nil end
    if #asked > 1 then failure.raise(table.concat(asked, " and ") .. " do not go together") end
    if asked[1] and args.format ~= "table" then failure.raise(asked[1] .. " has no format " .. args.format) end
    if args.seed and not args.inputs then failure.raise("--seed needs --inputs") end
    local program = options.open(args.files, args)
    local parsers = failure.check(program:parsers())
    if #parsers == 0 then
      if args.format == "json" then options.report(args, function(how) return program:write_parsers(how) end) end
      failure.raise(table.concat(args.files, ", ") .. ": no parser of bison, byacc or lemon found", 1)
    end
    local parser = choose(parsers, args, asked[1] or args.format == "bison" or args.format == "mutator")
    if parser and asked[1] then
      local lines, status = answer(parser, args)
      output.write(args.output, function(file) return file:write(table.concat(lines, "\n"), "\n") end)
      return status
    end
    options.report(args, function(how)
      if parser then return parser:write(how) end
      return program:write_parsers(how)
    end)
    if parser and args.format == "bison" and not parser.exact then
      terminal.say(parser.module_name .. ": not exact: bison will make some action of this grammar another way")
    end
  end,
}
