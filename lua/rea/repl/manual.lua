-- Reads the LuaCATS files, so that editors, help() and completion all have one source.

local shell = require "rea.shell"

---@class rea.Entry a field or a function of a class
---@field name string
---@field type string of a field, or of a function's first result
---@field text string
---@field heading? string a function as it is called
---@field details? string[][] its parameters and results: name, type and text

---@class rea.Topic
---@field name string
---@field text string
---@field parents string[]
---@field entries rea.Entry[]

local manual = {}

---Splits "TYPE rest", where a type may hold spaces inside brackets and after a function's colon.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local masked = text:gsub("%b()", function(part) return ("_"):rep(#part) end)
    :gsub("%b<>", function(part) return ("_"):rep(#part) end):gsub("_: ", "___")
  local length = #masked:match("^%S*")
  return text:sub(1, length), (text:sub(length + 2):gsub("^# ", ""))
end

---@param path string
---@param topics table<string, rea.Topic>
local function read_file(path, topics)
  local text, details, topic, topic_of = {}, {}, nil, {}
  for line in io.lines(path) do
    local tag, rest = line:match("^%-%-%-@(%a+) (.*)")
    local owner, call = line:match("^function ([%w_]+)([.:].-%)) end")
    if tag == "class" then
      local name = rest:match("^[%w_.]+")
      topic = topics[name] or { name = name, text = "", parents = {}, entries = {} }
      topics[name] = topic
      for parent in rest:gmatch("[:,] ([%w_.]+)") do table.insert(topic.parents, parent) end
      if text[1] then topic.text = table.concat(text, " ") end
    elseif tag == "field" and topic then
      local name, optional, after = rest:match("^([%w_]+)(%??) (.*)")
      local type, about = split_type(after or "")
      type = type:find("%?$") and type or type .. (optional or "")
      if name then table.insert(topic.entries, { name = name, type = type, text = about }) end
    elseif tag == "param" then
      details[#details + 1] = { rest:match("^%S+"), split_type(rest:match("^%S+ (.*)")) }
    elseif tag == "return" then
      details[#details + 1] = { "->", split_type(rest) }
      details.result = details.result or details[#details][2]
    elseif line:find("^%-%-%-[^@]") then
      text[#text + 1] = line:sub(4)
    elseif line:find("^local ") then
      topic_of[line:match("^local ([%w_]+)")] = topic
    elseif owner and topic_of[owner] then
      local entry = { name = call:match("[%w_]+"), type = details.result or "", text = table.concat(text, " ") }
      entry.heading, entry.details = owner:lower() .. call, details
      table.insert(topic_of[owner].entries, entry)
    end
    if not line:find("^%-%-%-") then text, details = {}, {} end
  end
end

local topics

---Every class by name. The files are beside this folder when installed, and one further up in a checkout.
---@return table<string, rea.Topic>
function manual.topics()
  if topics then return topics end
  local found = {}
  local here = shell.quote(debug.getinfo(1, "S").source:match("^@(.*)/"))
  local command = ("ls %s/../types/*.lua 2>/dev/null || ls %s/../../types/*.lua"):format(here, here)
  local listing <close> = assert(io.popen(command))
  for path in listing:lines() do read_file(path, found) end
  topics = found
  return topics
end

---A class's own entries, and then those that it inherits.
---@param class? string
---@return rea.Entry[]
function manual.entries(class)
  local entries, classes = {}, { class }
  for _, name in ipairs(classes) do
    local topic = manual.topics()[name] or { entries = {}, parents = {} }
    table.move(topic.entries, 1, #topic.entries, #entries + 1, entries)
    table.move(topic.parents, 1, #topic.parents, #classes + 1, classes)
  end
  return entries
end

---@param class? string
---@param name string
---@return rea.Entry?
function manual.entry(class, name)
  for _, entry in ipairs(manual.entries(class)) do
    if entry.name == name then return entry end
  end
end

---@param value any
---@return string? class nil for what is not of the module
function manual.class_of(value)
  if rawequal(value, package.loaded.rea) then return "rea" end
  local meta = type(value) == "userdata" and debug.getmetatable(value)
  return meta and meta.__members and meta.__name or nil
end

return manual
