local failure = require "rea.failure"
local options = require "rea.options"
local output = require "rea.output"
local rea = require "rea"
local terminal = require "rea.terminal"

local order = { "compared", "agreed", "skipped", "functions", "unknown_functions", "disagreements",
  "module", "address", "function", "instructions", "height", "table_height" }

---A disagreement as it is shown. The check runs its own analysis, so the name comes from the symbols.
---@param found rea.Disagreement
---@return table
local function describe(found)
  local module = found.module
  local symbol = module:symbol_before(found.function_address)
  local is_named = symbol and symbol.address == found.function_address
  return {
    module = rea.visible(module.name),
    address = ("0x%x"):format(module:shown_address(found.address)),
    ["function"] = symbol and is_named and rea.visible(symbol.name)
      or ("sub_%x"):format(module:shown_address(found.function_address)),
    instructions = found.instructions,
    height = found.height,
    table_height = found.table_height,
  }
end

---@param file file*
---@param check table with its disagreements described
local function write_table(file, check)
  local rows = {}
  for i, d in ipairs(check.disagreements) do
    rows[i] = { d.address, d.instructions, d.height, d.table_height, d.module, rea.demangle(d["function"]) }
  end
  local columns = {}
  for i, title in ipairs { "address", "instructions", "rea", "table", "module", "function" } do
    columns[i] = { title = title, right = i <= 4 }
  end
  if rows[1] then terminal.table(file, columns, rows) end
  file:write(("%d of %d instructions agree with the unwind tables (%.4f%%); %d more have no height there\n"):format(
    check.agreed, check.compared, 100 * check.agreed / math.max(check.compared, 1), check.skipped))
  file:write(("%d of %d frames are unknown without the tables\n"):format(check.unknown_functions, check.functions))
end

---@type rea.Command
return {
  summary = "where rea's stack heights differ from the unwind tables",
  usage = "FILE... [OPTION...]",
  description = "Work out stack heights with the unwind tables ignored, compare them with those tables at every "
    .. "instruction, and list each disagreement. Exit with 1 when there is one, or nothing to compare.",
  examples = { "rea check /usr/bin/lua5.4" },
  configure = function(parser)
    options.add_files(parser)
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
  end,
  run = function(args)
    local check = failure.check(options.open(args.files, args):check())
    for i, found in ipairs(check.disagreements) do check.disagreements[i] = describe(found) end
    output.write(args.output, function(file)
      if args.format == "table" then return write_table(file, check) end
      return file:write(require("dkjson").encode(check, { keyorder = order }), "\n")
    end)
    if check.compared == 0 then failure.raise("there are no unwind tables to compare with", 1) end
    return check.disagreements[1] and 1 or 0
  end,
}
