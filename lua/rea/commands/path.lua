local options = require "rea.options"

---@type rea.Command
return {
  summary = "how one function reaches another",
  usage = "FILE... --from F --to G [OPTION...]",
  description = "Show the shortest proven chain of calls from F to G or, failing that, a possible one through "
    .. "function pointers. Exit with 1 when there is neither.",
  examples = {
    "rea path /usr/bin/lua5.4 --from luaL_loadfilex --to realloc",
    "rea path --libs /usr/bin/curl --from main --to EVP_DigestInit_ex",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--from", "start at F: a name, a demangled name or a hex address")
      :argname("F"):count(1):overwrite(false)
    parser:option("--to", "end at G"):argname("G"):count(1):overwrite(false)
    options.add_path_rules(parser)
    options.add_traces(parser)
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
    options.add_raw(parser)
  end,
  run = function(args)
    local has_rules = args.hints[1] or args.profile or args.exclude[1] or args.proven
    local rules = has_rules and options.path_rules(args) or nil
    local path = options.answer(args, { args.from, args.to }, function(graph)
      return graph:path(args.from, args.to, rules)
    end)
    options.report(args, function(how) return path:write(how) end)
    return path.reach and 0 or 1
  end,
}
