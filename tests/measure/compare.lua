-- Compares all JSON output of another build of rea with this one's, on a few hundred varied files:
--   ./dev measure compare OTHER/build/rea [--few] [--only frames,graph] [FILE...]
-- It prints what differs by function, and exits with 1 if anything does.
local corpus = require "support.corpus"
local differences = require "support.differences"
local helper = require "support.helper"
local lfs = require "lfs"

local parser = require("argparse")("compare", "Compares the JSON output of two builds of rea.")
parser:argument("old", "the other build's command")
parser:argument("file", "default: a set of installed and freshly built files"):args("*")
parser:option("--new", "the build to compare with it", helper.command)
parser:flag("--few", "only a small file or two of each kind")
parser:option("--only", "some of frames, graph, stack, lexers, and the first three with -no-unwind, between commas")
parser:option("--match", "only the files whose paths match this Lua pattern", "")
parser:option("--ignore", "kinds of field to leave out, as the totals name them, between commas", "")
parser:option("--keep", "the folder that keeps the set of files, and the old build's output", "build/compare")
parser:option("--show", "the most functions to show for each file and command", "5", tonumber)
local args = parser:parse(arg)

local RUNS = "frames,graph,stack,lexers,frames-no-unwind,graph-no-unwind,stack-no-unwind"

-- Shell patterns, the most files to take from each at even steps, and the largest size in KB.
local INSTALLED = {
  { "/usr/bin/*", 70, 1500 },
  { "/usr/lib/x86_64-linux-gnu/*.so.*", 60, 2500 },
  { "/usr/lib/x86_64-linux-gnu/*.a", 20, 2000 },
  { "/usr/lib/x86_64-linux-gnu/*.o /usr/lib32/*.o", 8, 100 },
  { "/usr/lib32/*.so.* /usr/lib32/gconv/*", 15, 2500 },
  { "/usr/lib/gcc/x86_64-linux-gnu/*/32/*.a", 6, 1500 },
  { "/usr/lib/gcc/*-mingw32/*-win32/*.dll /usr/*-mingw32/lib/*.dll", 20, 30000 },
  { "/usr/*-mingw32/lib/lib{mingwex,mingw32,winpthread}.a /usr/*-mingw32/lib/crt2.o", 8, 4000 },
  -- Python's launchers and installers, which Microsoft's compilers built.
  { "{/usr,~/.pyenv/versions/3.{7,12}.*}/lib/python3*/{*/pip/_vendor/distlib,distutils/command}/*.exe", 14, 1000 },
  { "/usr/lib/go/pkg/tool/*/{buildid,test2json}", 2, 5000 },
  { "~/.rustup/toolchains/stable-*/bin/{cargo-clippy,cargo-fmt,rustfmt}", 3, 6000 },
  { "/usr/lib32/{libc.so.6,libc.a,libstdc++.so.6} /usr/lib/x86_64-linux-gnu/{libc.so.6,libstdc++.so.6}", 5, 6000 },
  { "/usr/bin/{bison,dot,gdb,perl,x86_64-linux-gnu-ld.bfd} /usr/lib/gcc/x86_64-linux-gnu/*/cc1plus", 6, 50000 },
}
local FEW_INSTALLED = {
  { "/usr/bin/{flex,lua5.4,make} /usr/lib/x86_64-linux-gnu/{libsqlite3.so.0,libpcap.so.0.8,liblua5.4.a}", 6, 2000 },
  { "/usr/lib32/{ld-linux.so.2,libgomp.so.1,libubsan.so.1} /usr/*-mingw32/lib/*.dll", 5, 2500 },
  { "/usr/lib/x86_64-linux-gnu/libgtest.a /usr/lib/go/bin/gofmt", 2, 4000 },
  { "~/.rustup/toolchains/stable-*/bin/cargo-clippy", 1, 4000 },
  { "{/usr,~/.pyenv/versions/3.12.*}/lib/python3*/*/pip/_vendor/distlib/t{32,64}.exe", 2, 1000 },
}

local function add_installed(paths, pattern, most, kilobytes)
  local find = "find -L %s -maxdepth 0 -type f -size -%dk -exec realpath {} + | LC_ALL=C sort -u"
  local found = {}
  for path in helper.run({ "bash", "-c", find:format(pattern, kilobytes) }):gmatch("[^\n]+") do
    local file <close> = io.open(path, "rb")
    local head = file and file:read(9) or ""
    local is_binary = head:find("^\127ELF") or head:find("^!<arch>\n.") or head:find("^MZ") or path:find("%.o$")
    if is_binary and not path:find("-arm%.exe$") then found[#found + 1] = path end
  end
  local count = math.min(most, #found)
  for i = 0, count - 1 do paths[#paths + 1] = found[i * #found // count + 1] end
end

local function add_built(paths, is_few)
  local folder = args.keep .. "/files"
  helper.sh { "mkdir", "-p", folder }
  local function add(name, compiler) paths[#paths + 1] = corpus.build(name, compiler, folder) end
  local levels = is_few and { "-O2" } or { "-O0", "-O1", "-O2", "-O3", "-Os", "-O2 -fstack-clash-protection" }
  for _, compiler in ipairs { "gcc", "clang", "gcc -m32", "clang -m32" } do
    for _, flags in ipairs(levels) do add("forms", compiler .. " " .. flags) end
    if not is_few then
      add("truetype", compiler .. " -O2")
      paths[#paths + 1] = paths[#paths] .. ".o"
    end
  end
  if is_few then return end
  local expectations = require "support.expectations"
  for _, source in ipairs(expectations.programs("tests/cases/*.s tests/faults/*.[cs]")) do
    paths[#paths + 1] = ("%s/%s.out"):format(folder, source:match("[^/]*$"))
    helper.sh { "cp", expectations.build(source), paths[#paths] }
  end
end

-- The set is chosen once, so that it stays the same while packages come and go.
local function kept_files()
  local list = args.keep .. (args.few and "/few.txt" or "/all.txt")
  local paths = {}
  if lfs.attributes(list) then
    for path in io.lines(list) do paths[#paths + 1] = path end
    return paths
  end
  for _, row in ipairs(FEW_INSTALLED) do add_installed(paths, table.unpack(row)) end
  for _, row in ipairs(args.few and {} or INSTALLED) do add_installed(paths, table.unpack(row)) end
  add_built(paths, args.few)
  local file <close> = assert(io.open(list, "w"))
  local unique, seen = {}, {}
  for _, path in ipairs(paths) do
    if not seen[path] then unique[#unique + 1], seen[path] = path, file:write(path, "\n") end
  end
  return unique
end

local function output_of(command, run, path)
  local words = { command, run:match("%a+"), "--format", "json", path }
  if run:find("no-unwind", 1, true) then words[#words + 1] = "--no-unwind" end
  local output, messages, status = helper.run(words)
  return status <= 1 and output ~= "" and output or ("status %d: %s"):format(status, messages)
end

-- The old build's output is kept under the checksum of its module, and the time and size of the file.
local module = args.old:gsub("[^/]*$", "rea.so", 1)
local outputs = ("%s/%s"):format(args.keep, helper.sh({ "cksum", (module) }):match("%d+"))
helper.sh { "mkdir", "-p", outputs }

local function old_output_of(run, path)
  local about = assert(lfs.attributes(path))
  local kept = ("%s/%s-%d-%d.%s"):format(outputs, path:gsub("/", "_"):sub(-180), about.size, about.modification, run)
  if not lfs.attributes(kept) then helper.sh { "mv", helper.write("output", output_of(args.old, run, path)), kept } end
  return helper.read(kept)
end

local ignored, totals, compared, differing = {}, {}, 0, 0
for kind in args.ignore:gmatch("[^,]+") do ignored[kind] = true end

local function compare(run, path)
  local old, new = old_output_of(run, path), output_of(args.new, run, path)
  compared = compared + 1
  if old == new then return end
  local list, counts = differences.between(old, new, ignored)
  if #list == 0 then return end
  differing = differing + 1
  print(("%s %s: %d differ"):format(run, path, #list))
  for i = 1, math.min(#list, args.show) do
    local changes = list[i].changes
    local more = #changes > 4 and ("; and %d more"):format(#changes - 4) or ""
    print(("  %s: %s%s"):format(list[i].item, table.concat(changes, "; ", 1, math.min(#changes, 4)), more))
  end
  io.stdout:flush()
  totals[run] = totals[run] or {}
  for kind, count in pairs(counts) do totals[run][kind] = (totals[run][kind] or 0) + count end
end

local runs, files = args.only or RUNS, 0
for _, path in ipairs(#args.file > 0 and args.file or kept_files()) do
  if path:find(args.match) then
    files = files + 1
    for run in runs:gmatch("[^,]+") do compare(run, path) end
  end
end

for run in runs:gmatch("[^,]+") do
  local kinds = {}
  for kind, count in pairs(totals[run] or {}) do kinds[#kinds + 1] = kind .. " " .. count end
  table.sort(kinds)
  if #kinds > 0 then print(("%s: %s"):format(run, table.concat(kinds, ", "))) end
end
print(("%d of %d outputs differ, from %d files"):format(differing, compared, files))
os.exit(differing == 0, true)
