-- The options that subcommands share, and what they do.

local failure = require "rea.failure"
local output = require "rea.output"
local rea = require "rea"
local system = require "rea.system"
local terminal = require "rea.terminal"

local options = {}

local MOST_WARNINGS = 20

-- Extensions that promise a format, with its name. A table in such a file would be of no use.
local format_of = { l = "flex", y = "bison", gv = "dot", htm = "html" }
for name in ("json dot svg html dict hints png pdf jpg jpeg gif csv"):gmatch("%S+") do format_of[name] = name end

---A converter for argparse.
---@param least integer
---@param most? integer
---@return fun(text: string): integer?, string?
function options.whole_number(least, most)
  most = most or 0x7fffffff
  return function(text)
    local number = text:find("^%d+$") and math.tointeger(tonumber(text))
    if number and number >= least and number <= most then return number end
    return nil, ("'%s' is not a whole number from %d to %d"):format(text, least, most)
  end
end

---Adds the argument `files`.
---@param parser any
function options.add_files(parser)
  parser:argument("FILE", "executables, libraries, objects or archives, which form one program")
    :args("+"):target("files")
end

---Adds --format and -o. With no --format, an output file's extension may name the format.
---@param parser any
---@param formats string[] the first is the default
function options.add_output(parser, formats)
  local known = {}
  for _, format in ipairs(formats) do known[format] = format end
  local list = table.concat(formats, ", ")
  parser:option("--format", ("%s (default: FILE's extension, or %s)"):format(list, formats[1]))
    :argname("FORMAT")
    :convert(function(format) return known[format], ("no format '%s'; there are %s"):format(format, list) end)
  parser:option("-o", "write to FILE, not to standard output"):argname("FILE"):target("output")
  parser:action(function(args)
    local extension = ((args.output or ""):match("%.(%w+)$") or ""):lower()
    args.format = args.format or format_of[extension] or known[extension] or formats[1]
    if not known[args.format] then
      failure.raise(("%s: no format '%s'; there are %s"):format(args.output, args.format, list))
    end
  end)
end

---Runs one of the module's writers with the format and the output that the user chose.
---@param args table
---@param write fun(options: any): any, string?, integer?
function options.report(args, write)
  output.write(args.output, function(file)
    return write { format = args.format, to = args.format == "table" and terminal.highlighter(file) or file }
  end)
end

---Adds the options that `open` reads.
---@param parser any
function options.add_loading(parser)
  parser:flag("--libs", "load the shared libraries that the files need")
  parser:option("--root", "the same, with FOLDER standing for / in the search"):argname("FOLDER"):overwrite(false)
  parser:option("--map", "take names from a linker map, a PDB or a debug file"):argname("FILE"):overwrite(false)
  parser:flag("--no-side-files", "look for no debug file, PDB or map")
  parser:flag("--no-unwind", "ignore unwind tables")
  parser:option("--threads", "use N threads (default: one for each processor)")
    :argname("N"):convert(options.whole_number(1))
end

---A command that ends with its answer maps its files, which is quicker; one with `keeps_open` copies them.
---@param args table
---@return rea.Options
function options.loading(args)
  if not args.keeps_open then system.exit_on_cut_input() end
  return {
    no_copy = not args.keeps_open,
    map = args.map,
    no_side_files = args.no_side_files,
    libs = args.libs,
    root = args.root,
    threads = args.threads,
    no_unwind = args.no_unwind,
    progress = terminal.progress(),
  }
end

---@type table<rea.Program, integer> how many warnings each open program has had shown
local warned = {}

---Shows the warnings that are new. Debug information is read on demand, so some come only with an answer.
function options.warn()
  for program, shown in pairs(warned) do
    local is_open, warnings = pcall(function() return program:warnings() end)
    warnings = is_open and warnings or {}
    local last = math.min(#warnings, shown + MOST_WARNINGS)
    for i = shown + 1, last do terminal.say(terminal.escape(warnings[i]), "rea: warning") end
    if #warnings > last then terminal.say(("and %d more"):format(#warnings - last), "rea: warning") end
    warned[program] = #warnings
  end
end

---@param text string
---@return integer? address
---@return string? message
local function parse_address(text)
  local digits = text:match("^0[xX](%x+)$") or text:match("^0$")
  if digits and #digits <= 16 then return tonumber(digits, 16) end
  return nil, ("'%s' is not a hex address, such as 0x100000"):format(text)
end

---Adds --raw and the options that go with it, which `open` reads.
---@param parser any
function options.add_raw(parser)
  parser:option("--raw", "FILE is an image with no headers, whose first byte lies at ADDRESS")
    :argname("ADDRESS"):convert(parse_address):overwrite(false)
  parser:option("--bits", "with --raw: 32 or 64 (default: 64)"):argname("N"):convert { ["32"] = 32, ["64"] = 64 }
  parser:option("--entry", "with --raw: a function starts there; may be repeated (default: the first byte)")
    :argname("[NAME=]ADDRESS"):count("*"):convert(function(text)
      local address, message = parse_address(text:match("[^=]*$"))
      return address and { address = address, name = text:match("^(.+)=") }, message
    end)
  parser:option("--data", "with --raw: only what lies from ADDRESS on is writable (default: all)")
    :argname("ADDRESS"):convert(parse_address):overwrite(false)
end

---@param paths string[]
---@param args table
---@return rea.Program? program
---@return string? message
local function open_raw(paths, args)
  if #paths > 1 then return nil, "--raw takes one file" end
  local entries = table.move(args.entry, 1, #args.entry, 1, {})
  for _, text in ipairs(type(args.from) == "table" and args.from or { args.from }) do
    if parse_address(text) then entries[#entries + 1] = { address = parse_address(text) } end
  end
  local layout = { address = args.raw, data = args.data, bits = args.bits, entries = entries }
  return rea.open_raw(options.read(paths[1]), paths[1], layout, options.loading(args))
end

---Opens files as one program, or ends the command.
---@param paths string[]
---@param args table
---@return rea.Program
function options.open(paths, args)
  for i, path in ipairs(paths) do paths[i] = path == "-" and "/dev/stdin" or path end
  if not args.raw and (args.bits or args.data or (args.entry or {})[1]) then
    failure.raise("--bits, --entry and --data go with --raw")
  end
  local program = args.raw and failure.check(open_raw(paths, args))
    or failure.check(rea.open(paths, options.loading(args)))
  for _, path in ipairs(program:input_files()) do output.protect(path) end
  warned[program] = 0
  options.warn()
  return program
end

---The whole of an input file, or the end of the command.
---@param path string
---@return string
function options.read(path)
  output.protect(path)
  local file <close> = failure.check(io.open(path, "rb"))
  local text, cause = file:read("a")
  return failure.check(text, ("%s: %s"):format(path, cause))
end

---Adds --trace, which `analyze` reads.
---@param parser any
function options.add_traces(parser)
  parser:option("--trace", "add the calls that `rea trace` saw, from its JSON in FILE; may be repeated")
    :argname("FILE"):count("*")
end

---Adds --hints and --profile, which `hints` reads.
---@param parser any
function options.add_hints(parser)
  parser:option("--hints", "read what no binary tells from FILE, with lines such as `calls F -> G, H`, "
    .. "`recursion F 10`, `depth printf 12K` and `never F`; may be repeated"):argname("FILE"):count("*")
  parser:option("--profile", "assume FILE of the C library, in place of what `rea profile` prints")
    :argname("FILE"):overwrite(false)
end

---Reads those files into the module's options.
---@param args table
---@return table
function options.hints(args)
  local files = {}
  for i, path in ipairs(args.hints) do files[i] = { name = path, text = options.read(path) } end
  return { hints_files = files, profile = args.profile and options.read(args.profile), profile_name = args.profile }
end

---Adds the options that `path_rules` reads.
---@param parser any
function options.add_path_rules(parser)
  parser:option("--exclude", "enter no function that matches; * and ? are wildcards; may be repeated")
    :argname("PATTERN"):count("*")
  parser:flag("--proven", "take no step that is only possible")
  options.add_hints(parser)
end

---Reads them into the module's options.
---@param args table
---@return table
function options.path_rules(args)
  local rules = options.hints(args)
  rules.exclude, rules.only_proven = args.exclude, args.proven
  return rules
end

---Opens the argument `files` as `open` does, and analyses them.
---@param args table
---@return rea.Program
function options.analyze(args)
  local program = failure.check(options.open(args.files, args):analyze())
  for _, path in ipairs(args.trace or {}) do failure.check(program:add_trace(options.read(path), path)) end
  return program
end

---The answer to one question about some functions, for which only the modules that matter are analysed.
---@generic T
---@param args table
---@param names string[] what the question names, so that their modules are found in one round
---@param ask fun(graph: rea.CallGraph): T?, string?
---@return T
function options.answer(args, names, ask)
  if not names[1] or args.trace[1] then return failure.check(ask(options.analyze(args))) end
  return failure.check(ask(failure.check(options.open(args.files, args):analyze_for(function(graph)
    local are_found = true
    for _, name in ipairs(names) do are_found = pcall(graph.find_all, graph, name) and are_found end
    return are_found and ask(graph)
  end))))
end

return options
