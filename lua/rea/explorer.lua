-- The explorer: one HTML page that holds a whole program and needs no network.
-- Its parts are in explorer/. The data is one column for each field, indexed by function id.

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
local function quote(text)
  if text:find("^[%w_.]*$") then return '"' .. text .. '"' end
  return (json.quotestring(rea.visible(text)):gsub("<", "\\u003c"))
end

local call_kinds = { call = 0, tail = 1, indirect = 2, observed = 3 }

---Four numbers for each callee: its id, the greatest height and the kind of that call, and how many calls.
---@param f rea.Function
---@return string
local function callees_of(f)
  local numbers, place = {}, {}
  for _, call in ipairs(f:calls()) do
    local to, height = call.to, call.height
    local at = place[to] or #numbers
    if not place[to] then place[to], numbers[at + 1], numbers[at + 2], numbers[at + 4] = at, to.id, -1, 0 end
    if height > numbers[at + 2] then numbers[at + 2], numbers[at + 3] = height, call_kinds[call.kind] end
    numbers[at + 4] = numbers[at + 4] + 1
  end
  return "[" .. table.concat(numbers, ",") .. "]"
end

---@param program rea.Program
---@param stack rea.Stack
---@return table<string, (string|integer)[]> columns of JSON values
local function columns_of(program, stack)
  local c = { name = {}, symbol = {}, address = {}, module = {}, size = {}, frame = {}, kind = {}, reason = {},
    redZone = {}, depth = {}, bounded = {}, openCalls = {}, callees = {}, modules = {}, recursive = {}, roots = {} }
  local module_index = {}
  for _, list in ipairs { program:functions(), program:imports() } do
    for _, f in ipairs(list) do
      local i, name, module, depth = f.id + 1, f.demangled, f.module, stack:depth(f)
      if module and not module_index[module] then
        module_index[module], c.modules[#c.modules + 1] = #c.modules, quote(module.name)
      end
      c.name[i], c.symbol[i] = quote(name), name == f.name and 0 or quote(f.name)
      c.address[i] = module and ('"%x"'):format(module:shown_address(f.address)) or 0
      c.module[i] = module_index[module] or -1
      c.size[i], c.frame[i], c.redZone[i] = f.size, f.frame, f.red_zone
      c.kind[i] = f.is_import and '"import"' or f.kind == "static" and 0 or quote(f.kind)
      local reason = module and f.reason and ("%s at 0x%x"):format(f.reason, module:shown_address(f.reason_address))
      c.reason[i] = reason and quote(reason) or 0
      c.depth[i], c.bounded[i] = depth.bytes, depth.bounded and 1 or 0
      c.openCalls[i], c.callees[i] = #f:open_calls(), callees_of(f)
    end
  end
  for _, cycle in ipairs(program:cycles()) do
    for _, f in ipairs(cycle.members) do c.recursive[#c.recursive + 1] = f.id end
  end
  for i, root in ipairs(stack:roots()) do c.roots[i] = root.fn.id end
  return c
end

---@param program rea.Program
---@param options {title: string, focus: rea.Function?}
---@return string html
function explorer.page(program, options)
  local stack <close> = assert(program:stack { from = options.focus })
  local members = {}
  for name, column in pairs(columns_of(program, stack)) do
    members[#members + 1] = ('"%s":[%s]'):format(name, table.concat(column, ","))
  end
  table.sort(members)
  local parts = {
    style = part("style.css"),
    script = part("model.js") .. part("view.js"),
    data = ('{"title":%s,"focus":%s,"complete":%s,\n%s}'):format(quote(options.title),
      options.focus and options.focus.id or "null", program:is_complete(), table.concat(members, ",\n")),
  }
  return (part("page.html"):gsub("{{(%a+)}}", parts))
end

return explorer
