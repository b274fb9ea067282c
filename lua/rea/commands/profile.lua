local output = require "rea.output"
local rea = require "rea"

---@type rea.Command
return {
  summary = "what depths assume of the C library",
  usage = "[-o FILE]",
  description = "Print what `rea stack` and `rea forbid` assume of the C library and the system, as hints. "
    .. "Give a changed copy to --profile.",
  examples = { "rea profile -o system.hints" },
  configure = function(parser)
    parser:option("-o", "write to FILE, not to standard output"):argname("FILE"):target("output")
  end,
  run = function(args)
    output.write(args.output, function(file) return file:write(rea.profile) end)
  end,
}
