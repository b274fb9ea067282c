-- Runs `rea stack` and `rea lexers` on every x86 ELF file and archive under some folders. Lists each
-- crash, hang and refusal, and then the files that take longest for their size:
--   ./dev measure system [FOLDER...]
local helper = require "support.helper"

local SECONDS, SMALLEST_RANKED, SHOWN = "120", 200000, 12
local X86 = { ["\1\3\0"] = true, ["\2\62\0"] = true }

-- The size of a file that rea should read, or nil.
local function size_if_binary(path)
  local file <close> = io.open(path, "rb")
  local head = file and file:read(20) or ""
  local is_elf = head:find("^\127ELF") and X86[head:sub(5, 5) .. head:sub(19, 20)]
  return (is_elf or head:find("^!<arch>\n")) and not path:find("%.debug$") and file:seek("end") or nil
end

local folders = #arg > 0 and arg or { "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/libexec" }
local ranked, files, failures = {}, 0, 0
for path in helper.run(("find %s -type f -print0"):format(require("rea.shell").join(folders))):gmatch("[^\0]+") do
  local size = size_if_binary(path)
  files = files + (size and 1 or 0)
  for _, subcommand in ipairs(size and { "stack", "lexers" } or {}) do
    local _, messages, status = helper.run {
      "bash", "-c", 'TIMEFORMAT="%U %S"; time timeout "$@" >/dev/null', "bash",
      SECONDS, helper.command, subcommand, path,
    }
    local user, system = messages:match("([%d.]+) ([%d.]+)\n$")
    if status > 1 and not messages:find("not for x86-64 or i386", 1, true) then
      failures = failures + 1
      print(("status %d from %s %s: %s"):format(status, subcommand, path, messages:match("[^\n]*")))
    elseif size >= SMALLEST_RANKED then
      ranked[#ranked + 1] = { cost = (user + system) / size * 1e9, run = subcommand .. " " .. path }
    end
  end
end

table.sort(ranked, function(a, b) return a.cost > b.cost end)
for index = 1, math.min(SHOWN, #ranked) do
  print(("%6.0f ns a byte: %s"):format(ranked[index].cost, ranked[index].run))
end
local median = ranked[(#ranked + 1) // 2] or { cost = 0 }
print(("%d files, %d failed runs; the median is %.0f ns a byte"):format(files, failures, median.cost))
