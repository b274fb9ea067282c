local failure = require "rea.failure"
local options = require "rea.options"

---@type rea.Command
return {
  summary = "what fills one function's frame",
  usage = "FILE... --of F [OPTION...]",
  description = "List what fills the frame of F: its variables and those of the functions inlined into it, the largest "
    .. "first, then saved registers, outgoing arguments and the rest. Variables need debug information.",
  examples = { "rea locals server --of handle_request", "rea locals build/parse.o --of parse.c:120 --format json" },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--of", "the function: a name, a demangled name, a hex address or FILE:LINE")
      :argname("F"):count(1):overwrite(false)
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
  end,
  run = function(args)
    local fn = failure.check(options.analyze(args):find(args.of))
    options.report(args, function(how) return fn:write_locals(how) end)
  end,
}
