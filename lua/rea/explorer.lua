-- The explorer: one HTML page that holds a whole program and needs no network.
-- Its parts are in explorer/, and the library writes its data.

local columns = require "rea.columns"
local json = require "dkjson"
local rea = require "rea"

local explorer = {}

local SCRIPTS = { "model.js", "search.js", "elements.js", "list.js", "chart.js", "detail.js", "history.js" }

---@param name string
---@return string
local function part(name)
  local folder = debug.getinfo(1, "S").source:match("^@(.*)%.lua$")
  local file <close> = assert(io.open(folder .. "/" .. name, "rb"))
  return file:read("a")
end

---The page opens at the first root of `stack`.
---@param file file*
---@param stack rea.Stack
---@param title string
---@return file*? ok
---@return string? message
---@return integer? errno
function explorer.write(file, stack, title)
  local scripts = {}
  for i, name in ipairs(SCRIPTS) do scripts[i] = part(name) end
  local parts = {
    style = part("style.css"),
    script = table.concat(scripts, "\n"),
    title = json.quotestring(rea.visible(title)):gsub("<", "\\u003c"),
  }
  local before, after = part("page.html"):match("^(.*){{data}}(.*)$")
  file:write((before:gsub("{{(%a+)}}", parts)))
  local ok, message, errno = columns.write(stack, file)
  if not ok then return nil, message, errno end
  return file:write((after:gsub("{{(%a+)}}", parts)))
end

return explorer
