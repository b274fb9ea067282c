local failure = require "rea.failure"
local options = require "rea.options"

local units = { [""] = 1, k = 1 << 10, m = 1 << 20, g = 1 << 30 }

---@param text string
---@return integer? bytes
---@return string? message
local function parse_size(text)
  local digits, unit = text:lower():gsub(" ?bytes$", ""):match("^([%d.]+) ?([kmg]?)i?b?$")
  local number = tonumber(digits or text:match("^0[xX]%x+$") or "")
  local is_clear = math.type(number) == "integer" or unit ~= ""
  if number and is_clear and #text < 16 and number < 1 << 32 then return math.floor(number * units[unit or ""]) end
  return nil, ("'%s' is not a size, such as 8192, 0x2000 or 8K"):format(text)
end

---@param text string
---@return string? hint
---@return string? message
local function parse_budget(text)
  local name, size = text:match("^([^\r\n]+)=([^=]+)$")
  if not name then return nil, ("'%s' is not F=BYTES"):format(text) end
  local bytes, message = parse_size(size)
  return bytes and ("limit %s %d"):format(name, bytes), message
end

---@param stack rea.Stack
local function enforce_limits(stack)
  local over, unbounded, limit = 0, 0, nil
  for _, root in ipairs(stack:roots()) do
    if root.fails and root.bytes > root.limit then
      over, limit = over + 1, (over == 0 or limit == root.limit) and root.limit or nil
    elseif root.fails then
      unbounded = unbounded + 1
    end
  end
  if over > 0 then
    local which = limit and ("the limit of %d bytes"):format(limit) or "their limits"
    failure.raise(("roots over %s: %d"):format(which, over), 1)
  end
  failure.raise(("roots with no bound: %d; answer the questions of --format hints, or give --allow-unbounded to check "
    .. "only the deepest path found"):format(unbounded), 1)
end

---@type rea.Command
return {
  summary = "worst-case stack depth, with the deepest path",
  usage = "FILE... [--from F] [--limit BYTES] [OPTION...]",
  description = "Show the most stack that a function and everything it calls can use, the deepest path frame by "
    .. "frame, and what a bound assumes or still needs.",
  examples = {
    "rea stack firmware.elf",
    "rea stack --libs server --from worker_main -o stack.hints",
    "rea stack --libs server --from worker_main --hints stack.hints --limit 64K",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--from", "start at F: a name, a demangled name or a hex address; may be repeated "
      .. "(default: every function that nothing calls, and every thread, fiber and handler)"):argname("F"):count("*")
    parser:option("--limit", "exit with 1 when a root is deeper, or has no bound; K and M are 1024-fold")
      :argname("BYTES"):convert(parse_size):overwrite(false)
    parser:option("--budget", "make F a root with a limit of its own; may be repeated")
      :argname("F=BYTES"):convert(parse_budget):count("*")
    parser:flag("--allow-unbounded", "let a root with no bound pass its limit if its deepest path found does")
    parser:flag("--with-aborts", "also count the paths that can only end by killing the process")
    parser:flag("--reasons", "list every reason why there is no bound, and not the questions that they come to")
    options.add_hints(parser)
    options.add_traces(parser)
    options.add_output(parser, { "table", "json", "hints" })
    options.add_loading(parser)
    options.add_raw(parser)
  end,
  run = function(args)
    local how = options.hints(args)
    how.from = args.from[1] and args.from
    local is_root = {}
    for _, name in ipairs(args.from) do is_root[name] = true end
    for _, hint in ipairs(how.from and args.budget or {}) do
      local name = hint:match("^limit (.+) %d+$")
      if not is_root[name] then table.insert(how.from, name) end
    end
    how.limit, how.allow_unbounded, how.with_aborts = args.limit, args.allow_unbounded, args.with_aborts
    how.all_reasons, how.only_roots = args.reasons, true
    how.hints, how.hints_name = table.concat(args.budget, "\n"), "--budget"
    local stack = options.answer(args, args.from, function(graph) return graph:stack(how) end)
    options.report(args, function(output) return stack:write(output) end)
    if args.limit and #stack:roots() == 0 then failure.raise("there is no function to hold to the limit", 1) end
    if stack.fails then enforce_limits(stack) end
  end,
}
