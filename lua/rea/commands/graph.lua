local failure = require "rea.failure"
local options = require "rea.options"
local output = require "rea.output"
local system = require "rea.system"
local terminal = require "rea.terminal"

-- dot needs minutes for thousands of nodes, so a picture of the whole program has a budget too.
local NODES_IN_WHOLE_PICTURE = 300

local MOST_BYTES_OF_EACH = 10 ^ 9

---@param program rea.Program
---@param args table
---@param focus? rea.Name
---@return fun(how: rea.GraphOptions): any, string?
local function view_writer(program, args, focus)
  return function(how)
    how.focus, how.callers, how.callees = focus, args.callers, args.callees
    how.exclude, how.possible, how.modules = args.exclude, args.possible, args.modules
    how.max_nodes = args.max_nodes or args.format == "svg" and not focus and NODES_IN_WHOLE_PICTURE or nil
    how.cuts_text = args.each ~= nil
    return program:write_graph(how)
  end
end

---@param program rea.Program
---@param args table
---@param focus? rea.Name
local function write_view(program, args, focus)
  local write = view_writer(program, args, focus)
  if args.format ~= "svg" then return options.report(args, write) end
  local svg = require("rea.graphviz").render(failure.check(write { format = "dot" }) --[[@as string]])
  output.write(args.output, function(file) return file:write(svg) end)
end

---A view with no budget can hold most of the program, so all of them can be quadratic in it. A sample tells.
---@param program rea.Program
---@param args table
---@param functions rea.Function[]
local function check_size_of_each(program, args, functions)
  if args.max_nodes or args.format == "dot" or args.format == "svg" then return end
  local stride, bytes = #functions // 64 + 1, 0
  local function count(piece) bytes = bytes + #piece * stride end
  for i = 1, #functions, stride do
    failure.check(view_writer(program, args, functions[i]) { format = args.format, to = count })
    if bytes > MOST_BYTES_OF_EACH then
      local total = bytes * #functions / (i + stride - 1)
      failure.raise(("--each would write about %.0f GB, past its limit of 1 GB; ask for fewer --callers and --callees, "
        .. "or give --max-nodes N (%d for all)"):format(total / 10 ^ 9, #functions + #program:imports()))
    end
  end
end

---@param program rea.Program
---@param args table
local function write_each(program, args)
  local functions, progress = program:functions(), terminal.progress()
  check_size_of_each(program, args, functions)
  if system.stat(args.each) ~= "folder" then
    local ok, cause = system.mkdir(args.each)
    failure.check(ok, ("%s: %s"):format(args.each, cause))
  end
  for i, f in ipairs(functions) do
    args.output = ("%s/%s.%s"):format(args.each, f:file_name(), args.format == "table" and "txt" or args.format)
    write_view(program, args, f)
    if progress then progress("writing graphs", i, #functions) end
  end
end

---@param args table
local function check_usage(args)
  local has_levels = args.callers or args.callees
  local shapes_picture = has_levels or args.exclude[1] or args.max_nodes or args.modules or args.possible
  if has_levels and not (args.focus or args.each) then
    failure.raise("--callers and --callees need --focus or --each")
  elseif args.each and (args.focus or args.output or args.modules or args.format == "html") then
    failure.raise("--each cannot be used with --focus, --modules, -o or html")
  elseif args.format == "html" and shapes_picture then
    failure.raise("the html page holds the whole program; of the options for pictures it takes only --focus")
  elseif args.format ~= "html" and (args.hints[1] or args.profile) then
    failure.raise("--hints and --profile are for the depths of the html page")
  end
  if args.format == "svg" then require("rea.graphviz").require() end
end

---@type rea.Command
return {
  summary = "the call graph, as text, a picture or a page to explore",
  usage = "FILE... [--focus F] [--callers N] [--callees N] [OPTION...]",
  examples = {
    "rea graph /usr/bin/lua5.4 --focus luaL_loadfilex --callers 1 --callees 2",
    "rea graph main.o libfoo.a --focus parse --exclude 'log_*' -o parse.svg",
    "rea graph --libs /usr/bin/curl --modules -o modules.svg",
    "rea graph /usr/bin/lua5.4 -o explorer.html",
    "rea graph libfoo.a --format svg --each pictures",
  },
  configure = function(parser)
    local levels = options.whole_number(0)
    options.add_files(parser)
    parser:option("--focus", "show what is around F: a name, a demangled name or a hex address")
      :argname("F"):overwrite(false)
    parser:option("--callers", "N levels of callers (default: 4)"):argname("N"):convert(levels)
    parser:option("--callees", "N levels of callees (default: 4)"):argname("N"):convert(levels)
    parser:option("--exclude", "leave out functions by name, with * and ? as wildcards; may be repeated")
      :argname("PATTERN"):count("*")
    parser:option("--max-nodes", "draw at most N nodes, and say what is left out (default: 60 around F); with --each, "
      .. "it also cuts tables and JSON")
      :argname("N"):convert(options.whole_number(1))
    parser:flag("--possible", "also follow the possible targets of indirect calls, and callbacks")
    parser:flag("--modules", "show modules in place of functions")
    parser:option("--each", "write a graph around every function into FOLDER"):argname("FOLDER")
    options.add_hints(parser)
    options.add_traces(parser)
    options.add_output(parser, { "table", "json", "dot", "svg", "html" })
    options.add_loading(parser)
    options.add_raw(parser)
  end,
  run = function(args)
    check_usage(args)
    local how = options.hints(args)
    local program = options.analyze(args)
    if args.each then return write_each(program, args) end
    if args.format ~= "html" then
      return write_view(program, args, args.focus and failure.check(program:add_inlined(args.focus)))
    end
    how.from = args.focus and program:hosts(args.focus)[1]
    local stack = failure.check(program:stack(how))
    output.write(args.output, function(file)
      return require("rea.explorer").write(file, stack, table.concat(args.files, " "))
    end)
  end,
}
