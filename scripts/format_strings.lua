-- The format of each call of printf and its kin. A ? is one that is no constant or can be overwritten, and so
-- worth a look.
-- rea run scripts/format_strings.lua FILE...
local check = require("rea.failure").check
local rea = require "rea"
local program = check(check(rea.open { ... }):analyze())
local place = { printf = 1, fprintf = 2, dprintf = 2, sprintf = 2, asprintf = 2, syslog = 2, snprintf = 3, wprintf = 1,
  fwprintf = 2, swprintf = 3, printf_chk = 2, fprintf_chk = 3, dprintf_chk = 3, asprintf_chk = 3, syslog_chk = 3,
  sprintf_chk = 4, snprintf_chk = 5, scanf = 1, fscanf = 2, sscanf = 2, errx = 2, warnx = 1, error_at_line = 5,
  wprintf_chk = 2, fwprintf_chk = 3, swprintf_chk = 5 }
-- Programs have functions of their own by these names.
local imported = { err = 2, warn = 1, error = 3 }

for _, f in ipairs(program:functions()) do
  for _, call in ipairs(f:calls()) do
    local n = place[call.to.name:gsub("^_*", ""):gsub("^isoc%d+_", ""):gsub("^mingw_", ""):gsub("^v", "")]
      or call.to.is_import and imported[call.to.name]
    local formats = n and call:argument(n)
    for i = 1, formats and math.max(#formats, 1) or 0 do
      local format, shown = formats[i], "?"
      local segment = format and f.module:segment_at(format.value)
      if segment and not segment.is_writable then
        shown = format.text and '"' .. rea.visible(format.text) .. '"' or ("%#x"):format(format.value)
      end
      print(("%#x  %s  %s  %s"):format(f.module:shown_address(call.site), rea.visible(f.demangled),
        rea.visible(call.to.name), shown))
    end
  end
end
