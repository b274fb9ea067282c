local options = require "rea.options"

---@type rea.Command
return {
  summary = "fail when one function can reach another",
  usage = "FILE... --from F --to G [OPTION...]",
  description = "Exit with 1 when an F can reach a G, and show each place where it does. Both may be repeated, "
    .. "and take * and ? as wildcards. G may also name a system call, or nothing that the program has.",
  examples = {
    "rea forbid --libs synth --from audio_callback --to malloc --to 'pthread_mutex_*'",
    "rea forbid server --from 'on_sig*' --to '*printf,malloc,free' --hints server.hints",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--from", "start at F: a name, a demangled name, a hex address or a pattern"):argname("F"):count("+")
    parser:option("--to", "forbid G, or each of a list with commas"):argname("G"):count("+")
    parser:flag("--with-aborts", "also look inside abort, a failed assertion and the like")
    options.add_path_rules(parser)
    options.add_traces(parser)
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
    options.add_raw(parser)
  end,
  run = function(args)
    local rules = options.path_rules(args)
    rules.from, rules.to, rules.with_aborts = args.from, args.to, args.with_aborts
    local violations = options.answer(args, args.from, function(graph) return graph:forbid(rules) end)
    options.report(args, function(how) return violations:write(how) end)
    return violations.count == 0 and 0 or 1
  end,
}
