-- help(x), for an object, a function of the module, or the name of either.

local manual = require "rea.repl.manual"
local rea = require "rea"
local system = require "rea.system"
local terminal = require "rea.terminal"

local paint = terminal.painter(io.stdout)

local overview = {
  { "program", "the open files: program:functions(), program:stack(), program:lexers()" },
  { 'fn.NAME, fn["ns::name"]', "a function: fn.main.frame, fn.main:callees(), fn.main:depth():path()" },
  { "rea", "the module: rea.open(path)" },
  { "_", "the last result" },
  { "top(list, field, count)", 'the items with the largest field: top(program:functions(), "frame")' },
  { "show(x)", "prints x whole, not cut to the screen" },
  { "help(x)", 'explains an object, a method or a name: help(program), help "Function"' },
  { "Tab", "completes fields, methods, and function names after `fn.` or a quote" },
  { "Ctrl-C, Ctrl-D", "stop what is running, and leave" },
}

---Writes `left`, and `text` wrapped in a column beside it.
---@param left string
---@param width integer of the left column
---@param text string
local function write_beside(left, width, text)
  local room = math.max((system.terminal(io.stdout) or 100) - width - 1, 30)
  io.write(paint("cyan", left))
  local used = #left
  if used >= width and text ~= "" and width > 0 then used = io.write("\n") and 0 end
  while text ~= "" do
    local line = #text <= room and text or text:sub(1, room + 1):match("^(.+) ") or text:sub(1, room)
    text = text:sub(#line + 1):gsub("^ ", "")
    io.write((" "):rep(width - used), line, text ~= "" and "\n" or "")
    used = 0
  end
  io.write("\n")
end

---@param class string
---@param indent string
local function write_members(class, indent)
  for _, wants_functions in ipairs { false, true } do
    for _, entry in ipairs(manual.entries(class)) do
      if wants_functions and entry.heading then
        write_beside(indent .. entry.heading:match("[.:].*"), 30, entry.text:match("^.-%.%f[ %z]") or entry.text)
      elseif not wants_functions and not entry.heading then
        write_beside(indent .. "." .. entry.name, 30, entry.type .. "  " .. entry.text)
      end
    end
  end
end

---@param topic rea.Topic
local function explain_class(topic)
  print(paint("bold", topic.name))
  write_beside("", 0, topic.text)
  write_members(topic.name, "  ")
end

---@param entry rea.Entry
local function explain_entry(entry)
  print(paint("bold", entry.heading or entry.name .. ": " .. entry.type))
  write_beside("", 0, entry.text)
  for _, detail in ipairs(entry.details or {}) do
    write_beside(("  %s %s"):format(detail[1], detail[2]), 30, detail[3])
    if detail[1] ~= "->" and detail[2]:find("Options$") then write_members(detail[2], "    ") end
  end
end

---@param wanted function
---@return rea.Entry?
local function entry_of_function(wanted)
  for class in pairs(manual.topics()) do
    local meta = debug.getregistry()[class]
    for name, member in pairs(class == "rea" and rea or meta and meta.__members or {}) do
      if member == wanted then return manual.entry(class, name) end
    end
  end
end

---@param name string a class, a member, or "Class.member"
---@return boolean found
local function explain_name(name)
  local topics, classes, found = manual.topics(), {}, {}
  for class in pairs(topics) do classes[#classes + 1] = class end
  table.sort(classes)
  local owner, member = name:match("^(.-)[.:]?([%w_]*)$")
  for _, class in ipairs(classes) do
    local short = class:gsub("^rea%.", ""):lower()
    if name == class or name:lower() == short then return explain_class(topics[class]) or true end
  end
  for _, class in ipairs(classes) do
    local short = class:gsub("^rea%.", ""):lower()
    local entry = (owner == "" or owner == class or owner:lower() == short) and manual.entry(class, member)
    if entry and not found[entry] then
      if next(found) then print() end
      if not entry.heading then io.write(paint("bold", class .. ".")) end
      found[entry] = explain_entry(entry) or true
    end
  end
  return next(found) ~= nil
end

---@param subject any
return function(subject)
  if type(subject) == "table" and manual.class_of(rawget(subject, 1)) then subject = subject[1] end
  local topic = manual.topics()[manual.class_of(subject)]
  local entry = type(subject) == "function" and entry_of_function(subject)
  if subject == nil then
    for _, row in ipairs(overview) do write_beside(row[1], 26, row[2]) end
  elseif topic then
    explain_class(topic)
  elseif entry then
    explain_entry(entry)
  elseif type(subject) ~= "string" or not explain_name(subject) then
    print(("no help on %s; help() gives an overview"):format(terminal.escape(tostring(subject))))
  end
end
