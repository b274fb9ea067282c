-- Short runs of real programs, and the calls that callgrind sees in them.

local helper = require "support.helper"

local callgrind = {}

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

local go_work = [[
package main
import ("encoding/json"; "fmt"; "regexp"; "sort"; "strings"; "text/template"; "os")
type point struct{ X, Y int }
func (p point) String() string { return fmt.Sprint(p.X, p.Y) }
func main() {
  defer func() { fmt.Println(recover()) }()
  text, _ := json.Marshal(map[string]point{"a": {1, 2}})
  words := regexp.MustCompile("[a-z]+").FindAllString(strings.ToLower(string(text)), -1)
  sort.Slice(words, func(i, j int) bool { return words[i] < words[j] })
  done := make(chan error)
  go func() { done <- template.Must(template.New("").Parse("{{.String}}")).Execute(os.Stdout, point{3, 4}) }()
  fmt.Println(<-done, words)
  panic(point{5, 6})
}
]]

local rust_work = [[
use std::{collections::BTreeMap, fmt::Debug, io::Write};
trait Shape: Debug { fn area(&self) -> f64; fn name(&self) -> String { format!("{:?}", self) } }
#[derive(Debug)] struct Square(f64);
#[derive(Debug)] struct Disc { radius: f64 }
impl Shape for Square { fn area(&self) -> f64 { self.0 * self.0 } }
impl Shape for Disc { fn area(&self) -> f64 { 3.0 * self.radius } }
fn twice(n: i32) -> i32 { 2 * n }
fn main() {
  let count = std::env::args().count() as i32;
  let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(2.0)), Box::new(Disc { radius: 1.0 })];
  let steps: Vec<Box<dyn Fn(i32) -> i32>> = vec![Box::new(twice), Box::new(move |n| n + count)];
  let plain: [fn(i32) -> i32; 2] = std::hint::black_box([twice, |n| n - 1]);
  let mut areas = BTreeMap::new();
  for shape in std::hint::black_box(&shapes) { areas.insert(shape.name(), shape.area()); }
  let sum = std::hint::black_box(&steps).iter().fold(plain[count as usize % 2](1), |n, step| step(n));
  let failed = std::thread::spawn(move || if sum > 0 { panic!("{}", sum) }).join().is_err();
  let mut out: Box<dyn Write> = Box::new(std::io::stdout());
  writeln!(out, "{:#?} {} {:?}", areas, failed,
    "x".parse::<i32>().map_err(Box::<dyn std::error::Error>::from)).unwrap();
}
]]

-- The distinct calls of a run: from which file and address, to which.
function callgrind.observe(command)
  local log = helper.path("callgrind.out")
  helper.sh { "env", "GODEBUG=asyncpreemptoff=1", "valgrind", "-q", "--tool=callgrind", "--dump-instr=yes",
    "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--callgrind-out-file=" .. log,
    table.unpack(command) }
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

function callgrind.real_path(path) return helper.sh { "realpath", path }:match("[^\n]*") end

local function system_program(name) return helper.run("PATH=/usr/bin:/bin command -v " .. name):match("[^\n]+") end

local function all_runs()
  local object, text = helper.compile("unit.cc", cxx_work, "g++ -c"), helper.write("work.lua", lua_work)
  local project = helper.write("CMakeLists.txt", cmake_work):match(".*/")
  return {
    { "lua5.4", text },
    { "sqlite3", "-memtrace", "-append", helper.path("work.db"), sql_work },
    { "python3", helper.write("work.py", python_work) },
    { "python3.11d", helper.write("work.py", python_work) },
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
    { "node", "--jitless", "-e", "console.log(JSON.stringify([1, 'a'].map(String)), /a+/.test('a'), new Date(0))" },
    { name = "go", build = { "work.go", go_work, "go build -o" } },
    { name = "rust", build = { "work.rs", rust_work, "rustc -g -O -o" } },
  }
end

-- The run that the words give, or the one that they name, or all. A program that is not installed is false.
function callgrind.runs(words)
  local runs = {}
  for _, run in ipairs(words[2] and {} or all_runs()) do
    run.name = run.name or run[1]:match("[^/]*$")
    if run.name == (words[1] or run.name) then
      local file, source, compiler = table.unpack(run.build or {})
      run[1] = not file and system_program(helper.quote(run[1])) or false
      if file and helper.which(compiler:match("%S+")) then
        run[1] = helper.path(run.name)
        helper.sh(("%s %s %s"):format(compiler, helper.quote(run[1]), helper.quote(helper.write(file, source))))
      end
      runs[#runs + 1] = run
    end
  end
  return runs[1] and runs or { { name = words[1], helper.which(words[1]) or false, table.unpack(words, 2) } }
end

return callgrind
