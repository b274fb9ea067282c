-- Runs a program under observer.c, and holds rea's proofs to the log of that run.

local helper = require "support.helper"
local rea = require "rea"

local runs = {}

local observers = {}

local function observer_for(path)
  local file <close> = assert(io.open(path, "rb"))
  local bits = file:read(5):byte(5) * 32
  if not observers[bits] then
    observers[bits] = helper.path(("observer%d.so"):format(bits))
    helper.sh { "gcc", "-m" .. bits, "-O2", "-shared", "-fPIC", "-Wl,-z,now", "tests/support/generated/observer.c",
      "-o", observers[bits] }
  end
  return observers[bits]
end

-- Writes the log beside the program, as PATH.log.
function runs.observe(path)
  helper.sh { "timeout", "60", "env", "LD_PRELOAD=" .. observer_for(path), "OBSERVER_LOG=" .. path .. ".log", path }
end

local function read_log(path)
  local log = { files = {}, blocks = {}, callees = {}, indirect = {} }
  local function place(text)
    local module, address = text:match("(%-?%d+):(%x+)")
    return { file = log.files[module + 1], address = tonumber(address, 16) }
  end
  for line in io.lines(path .. ".log") do
    local kind, first, second, rest = line:match("(%a+) (%S*) ?(%S*)(.*)")
    if kind == "module" then
      -- Libraries lie beside the program, wherever that has been moved.
      table.insert(log.files, first == "" and path or path:match(".*/") .. line:match("[^/]*$"))
    elseif kind == "block" then
      table.insert(log.blocks, place(first))
      log.blocks[#log.blocks].height = tonumber(second)
    elseif kind == "callee" then
      table.insert(log.callees, { block = log.blocks[first + 1], depth = tonumber(second), ran = rest })
    else
      table.insert(log.indirect, { site = place(first), block = log.blocks[second + 1] })
    end
  end
  return log
end

local Check = {}
Check.__index = Check

-- The function at a place, and whether there should be one: rea sees through PLT stubs.
function Check:function_at(place)
  local module = self.modules[place.file and place.file:match("[^/]*$")]
  local segment = module and module:segment_at(place.address)
  if not segment or segment.name:find("plt") then return nil, false end
  return self.program:function_at(place.address, module), true
end

function Check:count(what) self.counts[what] = (self.counts[what] or 0) + 1 end

function Check:fail(kind, format, ...)
  local words = { ... }
  for i, word in ipairs(words) do
    if type(word) == "userdata" then words[i] = word.name end
  end
  local text = ("%s: %s%s"):format(kind, format:format(table.unpack(words)), self.mode)
  if not self.faults[text] then table.insert(self.faults, text) end
  self.faults[text] = true
end

function Check:blocks(log)
  local live = self.program:reachable()
  for _, block in ipairs(log.blocks) do
    local fn, is_expected = self:function_at(block)
    block.fn = fn
    if is_expected and not fn then self:fail("lost code", "0x%x ran, and is in no function", block.address) end
    if fn and not live[fn] then self:fail("dead", "%s ran", fn) end
    if fn and fn.kind == "static" and fn.frame < block.height then
      self:fail("frame", "%s has %d, and took %d", fn, fn.frame, block.height)
    end
  end
end

function Check:callee(log, callee, stack)
  local fn = callee.block.fn
  if not fn or fn.address ~= callee.block.address then return end
  local depth = stack:depth(fn)
  self:count("callees")
  if depth.bounded then self:count(#fn:calls() > 0 and "bounded callers" or "bounded leaves") end
  if depth.bounded and depth.bytes < callee.depth then
    self:fail("bound", "%s has %d, and used %d", fn, depth.bytes, callee.depth)
  end
  local reached = self.program:reachable(fn)
  for index in callee.ran:gmatch("%d+") do
    local other = log.blocks[index + 1].fn
    if other and other ~= fn and not reached[other] then return self:fail("no path", "from %s to %s", fn, other) end
  end
end

function Check:indirect(call)
  local caller, callee, site = self:function_at(call.site), call.block.fn, call.site.address
  if not caller or not callee or (caller == callee and call.block.address ~= callee.address) then return end
  self:count("indirect calls")
  for _, proven in ipairs(caller:calls()) do
    if proven.site == site and proven.to == callee then return end
  end
  for _, open in ipairs(caller:open_calls()) do
    for _, target in ipairs(open.site == site and open:targets() or {}) do
      if target == callee then return end
    end
  end
  self:fail("set", "%s at 0x%x called %s", caller, site, callee)
end

function Check:run(log, mode, paths, options)
  local program <close> = assert(rea.open(paths, options))
  local stack <close> = assert(program:stack())
  self.program, self.modules, self.mode = program, {}, mode
  for _, module in ipairs(program:modules()) do self.modules[module.path:match("[^/]*$")] = module end
  self:blocks(log)
  for _, callee in ipairs(log.callees) do self:callee(log, callee, stack) end
  for _, call in ipairs(log.indirect) do self:indirect(call) end
end

-- The claims that the run contradicts, each as "KIND: what", of the program alone and with its own libraries.
-- `options.libs` also checks it with the system's; `options.counts` adds up what was checked.
function runs.contradictions(path, options)
  local log = read_log(path)
  local check = setmetatable({ faults = {}, counts = options.counts or {} }, Check)
  check:run(log, "", path, { threads = 1 })
  if #log.files > 1 then check:run(log, " (with its library)", log.files, { threads = 1 }) end
  if options.libs then check:run(log, " (--libs)", path, { threads = 1, libs = true }) end
  return table.move(check.faults, 1, #check.faults, 1, {})
end

return runs
