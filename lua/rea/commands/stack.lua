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

---@param stack rea.Stack
---@param args table
local function enforce_limit(stack, args)
  local over, unbounded = 0, 0
  for _, root in ipairs(stack:roots()) do
    if root.bytes > args.limit then over = over + 1 elseif root.fails then unbounded = unbounded + 1 end
  end
  if over > 0 then
    failure.raise(("roots over the limit of %d bytes: %d"):format(args.limit, over), 1)
  else
    failure.raise(("roots with no bound: %d; give --hints, or --allow-unbounded to check only the deepest "
      .. "path found"):format(unbounded), 1)
  end
end

---@type rea.Command
return {
  summary = "worst-case stack depth, with the deepest path",
  usage = "FILE... [--from F] [--limit BYTES] [OPTION...]",
  description = "Show the most stack that a function and everything it calls can use, the deepest path frame by "
    .. "frame, and what keeps the figure from being a proven bound.",
  examples = {
    "rea stack firmware.elf",
    "rea stack --libs /usr/bin/lua5.4 --from lua_pcallk",
    "rea stack server --from worker_main --hints stack.hints --limit 64K",
  },
  configure = function(parser)
    options.add_files(parser)
    parser:option("--from", "start at F: a name, a demangled name or a hex address; may be repeated "
      .. "(default: every function that nothing calls)"):argname("F"):count("*")
    parser:option("--limit", "exit with 1 when a root is deeper, or has no bound; K and M are 1024-fold")
      :argname("BYTES"):convert(parse_size):overwrite(false)
    parser:flag("--allow-unbounded", "with --limit, let a root with no bound pass if its deepest path found does")
    parser:option("--hints", "read what no binary tells from FILE, with lines such as `calls F -> G, H`, "
      .. "`recursion F 10`, `alloca F 4096`, `import printf 2048` and `depth F 512`; may be repeated")
      :argname("FILE"):count("*")
    options.add_traces(parser)
    options.add_output(parser, { "table", "json" })
    options.add_loading(parser)
  end,
  run = function(args)
    local hints_files = {}
    for i, path in ipairs(args.hints) do hints_files[i] = { name = path, text = options.read(path) } end
    local program = options.analyze(args)
    local stack = failure.check(program:stack {
      from = args.from[1] and args.from,
      limit = args.limit,
      allow_unbounded = args.allow_unbounded,
      hints_files = hints_files,
    })
    options.report(args, function(how) return stack:write(how) end)
    if args.limit and #stack:roots() == 0 then failure.raise("there is no function to hold to the limit", 1) end
    if stack.fails then enforce_limit(stack, args) end
  end,
}
