-- What the compiler and binutils say of a program that still has its symbols, and how rea compares.

local helper = require "support.helper"
local rea = require "rea"

local truth = {}

local function is_cold(name) return name:match("%.cold[.%d]*$") end

-- The address of each function by name, and the set of their starts. Cold parts are in neither.
function truth.functions(path)
  local addresses, starts = {}, {}
  local symbols = helper.sh { "readelf", "-sW", path }
  for value, name in symbols:gmatch("\n%s*%d+: (%x+)%s+%w+ I?FUNC [^\n]- %d+ ([^@%s]+)") do
    if not is_cold(name) then
      addresses[name] = tonumber(value, 16)
      starts[addresses[name]] = name
    end
  end
  return addresses, starts
end

-- The frames that the compiler calls bounded, by symbol, with the return address.
function truth.frames(report, word)
  local frames, text = {}, helper.read(report)
  for name, size, kind in text:gmatch('title: "([^"]*)" label: "[^\n]-\\n(%d+) bytes %(([%a,]+)%)') do
    if kind ~= "dynamic" then frames[name:match("[^:]*$")] = tonumber(size) end
  end
  for name, size in text:gmatch(":([^:\t]+)\t(%d+)\tstatic") do frames[name] = tonumber(size) + word end
  return frames
end

local ends_prologue = { call = true, pop = true, leave = true, ret = true }

-- The least frame of a function that realigns, and its alignment: objdump's listing of the prologue, run from each
-- stack pointer that a caller may have. Nil for a function that does not realign.
local function realigned_frame(path, fn, word)
  local listing = helper.sh { "objdump", "-d", "-Mintel", "--no-show-raw-insn", "--start-address=" .. fn.address,
    "--stop-address=" .. fn.address + fn.size, path }
  local mask = listing:match("\tand +[er]sp,(0x%x+)")
  if not mask then return nil end
  local alignment, most = -tonumber(mask) & 0xffffffff, 0
  for top = 0, alignment - 1, word == 8 and 16 or 4 do
    local pointer = top - word
    for mnemonic, operands in listing:gmatch(":\t(%a+) *([^\n]*)") do
      local amount = tonumber(operands:match("^[er]sp,(0x%x+)$") or "")
      amount = amount and (amount & 0xffffffff ~ 0x80000000) - 0x80000000
      if mnemonic == "push" then pointer = pointer - word end
      if amount and mnemonic == "sub" then pointer = pointer - amount end
      if amount and mnemonic == "add" then pointer = pointer + amount end
      if amount and mnemonic == "and" then pointer = pointer & amount end
      most = math.max(most, top - pointer)
      if ends_prologue[mnemonic] or mnemonic:find("^j") then break end
    end
  end
  return most, alignment
end

-- Why rea's frame may rightly differ from the compiler's figure, or nil.
local function explain(path, fn, figure, word, counts_pushes, without_tables)
  -- gcc's table can send the unwinder to a landing pad with arguments still pushed; its figure has none.
  if word == 4 and fn.kind == "static" and fn.frame == figure + 16 and without_tables(fn).frame == figure then
    return "arguments left at a pad"
  end
  local has_pushed = false
  local instructions = fn:instructions()
  if helper.by("stack_effect", instructions).align then
    -- The compilers add an estimate of their own, which is off by less than the alignment.
    local least, alignment = realigned_frame(path, fn, word)
    if not least or fn.kind ~= "static" or fn.frame < math.max(least, figure - alignment) then return nil end
    if fn.frame <= figure + alignment then return "realigned" end
  end
  for _, instruction in ipairs(instructions) do
    if instruction.control == "call" and not counts_pushes and fn.kind == "static" and fn.frame > figure then
      local pushes_address = instruction.target == instruction.address + instruction.length
      if (has_pushed or word == 4) and instruction.height == fn.frame then return "pushes left out" end
      if pushes_address and instruction.height + instruction.stack_bytes == fn.frame then return "pushes left out" end
    end
    has_pushed = has_pushed or instruction.mnemonic == "push" and instruction.height >= figure
  end
end

-- Compares the frames in `stripped` with the report. Returns counts by verdict, and a line for each
-- function that is too small or unexplained.
function truth.compare_frames(stripped, path, report, word)
  local program <close> = assert(rea.open(stripped))
  local addresses, found = truth.functions(path), helper.by("address", program:functions())
  local bare <close> = assert(rea.open(stripped, { no_unwind = true }))
  local function without_tables(fn) return bare:function_at(fn.address) or {} end
  local counts, faults = { total = 0, equal = 0 }, {}
  for name, figure in pairs(truth.frames(report, word)) do
    if addresses[name] then
      local fn, verdict = found[addresses[name]], "missing"
      if fn and fn.kind == "static" and fn.frame == figure then
        verdict = "equal"
      elseif fn then
        verdict = explain(path, fn, figure, word, report:match("%.ci$"), without_tables)
          or fn.kind == "static" and fn.frame < figure and "too small" or "unexplained"
      end
      counts.total, counts[verdict] = counts.total + 1, (counts[verdict] or 0) + 1
      if verdict == "missing" or verdict == "too small" or verdict == "unexplained" then
        local seen = fn and fn.frame .. " " .. fn.kind or "nothing"
        faults[#faults + 1] = ("%s: %x %s has %d, rea %s"):format(verdict, addresses[name], name, figure, seen)
      end
    end
  end
  table.sort(faults)
  return counts, faults
end

-- Compares two sets. Returns how many are in both, and the keys that are only in the first or second.
function truth.compare_sets(found, expected)
  local both, extra, missing = 0, {}, {}
  for key in pairs(found) do
    if expected[key] then both = both + 1 else extra[#extra + 1] = key end
  end
  for key in pairs(expected) do
    if not found[key] then missing[#missing + 1] = key end
  end
  table.sort(extra)
  table.sort(missing)
  return both, extra, missing
end

-- The sites of direct calls and of jumps to the start of another function, as objdump shows them.
function truth.call_sites(path)
  local _, starts = truth.functions(path)
  local sites, owner, in_stubs = {}, nil, false
  for line in helper.sh({ "objdump", "-d", "--no-show-raw-insn", path }):gmatch("[^\n]+") do
    local site, mnemonic, target, label = line:match("^%s*(%x+):\t([cj]%a+)%s+(%x+) <(.*)>")
    if not site then
      owner = line:match("^%x+ <(.-)[.%d]*>:") and line:match("<(.*)>"):gsub("%.cold[.%d]*$", "") or owner
      if line:match("^Disassembly") then in_stubs = line:match("%.i?plt") end
    elseif not in_stubs and (starts[tonumber(target, 16)] or label:match("@plt$")) then
      if mnemonic:match("^call") or label ~= owner then sites[tonumber(site, 16)] = true end
    end
  end
  return sites
end

-- The same as rea finds them. A call through the GOT is direct to rea, and has no target to objdump.
function truth.found_call_sites(program)
  local sites = {}
  for _, fn in ipairs(program:functions()) do
    local code
    for _, call in ipairs(fn:calls()) do
      code = code or helper.by("address", fn:instructions())
      if code[call.site].target then sites[call.site] = true end
    end
  end
  return sites
end

return truth
