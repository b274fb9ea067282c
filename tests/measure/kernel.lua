-- Links a Linux kernel with modules, and compares stack heights with the kernel's own (ORC) tables:
--   ./dev measure kernel VMLINUX MODULE...
local rea = require "rea"

local program <close> = assert(rea.open(arg, {}))

local ORC_SIZE, FROM_STACK_POINTER = 6, 5
local compared, differing = 0, 0

local function compare(module)
  local sections, owners = {}, {}
  for _, segment in ipairs(module:segments()) do sections[segment.name] = segment end
  local places, entries = sections[".orc_unwind_ip"], sections[".orc_unwind"]
  if not places then return end
  for _, f in ipairs(program:functions()) do
    for _, instruction in ipairs(f.module == module and f.kind == "static" and f:instructions() or {}) do
      owners[instruction.address] = { name = f.name, height = instruction.height }
    end
  end
  for index = 0, places.size // 4 - 1 do
    local place = places.address + 4 * index
    local address = place + string.unpack("<i4", module:read(place, 4))
    local entry = module:read(entries.address + ORC_SIZE * index, ORC_SIZE)
    local height, _, registers, flags = string.unpack("<i2i2BB", entry)
    local owner = owners[address]
    -- Interrupt entries count from a block of saved registers, and have flags for that.
    if owner and registers & 15 == FROM_STACK_POINTER and (flags == 0 or flags == 2) and height > 0 then
      compared = compared + 1
      if owner.height ~= height then
        differing = differing + 1
        print(("%s 0x%x: table %d, rea %s"):format(owner.name, address, height, owner.height))
      end
    end
  end
end

for _, module in ipairs(program:modules()) do compare(module) end

local functions, unknown, unbound = 0, 0, 0
for _, f in ipairs(program:functions()) do
  functions = functions + 1
  if f.kind == "unknown" and f.module then unknown = unknown + 1 end
  if not f.module then
    unbound = unbound + 1
    print("no module defines " .. f.name)
  end
end
print(("%d functions, %d unknown, %d imports left; %.3f%% of %d heights agree"):format(
  functions, unknown, unbound, 100 * (compared - differing) / compared, compared))
