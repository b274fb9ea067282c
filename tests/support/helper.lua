-- What specs and measurements share: scratch files, compiling fixtures and running the command.
-- They run from the root of the checkout.

local json = require "dkjson"
local shell = require "rea.shell"

local helper = { quote = shell.quote }

helper.root = require("lfs").currentdir()
helper.build = os.getenv("REA_BUILD") or helper.root .. "/build"
helper.command = helper.build .. "/rea"
helper.mode = helper.build:match("[^/]*$")
-- True under the sanitizers, where tests that only run compilers or other builds add nothing.
helper.instrumented = helper.mode == "sanitize" or helper.mode == "thread" or helper.mode == "coverage"

local scratch

-- A path in a folder that is removed when the process ends.
function helper.path(name)
  if not scratch then
    local mktemp <close> = assert(io.popen("mktemp -d"))
    scratch = setmetatable({ folder = mktemp:read("l") }, {
      __gc = function(self) os.execute("rm -rf " .. shell.quote(self.folder)) end,
    })
  end
  return scratch.folder .. "/" .. name
end

function helper.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

-- Writes a scratch file and returns its path.
function helper.write(name, content)
  local file <close> = assert(io.open(helper.path(name), "wb"))
  assert(file:write(content))
  return helper.path(name)
end

-- Runs a shell line, or a list of words. Returns its output, its messages and its status.
function helper.run(command)
  local line = type(command) == "table" and shell.join(command) or command
  local messages = helper.path(".stderr")
  local process = assert(io.popen(("{ %s\n} 2>%s"):format(line, shell.quote(messages))))
  local output = process:read("a")
  local _, how, status = process:close()
  return output, helper.read(messages), how == "signal" and 128 + status or status
end

-- The same for a command that must succeed. Returns its output.
function helper.sh(command)
  local output, messages, status = helper.run(command)
  if status ~= 0 then
    local line = type(command) == "table" and shell.join(command) or command
    error(("status %d from %s\n%s%s"):format(status, line, messages, output:sub(-2000)), 2)
  end
  return output
end

-- Runs `rea WORD...`. Returns its output, its messages and its status.
function helper.rea(...) return helper.run { helper.command, ... } end

function helper.decode(text)
  local value, _, problem = json.decode(text)
  return assert(value, problem)
end

-- Runs `rea SUBCOMMAND --format json WORD...`. Returns the result, with null as nil, and the status.
function helper.json(subcommand, ...)
  local output, messages, status = helper.rea(subcommand, "--format", "json", ...)
  assert(status <= 1 and output ~= "", messages)
  return helper.decode(output), status
end

local compiled = 0

-- Writes `source` to the scratch file `name`, runs `COMPILER FILE -o OUTPUT LIBRARIES`, and returns
-- the output's path: helper.compile("a.c", "int main(void) {}", "gcc -O2")
function helper.compile(name, source, compiler, libraries)
  compiled = compiled + 1
  local output = helper.path(("%s-%d"):format(name:match("[^.]*"), compiled))
  local input = helper.write(name, source)
  helper.sh(("%s %s -o %s %s"):format(compiler or "gcc -O2", shell.quote(input), shell.quote(output), libraries or ""))
  return output
end

-- The path of a program on PATH, or nil.
function helper.which(program) return helper.run("command -v " .. shell.quote(program)):match("[^\n]+") end

-- Indexes a list of records by one of their fields.
function helper.by(field, records)
  local index = {}
  for _, record in ipairs(records) do index[record[field]] = record end
  return index
end

return helper
