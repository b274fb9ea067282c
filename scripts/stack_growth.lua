-- The frames and depths that grew between two builds with symbols, and with debug information the variable that
-- grew most. The exit status is 1 if any did.
-- rea run scripts/stack_growth.lua OLD NEW
local check = require("rea.failure").check
local rea = require "rea"

-- The figures by name. Of namesakes, the worst.
---@param path string
---@return table<string, {frame: integer, depth: integer, bounded: boolean, fn: rea.Function}>
local function figures(path)
  local program = check(check(rea.open(path)):analyze())
  local by_name = {}
  for _, f in ipairs(program:functions()) do
    local depth, known = f:depth(), by_name[f.demangled] or { frame = 0, depth = 0, bounded = true }
    if f.frame > known.frame then known.fn = f end
    known.frame, known.depth = math.max(known.frame, f.frame), math.max(known.depth, depth.bytes)
    known.bounded = known.bounded and depth.bounded
    if not f.name:find("^sub_%x+$") then by_name[f.demangled] = known end
  end
  return by_name
end

---@param fn rea.Function
---@return table<string, integer> bytes by variable, with the function that declares it
local function variables(fn)
  local sizes = {}
  for _, row in ipairs(fn:locals()) do
    local name = row.kind == "variable" and ("%s in %s"):format(row.name, rea.demangle(row.declared_in or "?"))
    if name then sizes[name] = (sizes[name] or 0) + row.bytes end
  end
  return sizes
end

---@return string text names the variable that grew most, if debug information tells of one
local function culprit(old_fn, new_fn)
  local was, text, most = variables(old_fn), "", 0
  for name, bytes in pairs(variables(new_fn)) do
    local growth, line = bytes - (was[name] or 0), ("; %s %d -> %d"):format(rea.visible(name), was[name] or 0, bytes)
    if growth > most or growth == most and most > 0 and line < text then text, most = line, growth end
  end
  return old_fn:source() and text or ""
end

local old, lines = figures(check(arg[2] and arg[1], "usage: stack_growth.lua OLD NEW")), {}
for name, new in pairs(figures(arg[2])) do
  local was = old[name]
  if was and (new.frame > was.frame or new.depth > was.depth or was.bounded and not new.bounded) then
    lines[#lines + 1] = ("%s: frame %d -> %d, depth %d -> %d%s%s"):format(rea.visible(name), was.frame, new.frame,
      was.depth, new.depth, was.bounded and not new.bounded and ", no longer bounded" or "",
      new.frame > was.frame and culprit(was.fn, new.fn) or "")
  end
end
table.sort(lines)
for _, line in ipairs(lines) do print(line) end
os.exit(#lines == 0, true)
