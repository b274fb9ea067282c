-- The keywords of a file's scanners, for scripts that compare them with something.

local failure = require "rea.failure"
local rea = require "rea"

local keywords = {}

---The texts of two letters or more that a file's rules spell out, sorted. A bad file ends the command.
---@param path string
---@return string[]
function keywords.of_file(path)
  local program <close> = failure.check(rea.open(path))
  local lexers = failure.check(program:lexers())
  if #lexers == 0 then failure.raise(path .. ": no flex scanner found") end
  local words, list = {}, {}
  for _, lexer in ipairs(lexers) do
    for _, keyword in ipairs(lexer:keywords()) do words[keyword.text] = true end
  end
  for word in pairs(words) do
    if word:find("%a.*%a") then list[#list + 1] = word end
  end
  table.sort(list)
  return list
end

return keywords
