-- Holds the static analysis to a real run.
local rea = require "rea"

local traced = {}

local function allows(f, site, target)
  for _, call in ipairs(f:calls()) do
    if call.site == site and call.to == target then return true end
  end
  for _, call in ipairs(f:open_calls()) do
    for _, possible in ipairs(call.site == site and call:targets() or {}) do
      if possible == target then return true end
    end
  end
  return false
end

-- Runs a command with `all`. Returns each height beyond a static frame and each call that the graph does
-- not allow, as lines; and how many heights and calls were checked.
function traced.check(command, libs)
  local highest, heights, calls = {}, 0, 0
  local trace <close> = assert(rea.trace(command, { all = true, libs = libs, on_event = function(event)
    if not event.height then return end
    local key = event.module .. event.address
    if event.height > (highest[key] and highest[key].height or 0) then highest[key] = event end
    heights = heights + 1
  end }))
  assert(not trace.signal, "a signal ended " .. command[1])

  -- The libraries that the run used are named, since some were opened by name while it ran.
  local paths, modules, problems = {}, {}, {}
  for _, module in ipairs(trace:modules()) do
    if module.path:find("^/") then paths[#paths + 1] = module.path end
  end
  local program <close> = assert(rea.open(paths, { libs = true }))
  for i, path in ipairs(paths) do modules[path:match("[^/]*$")] = program:modules()[i] end

  for _, event in pairs(highest) do
    local f = program:function_at(event.address, modules[event.module])
    if f and f.kind == "static" and event.height > f.frame then
      problems[#problems + 1] =
        ("%s 0x%x: height %d in %s, of frame %d"):format(event.module, event.site, event.height, f.name, f.frame)
    end
  end
  for _, call in ipairs(trace:calls()) do
    -- The graph has a call through a stub as an edge of its caller, whatever the loader does to bind it.
    if modules[call.target_module] and not call.module:find("^ld%-") then
      local from = program:function_at(call.site, modules[call.module])
      local to = program:function_at(call.target, modules[call.target_module])
        or program:find(call.target_name or "")
      calls = calls + 1
      if not (from and to and allows(from, call.site, to)) then
        problems[#problems + 1] = ("%s 0x%x: %s calls %s 0x%x, %s"):format(
          call.module, call.site, call.name, call.target_module, call.target, call.target_name)
      end
    end
  end
  table.sort(problems)
  return problems, heights, calls
end

return traced
