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

---@type table<string, rea.Style>
terminal.word_styles = {
  dynamic = "yellow", unknown = "red", possible = "yellow", no = "yellow", yes = "green",
  proven = "green", tail = "cyan", indirect = "cyan", import = "dim",
}

---A sink for the module's tables that dims addresses and colours the words that matter; nil with no colour.
---@param file file*
---@return fun(piece: string)?
function terminal.highlighter(file)
  if not terminal.has_colour(file) then return nil end
  local paint = terminal.painter(file)
  local function highlight(word) return paint(word:find("^0x%x+$") and "dim" or terminal.word_styles[word], word) end
  return function(piece) file:write((piece:gsub("[^%s,()]+", highlight))) end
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

---@param widths integer[]
---@param room integer
local function narrow(widths, room)
  for i, width in ipairs(widths) do widths[i] = math.min(width, room) end
  while true do
    local total, widest = 0, 1
    for i, width in ipairs(widths) do total, widest = total + width, width > widths[widest] and i or widest end
    if total <= room or widths[widest] <= 4 then return end
    widths[widest] = widths[widest] - 1
  end
end

---Writes aligned columns. Cells are escaped here.
---@param file file*
---@param columns rea.Column[]
---@param rows (string|number)[][]
---@param width? integer the widest columns are cut until the table fits
function terminal.table(file, columns, rows, width)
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
  if width then narrow(widths, width - 2 * (#columns - 1)) end
  for _, cells in ipairs(lines) do
    local parts = {}
    for i, column in ipairs(columns) do
      local cell = terminal.cut(cells[i], widths[i])
      local padding = (column.right or i < #columns) and (" "):rep(widths[i] - utf8.len(cell)) or ""
      cell = paint(cells == titles and "bold" or column.styles and column.styles[cell], cell)
      parts[i] = column.right and padding .. cell or cell .. padding
    end
    file:write(table.concat(parts, "  "):match("^.*%S") or "", "\n")
  end
end

local progress_is_shown, progress_is_due = false, nil

---Ends a piece of work: its progress line goes, and the next gets a second before it has one.
function terminal.clear_progress()
  if progress_is_shown then io.stderr:write("\r\27[K") end
  progress_is_shown, progress_is_due = false, nil
end

---@param stage string
---@param done integer
---@param total integer
local function draw_progress(stage, done, total)
  local now = system.clock()
  progress_is_due = progress_is_due or now + 1
  if now < progress_is_due then return end
  progress_is_shown, progress_is_due = true, now + 0.1
  io.stderr:write(("\r\27[K%s%s"):format(stage, total > 0 and (" %d%%"):format(100 * done // total) or ""))
end

---A `progress` option that draws one line once work has lasted a second; nil with no terminal.
---@return fun(stage: string, done: integer, total: integer)?
function terminal.progress()
  return system.terminal(io.stderr) and os.getenv("TERM") ~= "dumb" and draw_progress or nil
end

---Writes a message to standard error. Each of its lines is escaped here.
---@param message string
---@param label? string stands before it; default: "rea"
function terminal.say(message, label)
  terminal.clear_progress()
  io.stdout:flush()
  label = terminal.painter(io.stderr)("red", (label or "rea") .. ":")
  io.stderr:write(label .. " " .. message:gsub("[^\n]+", terminal.escape) .. "\n")
end

return terminal
