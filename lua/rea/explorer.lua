-- The explorer: one HTML page that holds a whole program and needs no network.
-- Its parts are in explorer/. The data is one column for each field, indexed by function id.

local columns = require "rea.columns"
local json = require "dkjson"
local rea = require "rea"

local explorer = {}

---@param name string
---@return string
local function part(name)
  local folder = debug.getinfo(1, "S").source:match("^@(.*)%.lua$")
  local file <close> = assert(io.open(folder .. "/" .. name, "rb"))
  return file:read("a")
end

---JSON that can stand inside a script element, whatever bytes the text holds.
---@param text string
---@return string
local function quote(text) return (json.quotestring(rea.visible(text)):gsub("<", "\\u003c")) end

local COLUMNS = "address kind module modules name reason recursive roots symbol size frame redZone depth bounded "
  .. "openCalls callees"

---Writes the names of the functions that are inlined into each, by its id.
---@param file file*
---@param program rea.Program
local function write_inlined(file, program)
  local seen, names = {}, {}
  for _, call in ipairs(program:inlined()) do
    local id = call.host.id
    seen[id], names[id] = seen[id] or {}, names[id] or {}
    if not seen[id][call.name] then table.insert(names[id], quote(rea.demangle(call.name))) end
    seen[id][call.name] = true
  end
  local members = {}
  for _, f in ipairs(program:functions()) do
    if names[f.id] then members[#members + 1] = ('"%d":[%s]'):format(f.id, table.concat(names[f.id], ",")) end
  end
  file:write(',\n"inlined":{', table.concat(members, ","), "}")
end

---The data is as large as the program's code, so it is written as it is made.
---@param file file*
---@param program rea.Program
---@param options {title: string, focus: rea.Function?}
local function write_data(file, program, options)
  local recursive = {}
  for _, cycle in ipairs(program:cycles()) do
    for _, member in ipairs(cycle.members) do recursive[#recursive + 1] = member.id end
  end
  local stack <close> = assert(program:stack { from = options.focus })
  file:write(('{"title":%s,"focus":%s,"complete":%s'):format(quote(options.title),
    options.focus and options.focus.id or "null", program:is_complete()))
  local has_source = false
  for _, module in ipairs(program:modules()) do has_source = has_source or module.has_debug_information end
  if has_source then write_inlined(file, program) end
  for name in (COLUMNS .. (has_source and " place callPlaces" or "")):gmatch("%S+") do
    file:write(',\n"', name, '":[')
    if name == "recursive" then
      file:write(table.concat(recursive, ","))
    else
      columns.write(stack, name, file, quote)
    end
    file:write("]")
  end
  file:write("}")
end

---@param file file*
---@param program rea.Program
---@param options {title: string, focus: rea.Function?}
---@return file*? ok
---@return string? message
function explorer.write(file, program, options)
  local parts = { style = part("style.css"), script = part("model.js") .. part("view.js") }
  local before, after = part("page.html"):match("^(.*){{data}}(.*)$")
  file:write((before:gsub("{{(%a+)}}", parts)))
  write_data(file, program, options)
  return file:write((after:gsub("{{(%a+)}}", parts)))
end

return explorer
