-- The REPL: reads a statement or an expression, runs it and shows its results.

local display = require "rea.repl.display"
local failure = require "rea.failure"
local manual = require "rea.repl.manual"
local rea = require "rea"
local system = require "rea.system"
local terminal = require "rea.terminal"

local loop = {}

local globals = _G ---@type table
local help = require "rea.repl.help"

---@param list any[]
---@param field any a key, or a function of an item
---@param count? integer
---@return any[]
local function top(list, field, count)
  local order, keys = {}, {}
  for i, item in ipairs(list) do
    order[i], keys[i] = i, type(field) == "function" and field(item) or item[field] or 0
  end
  table.sort(order, function(a, b) return keys[a] > keys[b] or keys[a] == keys[b] and a < b end)
  local largest = {}
  for i = 1, math.min(count or 10, #order) do largest[i] = list[order[i]] end
  return largest
end

---@param program? rea.Program
local function prepare_globals(program)
  globals.rea, globals.program, globals.top, globals.help = rea, program, top, help
  function globals.show(value) display.show(value) end
  globals.exit = setmetatable({}, {
    __call = function(_, status) os.exit(status or 0, true) end,
    __tostring = function() return "exit() or Ctrl-D leaves" end,
  })
  globals.quit = globals.exit
  globals.fn = setmetatable({}, {
    __index = function(_, name)
      if not globals.program then error("no program is open; try: program = assert(rea.open(path))", 0) end
      local found, message = globals.program:find(name)
      return found or error(message, 0)
    end,
    __tostring = function() return "the functions of `program` by name, as in fn.main" end,
  })
end

---A `local` at the prompt would be gone by the next line, so it declares globals.
---@param source string
---@return string
local function without_local(source)
  local rest = source:match("^%s*local%s+(.*)")
  local names, value = (rest or ""):match("^([%w_,<>%s]+)(=.*)")
  if names then return names:gsub("<%s*%a+%s*>", "") .. value end
  return rest and rest:find("^function%s") and rest or source
end

---@param source string
---@return function? chunk
---@return string? message
local function compile(source)
  local expression, message = load("return " .. source, "=input")
  if expression then return expression end
  local statement, other = load(without_local(source), "=input")
  if statement then return statement end
  -- `1 +` is an unfinished expression, though as a statement it is plain wrong.
  return nil, message and message:find("<eof>$") and message or other
end

---Reads lines until they are whole.
---@param input rea.Input
---@return function? chunk nil, with no message, at the end of the input
---@return string? message
local function read_chunk(input)
  local source = input.read("rea> ")
  while source do
    source = source:gsub("^\xef\xbb\xbf", "")
    local chunk, message = compile(source)
    local more = message and message:find("<eof>$") and input.read("...> ")
    if not more then
      -- The history file has one line for each entry, where a comment would swallow the rest.
      for entry in (source:find("--", 1, true) and source or source:gsub("\n%s*", " ")):gmatch("[^\n]+") do
        input.remember(entry)
      end
      return chunk, message
    end
    source = source .. "\n" .. more
  end
end

---@param ok boolean
---@param ... any
local function show_results(ok, ...)
  terminal.clear_progress()
  if not ok then error(..., 0) end
  local results = table.pack(...)
  if results[1] == help then return help() end
  if results[1] ~= nil then globals._ = results[1] end
  local is_simple = results.n > 1
  for i = 1, results.n do
    is_simple = is_simple and type(results[i]) ~= "table" and not manual.class_of(results[i])
  end
  if is_simple then
    for i = 1, results.n do results[i] = tostring(results[i]) end
    results = { table.concat(results, "\t"), n = 1 }
  end
  for i = 1, results.n do display.show(results[i], system.terminal(io.stdout)) end
end

---@param input rea.Input
---@return boolean goes_on
local function step(input)
  local chunk, message = read_chunk(input)
  if message then error(message, 0) end
  if chunk then show_results(pcall(chunk)) end
  return chunk ~= nil
end

---@param program? rea.Program
---@return integer status 1 when input from a pipe had an error
function loop.run(program)
  prepare_globals(program)
  local input = require("rea.repl.input")(globals)
  require("rea.cli").restore_search_paths()
  if input.is_interactive then
    local state = program and ", with `program` open" or ""
    io.stderr:write(("rea %s%s. Try help(); Ctrl-D leaves.\n"):format(rea.version, state))
    system.catch_interrupts(true)
  end
  local status = 0
  repeat
    local ok, result = pcall(step, input)
    if not ok and failure.is_interrupt(result) then
      if not input.is_interactive then error(result, 0) end
      terminal.clear_progress()
      io.stderr:write("\ninterrupted\n")
    elseif not ok then
      terminal.say(tostring(result):gsub("^input:1: ", ""), "error")
      status = input.is_interactive and 0 or 1
    end
    io.stdout:flush()
  until ok and not result
  system.catch_interrupts(false)
  return status
end

return loop
