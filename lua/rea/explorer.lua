-- The explorer: one HTML page that holds a whole program and needs no network.
-- Its parts are in explorer/. The data is one column for each field, indexed by function id.

local json = require "dkjson"
local numbers = require "rea.columns"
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
local function quote(text)
  if text:find("^[%w_.]*$") then return '"' .. text .. '"' end
  return (json.quotestring(rea.visible(text)):gsub("<", "\\u003c"))
end

---@alias rea.ExplorerColumn [any[], fun(item: any): string|integer] items, and the JSON value of each

---@param program rea.Program
---@param stack rea.Stack
---@param recursive rea.Function[]
---@return table<string, rea.ExplorerColumn>
local function columns_of(program, stack, recursive)
  local all, modules, module_index = {}, {}, {}
  for _, list in ipairs { program:functions(), program:imports() } do
    for _, f in ipairs(list) do
      local module = f.module
      all[f.id + 1] = f
      if module and not module_index[module] then module_index[module], modules[#modules + 1] = #modules, module end
    end
  end
  return {
    name = { all, function(f) return quote(f.demangled) end },
    symbol = { all, function(f) return f.demangled == f.name and 0 or quote(f.name) end },
    address = { all, function(f) return f.module and ('"%x"'):format(f.module:shown_address(f.address)) or 0 end },
    module = { all, function(f) return module_index[f.module] or -1 end },
    kind = { all, function(f) return f.is_import and '"import"' or f.kind == "static" and 0 or quote(f.kind) end },
    reason = { all, function(f)
      return f.module and f.reason and quote(("%s at 0x%x"):format(f.reason, f.module:shown_address(f.reason_address)))
        or 0
    end },
    modules = { modules, function(module) return quote(module.name) end },
    recursive = { recursive, function(f) return f.id end },
    roots = { stack:roots(), function(root) return root.fn.id end },
  }
end

---The data is as large as the program's code, so it is written as it is made.
---@param file file*
---@param program rea.Program
---@param options {title: string, focus: rea.Function?}
local function write_data(file, program, options)
  local recursive = {}
  for _, cycle in ipairs(program:cycles()) do
    table.move(cycle.members, 1, #cycle.members, #recursive + 1, recursive)
  end
  local stack <close> = assert(program:stack { from = options.focus })
  local columns, names = columns_of(program, stack, recursive), {}
  for name in pairs(columns) do names[#names + 1] = name end
  table.sort(names)
  file:write(('{"title":%s,"focus":%s,"complete":%s'):format(quote(options.title),
    options.focus and options.focus.id or "null", program:is_complete()))
  for _, name in ipairs(names) do
    local items, value_of = table.unpack(columns[name])
    file:write(',\n"', name, '":[')
    for i = 1, #items do file:write(i > 1 and "," or "", value_of(items[i])) end
    file:write("]")
  end
  for _, name in ipairs { "size", "frame", "redZone", "depth", "bounded", "openCalls", "callees" } do
    file:write(',\n"', name, '":[')
    numbers.write(stack, name, file)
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
