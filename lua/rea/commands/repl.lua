local options = require "rea.options"

---@type rea.Command
return {
  summary = "a Lua prompt with the files open",
  usage = "[FILE...] [OPTION...]",
  description = "Start a Lua prompt. `program` is the files, `fn.NAME` a function and `_` the last result. "
    .. "Tab completes, help(x) explains, Ctrl-C stops what is running, and Ctrl-D leaves.",
  examples = { "rea repl /usr/bin/lua5.4", "echo 'fn.lua_pcallk:callees()' | rea repl /usr/bin/lua5.4" },
  runs_scripts = true,
  configure = function(parser)
    parser:argument("FILE", "binaries, which form one program"):args("*"):target("files")
    options.add_loading(parser)
  end,
  run = function(args)
    args.keeps_open = true
    return require("rea.repl.loop").run(args.files[1] and options.open(args.files, args))
  end,
}
