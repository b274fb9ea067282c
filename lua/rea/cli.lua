-- The command: picks a subcommand, parses its words and turns its end into an exit status.
-- Each subcommand is a module in rea/commands/, and only the one that runs is loaded.

-- Lua also looks for modules in the current folder, whose files nobody vouches for. Only a user's own code may.
local usual_paths = { package.path, package.cpath }
package.path, package.cpath = package.path:gsub(";%./[^;]*", ""), package.cpath:gsub(";%./[^;]*", "")

local failure = require "rea.failure"
local terminal = require "rea.terminal"

---@class rea.Command
---@field summary string one line for `rea --help`
---@field usage string what follows `rea NAME`
---@field description? string
---@field examples string[] whole command lines
---@field configure? fun(parser: any) adds arguments and options to an argparse parser
---@field takes_words? boolean `run` gets the words as they are, unless the first asks for help
---@field runs_scripts? boolean it runs a user's Lua code
---@field run fun(args: table): integer? returns the exit status, or nothing for 0

local cli = {}

cli.commands = {
  "frames",
  "stack",
  "locals",
  "graph",
  "path",
  "forbid",
  "profile",
  "lexers",
  "grammars",
  "check",
  "trace",
  "survey",
  "repl",
  "run",
}

function cli.restore_search_paths() package.path, package.cpath = table.unpack(usual_paths) end

---@param name string
---@return rea.Command
function cli.load(name) return (require("rea.commands." .. name)) end

---@param command rea.Command
---@return string
function cli.describe(command) return command.description or ("Show %s."):format(command.summary) end

---@param name string
---@return any parser
function cli.parser(name)
  local command = cli.load(name)
  local parser = require("argparse")("rea " .. name)
    :usage(("Usage: rea %s %s"):format(name, command.usage))
    :description(cli.describe(command))
    :epilog("Examples:\n   " .. table.concat(command.examples, "\n   "))
    :help_max_width(100)
    :add_help { description = "show this help" }
  function parser.error(_, message) failure.raise(("%s (see rea %s --help)"):format(message:gsub("\n", " "), name)) end
  if command.configure then command.configure(parser) end
  return parser
end

---@return string
local function overview()
  local lines = {
    "Usage: rea COMMAND [OPTION...] FILE...\n",
    "Stack frames, call graphs and flex scanners from x86 and x86-64 binaries.\n",
    "Commands:",
  }
  for _, name in ipairs(cli.commands) do lines[#lines + 1] = ("   %-8s %s"):format(name, cli.load(name).summary) end
  lines[#lines + 1] = "\n`rea COMMAND --help` gives options and examples, and `rea --version` the version."
  lines[#lines + 1] = "Exit status: 0 done, 1 a check failed or nothing was found, 2 bad usage or input.\n"
  return table.concat(lines, "\n")
end

-- Lua's state is closed only for a user's finalizers: the system takes the memory back faster.
local must_finalize = false

local asks_for_help = { ["-h"] = true, ["--help"] = true }

---@param name? string
---@param words string[]
---@return integer? status
local function dispatch(name, words)
  if not name then
    io.stderr:write(overview())
    return 2
  elseif name == "help" and words[1] then
    return dispatch(words[1], { "--help" })
  elseif name == "help" or asks_for_help[name] then
    io.write(overview())
    return 0
  elseif name == "--version" then
    print("rea " .. require("rea").version)
    return 0
  end
  for _, known in ipairs(cli.commands) do
    if name == known then
      local command = cli.load(name)
      local args = command.takes_words and not asks_for_help[words[1]] and words or cli.parser(name):parse(words)
      must_finalize = command.runs_scripts
      return command.run(args)
    end
  end
  failure.raise(("no command '%s'; there are %s"):format(name, table.concat(cli.commands, ", ")))
end

---@param words string[]
---@return integer status
local function run(words)
  require("rea.system").tune_memory()
  local ok, result = pcall(function()
    local status = dispatch(words[1], table.move(words, 2, #words, 1, {}))
    -- Help, scripts and the REPL print for themselves, and nothing else would notice a full disk.
    if io.type(io.stdout) == "file" then require("rea.output").write(nil, function() end) end
    return status
  end)
  terminal.clear_progress()
  if package.loaded["rea.options"] then require("rea.options").warn() end
  if ok then return result or 0 end
  if failure.is_interrupt(result) then require("rea.system").die_of_interrupt() end
  ---@type any
  local ending = failure.is(result) and result or { message = tostring(result), status = 2 }
  if ending.message then terminal.say(ending.message) end
  return ending.status
end

---Runs the command, and ends the process.
---@param words string[]
function cli.main(words)
  local status = run(words)
  os.exit(status, must_finalize)
end

return cli
