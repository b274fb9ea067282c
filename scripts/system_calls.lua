-- The system calls that a program and its libraries can make, or those that one function can reach.
-- rea run scripts/system_calls.lua FILE [FUNCTION]
local check = require("rea.failure").check
local rea = require "rea"
local path, name = ...
check(path, "usage: system_calls.lua FILE [FUNCTION]")
local program = check(check(rea.open(path, { libs = true })):analyze())
local from = name and check(program:find(name))
local reach, found, names = program:reachable(from), {}, {}

for _, call in ipairs(program:system_calls()) do
  if reach[call.fn] and (not call.is_forwarded or call.fn == from) then
    local key = call.name or call.number and ("%d"):format(call.number) or ("?%#x"):format(call.site)
    if not found[key] then names[#names + 1] = key end
    if not found[key] or reach[call.fn] == "proven" and reach[found[key]] ~= "proven" then found[key] = call.fn end
  end
end
table.sort(names)
for _, key in ipairs(names) do
  print(("%-24s %-8s  %s"):format(key, reach[found[key]], rea.visible(found[key].demangled)))
end
