-- The self-check on real files: ./dev measure unwind FILE...
-- A table is shown to be wrong for a function when, at the first disagreement, it contradicts the
-- one instruction before: both gave the same height there, and the table misses what that does.

local rea = require "rea"

local function table_is_wrong(program, disagreement)
  local fn = program:function_at(disagreement.address)
  local before = fn and fn:instruction_at(disagreement.address - 1)
  return before and before.control == "next" and before.stack_effect ~= "dynamic"
    and before.height + before.stack_bytes == disagreement.height
    and before.height + before.stack_bytes ~= disagreement.table_height
    and (before.stack_bytes ~= 0 or before.height ~= disagreement.table_height)
end

for _, path in ipairs(arg) do
  local program <close> = assert(rea.open(path, { no_side_files = true }))
  local check = assert(program:check())
  local verdicts, wrong, rest = {}, 0, {}
  for _, disagreement in ipairs(check.disagreements) do
    local start = disagreement.function_address
    if verdicts[start] == nil then verdicts[start] = table_is_wrong(program, disagreement) or false end
    if verdicts[start] then
      wrong = wrong + disagreement.instructions
    else
      rest[#rest + 1] = ("%x"):format(disagreement.address)
    end
  end
  local unknown = 0
  for _, fn in ipairs(program:functions()) do unknown = unknown + (fn.kind == "unknown" and 1 or 0) end
  print(("%s: %d instructions, %d differ where the table is wrong, %d elsewhere; %.4f%% agree; %d of %d frames unknown")
    :format(path:match("[^/]*$"), check.compared, wrong, check.compared - check.agreed - wrong,
      100 * check.agreed / (check.compared - wrong), unknown, #program:functions()))
  if #rest > 0 then print("  at " .. table.concat(rest, " ", 1, math.min(#rest, 10))) end
end
