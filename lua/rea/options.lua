-- The options that subcommands share, and what they do.

local failure = require "rea.failure"
local output = require "rea.output"
local rea = require "rea"
local terminal = require "rea.terminal"

local options = {}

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

---Adds --format and -o.
---@param parser any
---@param formats string[] the first is the default
function options.add_output(parser, formats)
  parser:option("--format", ("%s (default: %s)"):format(table.concat(formats, ", "), formats[1]))
    :choices(formats):argname("FORMAT"):init(formats[1])
  parser:option("-o --output", "write to FILE, not to standard output"):argname("FILE")
end

---Adds the options that `open` reads.
---@param parser any
function options.add_loading(parser)
  parser:flag("--libs", "load the shared libraries that the files need")
  parser:option("--root", "the same, with FOLDER standing for / in the search"):argname("FOLDER")
  parser:flag("--no-unwind", "ignore unwind tables")
  parser:option("--threads", "use N threads (default: one for each processor)")
    :argname("N"):convert(options.whole_number(1))
end

---Opens files as one program, or ends the command.
---@param paths string[]
---@param args table
---@return rea.Program
function options.open(paths, args)
  local program = failure.check(rea.open(paths, {
    libraries = args.libs or args.root ~= nil,
    root = args.root,
    threads = args.threads,
    no_unwind = args.no_unwind,
    progress = terminal.progress(),
  }))
  for _, path in ipairs(paths) do output.protect(path) end
  return program
end

return options
