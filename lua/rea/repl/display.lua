-- Shows a value for people: a list of objects or records as a table, and the rest on few lines.

local manual = require "rea.repl.manual"
local terminal = require "rea.terminal"

local display = {}

local addresses = { address = true, site = true, target = true, reference = true, reason_address = true,
  function_address = true, base = true, entry = true }

-- For other classes, and for plain tables, every field is a column.
local chosen_columns = {
  ["rea.Function"] = { "address", "frame", "kind", "size", "demangled" },
  ["rea.Call"] = { "site", "kind", "height", "from", "to" },
  ["rea.OpenCall"] = { "site", "height", "slot", "from" },
  ["rea.Depth"] = { "bytes", "bounded", "fn" },
  ["rea.Module"] = { "format", "bits", "base", "entry", "name" },
  ["rea.Instruction"] = { "address", "height", "text" },
}

local LONGEST_LIST_IN_CELL = 4

---@param value any
---@return boolean
local function is_plain_table(value)
  if type(value) ~= "table" then return false end
  local meta = debug.getmetatable(value) or {}
  return meta.__is_record or not meta.__tostring
end

---@param value any
---@return boolean
local function is_list(value)
  if not is_plain_table(value) then return false end
  local count = 0
  for _ in pairs(value) do count = count + 1 end
  return count == #value
end

---@param value any
---@param key any the field that holds it
---@param is_nested? boolean
---@return string
local function brief(value, key, is_nested)
  if manual.class_of(value) == "rea.Function" then return value.demangled end
  if manual.class_of(value) == "rea.Instruction" and is_nested then return value.text end
  if math.type(value) == "integer" and addresses[key] then return ("0x%x"):format(value) end
  if not is_plain_table(value) then return value == nil and "" or (tostring(value):match("[^\n]*")) end
  if is_nested or not is_list(value) then return value.address and brief(value.address, "address") or "{…}" end
  local parts = {}
  for i = 1, math.min(#value, LONGEST_LIST_IN_CELL) do parts[i] = brief(value[i], nil, true) end
  if #value > #parts then parts[#parts + 1] = ("… %d in all"):format(#value) end
  return table.concat(parts, manual.class_of(value[1]) == "rea.Instruction" and "; " or ", ")
end

---Orders keys: numbers by value, and the rest by their text.
---@param keys any[]
---@return any[]
local function sort_keys(keys)
  local rank = {}
  for _, key in ipairs(keys) do rank[key] = type(key) == "number" and key or brief(key) end
  table.sort(keys, function(a, b)
    if type(rank[a]) ~= type(rank[b]) then return type(rank[a]) == "number" end
    return rank[a] < rank[b]
  end)
  return keys
end

---The fields of some records. An object's come in their own order; a plain table's have numbers first.
---@param records any[]
---@return any[]
local function fields_of(records)
  local fields, sample = {}, {}
  for _, record in ipairs(records) do
    for field, value in pairs(record) do
      if sample[field] == nil then fields[#fields + 1], sample[field] = field, value end
    end
  end
  if manual.class_of(records[1]) then return fields end
  local ordered = {}
  for _, wants_numbers in ipairs { true, false } do
    for _, field in ipairs(sort_keys(fields)) do
      if (type(sample[field]) == "number") == wants_numbers then ordered[#ordered + 1] = field end
    end
  end
  return ordered
end

---@param items any[]
---@return boolean
local function are_records(items)
  local class = manual.class_of(items[1])
  for _, item in ipairs(items) do
    if manual.class_of(item) ~= class then return false end
    if not class and (not is_plain_table(item) or item[1] ~= nil) then return false end
  end
  return #fields_of(items) > 0
end

---@param items any[]
---@return rea.Column[] columns
---@return string[][] rows
local function list_table(items)
  local columns, rows = { { title = "#", right = true } }, {}
  local fields = are_records(items) and (chosen_columns[manual.class_of(items[1])] or fields_of(items))
  for i, item in ipairs(items) do rows[i] = { i, not fields and brief(item) or nil } end
  if not fields then columns[2] = { title = "value" } end
  for c, field in ipairs(fields or {}) do
    local column = { title = field == "demangled" and "name" or terminal.escape(tostring(field)) }
    column.styles = field == "kind" and terminal.word_styles or nil
    for i, item in ipairs(items) do
      rows[i][c + 1] = brief(item[field], field)
      column.right = column.right or type(item[field]) == "number"
    end
    columns[c + 1] = column
  end
  return columns, rows
end

---@param shown integer
---@param total integer
local function say_what_is_cut(shown, total)
  if shown >= total then return end
  print(terminal.painter(io.stdout)("dim", ("… %d more; show(_) prints all %d"):format(total - shown, total)))
end

---@param record any
---@param width? integer
---@param most integer
local function show_record(record, width, most)
  local keys, rows = {}, {}
  for key in pairs(record) do keys[#keys + 1] = key end
  if type(record) == "table" then sort_keys(keys) end
  for i = 1, math.min(#keys, most) do rows[i] = { brief(keys[i]), brief(record[keys[i]], keys[i]) } end
  terminal.table(io.stdout, { { title = "key" }, { title = "value" } }, rows, width)
  say_what_is_cut(#rows, #keys)
end

---@param text string
---@param width? integer
---@param most integer
local function show_text(text, width, most)
  local count = 0
  for line in text:gsub("\n$", ""):gsub("$", "\n"):gmatch("(.-)\n") do
    count = count + 1
    if count <= most then
      line = line:gsub("[^\t]+", terminal.escape)
      print(width and terminal.cut(line, width * (text:find("\n") and 1 or most)) or line)
    end
  end
  say_what_is_cut(most, count)
end

---@param value any
---@param width? integer of the screen; nil cuts nothing
---@param height? integer
function display.show(value, width, height)
  local most = height and math.max(height - 4, 5) or math.maxinteger
  if is_list(value) and #value > 0 then
    local columns, rows = list_table(table.move(value, 1, math.min(#value, most), 1, {}))
    terminal.table(io.stdout, columns, rows, width)
    say_what_is_cut(#rows, #value)
  elseif is_plain_table(value) then
    if next(value) then show_record(value, width, most) else print("{}") end
  elseif width and math.type(value) == "integer" and (value >= 4096 or value < -(1 << 31)) then
    print(value .. terminal.painter(io.stdout)("dim", ("  0x%x"):format(value)))
  else
    show_text(tostring(value), width, most)
  end
end

return display
