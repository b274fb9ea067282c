-- The differences between two JSON reports of one command on one file, by function, root or rule.
--
-- Each report is flattened to items, which map a field's name to a value. Items go by module and address, and
-- every id is replaced by such a key, so a function that comes or goes changes nothing else.

local json = require "cjson"

local differences = {}

local MOST_MEMBERS, MOST_CHARACTERS = 4, 100

local function sorted_keys(a, b)
  local keys = {}
  for key in pairs(a) do keys[#keys + 1] = key end
  for key in pairs(b or {}) do
    if a[key] == nil then keys[#keys + 1] = key end
  end
  table.sort(keys)
  return keys
end

-- One line for any value, without the ids in it.
local function text_of(value)
  if value == json.null then return "null" end
  if type(value) == "number" then return ("%.17g"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for _, key in ipairs(sorted_keys(value)) do
    if key ~= "id" then parts[#parts + 1] = (value[1] == nil and key .. "=" or "") .. text_of(value[key]) end
  end
  return "[" .. table.concat(parts, " ") .. "]"
end

-- A set is compared by its text, and shown by the members that differ.
local function set_of(members)
  table.sort(members)
  return { members = members, text = table.concat(members, "\n") }
end

local function fields_of(record, ...)
  for _, name in ipairs { "id", "module", "address", ... } do record[name] = nil end
  for name, value in pairs(record) do
    if type(value) == "table" then record[name] = text_of(value) end
  end
  return record
end

-- Files functions or roots under their keys, and returns the key of each id.
local function add_functions(items, functions)
  local keys = {}
  for _, fn in ipairs(functions) do
    local key = "import " .. fn.name
    if fn.address ~= json.null then
      -- Each section of an object has its own addresses, and an archive may have two members of one name.
      local object = fn.module:match("%((.*)%)$") or fn.module:match("[^/]*%.o$")
      key = object and ("%s:%s@%s"):format(object, fn.name, fn.address) or "@" .. fn.address
    end
    while items[key] do key = key .. "'" end
    keys[fn.id], items[key] = key, fn
  end
  return keys
end

local function add_graph(items, report)
  local keys, sets = add_functions(items, report.functions), {}
  for _, fn in ipairs(report.functions) do fields_of(fn) end
  for index, ids in ipairs(report.target_sets or {}) do
    for i, id in ipairs(ids) do ids[i] = keys[id] end
    sets[index - 1] = set_of(ids)
  end
  for _, list in ipairs { "calls", "callbacks", "open_calls" } do
    for _, call in ipairs(report[list] or {}) do
      local caller, site = items[keys[call.from]], list:sub(1, -2) .. " " .. call.site
      if call.targets then caller["targets " .. call.site] = sets[call.targets] end
      if call.to then site = site .. " to " .. keys[call.to] end
      call.from, call.to, call.site, call.targets = nil, nil, nil, nil
      caller[site] = text_of(call)
    end
    report[list] = nil
  end
  report.functions, report.target_sets = nil, nil
end

local function add_roots(items, report)
  add_functions(items, report.roots)
  for _, root in ipairs(report.roots) do
    local reasons = {}
    for i, reason in ipairs(root.reasons) do reasons[i] = reason.text end
    fields_of(root, "reasons").reasons = set_of(reasons)
  end
  report.roots = nil
end

local function add_scanners(items, report)
  for number, scanner in ipairs(report.scanners) do
    for index, rule in ipairs(scanner.rules) do
      items[("scanner %d, rule %4d"):format(number, index)] = fields_of(rule)
    end
    scanner.tables = scanner.address
    items["scanner " .. number] = fields_of(scanner, "rules")
  end
  report.scanners = nil
end

-- `output` is a report, or the message of a command that failed.
local function items_of(output)
  local is_json, report = pcall(json.decode, output)
  if not is_json then return { failure = { name = output:match("[^\n]*") } } end
  local items = {}
  local add = report.functions and add_graph or report.roots and add_roots or add_scanners
  add(items, report)
  items.report = fields_of(report)
  return items
end

local function shorten(text) return #text > MOST_CHARACTERS and text:sub(1, MOST_CHARACTERS) .. "..." or text end

local function members_only_in(set, other, sign)
  local is_in_other, only = {}, {}
  for _, member in ipairs(other.members) do is_in_other[member] = true end
  for _, member in ipairs(set.members) do
    if not is_in_other[member] then only[#only + 1] = shorten(member) end
  end
  if #only == 0 then return "" end
  return (" %s%d {%s}"):format(sign, #only, table.concat(only, ", ", 1, math.min(#only, MOST_MEMBERS)))
end

-- How a field changed, or nil.
local function change_of(old, new)
  local function shown(value)
    if value == nil then return "none" end
    return type(value) == "table" and #value.members .. " members" or shorten(text_of(value))
  end
  if old == new then return nil end
  if type(old) ~= "table" or type(new) ~= "table" then return shown(old) .. " -> " .. shown(new) end
  if old.text == new.text then return nil end
  old.changes = old.changes or {} -- many calls share a set
  old.changes[new] = old.changes[new] or ("%d -> %d"):format(#old.members, #new.members)
    .. members_only_in(old, new, "-") .. members_only_in(new, old, "+")
  return old.changes[new]
end

-- Returns a list of { item = "name @address", changes = { "frame 8 -> 16", ... } }, and how often each kind of field
-- changed. The kinds in the set `ignored` do not count.
function differences.between(old_output, new_output, ignored)
  local olds, news, list, counts = items_of(old_output), items_of(new_output), {}, {}
  for _, key in ipairs(sorted_keys(olds, news)) do
    local old, new, changes = olds[key], news[key], {}
    local function note(field, change)
      local kind = change and field:match("%S+")
      if not kind or ignored[kind] then return end
      changes[#changes + 1], counts[kind] = (field .. " " .. change):gsub(" $", ""), (counts[kind] or 0) + 1
    end
    if old and new then
      for field, value in pairs(old) do note(field, change_of(value, new[field])) end
      for field, value in pairs(new) do note(field, old[field] == nil and change_of(nil, value)) end
      table.sort(changes)
    else
      note(old and "lost" or "found", "")
    end
    local name = (new or old).name or key
    local item = key:find(name, 1, true) and key or shorten(name) .. " " .. key
    if #changes > 0 then list[#list + 1] = { item = item, changes = changes } end
  end
  return list, counts
end

return differences
