-- The large variables that `rea locals` lists, against the compilers' own accounts of their frames: gcc's dump of its
-- stack partitions, and clang's remarks on the frame's layout.
-- ./dev measure locals [FLAG...] SOURCE...

local helper = require "support.helper"
local rea = require "rea"

local LARGE = 256

-- Each returns a list of { function, variable, bytes }. gcc gives only the size of a partition's largest variable.
local function gcc_truth(compile)
  local dump, truth, fn, bytes = helper.path("expand"), {}, nil, nil
  helper.sh(compile .. " -fdump-rtl-expand-details=" .. dump)
  for line in io.lines(dump) do
    fn = line:match("^;; Function .* %(([^ ,]+), funcdef_no") or fn
    bytes = tonumber(line:match("^Partition %d+: size (%d+)")) or line:find("^\t") and bytes or nil
    local names = {}
    for name in (bytes and line:match("^\t.*") or ""):gmatch("[^\t]+") do names[#names + 1] = name end
    if names[1] and bytes >= LARGE and names[1]:find("^[%a_][%w_]*$") then
      truth[#truth + 1] = { fn, names[1], bytes }
    end
  end
  return truth
end

local function clang_truth(compile)
  local truth, fn, bytes = {}, nil, nil
  for line in select(2, helper.run(compile .. " -Rpass-analysis=stack-frame-layout")):gmatch("[^\n]+") do
    fn, bytes = line:match("^Function: (%S+)") or fn, tonumber(line:match("^Offset: .* Size: (%d+)")) or bytes
    local name = line:match("^    (%S+) @ ")
    if name and bytes >= LARGE then truth[#truth + 1] = { fn, name, bytes, is_slot = true } end
  end
  return truth
end

local flags, sources = {}, {}
for _, word in ipairs(arg) do table.insert(word:find("^%-") and flags or sources, helper.quote(word)) end

for _, compiler in ipairs { "gcc -O0", "gcc -O2", "clang-19 -O0", "clang-19 -O2" } do
  local expected, right, estimated, frames, sums = 0, 0, 0, 0, 0
  for _, source in ipairs(sources) do
    local object = helper.path("a.o")
    local compile = ("%s -g -w -c %s %s -o %s"):format(compiler, table.concat(flags, " "), source, object)
    local truth = (compiler:find("gcc") and gcc_truth or clang_truth)(compile)
    local program <close> = assert(rea.open(object))
    for _, f in ipairs(program:functions()) do
      local sum = 0
      for _, row in ipairs(f:locals()) do sum = sum + row.bytes end
      frames, sums = frames + 1, sums + (sum == f.frame and 1 or 0)
    end
    for _, entry in ipairs(truth) do
      local fn, name, bytes = table.unpack(entry)
      local rows, is_right, is_estimated = assert(program:find(fn)):locals(), false, false
      for _, row in ipairs(rows) do
        -- A slot is as large as the largest variable in it, and clang pads some to their alignment.
        local room = entry.is_slot and row.shares and math.max(row.bytes, rows[row.shares].bytes) or row.bytes
        is_right = is_right or row.name == name and room <= bytes and room > bytes - 16
        is_estimated = is_estimated or row.name == name and row.is_estimated and row.bytes >= bytes
      end
      expected, right = expected + 1, right + (is_right and 1 or 0)
      if not is_right and is_estimated then
        estimated = estimated + 1
      elseif not is_right then
        print(("  %s %s: %s of %d bytes in %s"):format(compiler, source, name, bytes, fn))
      end
    end
  end
  print(("%s: %d of %d large variables, and %d estimated; the rows of %d of %d frames add up")
    :format(compiler, right, expected, estimated, sums, frames))
end
