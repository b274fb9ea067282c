-- Holds rea's places to llvm-symbolizer's.

local helper = require "support.helper"

local places = {}

-- llvm-symbolizer repeats a relative folder of compilation, so paths are compared by their last two parts.
local function spell(file, line)
  if not file or file == "" then return "none" end
  local parts = {}
  for part in file:gmatch("[^/]+") do
    if part == ".." then parts[#parts] = nil elseif part ~= "." then parts[#parts + 1] = part end
  end
  return ("%s:%d"):format(table.concat(parts, "/", math.max(#parts - 1, 1)), line)
end

local function chain_of(source)
  local chain = {}
  while source do chain[#chain + 1], source = spell(source.file, source.line), source.inlined_at end
  return chain[1] and table.concat(chain, " < ") or "none"
end

-- The frames that llvm-symbolizer gives for each address, the innermost first.
function places.symbolize(path, addresses)
  local lines, frames = {}, {}
  for i, address in ipairs(addresses) do lines[i] = ("0x%x\n"):format(address) end
  local input = helper.write("addresses", table.concat(lines))
  local output = helper.sh(("llvm-symbolizer --output-style=JSON --obj=%s <%s"):format(helper.quote(path), input))
  for line in output:gmatch("[^\n]+") do frames[#frames + 1] = helper.decode(line).Symbol end
  return frames
end

-- Compares each function's declaration and each call's chain of places. Returns how many of them llvm-symbolizer or
-- rea knows, and a line for each difference. `path` is the file for llvm-symbolizer.
function places.compare(program, path)
  local addresses, ours, is_function = {}, {}, {}
  local function add(address, source)
    addresses[#addresses + 1], ours[#addresses + 1] = address, chain_of(source)
  end
  for _, f in ipairs(program:functions()) do
    add(f.address, f:source())
    is_function[#addresses] = true
    for _, calls in ipairs { f:calls(), f:open_calls() } do
      for _, call in ipairs(calls) do
        if call.site ~= addresses[#addresses] then add(call.site, call:source()) end
      end
    end
  end
  local known, differences = 0, {}
  for i, frames in ipairs(places.symbolize(path, addresses)) do
    local chain, outermost = {}, frames[#frames]
    for n, frame in ipairs(frames) do chain[n] = spell(frame.FileName, frame.Line) end
    if is_function[i] then
      -- Version 14 gives no file for a declaration that gcc stores as an implicit constant.
      local file = outermost.StartFileName ~= "" and outermost.StartFileName or outermost.FileName
      chain = { outermost.StartLine > 0 and spell(file, outermost.StartLine) or chain[1] }
    end
    local theirs = table.concat(chain, " < ")
    -- With no DWARF, it gives the file's name from the symbol table, and line 0.
    if ours[i] == "none" and #frames == 1 and outermost.Line == 0 and outermost.StartLine == 0 then theirs = "none" end
    if theirs ~= "none" or ours[i] ~= "none" then known = known + 1 end
    if theirs ~= ours[i] then
      differences[#differences + 1] = ("%s 0x%x: %s, not %s"):format(is_function[i] and "function" or "call",
        addresses[i], ours[i], theirs)
    end
  end
  return known, differences
end

return places
