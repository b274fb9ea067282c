-- Compares the frames of Windows x86-64 images with their unwind tables, as llvm-readobj reads them:
--   ./dev measure pdata [--no-unwind] FILE...
local helper = require "support.helper"
local rea = require "rea"

-- The bytes that each function's prologues take, by its address. Parts of functions are left out.
local function described(path)
  local entries, entry, is_in_parent = {}, nil, false
  for line in helper.sh { "llvm-readobj", "--unwind", path }:gmatch("[^\n]+") do
    local start = tonumber(line:match("StartAddress:.*%((0x%x+)%)$") or "")
    if line:find("Chained {") then
      is_in_parent = true
    elseif start and is_in_parent then
      entry.parent, is_in_parent = start, false
    elseif start then
      entry = { bytes = 0 }
      entries[start] = entry
    elseif line:find("^%s*0x%x%x: ") and not line:find("EPILOG") then
      entry.is_part = entry.is_part or line:find("0x00: ")
      entry.bytes = entry.bytes + (line:find("PUSH_NONVOL") and 8 or tonumber(line:match("ALLOC_%u+ size=(%d+)") or 0))
    end
  end
  local frames = {}
  for start, part in pairs(entries) do
    local bytes = 8 + part.bytes
    while entries[part.parent] do
      start, part = part.parent, entries[part.parent]
      bytes = bytes + part.bytes
    end
    if not part.is_part then frames[start] = math.max(frames[start] or 0, bytes) end
  end
  return frames
end

local no_unwind = arg[1] == "--no-unwind" and table.remove(arg, 1) ~= nil
local counts, total = { same = 0, larger = 0, smaller = 0, unknown = 0, missing = 0 }, 0
for _, path in ipairs(arg) do
  local program <close> = assert(rea.open(path, { no_unwind = no_unwind }))
  local functions = helper.by("address", program:functions())
  for address, bytes in pairs(described(path)) do
    local f = functions[address]
    local verdict = not f and "missing" or f.kind == "unknown" and "unknown"
      or f.frame == bytes and "same" or f.frame > bytes and "larger" or "smaller"
    counts[verdict], total = counts[verdict] + 1, total + 1
    if verdict ~= "same" then
      print(("%s %s 0x%x: table %d, rea %s"):format(verdict, path, address, bytes,
        f and ("%d %s %s"):format(f.frame, f.kind, f.name) or "nothing"))
    end
  end
end
print(("%d functions: %.3f%% the same, %d larger, %d smaller, %d unknown, %d missing"):format(
  total, 100 * counts.same / total, counts.larger, counts.smaller, counts.unknown, counts.missing))
