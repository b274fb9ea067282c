-- The keywords of a program's scanners that its manual, in text or HTML, never mentions.
-- rea run scripts/undocumented_keywords.lua FILE MANUAL...
local failure = require "rea.failure"
local keywords = require "rea.keywords"
local rea = require "rea"

if #arg < 2 then
  io.stderr:write("usage: undocumented_keywords.lua FILE MANUAL...\n")
  os.exit(2)
end

local pages = {}
for i = 2, #arg do
  local file = failure.check(io.open(arg[i], "rb"))
  local text, cause = file:read("*a")
  file:close()
  text = failure.check(text, ("%s: %s"):format(arg[i], cause))
  if text:find("^\31\139") or text:find("^%%PDF") then failure.raise(arg[i] .. ": is not text; convert it first") end
  -- Keywords are ASCII, which UTF-16 pads with zeros.
  pages[#pages + 1] = text:gsub("\0", ""):lower()
end
local manual = " " .. table.concat(pages, "\n") .. " "

---Whether the manual has the keyword, and not just as a part of a longer word.
---@param keyword string
---@return boolean
local function is_mentioned(keyword)
  local function is_joined(at) return manual:find("^[%w_][%w_]", at) end
  local first = manual:find(keyword, 1, true)
  while first and (is_joined(first - 1) or is_joined(first + #keyword - 1)) do
    first = manual:find(keyword, first + 1, true)
  end
  return first ~= nil
end

for _, keyword in ipairs(keywords.of_file(arg[1])) do
  if not is_mentioned(keyword:lower()) then print(rea.visible(keyword)) end
end
