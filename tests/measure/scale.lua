-- Whether time grows in step with size, for code of extreme shapes and with no symbols or tables.
-- A ratio near 1 means that a piece costs the same in 100,000 as in 12,500.

local helper = require "support.helper"
local rea = require "rea"

local function relative(opcode, from, to) return opcode .. ("<i4"):pack(to - from - #opcode - 4) end

local function pieces(count, size, make)
  local list = {}
  for i = 0, count - 1 do list[i + 1] = make(i * size, i) end
  return table.concat(list)
end

local TEST, JZ, CALL, JMP, RET = "\x85\xff", "\x0f\x84", "\xe8", "\xe9", "\xc3"

local function blocks(count, target)
  return pieces(count, 8, function(at, i) return TEST .. relative(JZ, at + 2, target(i) * 8) end)
end

local shapes = {
  { "blocks, jumping on", function(n) return blocks(n, function(i) return math.min(i + 2, n) end) .. RET end },
  { "blocks, jumping back", function(n) return blocks(n, function(i) return i // 2 end) .. RET end },
  { "blocks, jumping anywhere", function(n) return blocks(n, function(i) return i * 7919 % n end) .. RET end },
  { "the same after an alloca", function(n)
    return "\x55\x48\x89\xe5\x48\x29\xf4\x90" .. blocks(n, function(i) return i * 7919 % n end) .. "\xc9" .. RET
  end },
  { "a chain of calls", function(n)
    return pieces(n, 8, function(at) return "\x53" .. relative(CALL, at + 1, at + 8) .. "\x5b" .. RET end) .. RET
  end },
  { "the same, never returning", function(n)
    return pieces(n, 8, function(at) return "\x53" .. relative(CALL, at + 1, at + 8) .. "\x5b" .. RET end) .. "\x0f\x0b"
  end },
  { "a chain of tail calls", function(n)
    return pieces(n, 16, function(at)
      return "\x53\x5b" .. relative(JMP, at + 2, at + 16) .. ("\xcc"):rep(9)
    end) .. RET
  end },
  { "callers of one function", function(n)
    return pieces(n, 8, function(at) return "\x53" .. relative(CALL, at + 1, n * 8) .. "\x5b" .. RET end) .. RET
  end },
  { "noise", function(n)
    math.randomseed(1)
    return pieces(n, 8, function() return ("<i8"):pack(math.random(0)) end)
  end },
}

-- Each run is a process of its own. In one process, only the smaller size would find its memory already paged in.
if arg[1] then
  local code = shapes[tonumber(arg[1])][2](tonumber(arg[2]))
  local program <close> = assert(rea.open_code(code, 0x10000, 64, { threads = 1 }))
  local start = os.clock()
  assert(program:analyze())
  local seconds = os.clock() - start
  print(("%f %d functions, the first %s"):format(seconds, #program:functions(), program:functions()[1].kind))
  return
end

for number, shape in ipairs(shapes) do
  local least, found = { math.huge, math.huge }, nil
  for _ = 1, 5 do
    for i, count in ipairs { 12500, 100000 } do
      local seconds
      seconds, found = helper.sh({ helper.command, "run", arg[0], number, count }):match("(%S+) ([^\n]*)")
      least[i] = math.min(least[i], tonumber(seconds))
    end
  end
  print(("%-28s %7.1f ms  ratio %4.1f  %s"):format(shape[1], least[2] * 1000, least[2] / least[1] / 8, found))
end
