-- Compares the graph of a static library with the calls that objdump shows in a program linked from all of it.
-- `./dev measure archives [ARCHIVE...]`

local helper = require "support.helper"
local rea = require "rea"

-- Cold parts belong to their function, and an import goes by its bare name.
local function bare(name) return (name:gsub("@.*", ""):gsub("%.cold[.%d]*$", "")) end

-- Lists each call or jump from one function to the start of another, by name.
local function linked_edges(archive)
  local program = helper.path("linked")
  helper.sh { "gcc", "-no-pie", helper.write("main.c", "int main(void) {}"), "-o", program,
    "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive,--unresolved-symbols=ignore-all", "-lm", "-lgcc_s" }
  local edges, seen, from = {}, {}, nil
  local listing <close> = assert(io.popen("objdump -d -j .text --no-show-raw-insn " .. helper.quote(program)))
  for line in listing:lines() do
    from = line:match("^%x+ <(.*)>:$") or from
    local mnemonic, to = line:match(":\t.-(%l+) +%x+ <([^+]*)>$")
    local is_tail = to and mnemonic:sub(1, 1) == "j" and bare(from) ~= bare(to) and not to:find("%.cold")
    local key = to and bare(from) .. " " .. bare(to)
    if (mnemonic == "call" or is_tail) and not seen[key] then
      seen[key] = true
      edges[#edges + 1] = { bare(from), bare(to) }
    end
  end
  return edges
end

local function has_edge(program, callers, to)
  local callees = {}
  for _, f in ipairs(program:find_all(to)) do callees[f] = true end
  for _, caller in ipairs(callers) do
    for _, callee in ipairs(caller:callees()) do
      if callees[callee] or callee.name == to then return true end
    end
  end
  return false
end

local function measure(archive)
  local program <close> = assert(rea.open(archive))
  local defined = {}
  local symbols = helper.sh { "nm", "--defined-only", "--quiet", archive }
  for name in symbols:gmatch(" [tTW] (%S+)") do defined[name] = true end
  local total, missing = 0, 0
  for _, edge in ipairs(linked_edges(archive)) do
    if defined[edge[1]] then
      total = total + 1
      if not has_edge(program, program:find_all(edge[1]), edge[2]) then
        missing = missing + 1
        if missing <= 10 then print(("  missing: %s -> %s"):format(edge[1], edge[2])) end
      end
    end
  end
  print(("%s: %d of %d edges"):format(archive:match("[^/]*$"), total - missing, total))
  return missing <= total * 0.002
end

local passed = true
for _, name in ipairs(arg[1] and arg or { "libz.a", "liblua5.4.a", "libsqlite3.a", "libcrypto.a", "libstdc++.a" }) do
  local path = arg[1] and name or helper.sh { "gcc", "-print-file-name=" .. name }:match("[^\n]*")
  if path:find("/") then passed = measure(path) and passed else print(name .. " is not installed") end
end
os.exit(passed)
