-- Text for people: safe, coloured and aligned. Names from binaries pass through `escape` first.

local rea = require "rea"
local system = require "rea.system"

local terminal = {}

---Spells as \xNN whatever could steer a terminal, and bytes that are not UTF-8.
---@param text string
---@return string
function terminal.escape(text)
  return text:find("^[ -~]*$") and text or rea.visible(text)
end

local styles = { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 }

---@alias rea.Style "bold"|"dim"|"red"|"green"|"yellow"|"cyan"

---@param file file*
---@return boolean
function terminal.has_colour(file)
  return system.terminal(file) ~= nil and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb"
end

---@param file file*
---@return fun(style: rea.Style?, text: string): string paint adds colour when the file shows it
function terminal.painter(file)
  local has_colour = terminal.has_colour(file)
  return function(style, text)
    return has_colour and style and ("\27[%dm%s\27[0m"):format(styles[style], text) or text
  end
end

---@param text string valid UTF-8
---@param width integer
---@return string
function terminal.cut(text, width)
  if #text <= width or utf8.len(text) <= width then return text end
  return text:sub(1, utf8.offset(text, math.max(width, 1)) - 1) .. "…"
end

---@class rea.Column
---@field title string
---@field right? boolean aligned to the right, as numbers are
---@field styles? table<string, rea.Style> by the cell's text

---Writes aligned columns. Cells are escaped here.
---@param file file*
---@param columns rea.Column[]
---@param rows (string|number)[][]
function terminal.table(file, columns, rows)
  local paint, widths, titles = terminal.painter(file), {}, {}
  for i, column in ipairs(columns) do titles[i], widths[i] = column.title, #column.title end
  local lines = { titles }
  for r, row in ipairs(rows) do
    local cells = {}
    for i = 1, #columns do
      cells[i] = terminal.escape(tostring(row[i] or ""))
      widths[i] = math.max(widths[i], utf8.len(cells[i]) or 0)
    end
    lines[r + 1] = cells
  end
  for _, cells in ipairs(lines) do
    local parts = {}
    for i, column in ipairs(columns) do
      local cell = cells[i]
      local padding = (column.right or i < #columns) and (" "):rep(widths[i] - utf8.len(cell)) or ""
      cell = paint(cells == titles and "bold" or column.styles and column.styles[cell], cell)
      parts[i] = column.right and padding .. cell or cell .. padding
    end
    file:write(table.concat(parts, "  "):match("^.*%S") or "", "\n")
  end
end

local progress_is_shown = false

function terminal.clear_progress()
  if progress_is_shown then io.stderr:write("\r\27[K") end
  progress_is_shown = false
end

---A `progress` option that draws one line once work has lasted a second; nil with no terminal.
---@return fun(stage: string, done: integer, total: integer)?
function terminal.progress()
  if not system.terminal(io.stderr) or os.getenv("TERM") == "dumb" then return nil end
  local last, due = -math.huge, 0.0
  return function(stage, done, total)
    local now = system.clock()
    if now - last > 1 and not progress_is_shown then due = now + 1 end
    last = now
    if now < due then return end
    due, progress_is_shown = now + 0.1, true
    io.stderr:write(("\r\27[K%s%s"):format(stage, total > 0 and (" %d%%"):format(100 * done // total) or ""))
  end
end

---Writes a message to standard error. Each of its lines is escaped here.
---@param message string
function terminal.say(message)
  terminal.clear_progress()
  io.stdout:flush()
  io.stderr:write("rea: " .. message:gsub("[^\n]+", terminal.escape) .. "\n")
end

return terminal
