local failure = require "rea.failure"
local options = require "rea.options"
local output = require "rea.output"
local rea = require "rea"
local system = require "rea.system"

---A run may be long and not repeatable, so a place that cannot take its report is refused first.
---@param path? string
---@param program string
local function check_destination(path, program)
  if not path or path == "-" then return end
  local kind = system.stat(path)
  if kind == "folder" then failure.raise(path .. ": Is a directory") end
  if kind == "other" or kind == nil and system.readlink(path) then return end
  if kind and select(2, system.stat(path)) == select(2, system.stat(program)) then
    failure.raise(path .. ": is an input, so it is not overwritten")
  end
  local file, cause = io.open(path, "ab")
  failure.check(file, cause):close()
  if not kind then os.remove(path) end
end

-- The options that take no value.
local flags = {
  ["--all"] = "log every adjustment in order, from the entry of main to its return",
  ["--libs"] = "trace the libraries too",
  ["--no-unwind"] = "ignore unwind tables",
}

---rea's options end at the program, as those of strace and time do.
---@param words string[]
---@return table args
local function parse(words)
  local at = 1
  while words[at] and words[at]:find("^%-") and words[at] ~= "--" do
    local word = words[at]
    local stands_alone = flags[word] or word == "--help" or word == "-h" or word:find("^%-%-.+=") or word:find("^%-o.")
    at = at + (stands_alone and 1 or 2)
  end
  if words[at] and words[at] ~= "--" then table.insert(words, at, "--") end
  return require("rea.cli").parser("trace"):parse(words)
end

---@type rea.Command
return {
  summary = "what a real run does to its stack",
  usage = "[--all] [OPTION...] -- PROGRAM [ARG...]",
  description = "Run PROGRAM, and show each stack adjustment that ran, the targets of its indirect calls, and its "
    .. "peak beside the static depth. The program's exit status is in the report, and is not rea's.",
  examples = {
    "rea trace -- lua5.4 -e 'print(1)'",
    "rea trace --all --from parse -o parse.log -- ./server --once",
    "rea trace -o run.json -- ./server && rea stack ./server --trace run.json",
  },
  configure = function(parser)
    local function flag(name) parser:flag(name, flags[name]) end
    parser:argument("PROGRAM", "the program and its arguments"):args("+"):target("command")
    flag("--all")
    parser:option("--from", "the same for each call of F: a name, a demangled name or a hex address"):argname("F")
    flag("--libs")
    parser:option("--budget", "let a dynamic adjustment or an indirect call run free after N stops in a row with "
      .. "nothing new (default: 200)"):argname("N"):convert(options.whole_number(1))
    options.add_output(parser, { "table", "json" })
    parser:option("--save", "also write the JSON, which --trace of graph, path and stack reads, to FILE")
      :argname("FILE")
    flag("--no-unwind")
    parser:option("--threads", "analyse on N threads (default: one for each processor)")
      :argname("N"):convert(options.whole_number(1))
  end,
  takes_words = true,
  run = function(words)
    local args = parse(words)
    check_destination(args.output, args.command[1])
    check_destination(args.save, args.command[1])
    local trace = failure.check(rea.trace(args.command, {
      all = args.all,
      from = args.from,
      libs = args.libs,
      budget = args.budget,
      no_unwind = args.no_unwind,
      threads = args.threads,
      relay_signals = true,
    }))
    for _, module in ipairs(trace:modules()) do output.protect(module.path) end
    if args.save then output.write(args.save, function(file) return trace:write { format = "json", to = file } end) end
    options.report(args, function(how) return trace:write(how) end)
    return trace.relayed and trace.exit ~= 0 and 128 + trace.relayed or 0
  end,
}
