-- Target sets from debug information, and the proofs that need none: exact where the types tell, and never too small.

local helper = require "support.helper"
local rea = require "rea"

local prelude = [[
  #include <stdint.h>
  #include <stdlib.h>
  #include <string.h>
  #ifdef __clang__
  #define KEEP __attribute__((noinline))
  #else
  #define KEEP __attribute__((noipa))
  #endif
  typedef int (*step)(int);
  #define STEP(name) KEEP static int name(int x) { return x + __LINE__ + __COUNTER__ * 1000; }
]]

local for_c = { "gcc -O2 -g", "gcc -O0 -g", "clang -O0 -g", "clang -O3 -g", "gcc -O2 -g -m32", "gcc -O2 -g -flto" }
local for_cxx = { "g++ -O2 -g", "g++ -O0 -g -m32", "clang++ -O2 -g" }

local function each_build(file, source, compilers, check)
  for _, compiler in ipairs(helper.instrumented and { compilers[1] } or compilers) do
    local program <close> = assert(rea.open(helper.compile(file, prelude .. source, compiler)))
    check(program, compiler)
  end
end

local function only_call(program, caller)
  local calls = assert(program:find(caller)):open_calls()
  assert.equal(1, #calls, caller)
  return calls[1]
end

local function names_of(call)
  local names = {}
  for _, f in ipairs(call:targets()) do names[#names + 1] = f.demangled:match("[^(]*"):gsub("%.lto_priv.*", "") end
  table.sort(names)
  return table.concat(names, " ")
end

local function assert_reaches(program, caller, callee, compiler)
  local names = " " .. names_of(only_call(program, caller)) .. " "
  assert(names:find(" " .. callee .. " ", 1, true), ("%s -> %s under %s:%s"):format(caller, callee, compiler, names))
end

local device = [[
  struct device { step open, close; };
  STEP(disk_open) STEP(disk_close) STEP(tape_open) STEP(tape_close) STEP(on_tick) STEP(given)
  static const struct device disk = {disk_open, disk_close};
  static struct device tape;
  static step volatile hook;
  KEEP static void set_up(struct device *d, step open) { d->open = open; d->close = tape_close; }
  KEEP int open_it(const struct device *d, int x) { return d->open(x) + 1; }
  KEEP int close_it(const struct device *d, int x) { return d->close(x) + 1; }
  KEEP int tick(int x) { return hook(x) + 1; }
  KEEP static int apply(step f, int x) { return f(x) + 1; }
  KEEP int work(int count, char **words) {
    set_up(&tape, tape_open);
    hook = on_tick;
    const struct device *d = count > 1 ? &disk : &tape;
    return open_it(d, count) + close_it(d, count) + tick(count) + apply(given, count) + apply(on_tick, !words);
  }
  int main(int count, char **words) { return work(count, words); }
]]

describe("with types, a call in C", function()
  it("reaches what was put in its field, variable or parameter, though all share a signature", function()
    each_build("device.c", device, for_c, function(program, compiler)
      for caller, expected in pairs {
        open_it = { "disk_open tape_open", "device.open" }, close_it = { "disk_close tape_close", "device.close" },
        tick = { "on_tick", "hook" }, apply = { "given on_tick" },
      } do
        local call = only_call(program, caller)
        assert.same({ expected[1], "flow", true }, { names_of(call), call.basis, call.is_closed }, compiler)
        if expected[2] then assert.equal(expected[2], call.through, compiler) end
      end
    end)
  end)

  it("tells where each target was put there", function()
    each_build("device.c", device, { "gcc -O2 -g" }, function(program)
      local call = only_call(program, "close_it")
      assert.equal("set_up", call:origin("tape_close").from.name)
      assert.is_nil(call:origin("disk_close").from)
      assert.is_nil(call:origin("on_tick"))
    end)
  end)

  it("is explained in tables and JSON, and drawn unasked", function()
    local binary = helper.compile("device.c", prelude .. device, "gcc -O2 -g")
    local listing = helper.rea("graph", binary, "--focus", "open_it")
    assert.matches("device.open: disk_open, tape_open  (by flow, closed)", listing, 1, true)
    local call = helper.json("graph", binary, "--focus", "tick").open_calls[1]
    assert.same({ "hook", "flow", true }, { call.through, call.basis, call.closed })
    local picture = helper.rea("graph", binary, "--focus", "open_it", "--format", "dot")
    assert.matches("tape_open", picture)
    assert.not_matches("tape_close", picture)
  end)

  it("keeps what goes through casts, unions, void * and memcpy", function()
    local source = [[
      struct plain { step run; }; struct twin { step run; }; struct copy { long id; step run; };
      struct boxed { void *run; }; union pun { step run; uintptr_t bits; }; struct wide { long (*run)(int, int); };
      STEP(by_cast) STEP(by_copy) STEP(by_void) STEP(by_union) STEP(by_arity) STEP(by_context)
      KEEP int cast(struct twin *t) { return t->run(1) + 1; }
      KEEP int copied(struct copy *c) { return c->run(1) + 1; }
      KEEP int boxed(struct boxed *b) { return ((step)b->run)(1) + 1; }
      KEEP int punned(union pun *p) { return p->run(1) + 1; }
      KEEP int wider(struct wide *w) { return w->run(1, 2) + 1; }
      KEEP int context(void *p) { return ((struct plain *)p)->run(1) + 1; }
      KEEP void move(void *to, const void *from, size_t size) { memcpy(to, from, size); }
      KEEP void set_bits(union pun *p, uintptr_t bits) { p->bits = bits; }
      int main(void) {
        struct plain p = {by_cast}, q = {by_context}; struct copy c; struct boxed b = {(void *)by_void};
        union pun u; struct wide w = {(long (*)(int, int))by_arity}; step f = by_copy;
        move(&c.run, &f, sizeof f);
        set_bits(&u, (uintptr_t)by_union);
        return cast((struct twin *)&p) + copied(&c) + boxed(&b) + punned(&u) + wider(&w) + context(&q);
      }
    ]]
    each_build("casts.c", source, for_c, function(program, compiler)
      for caller, callee in pairs { cast = "by_cast", copied = "by_copy", boxed = "by_void", punned = "by_union",
        wider = "by_arity", context = "by_context" } do
        assert_reaches(program, caller, callee, compiler)
      end
    end)
  end)

  it("follows a stack argument, and a method that is found by its offset and ignores an argument", function()
    local source = [[
      struct base { long id; }; struct class { struct base base; void (*changed)(struct base *); };
      STEP(eighth)
      KEEP static void on_change(struct base *b) { b->id++; }
      KEEP int many(int a, int b, int c, int d, int e, int f, int g, step h) { return h(a + b + c + d + e + f) + g; }
      KEEP int pass(int x) { return many(x, x, x, x, x, x, x, eighth) + 1; }
      static void start(void *p) { struct class *c = p; c->changed = on_change; }
      void (*volatile starter)(void *) = start;
      KEEP int emit(void *p, size_t offset) {
        void (*handler)(void *, void *) = *(void **)((char *)p + offset);
        return handler(p, 0), 1;
      }
      int main(int count, char **words) { void *p = malloc(16); starter(p); return emit(p, 8) + pass(count) + !words; }
    ]]
    each_build("signals.c", source, { "gcc -O2 -g", "gcc -Os -g", "clang -O2 -g" }, function(program, compiler)
      assert_reaches(program, "many", "eighth", compiler)
      assert_reaches(program, "emit", "on_change", compiler)
    end)
  end)

  it("finds a table by an offset, or from an address before it", function()
    local source = [[
      STEP(a) STEP(b) STEP(c) STEP(d) STEP(e) STEP(f)
      static const step one[] = {a, b}, two[] = {c, d};
      static const step *const rows[] = {one, two};
      step before[3] = {a, a, b}, biased[3] = {e, f, e};
      KEEP int by_row(int x) { return rows[x >> 1 & 1][x & 1](x) + 1; }
      KEEP int by_bias(int x) { return biased[x - 3](x) + 1; }
      int main(int count, char **words) { return by_row(count) + by_bias(count + 2) + before[count](!words); }
    ]]
    local compilers = { "clang -O2 -g", "clang -O2 -g -mcmodel=large", "clang -O2 -g -m32 -fno-pie -no-pie" }
    each_build("tables.c", source, compilers, function(program, compiler)
      assert_reaches(program, "by_row", "d", compiler)
      assert_reaches(program, "by_bias", "f", compiler)
    end)
  end)

  it("keeps tables apart that loops walk, or that an index with a small bias reads", function()
    each_build("walks.c", [[
      STEP(a) STEP(b) STEP(c) STEP(d)
      static struct row { const char *name; step run; } rows[5] = {{"a", a}, {"b", b}};
      struct hook { long key[5]; step run; } hooks[3] = {{{0}, c}, {{0}, d}};
      KEEP int walk(void) { int n = 0; for (struct row *row = rows + 1; row->name; row++) n += *row->name; return n; }
      KEEP int next(long i) { return rows[i + 1].run(1) + 1; }
      KEEP int hook(long i) { return hooks[i].run(1) + 1; }
      KEEP void clear(long i) { rows[i].run = 0, hooks[i].run = 0; }
      int main(int count) { clear(count + 1); return walk() + next(0) + hook(count); }
    ]], { "gcc -O2 -g" }, function(program)
      assert.equal("flow", only_call(program, "hook").basis)
    end)
  end)

  it("is as closed with the C library loaded as without", function()
    local source = [[
      #include <unistd.h>
      struct hooks { step run; char name[64]; };
      STEP(only)
      KEEP int call(struct hooks *h) { return h->run((int)strlen(h->name)) + 1; }
      int main(int count, char **words) {
        struct hooks *h = malloc(sizeof *h);
        h->run = only;
        strcpy(h->name, words[count - 1]);
        gethostname(h->name, 8);
        return call(h);
      }
    ]]
    local binary = helper.compile("hooks.c", prelude .. source, "gcc -O2 -g")
    for _, libs in ipairs { false, true } do
      local program <close> = assert(rea.open(binary, { libs = libs }))
      local call = only_call(program, "call")
      assert.same({ "only", true }, { names_of(call), call.is_closed })
    end
  end)

  it("is open in a library, and gets what a module with no types puts there", function()
    local library = helper.compile("pool.c", prelude .. [[
      struct pool { step allocate; };
      STEP(own)
      void start(struct pool *p) { if (!p->allocate) p->allocate = own; }
      int take(struct pool *p) { return p->allocate(1) + 1; }
    ]], "gcc -O2 -g -shared -fPIC")
    local user = helper.compile("user.c", prelude .. [[
      struct pool { step allocate; }; int take(struct pool *);
      STEP(theirs)
      int main(void) { struct pool p = {theirs}; return take(&p); }
    ]], "gcc -O2", library)
    local alone <close> = assert(rea.open(library))
    assert.is_false(only_call(alone, "take").is_closed)
    assert_reaches(alone, "take", "own", "gcc")
    local both <close> = assert(rea.open { user, library })
    assert_reaches(both, "take", "theirs", "gcc")
  end)
end)

describe("with types, a call in C++", function()
  it("knows a stream of the C++ library, which is only declared, as a class", function()
    each_build("streams.cc", [[
      #include <ostream>
      struct Other { virtual ~Other() {} };
      struct Log : std::ostream { Log() : std::ostream(nullptr) {} ~Log(); };
      Log::~Log() {}
      Other *other = new Other;
      KEEP void drop(std::ostream *stream) { delete stream; }
      int main() { drop(new Log); }
    ]], { "g++ -O2 -g" }, function(program, compiler)
      assert.equal("class", only_call(program, "drop").basis)
      assert_reaches(program, "drop", "Log::~Log", compiler)
      assert.falsy(names_of(only_call(program, "drop")):find("Other"))
    end)
  end)

  it("reaches the overriders of its class, through thunks too", function()
    local source = [[
      #include <functional>
      struct Shape { virtual int area() { return 0; } virtual int sides() { return 1; } };
      struct Named { virtual int name() { return 2; } };
      struct Other { virtual int size() { return 3; } };
      struct Square : Shape, Named { int area() { return 4; } int name() { return 5; } };
      struct Counter { KEEP int up(int x) { return x + 6; } KEEP int down(int x) { return x - 7; } };
      KEEP int area_of(Shape *s) { return s->area() + 1; }
      KEEP int name_of(Named *n) { return n->name() + 1; }
      KEEP int size_of(Other *o) { return o->size() + 1; }
      KEEP int invoke(std::function<int(int)> &f) { return f(1) + 1; }
      KEEP int member(Counter *c, int (Counter::*m)(int)) { return (c->*m)(1) + 1; }
      int main(int count, char **) {
        Square square; Shape shape; Named named; Other other; Counter counter;
        std::function<int(int)> f = [count](int x) { return x + count; };
        return area_of(count ? &square : &shape) + name_of(count ? &square : &named) + size_of(&other) + invoke(f) +
               member(&counter, count ? &Counter::up : &Counter::down);
      }
    ]]
    each_build("shapes.cc", source, for_cxx, function(program, compiler)
      local area = only_call(program, "area_of")
      assert.same({ "Shape::area", "class" }, { area.through, area.basis }, compiler)
      assert.matches("^Shape::area Square::area", names_of(area))
      assert.not_matches("Other", names_of(area))
      assert.matches("^Named::name .*thunk to Square::name$", names_of(only_call(program, "name_of")))
      for _, call in ipairs(program:find("member"):open_calls()) do
        assert.matches("Counter::down.*Counter::up", names_of(call))
      end
      local invokers = {}
      for f in pairs(program:reachable("invoke")) do invokers[#invokers + 1] = f.demangled:match("_M_invoke") end
      assert.equal(1, #invokers, compiler)
    end)
  end)
end)

describe("with types, a call in Rust", function()
  it("reaches the implementations of its trait, and its closures", function()
    if not helper.which("rustc") then return pending("rustc is not installed") end
    local program <close> = assert(rea.open(helper.compile("jobs.rs", [[
      trait Job { fn run(&self, n: u64) -> u64; }
      struct Add(u64);
      impl Job for Add { fn run(&self, n: u64) -> u64 { self.0 + n } }
      #[inline(never)] fn by_trait(job: &dyn Job) -> u64 { job.run(1) + 1 }
      #[inline(never)] fn by_closure(f: &dyn Fn(u64) -> u64) -> u64 { f(1) + 1 }
      fn main() {
        let n = std::env::args().count() as u64;
        std::process::exit((by_trait(&Add(n)) + by_closure(&|x| x + n)) as i32)
      }]] .. "\n", "rustc -g")))
    assert.matches("Job>::run", names_of(only_call(program, "by_trait")), 1, true)
    assert.matches("main::{{closure}}", names_of(only_call(program, "by_closure")), 1, true)
  end)
end)

describe("with no types, a call", function()
  it("reaches what its callers pass, or what is stored in a variable whose address stays put", function()
    each_build("device.c", device, { "gcc -O2", "clang -O0", "gcc -O2 -m32" }, function(program, compiler)
      for caller, names in pairs { apply = "given on_tick", tick = "on_tick" } do
        local call = only_call(program, caller)
        assert.same({ names, "flow", true }, { names_of(call), call.basis, call.is_closed }, compiler)
      end
      local call = only_call(program, "open_it")
      assert.same({ "address taken", false }, { call.basis, call.is_closed }, compiler)
    end)
  end)

  it("is wide where a few functions with types lie in megabytes with none", function()
    local ballast = [[
      .text; .globl ballast; .type ballast, @function
      ballast: ret; .fill 5000000, 1, 0xcc; .size ballast, . - ballast
      .section .note.GNU-stack, "", @progbits
    ]] .. "\n"
    local program <close> = assert(rea.open(helper.compile("device.c", prelude .. device, "gcc -O2 -g",
      helper.compile("ballast.s", ballast, "gcc -c"))))
    assert.equal("address taken", only_call(program, "open_it").basis)
  end)

  it("is wide once the variable's address escapes", function()
    local source = [[
      STEP(first) STEP(second)
      static step hook = first;
      KEEP void set(step *place) { *place = second; }
      KEEP int tick(int x) { return hook(x) + 1; }
      int main(int count, char **words) { if (!words) set(&hook); return tick(count); }
    ]]
    each_build("escape.c", source, { "gcc -O2", "gcc -O2 -m32 -no-pie -fno-pie" }, function(program, compiler)
      assert_reaches(program, "tick", "second", compiler)
    end)
  end)
end)
