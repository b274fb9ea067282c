-- Holds the target sets to real runs: every call through a pointer that callgrind sees must be in the graph.
-- It also prints how large the sets are. `./dev measure indirect [PROGRAM ARG...]`

local helper = require "support.helper"
local rea = require "rea"

local lua_work = [[
local t = {}
for i = 1, 2000 do t[i] = tostring(i * 7919 % 1000):rep(2):upper() end
table.sort(t, function(a, b) return a < b end)
local f = load(string.dump(load("return (...):gsub('%d', '<%0>')")))
for word in table.concat(t, " "):gmatch("%w+") do f(word) end
debug.sethook(function() end, "l") pcall(error, "x") debug.sethook()
coroutine.wrap(function() pcall(coroutine.yield) end)()
local file = io.tmpfile() file:write(("%5.2f"):format(math.sin(1)), os.time(), utf8.char(300)) file:close()
warn("@on") warn("@off") pcall(require, "absent") pcall(require, "lfs") collectgarbage()
]]

local sql_work = [[
create table t(a integer primary key, b text collate nocase, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
  insert into t select i, hex(randomblob(8)), i / 3.0 from n;
create index tb on t(b); create virtual table f using fts5(b); insert into f select b from t;
create virtual table r using rtree(id, x0, x1); insert into r select a, c, c + 1 from t;
select count(*), avg(c), group_concat(substr(b, 1, 1)), max(b) from t where b like 'a%' group by a % 7 order by 2;
select a, sum(c) over (order by b rows 3 preceding), json_object('b', b), date('now') from t limit 5;
select * from f where f match 'a*' limit 3; select * from json_each('[1,2]'); select id from r where x0 < 3;
analyze; vacuum; pragma integrity_check;
select hex(sha3(1)), value from generate_series(1, 3); select count(*) from completion('s');
]]

local cxx_work = '#include <regex>\nstd::regex pattern("a");'

local python_work = [[
import ast, datetime, itertools, json, pickle, re, struct, threading
class Items(list):
    def __add__(self, other): return 1
items = Items([1]); items += [2]; items *= 2
thread = threading.Thread(target=lambda: sorted({1: 2, 3.0: 4}.items(), key=repr)); thread.start(); thread.join()
print(items + items, pickle.loads(pickle.dumps([set("abc"), 1 << 99, 2j])), json.dumps({"a": [1]}), (1).__add__(2))
print(re.sub("a+", "b", "caa"), list(itertools.product("ab", range(2))), struct.pack("if", 1, 2))
print(datetime.datetime.now(), ast.dump(ast.parse("x = 1")))
]]

local perl_work = [[
my %h = map { $_ => 1 } 1 .. 50; print sort { $a <=> $b } keys %h; $_ = "abc" x 9; s/(b+)/\U$1/g;
open F, "<:utf8", $0; print <F>; eval { die 1 }; local $ENV{A} = 1;
sub A::TIESCALAR { bless [], "A" } sub A::FETCH { 1 } tie my $x, "A"; print $x;
]]

local cmake_work = [[
cmake_minimum_required(VERSION 3.10)
project(work NONE)
foreach(i RANGE 3)
  string(REGEX REPLACE "a" "b" word "aa${i}")
  list(APPEND words ${word})
endforeach()
add_custom_target(say ALL COMMAND echo $<IF:$<BOOL:1>,a,b> ${words})
file(ARCHIVE_CREATE OUTPUT ${CMAKE_BINARY_DIR}/a.tgz PATHS ${CMAKE_CURRENT_LIST_FILE} COMPRESSION GZip)
]]

local compiler_work = [[
struct A { virtual int f(int); };
template <class T> T sum(A *a, T *v, int n) { T s = 0; while (n--) s += a->f(v[n]) / 3.0; return s; }
int g(A *a, int *v) { return sum(a, v, *v); }
]]

-- The distinct calls of a run: from which file and address, to which.
local function observe(command)
  local log = helper.path("callgrind.out")
  helper.sh { "valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no",
    "--compress-strings=no", "--callgrind-out-file=" .. log, table.unpack(command) }
  local calls, seen, object, callee_object, target = {}, {}, nil, nil, nil
  for line in io.lines(log) do
    if target then
      local call = { file = object, site = tonumber(line:match("%S+")), to_file = callee_object or object, to = target }
      local key = table.concat({ call.file, call.site, call.to_file, call.to }, " ")
      if not seen[key] then calls[#calls + 1] = call end
      seen[key], callee_object = true, nil
    end
    object = line:match("^ob=(.*)") or object
    callee_object = line:match("^cob=(.*)") or callee_object
    target = tonumber(line:match("^calls=%d+ (%S+)") or "")
  end
  return calls
end

local function real_path(path) return helper.sh { "realpath", path }:match("[^\n]*") end

-- Where binutils sees a call or a jump through a pointer, outside the PLT.
local function indirect_sites(file)
  local sites = {}
  local listing = ("objdump -d --no-show-raw-insn -j .text %s | grep -E '(call|jmp) +\\*'"):format(helper.quote(file))
  for address in helper.sh(listing):gmatch("(%x+):\t") do sites[tonumber(address, 16)] = true end
  return sites
end

-- The functions that the graph has at a site.
local function targets_at(caller, site)
  local targets = {}
  for _, call in ipairs(caller:calls()) do targets[call.to] = targets[call.to] or call.site == site end
  for _, call in ipairs(caller:open_calls()) do
    for _, target in ipairs(call.site == site and call:targets() or {}) do targets[target] = true end
  end
  return targets
end

-- With no libraries it holds the sets to the calls that stay inside the program.
local function check_run(file, calls, libs)
  local program <close> = assert(rea.open(file, { libs = libs }))
  local modules, sites, targets, seen, missed = {}, {}, {}, 0, 0
  for _, module in ipairs(program:modules()) do modules[real_path(module.path)] = module end
  for _, call in ipairs(calls) do
    local from, to = modules[call.file], modules[call.to_file]
    sites[call.file] = sites[call.file] or from and indirect_sites(call.file)
    -- The loader binds lazily, and calls entry points and resolvers by addresses from the files' headers.
    local by_loader = call.file:find("/ld%-linux") or call.to_file:find("/ld%-linux")
    if from and to and sites[call.file][call.site] and not by_loader then
      local caller, callee = program:function_at(call.site, from), program:function_at(call.to, to)
      -- callgrind also takes a jump to a cold part for a call.
      if not caller or caller ~= callee or callee.address == call.to then
        local place = call.file .. " " .. call.site
        seen, targets[place] = seen + 1, targets[place] or caller and targets_at(caller, call.site) or {}
        if not (callee and targets[place][callee]) then
          missed = missed + 1
          print(("  missed: %s 0x%x -> %s 0x%x"):format(from.name, call.site, to.name, call.to))
        end
      end
    end
  end
  print(("%s: %d of %d indirect calls of a run are in the graph"):format(
    libs and file .. " --libs" or file, seen - missed, seen))
  return missed
end

local function print_sizes(file, libs)
  local graph = libs and helper.json("graph", "--libs", file) or helper.json("graph", file)
  local program <close> = assert(rea.open(file, { libs = libs }))
  local taken, count = {}, 0
  for _, reference in ipairs(program:references()) do
    count, taken[reference.to] = count + (taken[reference.to] and 0 or 1), true
  end
  local sums = { all = { 0, 0 }, virtual = { 0, 0 } }
  for _, call in ipairs(graph.open_calls) do
    for _, sum in ipairs { sums.all, call.virtual and sums.virtual or nil } do
      sum[1], sum[2] = sum[1] + 1, sum[2] + #graph.target_sets[call.targets + 1]
    end
  end
  for _, kind in ipairs { "all", "virtual" } do
    local calls, total = table.unpack(sums[kind])
    if calls > 0 then
      print(("%s: %d open calls (%s) reach on average %.1f%% of %d address-taken functions"):format(
        libs and file .. " --libs" or file, calls, kind, 100 * total / calls / count, count))
    end
  end
end

local function system_program(name) return helper.run("PATH=/usr/bin:/bin command -v " .. name):match("[^\n]+") end

local function all_runs()
  local object, text = helper.compile("unit.cc", cxx_work, "g++ -c"), helper.write("work.lua", lua_work)
  local project = helper.write("CMakeLists.txt", cmake_work):match(".*/")
  return {
    { "lua5.4", text },
    { "sqlite3", "-memtrace", "-append", helper.path("work.db"), sql_work },
    { "python3", helper.write("work.py", python_work) },
    { "perl", helper.write("work.pl", perl_work) },
    { "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=a", "-text",
      "-passout", "pass:abcd", "-keyout", helper.path("key.pem") },
    { "gio", "info", text },
    { "ld.bfd", "-r", object, "-o", helper.path("unit.o") },
    { "ld.gold", "-r", object, "-o", helper.path("unit.o") },
    { "cmake", "-S", project, "-B", helper.path("cmake") },
    { "gdb", "-nx", "-batch", "-ex", "info functions regex", "-ex", "print 1 + 2 * sizeof(int)", object },
    { helper.sh("g++ -print-prog-name=cc1plus"):match("[^\n]+"), "-quiet", "-O2", "-g",
      helper.write("work.cc", compiler_work), "-o", helper.path("work.s") },
  }
end

local missed = 0
for _, command in ipairs(arg[1] and { { table.unpack(arg) } } or all_runs()) do
  local name = command[1]
  command[1] = arg[1] and helper.which(name) or system_program(helper.quote(name))
  if command[1] then
    print_sizes(command[1])
    if name == "sqlite3" then
      print_sizes(helper.sh { "ldd", command[1] }:match("libsqlite3%S* => (%S+)") or command[1])
      print_sizes(command[1], true)
    end
    local calls = observe(command)
    missed = missed + check_run(command[1], calls, true) + check_run(command[1], calls, false)
  else
    print(name .. ": skipped, since it is not installed")
  end
end
os.exit(missed == 0)
