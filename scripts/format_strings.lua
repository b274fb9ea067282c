-- The format of each call of printf and its kin. A ? is one that is no constant, and so worth a look.
-- rea run scripts/format_strings.lua FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { ... }):analyze())
local place = { printf = 1, fprintf = 2, dprintf = 2, sprintf = 2, asprintf = 2, syslog = 2, snprintf = 3, wprintf = 1,
  fwprintf = 2, swprintf = 3, printf_chk = 2, fprintf_chk = 3, dprintf_chk = 3, asprintf_chk = 3, syslog_chk = 3,
  sprintf_chk = 4, snprintf_chk = 5, scanf = 1, fscanf = 2, sscanf = 2 }

for _, f in ipairs(program:functions()) do
  for _, call in ipairs(f:calls()) do
    local n = place[call.to.name:gsub("^_*", ""):gsub("^isoc%d+_", ""):gsub("^mingw_", ""):gsub("^v", "")]
    local formats = n and call:argument(n)
    for i = 1, formats and math.max(#formats, 1) or 0 do
      local text = formats[i] and formats[i].text
      print(("%#x  %s  %s  %s"):format(call.site, rea.visible(f.demangled), rea.visible(call.to.name),
        text and '"' .. rea.visible(text) .. '"' or "?"))
    end
  end
end
