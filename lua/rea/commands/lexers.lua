local failure = require "rea.failure"
local options = require "rea.options"
local output = require "rea.output"
local rea = require "rea"
local terminal = require "rea.terminal"

---@param args table
---@return rea.Lexer
local function read_table(args)
  if #args.files > 1 then failure.raise("--table takes one file") end
  local path = args.files[1]
  local file <close> = failure.check(io.open(path, "rb"))
  local bytes, cause = file:read("a")
  failure.check(bytes, ("%s: %s"):format(path, cause))
  output.protect(path)
  local lexer, problem = rea.lexer_from_table(bytes, args.table, args.table_root, { threads = args.threads })
  return failure.check(lexer, ("%s: %s"):format(path, problem))
end

---@param lexers rea.Lexer[]
---@param args table
---@return rea.Lexer? chosen nil for all of them
local function choose(lexers, args)
  local name = table.concat(args.files, ", ")
  if args.scanner then
    return failure.check(lexers[args.scanner], ("%s: no scanner %d; there are %d"):format(name, args.scanner, #lexers))
  end
  if #lexers > 1 and (args.format == "flex" or args.format == "dot") then
    failure.raise(("%s: has %d scanners; choose one with --scanner N"):format(name, #lexers))
  end
  return #lexers == 1 and lexers[1] or nil
end

---@type rea.Command
return {
  summary = "the flex scanners, with their rules and tokens",
  usage = "FILE... [--scanner N] [OPTION...]",
  description = "Find the scanners that flex generated, and give each rule's pattern and what its action does. "
    .. "The format flex is a .l file, dict a dictionary for AFL++ and libFuzzer, and dot the automaton of one rule. "
    .. "Exit with 1 when there is no scanner.",
  examples = {
    "rea lexers /usr/bin/flex",
    "rea lexers /usr/bin/bison --scanner 2 --format flex",
    "rea lexers /usr/bin/flex --rule 12 --format dot",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--scanner", "only the Nth, counted from 1"):argname("N"):convert(options.whole_number(1))
    parser:option("--rule", "draw the automaton of rule N, as dot"):argname("N"):convert(options.whole_number(1))
      :action(function(args, _, rule) args.rule, args.format = rule, args.format or "dot" end)
    parser:option("--table", "FILE is a dump of a -CF table, whose numbers have 2 or 4 BYTES")
      :argname("BYTES"):convert(options.whole_number(2, 4))
    parser:option("--table-root", "matching begins at pair N of that table (default: 3)")
      :argname("N"):convert(options.whole_number(1))
    options.add_output(parser, { "table", "json", "flex", "dict", "dot" })
    options.add_loading(parser)
  end,
  run = function(args)
    if (args.format == "dot") ~= (args.rule ~= nil) then failure.raise("--format dot and --rule N go together") end
    if args.table_root and not args.table then failure.raise("--table-root needs --table") end
    local program = not args.table and options.open(args.files, args) or nil
    local lexers = program and failure.check(program:lexers()) or { read_table(args) }
    if program and #lexers == 0 then
      if args.format == "json" then options.report(args, function(how) return program:write_lexers(how) end) end
      failure.raise(table.concat(args.files, ", ") .. ": no flex scanner found", 1)
    end
    local lexer = choose(lexers, args)
    local rule = lexer and args.rule
      and failure.check(lexer:rules()[args.rule], ("no rule %d; there are %d"):format(args.rule, lexer.rule_count))
    options.report(args, function(how)
      if program and not lexer then return program:write_lexers(how) end
      return (rule or assert(lexer)):write(how)
    end)
    local reason = (args.format == "json" or args.format == "flex") and (lexer or lexers[1]).actions_reason
    if reason then terminal.say(("%s: no actions: %s"):format((lexer or lexers[1]).module_name, reason)) end
  end,
}
