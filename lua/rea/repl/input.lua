-- Reads lines: through GNU Readline on a terminal, and plainly from a pipe.

local complete = require "rea.repl.complete"
local system = require "rea.system"
local terminal = require "rea.terminal"

---@class rea.Input
---@field is_interactive boolean
---@field read fun(prompt: string): string? nil at the end; Ctrl-C raises
---@field remember fun(entry: string)

---@param is_interactive boolean
---@return rea.Input
local function plain(is_interactive)
  local function read(prompt)
    if is_interactive then io.stderr:write(prompt) end
    return io.read("l")
  end
  return { is_interactive = is_interactive, read = read, remember = function() end }
end

---@param readline any
---@param environment table
---@return rea.Input
local function editing(readline, environment)
  local history = os.getenv("REA_HISTORY") or os.getenv("HOME") and os.getenv("HOME") .. "/.rea_history" or ""
  readline.set_readline_name("rea")
  readline.set_options { histfile = history, keeplines = 2000, auto_add = false }
  readline.set_complete_function(function(line, from, to)
    readline.set_completion_append_character("")
    local ok, endings = pcall(complete, line:sub(1, to), environment)
    local words = {}
    for i, ending in ipairs(ok and endings or {}) do words[i] = line:sub(from, to) .. ending end
    return words
  end)

  -- Readline is fed one key at a time, since its own loop would not return on Ctrl-C. The handler is then
  -- left for the next prompt to replace: removing it in the middle of a line uses a file that the module has freed.
  local function read(prompt)
    local line, is_done
    readline.sigcleanup()
    readline.handler_install(prompt, function(text)
      line, is_done = text, true
      readline.handler_remove()
    end)
    repeat
      if system.await_input() then readline.read_char() end
    until is_done
    return line
  end

  local last
  local function remember(entry)
    if entry == last or not entry:find("%S") then return end
    last = entry
    readline.add_history(entry)
    -- Saved at once, so that no way of leaving loses it. The module only forgets what is new when the file changes.
    readline.save_history()
    if history == "" then return end
    readline.set_options { histfile = "" }
    readline.set_options { histfile = history }
  end
  return { is_interactive = true, read = read, remember = remember }
end

---@param environment table the globals, for completion
---@return rea.Input
return function(environment)
  if not system.terminal(io.stdin) then return plain(false) end
  if not system.terminal(io.stdout) then return plain(true) end
  local ok, readline = pcall(require, "readline")
  if ok then return editing(readline, environment) end
  terminal.say("for line editing, install the Lua module readline (apt install lua-readline)")
  return plain(true)
end
