-- The frames and depths that grew between two builds with symbols. The exit status is 1 if any did.
-- rea run scripts/stack_growth.lua OLD NEW
local check = require("rea.failure").check
local rea = require "rea"

---@param path string
---@return table<string, {frame: integer, depth: integer, bounded: boolean}> by name; the worst of namesakes
local function figures(path)
  local program = check(check(rea.open(path)):analyze())
  local by_name = {}
  for _, f in ipairs(program:functions()) do
    local depth, known = f:depth(), by_name[f.demangled] or { frame = 0, depth = 0, bounded = true }
    known.frame, known.depth = math.max(known.frame, f.frame), math.max(known.depth, depth.bytes)
    known.bounded = known.bounded and depth.bounded
    if not f.name:find("^sub_%x+$") then by_name[f.demangled] = known end
  end
  return by_name
end

local old, lines = figures(check(arg[2] and arg[1], "usage: stack_growth.lua OLD NEW")), {}
for name, new in pairs(figures(arg[2])) do
  local was = old[name]
  if was and (new.frame > was.frame or new.depth > was.depth or was.bounded and not new.bounded) then
    lines[#lines + 1] = ("%s: frame %d -> %d, depth %d -> %d%s"):format(rea.visible(name), was.frame, new.frame,
      was.depth, new.depth, was.bounded and not new.bounded and ", no longer bounded" or "")
  end
end
table.sort(lines)
for _, line in ipairs(lines) do print(line) end
os.exit(#lines == 0, true)
