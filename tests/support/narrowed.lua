-- Programs of many libraries, and the answers that the whole analysis and a narrowed one give about them.

local helper = require "support.helper"
local rea = require "rea"

local narrowed = {}

-- Builds a program from `sources`, a list of { NAME, SOURCE, FLAGS }: the executable, then its libraries. One more has
-- `padding` bytes of code that nothing calls, so that narrowing is worth it.
function narrowed.build(name, sources, flags, padding)
  local folder = helper.path(name)
  helper.sh { "mkdir", folder }
  local pad = { "pad", ('__asm__(".text; .fill %d, 1, 0xcc");'):format(padding or 1 << 20) }
  local all, lines, libraries = table.move(sources, 1, #sources, 1, {}), {}, {}
  all[#all + 1] = pad
  for i = #all, 1, -1 do
    local module, source, own = table.unpack(all[i])
    local how = i > 1 and ("-shared -fPIC -o lib%s.so"):format(module)
      or ("-rdynamic -o %s -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. %s"):format(module, table.concat(libraries, " "))
    helper.write(("%s/%s.c"):format(name, module), source)
    table.insert(libraries, 1, "-l" .. module)
    lines[#lines + 1] = ("gcc -O1 -w %s %s.c %s %s"):format(flags or "", module, how, own or "")
  end
  helper.sh(("cd %s && %s"):format(helper.quote(folder), table.concat(lines, " && ")))
  return folder .. "/" .. sources[1][1]
end

-- The sources of `count` libraries of `size` functions. Each function has a frame of its own size, and a few call
-- another library, directly or through a pointer. `root_N` in the executable calls library N.
function narrowed.generate(count, size, seed)
  math.randomseed(seed)
  local sources, main = { false }, { "int main(void) { return 0; }" }
  for n = 1, count do
    local lines = { ("int apply_%d(int (*f)(int)) { return f(%d) + 1; }"):format(n, n) }
    for i = size, 1, -1 do
      local call, other, choice = "x", math.random(n, count), math.random(size)
      if i < size and choice > size // 8 then
        call = ("f_%d_%d(x)"):format(n, math.random(i + 1, size))
      elseif other > n and choice % 3 > 0 then
        call = ("f_%d_%d(x)"):format(other, math.random(size))
      elseif other > n and i < size then
        call = ("apply_%d(f_%d_%d)"):format(other, n, size)
      end
      lines[#lines + 1] = ("int f_%d_%d(int x) { volatile char a[%d]; a[x] = 1; return %s + a[1]; }")
        :format(n, i, math.random(200, 900), call)
    end
    sources[n + 1] = { "m" .. n, table.concat(lines, "\n"), "-fno-inline" }
    main[#main + 1] = ("int root_%d(int x) { return f_%d_1(x) + 1; }"):format(n, n)
  end
  sources[1] = { "many", table.concat(main, "\n") }
  return sources
end

-- The JSON of an answer, or why there is none, without the ids, which count only the functions that were analysed.
function narrowed.text(ask, program)
  local has_returned, answer, message = pcall(ask, program)
  if not has_returned or not answer then return message or answer:gsub("^.-:%d+: ", "") end
  local text = answer:write { format = "json" }:gsub('"id": ?%d+,? ?', ""):gsub('"cycle": ?%b[],? ?', "")
  return (text:gsub('"from": ?%d+,? ?', ""):gsub('"to": ?%d+,? ?', ""))
end

-- The answer after an analysis for `ask`; the set of the modules that have functions; and the rounds that it took.
function narrowed.answer(file, ask, options)
  local program <close> = assert(rea.open(file, options or { libs = true }))
  local modules, rounds = {}, 0
  assert(program:analyze_for(function(graph)
    rounds = rounds + 1
    return ask(graph)
  end))
  for _, fn in ipairs(program:functions()) do
    if fn.module then modules[fn.module.name:match("[^/]*$")] = true end
  end
  return narrowed.text(ask, program), modules, rounds
end

return narrowed
