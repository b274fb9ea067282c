-- Turns DOT into SVG by running Graphviz. No text from a binary reaches the shell.

local failure = require "rea.failure"
local output = require "rea.output"
local shell = require "rea.shell"

local graphviz = {}

function graphviz.require()
  if os.execute("command -v dot >/dev/null") then return end
  failure.raise("svg needs Graphviz, and there is no `dot` on PATH; install it (apt install graphviz), "
    .. "or use --format dot")
end

---@param dot string
---@return string svg
function graphviz.render(dot)
  local path = os.tmpname()
  local _ <close> = output.temporary(path)
  local source <close> = failure.check(io.open(path, "wb"))
  failure.check(source:write(dot))
  failure.check(source:flush())
  local process = failure.check(io.popen("exec dot -Tsvg " .. shell.quote(path)))
  local svg = process:read("a")
  failure.check(process:close(), "Graphviz could not draw the graph; try --focus or --max-nodes")
  return svg
end

return graphviz
