local helper = require "support.helper"
local rea = require "rea"

local function names(functions)
  local list = {}
  for i, f in ipairs(functions) do list[i] = f.demangled or f.name end
  table.sort(list)
  return list
end

local function targets(program, caller)
  local set = {}
  for _, f in ipairs(program:find(caller):open_calls()[1]:targets()) do set[f.demangled] = true end
  return set
end

describe("a call through a table", function()
  it("lists its targets by address, whichever of them a thread has met before", function()
    local path = helper.compile("table.c", [[
      #define KEEP __attribute__((noipa))
      KEEP int a(void) { return 1; } KEEP int b(void) { return 2; }
      KEEP int c(void) { return 3; } KEEP int d(void) { return 4; }
      static int (*const table[])(void) = { b, d, a, c };
      KEEP int before(void) { d(); c(); b(); return a() + 1; }
      KEEP int calls(unsigned i) { return table[i & 3]() + 1; }
      KEEP int jumps(unsigned i) { return table[i & 3](); }
      int main(int n, char **v) { return before() + calls(n) + jumps(n); }
    ]], "gcc -O2 -fno-toplevel-reorder")
    for _, threads in ipairs { 1, 3 } do
      local program <close> = assert(rea.open(path, { threads = threads }))
      for _, caller in ipairs { "calls", "jumps" } do
        local order = ""
        for _, call in ipairs(program:find(caller):calls()) do order = order .. call.to.name end
        assert.equal("abcd", order)
      end
    end
  end)
end)

describe("the targets of an open call", function()
  local source = [[
    #include <stdarg.h>
    #include <stdio.h>
    #define KEEP __attribute__((noinline))
    KEEP long one(long a) { return a + 1; }
    KEEP long four(long a, long b, long c, long d) { return a * b + c * d; }
    KEEP long hands_on(long a, long b, long c, long d) { return four(a, b, c, d); }
    KEEP long ignores(long a, long b, long c, long d) { return 7; }
    KEEP long variadic(long n, ...) {
        va_list list; va_start(list, n); long sum = 0;
        while (n--) sum += va_arg(list, long);
        va_end(list); return sum;
    }
    KEEP long never_taken(long a) { return a; }
    void *volatile hooks[] = { one, four, hands_on, ignores, variadic };
    KEEP long with_one(void) { puts("x"); return ((long (*)(long))hooks[0])(0) + 1; }
    KEEP long with_four(void) { puts("x"); return ((long (*)(long, long, long, long))hooks[1])(1, 2, 3, 4) + 1; }
    KEEP long passes_through(long a, long b, long c, long d) {
        return ((long (*)(long, long, long, long))hooks[1])(a, b, c, d);
    }
    int main(int n, char **v) { return with_one() + with_four() + passes_through(n, n, n, n) + never_taken(n); }
  ]]
  for _, compiler in ipairs { "gcc -O2", "gcc -O0", "clang -Os", "x86_64-w64-mingw32-gcc -O2 -c" } do
    it("fit the arguments that it prepares, under " .. compiler, function()
      local program <close> = assert(rea.open(helper.compile("arguments.c", source, compiler)))
      local few = targets(program, "with_one")
      assert.same({ true, true }, { few.one, few.variadic })
      assert.is_nil(few.four or few.hands_on or few.never_taken)
      for _, caller in ipairs { "with_four", "passes_through" } do
        local many = targets(program, caller)
        assert.same({ true, true, true, true }, { many.four, many.hands_on, many.ignores, many.variadic })
      end
    end)
  end

  it("are the same in the first view of a part and in one after many", function()
    local calls_targets = source:gsub("never_taken%(n%);", "one(n) + four(n, n, n, n);")
    local path = helper.compile("views.c", calls_targets, "gcc -O2 -fno-ipa-cp")
    local program <close> = assert(rea.open(path))
    for _ = 1, 4 do
      for _, name in ipairs { "main", "with_one", "with_four", "four", "passes_through" } do
        local fresh <close> = assert(rea.open(path))
        local view = { format = "json", focus = name }
        assert.equal(fresh:write_graph(view), program:write_graph(view))
      end
    end
  end)

  local classes = [[
    #define KEEP __attribute__((noinline))
    struct Shape { virtual int area() = 0; virtual int edge() = 0; virtual ~Shape() {} };
    struct Box : Shape { int area() override; int edge() override; };
    struct Disc : Shape { int area() override; int edge() override; };
    int Box::area() { return 1; } int Box::edge() { return 2; }
    int Disc::area() { return 3; } int Disc::edge() { return 4; }
    struct File; struct Operations { int (*open)(File *), (*close)(File *); };
    struct File { const Operations *operations; };
    int file_open(File *) { return 5; } int file_close(File *) { return 6; }
    extern const Operations operations = { file_open, file_close };
    File file = { &operations };
    KEEP int by_slot(Shape *s) { return s->edge() + 1; }
    KEEP int by_member(Shape *s, int (Shape::*m)()) { return (s->*m)() + 1; }
    KEEP int by_table(File *f) { return f->operations->close(f) + 1; }
    int main(int n, char **) {
        Shape *volatile s = n ? (Shape *)new Box : new Disc; File *volatile f = &file;
        int (Shape::*volatile m)() = &Shape::area;
        return by_slot(s) + by_member(s, m) + by_table(f);
    }
  ]]
  local compilers = { "g++ -O2", "g++ -O0 -no-pie", "g++ -O1 -m32", "clang++ -O2 -fno-rtti", "g++ -O1 -shared -fPIC" }
  for _, compiler in ipairs(compilers) do
    it("lie in its slot of a vtable, under " .. compiler, function()
      local program <close> = assert(rea.open(helper.compile("virtual.cc", classes, compiler)))
      local slot = targets(program, "by_slot")
      assert.same({ true, true }, { slot["Box::edge()"], slot["Disc::edge()"] })
      assert.is_nil(slot["Box::area()"] or slot["Disc::area()"])
      assert.is_true(targets(program, "by_member")["Disc::area()"])
      assert.is_true(targets(program, "by_table")["file_close(File*)"])
    end)
  end

  it("include a vtable without type information that code reaches by adding to its symbol", function()
    local typed = helper.compile("typed.cc", "struct T { virtual int f(); }; int T::f() { return 9; }", "g++ -c -fPIC")
    local binary = helper.compile("untyped.cc", classes, "g++ -O1 -shared -fPIC -fno-rtti", helper.quote(typed))
    local program <close> = assert(rea.open(binary))
    assert.is_true(targets(program, "by_slot")["Disc::edge()"])
  end)
end)

describe("questions", function()
  local binary

  setup(function()
    binary = helper.compile("reach.cc", [[
      #include <stdio.h>
      #include <stdlib.h>
      namespace deep { int twice(int n) { return 2 * n; } double twice(double n) { return 2 * n; }
        template <class T> T half(T n) { return n / 2; }
        struct Box { int size() const; }; int Box::size() const { return 1; } }
      extern "C" {
      int compare(const void *, const void *) { return deep::half(4); }
      int tabled(const void *, const void *) { return 0; }
      int (*orders[])(const void *, const void *) = { tabled };
      int handler(int n) { return deep::twice(n); }
      int (*volatile hook)(int);
      void sort(char **v) { qsort(v, 1, 1, compare); }
      void sort_by(char **v, int i) { qsort(v, 1, 1, orders[i]); }
      void greet(void) { puts("hello"); }
      int only_dead_code_takes(int n) { return n; }
      void *dead(void) { return (void *)only_dead_code_takes; }
      int fire(void) { return hook(1); }
      }
      int main(int n, char **v) { hook = handler; sort(v); sort_by(v, n); greet(); return fire(); }
    ]], "g++ -O0")
  end)

  local function kinds(from, to)
    local result, status = helper.json("path", binary, "--from", from, "--to", to)
    local list = { status }
    for i = 2, #result.path do list[i] = result.path[i].kind end
    return list
  end

  it("mark the steps of a path that are only possible", function()
    assert.same({ 0, "call", "call" }, kinds("main", "puts"))
    assert.same({ 0, "call", "possible", "call" }, kinds("main", "deep::twice(int)"))
    assert.same({ 0, "callback" }, kinds("sort", "compare"))
    assert.same({ 0, "call", "callback" }, kinds("sort_by", "tabled"))
    assert.same({ 1 }, kinds("greet", "compare"))
    assert.same({ 1 }, kinds("main", "dead"))
  end)

  it("take the name of an IFUNC for its implementations", function()
    local program <close> = assert(rea.open(helper.compile("chosen.c", [[
      static int wide(int n) { volatile char a[1000]; return a[n]; }
      static void *choose(void) { return wide; }
      int work(int) __attribute__((ifunc("choose")));
      int main(int n, char **v) { return work(n); }
    ]], "gcc -O1")))
    assert.equal("wide", program:path("main", "work").to.name)
    assert.equal(program:find("wide"):depth().bytes, program:find("work"):depth().bytes)
  end)

  it("tell what is dead", function()
    local program <close> = assert(rea.open(binary))
    local live, dead = program:reachable(), {}
    for _, f in ipairs(program:functions()) do dead[#dead + 1] = not live[f] and f or nil end
    assert.same({ "dead", "deep::Box::size() const", "deep::twice(double)", "only_dead_code_takes" }, names(dead))
  end)

  it("take a function by any of its names", function()
    local program <close> = assert(rea.open(binary))
    local size = program:find("_ZNK4deep3Box4sizeEv")
    for _, text in ipairs { "deep::Box::size() const", "deep::Box::size", "Box::size", "size",
      ("0x%x"):format(size.address + 1), ("%X"):format(size.address), ("sub_%x"):format(size.address) } do
      assert.equal(size, program:find(text))
    end
    assert.equal("int deep::half<int>(int)", program:find("deep::half").demangled)
    assert.matches("ambiguous among 2 functions: deep::twice%(int%) at 0x%x+, deep::twice%(double%)",
      select(2, program:find("twice")))
    assert.matches("the nearest names: handler", select(2, program:find("Hanlder")))
  end)

  it("find main without symbols", function()
    helper.sh { "strip", binary, "-o", helper.path("stripped") }
    local named <close>, stripped = assert(rea.open(binary)), assert(rea.open(helper.path("stripped")))
    assert.equal(named:find("main").address, stripped:find("main").address)
    stripped:close()
  end)

  it("go separate depths around a function, and leave out by pattern", function()
    local function around(...) return names(helper.json("graph", binary, "--focus", ...).functions) end
    assert.same({ "main", "sort" }, around("sort", "--callers", "1", "--callees", "0"))
    assert.same({ "fire", "greet", "main", "puts" }, around("main", "--callers", "0", "--exclude", "s?rt*"))
    assert.same({ "compare", "int deep::half<int>(int)", "qsort", "sort" },
      around("sort", "--callers", "0", "--possible"))
  end)
end)

describe("a hostile name", function()
  local hostile = { 'quote"d', "back\\", "\\N\\G", "new\nline", "</script>", "../../up", "\27[2J\155", "\255\192\128",
    "&amp;<b>", "x];y[label=z", ("\226\130\172"):rep(50), "\239\191\191", "CON", "con" }
  local graph

  setup(function()
    graph = rea.new_graph()
    local last
    for i, name in ipairs(hostile) do
      local f = graph:add_function { name = name, module = graph:add_module(name), address = i, frame = 16 }
      graph:add_call(last or f, f)
      last = f
    end
  end)

  local function reports(format)
    local all, how = graph:functions(), { format = format }
    return { graph:write_frames(how), graph:write_graph(how), graph:write_graph { format = format, modules = true },
      graph:stack():write(how), (graph:path(all[1], all[#all]):write(how)) }
  end

  it("stays text in JSON", function()
    for _, text in ipairs(reports("json")) do
      assert(utf8.len(text) and not text:find("[<%c].") and helper.decode(text))
    end
    for i, f in ipairs(helper.decode(graph:write_frames { format = "json" }).functions) do
      if utf8.len(hostile[i]) then assert.equal(hostile[i], f.name) end
    end
  end)

  it("stays text on a terminal", function()
    for _, text in ipairs(reports("table")) do
      assert(utf8.len(text) and not text:find("\27") and not text:find("new\n"))
    end
  end)

  it("stays text in a picture", function()
    for _, modules in ipairs { false, true } do
      local dot = helper.write("hostile.dot", graph:write_graph { format = "dot", modules = modules })
      local svg, messages, status = helper.run { "dot", "-Tsvg", dot }
      assert.same({ "", 0 }, { messages, status })
      assert.equal(#hostile, select(2, svg:gsub('class="node"', "")))
      assert(svg:find(">\\N\\G<", 1, true) and svg:find(">&amp;amp;&lt;b&gt;<", 1, true) and not svg:find("</script"))
    end
  end)

  it("gives a safe file name of its own", function()
    local seen = {}
    for _, f in ipairs(graph:functions()) do
      local name = assert(f:file_name():lower():match("^[%w_][%w_-]*$"))
      assert.is_nil(seen[name])
      seen[name] = true
    end
  end)
end)
