local failure = require "rea.failure"

---@type rea.Command
return {
  summary = "run a Lua script with the module loaded",
  usage = "SCRIPT [ARG...]",
  description = "Run a Lua script, or standard input for -. The module is in the global `rea` and can be required. "
    .. "The words after SCRIPT are in `arg`.",
  examples = { "rea run scripts/largest_frames.lua /usr/bin/lua5.4" },
  takes_words = true,
  runs_scripts = true,
  run = function(words)
    local path = failure.check(words[1], "missing argument SCRIPT (see rea run --help)")
    local script = failure.check(loadfile(path ~= "-" and path or nil))
    _G.rea, _G.arg = require "rea", table.move(words, 1, #words, 0, {})
    require("rea.cli").restore_search_paths()
    local ok, problem = xpcall(script, failure.with_traceback, table.unpack(words, 2))
    if not ok then error(problem, 0) end
  end,
}
