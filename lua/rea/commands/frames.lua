local options = require "rea.options"

---@type rea.Command
return {
  summary = "every function and its stack frame",
  usage = "FILE... [OPTION...]",
  description = "List every function and its frame: the most bytes of stack that it takes, with the return address. "
    .. "A frame is static (exact, or a proven bound), dynamic (an alloca comes on top) or unknown.",
  examples = { "rea frames /usr/bin/lua5.4", "rea frames --format json build/*.o libfoo.a" },
  configure = function(parser)
    options.add_files(parser)
    parser:flag("--source", "add the file and line of each function, from debug information")
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
    options.add_raw(parser)
  end,
  run = function(args)
    local program = options.analyze(args)
    options.report(args, function(how)
      how.source = args.source
      return program:write_frames(how)
    end)
  end,
}
