-- The constants that a program passes to a function, such as the names that it gives to getenv or dlopen.
-- rea run scripts/arguments.lua NAME[:ARGUMENT] FILE...
local check = require("rea.failure").check
local rea = require "rea"
check(arg[2], "usage: arguments.lua NAME[:ARGUMENT] FILE...")
local program = check(check(rea.open { select(2, ...) }):analyze())
local name, n = (...):match "^(.-):([1-9]%d?)$"
local callee = check(program:find(name or (...)))

for _, caller in ipairs(callee:callers()) do
  for _, call in ipairs(caller:calls()) do
    if call.to == callee then
      local shown = {}
      for i, constant in ipairs(call:argument(math.tointeger(n) or 1)) do
        shown[i] = constant.text and '"' .. rea.visible(constant.text) .. '"' or ("%#x"):format(constant.value)
        if constant.text and caller.module:segment_at(constant.value).is_writable then
          shown[i] = shown[i] .. " (writable)"
        end
      end
      print(("%#x  %s  %s"):format(caller.module:shown_address(call.site), rea.visible(caller.demangled),
        #shown > 0 and table.concat(shown, " ") or "?"))
    end
  end
end
