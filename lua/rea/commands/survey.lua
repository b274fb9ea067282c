local failure = require "rea.failure"
local json = require "dkjson"
local options = require "rea.options"
local output = require "rea.output"
local rea = require "rea"
local terminal = require "rea.terminal"

-- A line stays below PIPE_BUF, so that the lines of several processes on one pipe do not mix.
local LONGEST_NAME = 200

local order = { "file", "error", "functions", "imports", "calls", "open_calls", "dynamic", "unknown", "cycles",
  "largest_frame", "deepest", "scanners", "complete", "name", "frame", "depth", "bounded" }

---@param f rea.Function
---@return string
local function short_name(f) return terminal.cut(rea.visible(f.name), LONGEST_NAME) end

---@param program rea.Program
---@return table?
local function find_deepest(program)
  local stack <close> = failure.check(program:stack())
  local root = stack:roots()[1]
  return root and { name = short_name(root.fn), depth = root.bytes, bounded = root.bounded }
end

---@param path string
---@param args table
---@return table
local function summarize(path, args)
  local program <close> = options.open({ path }, args)
  -- The cycles and the depths each take much memory for a while, so they come first and apart.
  local cycles, deepest = #program:cycles(), find_deepest(program)
  local functions, kinds, largest = program:functions(), { dynamic = 0, unknown = 0, static = 0 }, nil
  local calls, open_calls = 0, 0
  for _, f in ipairs(functions) do
    kinds[f.kind], calls, open_calls = kinds[f.kind] + 1, calls + #f:calls(), open_calls + #f:open_calls()
    if not largest or f.frame > largest.frame then largest = f end
  end
  return {
    functions = #functions,
    imports = #program:imports(),
    calls = calls,
    open_calls = open_calls,
    dynamic = kinds.dynamic,
    unknown = kinds.unknown,
    cycles = cycles,
    largest_frame = largest and { name = short_name(largest), frame = largest.frame },
    deepest = deepest,
    scanners = #failure.check(program:lexers()),
    complete = program:is_complete(),
  }
end

---@type rea.Command
return {
  summary = "one short line of JSON for each file, taken alone",
  usage = "FILE... [OPTION...]",
  description = "Analyse each file by itself, and write one short line of JSON for it. A file that cannot be read "
    .. "gets a line with `error`, and makes the exit status 2.",
  examples = { "find /usr/bin -type f -print0 | xargs -0 -P 8 -n 20 rea survey --threads 1 > survey.jsonl" },
  configure = function(parser)
    parser:argument("FILE", "binaries"):args("+"):target("files")
    options.add_output(parser, { "json" })
    options.add_loading(parser)
  end,
  run = function(args)
    local status = 0
    for _, path in ipairs(args.files) do output.protect(path) end
    output.write(args.output, function(file)
      for _, path in ipairs(args.files) do
        local ok, line = pcall(summarize, path, args)
        if not ok and failure.is_interrupt(line) then error(line, 0) end
        if not ok then status, line = 2, { error = rea.visible(tostring(line)) } end
        line.file = rea.visible(path)
        terminal.clear_progress()
        file:write(json.encode(line, { keyorder = order }) .. "\n")
        local flushed, cause, errno = file:flush()
        if not flushed then return nil, cause, errno end
      end
    end)
    return status
  end,
}
