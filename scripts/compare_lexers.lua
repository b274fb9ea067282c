-- The keywords that came and went between two builds of a program. Exits with 1 when there are any.
-- rea run scripts/compare_lexers.lua OLD NEW
local keywords = require "rea.keywords"
local rea = require "rea"

if #arg ~= 2 then
  io.stderr:write("usage: compare_lexers.lua OLD NEW\n")
  os.exit(2)
end
local old, new = keywords.of_file(arg[1]), keywords.of_file(arg[2])

local changes = 0
for _, side in ipairs { { "-", old, new }, { "+", new, old } } do
  local mark, own, other = side[1], side[2], {}
  for _, keyword in ipairs(side[3]) do other[keyword] = true end
  for _, keyword in ipairs(own) do
    if not other[keyword] then
      print(mark .. " " .. rea.visible(keyword))
      changes = changes + 1
    end
  end
end
os.exit(changes == 0 and 0 or 1)
