-- Completion. It never runs a call: past one, it follows the declared types in place of values.

local manual = require "rea.repl.manual"
local rea = require "rea"

local keywords = "and break do else elseif end false for function goto if in local nil not or repeat return then true "
  .. "until while"

---The steps of the expression that ends `text`, such as `a.b[1]:c("d")`: names and bracketed parts.
---@param text string
---@return string[]
local function chain_before(text)
  local steps, reversed = {}, text:reverse()
  while true do
    local step = reversed:match("^%b)(") or reversed:match("^%b][") or reversed:match("^%b}{")
      or reversed:match('^%b""') or reversed:match("^[%w_]+[.:]?")
    if not step then return steps end
    table.insert(steps, 1, (step:reverse():gsub("^[.:]", "")))
    reversed = reversed:sub(#step + 1)
    if step:find("[%w_]$") or step:find("[.:]$") and reversed:find("^%.") then return steps end
  end
end

---@param steps string[]
---@param environment table
---@return any value nil when only its type is known
---@return string? type
local function resolve(steps, environment)
  local value, kind = environment, nil ---@type any, string?
  for _, step in ipairs(steps) do
    local key = step:match("^[%w_]+$") or step:match("^%[%s*[\"'](.*)[\"']%s*%]$")
      or math.tointeger(tonumber(step:match("^%[(.*)%]$") or ""))
    local class = manual.class_of(value) or kind
    local entry = type(key) == "string" and manual.entry(class, key)
    if entry and (entry.heading or value == nil) then
      value, kind = nil, entry.type:gsub("%?", "")
    elseif value ~= nil then
      value, kind = key and value[key], nil
    elseif step:find("^%[") then
      kind = kind and kind:match("^(.*)%[%]$")
    elseif key then
      return nil, nil
    end
  end
  return value, manual.class_of(value) or kind
end

---@type table<rea.Program, string[]>
local known_names = setmetatable({}, { __mode = "k" })

---@param environment table
---@return string[]
local function function_names(environment)
  local program, names = environment.program, {}
  if manual.class_of(program) ~= "rea.Program" then return names end
  if known_names[program] then return known_names[program] end
  for _, list in ipairs { program:functions(), program:imports() } do
    for _, f in ipairs(list) do
      local name, demangled = f.name, f.demangled
      names[#names + 1] = name
      if demangled ~= name then names[#names + 1] = demangled:match("^[%w_:~]+") end
    end
  end
  known_names[program] = names
  return names
end

---@param before string what is left of the separator
---@param separator string "." or ":", or empty for a global
---@param environment table
---@return string[]
local function members(before, separator, environment)
  local steps = separator == "" and {} or chain_before(before)
  if separator ~= "" and #steps == 0 then return {} end
  local value, class = resolve(steps, environment)
  local names = {}
  if value ~= nil and value == environment.fn then
    for _, name in ipairs(function_names(environment)) do names[#names + 1] = name:match("^[%a_][%w_]*$") end
  elseif class and type(value) ~= "table" then
    for _, entry in ipairs(manual.entries(class)) do
      if (entry.heading ~= nil) == (separator == ":") then names[#names + 1] = entry.name end
    end
  else
    for key in pairs(type(value) == "string" and string or type(value) == "table" and value or {}) do
      if type(key) == "string" then names[#names + 1] = key end
    end
  end
  for keyword in keywords:gmatch(separator == "" and "%a+" or "^$") do names[#names + 1] = keyword end
  return names
end

---@param text string
---@return string? start what an unclosed string holds so far
local function open_string(text)
  local at = 1
  while true do
    local first = text:find("[\"']", at)
    if not first then return nil end
    local last = text:find(text:sub(first, first), first + 1, true)
    if not last then return text:sub(first + 1) end
    at = last + 1
  end
end

---@param text string the line up to the cursor
---@param environment table the globals
---@return string[] endings each way to go on
return function(text, environment)
  local start = open_string(text)
  local names = start and function_names(environment)
  if not start then
    local before, separator
    before, separator, start = text:match("^(.-)([.:]?)([%w_]*)$")
    if before:find("%.$") then separator = "" end -- after the operator ..
    names = members(before, separator, environment)
  end
  local endings, seen = {}, {}
  for _, name in ipairs(names or {}) do
    if name:sub(1, #start) == start and not seen[name] and rea.visible(name) == name then
      endings[#endings + 1], seen[name] = name:sub(#start + 1), true
    end
  end
  table.sort(endings)
  return endings
end
