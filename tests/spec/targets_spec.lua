-- Each rule that narrows the targets of an open call: a case that it narrows, and near misses that it must not.

local helper = require "support.helper"
local rea = require "rea"

local prelude = [[
  #include <stdint.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <string.h>
  #ifdef __clang__
  #define KEEP __attribute__((noinline))
  #else
  #define KEEP __attribute__((noipa))
  #endif
  #define SHOW(x) __asm__ volatile("" : : "g"(x) : "memory")
  #define HIDE(x) __asm__ volatile("" : "+r"(x))
]]

local optimizing = { "gcc -O2", "gcc -O2 -no-pie -fno-pie", "clang -O2" }
local all = { "gcc -O0", "clang -O0", "gcc -O1 -m32", "clang -O3 -mavx2", "gcc -Os -shared -fPIC",
  "gcc -O2 -fsanitize=address -c", "gcc -O2 -mcmodel=large -no-pie -fno-pie",
  "x86_64-w64-mingw32-gcc -O2 -c", table.unpack(optimizing) }

-- The names of all that the calls through pointers in one function may reach.
local function reached_from(program, caller)
  local names, open_calls = {}, program:find(caller):open_calls()
  for _, call in ipairs(open_calls) do
    for _, f in ipairs(call:targets()) do names[f.demangled:match("[^(]*")] = true end
  end
  assert(#open_calls > 0, caller .. " has no open call")
  return names
end

-- `real` has, by caller, the functions that it does call; `never` those that optimized code must rule out.
local function rule(name, case)
  it(name, function()
    for _, compiler in ipairs(case.compilers or (helper.instrumented and optimizing or all)) do
      local binary = helper.compile(case.file or "rule.c", prelude .. case.source, compiler, case.libraries)
      local program <close> = assert(rea.open(binary))
      local narrows = compiler:find("^[%l+]+ %-O2$") or compiler:find("^[%l+]+ %-O2 %-f?no%-p")
      for expected, calls in pairs { [true] = case.real, [false] = narrows and case.never or {} } do
        for caller, callees in pairs(calls) do
          local names = reached_from(program, caller)
          for callee in callees:gmatch("%S+") do
            assert(program:find(callee))
            assert.equal(expected, names[callee] or false, ("%s -> %s under %s"):format(caller, callee, compiler))
          end
        end
      end
    end
  end)
end

describe("the arguments of an open call", function()
  rule("are not those that every path leaves to an earlier call", {
    source = [[
      KEEP long one(long a) { return a + 1; }
      KEEP long two(long a, long b) { return a * b; }
      void *volatile hooks[] = { one, two };
      KEEP long no_path(long a, long b) {
        if (puts("x")) a += puts("y");
        return ((long (*)(long))hooks[0])(a) + 1;
      }
      KEEP long every_path(long a, long b) {
        if (__builtin_expect(b, 0)) a += puts("x");
        return ((long (*)(long, long))hooks[1])(a, b) + 1;
      }
      static __attribute__((noinline)) long leaf(long a) { return a * 3; }
      KEEP long past_leaf(long a, long b) { return ((long (*)(long, long))hooks[1])(leaf(a), b) + 1; }
      int main(int n, char **v) { return no_path(n, n) + every_path(n, n) + past_leaf(n, n); }
    ]],
    real = { no_path = "one", every_path = "two", past_leaf = "two" },
    never = { no_path = "two" },
  })

  rule("may be half unset beside a tag", {
    source = [[
      struct maybe { long is_set, value; };
      KEEP long unwrap(long a, long b, struct maybe m) { return m.is_set ? m.value + a : b; }
      long (*volatile hook)(long, long, struct maybe) = unwrap;
      KEEP long always(long a) { struct maybe m; m.is_set = 0; puts("x"); return hook(a, a, m) + 1; }
      KEEP long sometimes(long a) {
        struct maybe m;
        if (getchar() > 0) m.is_set = 1, m.value = getchar(); else m.is_set = 0;
        return hook(a, a, m) + 1;
      }
      KEEP long by_result(long a) {
        struct maybe m;
        if ((m.is_set = getchar())) m.value = getchar();
        return hook(a, a, m) + 1;
      }
      int main(void) { return 0; }
    ]],
    real = { always = "unwrap", sometimes = "unwrap", by_result = "unwrap" },
  })

  rule("need not be all that a system call may take", {
    compilers = { "gcc -O2 -static" },
    source = [[
      #include <unistd.h>
      KEEP long own_id(long number) { return syscall(number) + 1; }
      long (*volatile hooks[])() = { own_id, (long (*)())syscall };
      KEEP long with_one(void) { puts("x"); return hooks[0](39L) + 1; }
      int main(void) { return with_one(); }
    ]],
    real = { with_one = "own_id syscall" },
  })

  rule("are no numbers where the target needs pointers, unless a command says which", {
    source = [[
      KEEP int reads(int *self, int *p) { if (!p) return 0; puts("x"); return *p; }
      KEEP int by_command(int command, int *p) { return command == 3 ? *p : (int)(uintptr_t)p; }
      KEEP int by_state(int *self, int *p) { if (*self) return *p; return (int)(uintptr_t)p; }
      KEEP int by_length(long length, int *p) { if (!length) return puts("x"); return *p; }
      int (*volatile hooks[])() = { reads, by_command, by_state, by_length };
      KEEP int with_number(int *self) { return hooks[1](self, (void *)7) + 1; }
      KEEP int with_null(int *self) { return hooks[0](self, (void *)0) + 1; }
      int main(int n, char **v) { return with_number(&n) + with_null(&n); }
    ]],
    real = { with_number = "by_command by_state by_length", with_null = "reads" },
    never = { with_number = "reads" },
  })

  rule("may be addresses of 32 bits in a fixed program", {
    compilers = { "gcc -O2 -no-pie -fno-pie", "clang -O2 -no-pie -fno-pie" },
    source = [[
      static int left, right;
      KEEP int reads(int *p) { return *p; }
      int (*volatile hook)(int *) = reads;
      KEEP int with_choice(int which) { return hook(which ? &left : &right) + 1; }
      int main(int n, char **v) { return with_choice(n); }
    ]],
    real = { with_choice = "reads" },
  })

  rule("give a result that can be tested only if the target has one", {
    source = [[
      KEEP void sets(int *p) { *p = 1; }
      KEEP int fetches(int *p) { return *p; }
      int (*volatile hooks[])() = { (int (*)())sets, fetches };
      volatile int kept;
      KEEP void tests(int *p) { if (hooks[1](p)) puts("x"); }
      KEEP void keeps(int *p) { kept = hooks[0](p); }
      int main(int n, char **v) { tests(&n); keeps(&n); }
    ]],
    real = { tests = "fetches", keeps = "sets" },
    never = { tests = "sets" },
  })
end)

describe("a table of methods", function()
  local device = [[
    typedef struct device device;
    typedef long method(device *, long *);
    struct inner { method *read, *write; };
    struct ops { int version; long (*open)(device *, int); method *close, *flush; struct inner io; };
    struct device { long state; const struct ops *ops; };
    struct job { void *padding[9]; method *run, *undo; device *device; };
    KEEP static long file_open(device *d, int how) { return d->state + how; }
    KEEP static long file_close(device *d, long *p) { return *p + 1; }
    KEEP static long file_flush(device *d, long *p) { return *p + 2; }
    KEEP static long file_read(device *d, long *p) { return *p + 3; }
    KEEP static long file_write(device *d, long *p) { return *p + 4; }
    static const struct ops file_ops = { 1, file_open, file_close, file_flush, { file_read, file_write } };
    KEEP void attach(device *d) { d->ops = &file_ops; }
    KEEP long by_slot(device *d, long *p) { return d->ops->close(d, p) + 1; }
    KEEP long by_job(struct job *j, long *p) { return j->run(j->device, p) + 1; }
    method *saved;
    KEEP long by_global(device *d, long *p) { return saved(d, p) + 1; }
    KEEP long by_parameter(method *m, device *d, long *p) { return m(d, p) + 1; }
    int main(void) { return 0; }
  ]]

  rule("is called through its slots, or through a parameter", {
    source = device,
    real = { by_slot = "file_close", by_parameter = "file_close file_read" },
  })

  for name, source in pairs {
    ["by a load and a store"] = "void plan(struct job *j, device *d) { j->run = d->ops->io.read; }",
    ["twice"] = [[struct request { long id; method *run; };
      KEEP void ask(struct request *r, device *d) { r->run = d->ops->io.read; }
      KEEP void plan(struct job *j, struct request *r) { j->run = r->run; }]],
    ["into an array"] = "struct job jobs[8]; int n; void plan(device *d) { jobs[n++].run = d->ops->io.read; }",
    ["in part, by a helper"] = [[KEEP static void copy(void *to, const void *from, size_t n) { memcpy(to, from, n); }
      void plan(struct job *j, device *d) { copy(&j->run, &d->ops->io, sizeof d->ops->io); }]],
  } do
    rule("may be copied " .. name, { source = device .. source, real = { by_job = "file_read" } })
  end

  rule("may be copied to a global", {
    source = device .. "void hook(device *d) { saved = d->ops->flush; }",
    real = { by_global = "file_flush" },
  })

  rule("may be called through the address of a part", {
    source = device .. [[
      struct stream { const struct inner *io; };
      KEEP void start(struct stream *s, device *d) { s->io = &d->ops->io; }
      KEEP long by_part(struct stream *s, long *p) { return s->io->write((device *)s, p) + 1; }
    ]],
    real = { by_part = "file_write" },
  })
end)

describe("what is handed to a library that is not loaded", function()
  rule("may be called at any offset", {
    compilers = { "gcc -O0 -shared -fPIC", "gcc -O2 -shared -fPIC", "clang -O2 -shared -fPIC" },
    source = [[
      typedef struct device device;
      typedef long method(device *);
      struct ops { long version; method *open, *close, *flush; };
      struct device { const struct ops *ops; long spare[6]; method *hook; };
      struct wrapper { device *device; };
      device *enroll(const struct ops *ops);
      void watch(device *d, method *hook);
      #define METHOD(name) KEEP static long name(device *d) { return puts(#name); }
      METHOD(probe) METHOD(file_open) METHOD(file_close) METHOD(file_flush) METHOD(on_event)
      static const struct driver { method *probe; struct ops ops; } driver = {
        probe, { 1, file_open, file_close, file_flush } };
      const struct driver *current;
      void start(void) { current = &driver; watch(enroll(&driver.ops), on_event); }
      void adopt(device *d) { d->hook = d->ops->close; }
      KEEP long by_outer_record(device *d, const struct driver *own) { return own->ops.flush(d) + 1; }
      KEEP long by_copy(device *d) { return d->hook(d) + 1; }
      KEEP long by_wrapper(struct wrapper *w) { return w->device->hook((device *)w) + 1; }
    ]],
    real = { by_outer_record = "file_flush", by_copy = "file_close", by_wrapper = "on_event" },
  })
end)

describe("a column of a table of records", function()
  local source = [[
    typedef int handler(int *, int, char **, void *);
    struct command { const char *name; handler *run; };
    #define HANDLER(name, n) KEEP static int name(int *state, int count, char **words, void *own) { return *state + n; }
    HANDLER(first, 1) HANDLER(second, 2) HANDLER(third, 3) HANDLER(fourth, 4) HANDLER(fifth, 5) HANDLER(last, 6)
    static const struct command commands[] = {
      { "a", first }, { "b", second }, { "c", third }, { "d", fourth }, { "e", fifth }, { "f", last } };
  ]]

  for name, rest in pairs {
    ["by an index"] = "KEEP int dispatch(int i, int *s, char **v) { return commands[i].run(s, 2, v + 1, s + 1) + 1; }",
    ["in a callee"] = [[
      KEEP int dispatch(const struct command *c, int *s, char **v) { return c->run(s, 2, v + 1, s + 1) + 1; }
      int start(int n, char **v) { return dispatch(commands + n, &n, v); }]],
    ["after a search"] = [[KEEP static handler *find(int i) { return commands[i].run; }
      KEEP int dispatch(int i, int *s, char **v) { return find(i)(s, 2, v + 1, s + 1) + 1; }]],
  } do
    rule("may ignore its arguments when it is dispatched " .. name, {
      source = source .. rest .. "\nint main(void) { return 0; }",
      real = { dispatch = "first last" },
    })
  end
end)

describe("a path", function()
  local lua = helper.which("lua5.4")

  it("takes only steps that the sets have, and finds all that they reach", function()
    local lazy <close> = assert(rea.open(lua))
    local whole <close> = assert(rea.open(lua))
    local reached, possible = whole:reachable("luaL_loadfilex"), 0
    for i, goal in ipairs(lazy:functions()) do
      local path = lazy:path("luaL_loadfilex", goal)
      assert.equal(reached[whole:functions()[i]] ~= nil, #path.steps > 0 or goal.name == "luaL_loadfilex")
      for _, step in ipairs(path.steps) do
        for _, call in ipairs(step.kind == "possible" and whole:function_at(step.from.address):open_calls() or {}) do
          if call.site == step.site then
            assert.truthy(helper.by("id", call:targets())[step.to.id])
            possible = possible + 1
          end
        end
      end
    end
    assert.is_true(possible > 100)
  end)
end)

describe("an address that code takes", function()
  local source = [[
    struct object; typedef int method(struct object *);
    struct ops { method *open, *close, *flush; };
    struct object { struct ops *ops; long n; method *hook; };
    KEEP static int only_called(struct object *o) { return o->n + 1; }
    KEEP static int set_directly(struct object *o) { return o->n + 2; }
    KEEP static int set_beside(struct object *o) { return o->n + 3; }
    KEEP static int set_by_callee(struct object *o) { return o->n + 4; }
    KEEP static int returned(struct object *o) { return o->n + 5; }
    KEEP static int imported(struct object *o) { return o->n + 6; }
    KEEP static int in_frame(struct object *o) { return o->n + 7; }
    KEEP static int registered(struct object *o) { return o->n + 8; }
    KEEP int apply(method *m, struct object *o) { HIDE(m); return m(o) + 1; }
    KEEP static void set_close(struct ops *ops, method *m) { HIDE(m); ops->close = m; }
    KEEP method *get(void) { return returned; }
    KEEP int by_slot(struct object *o) { return o->ops->close(o) + 1; }
    KEEP int by_field(struct object *o) { return o->hook(o) + 1; }
    KEEP void fill(struct ops *ops) { ops->close = set_directly; ops->flush = set_beside; }
    void (*volatile enroll)(method *);
    int main(int n, char **v) {
      struct ops own = { 0, in_frame, 0 };
      struct object o = { &own };
      by_slot(&o);
      set_close(o.ops, set_by_callee);
      enroll(registered);
      qsort(v, n, 1, (int (*)(const void *, const void *))imported);
      return apply(only_called, &o);
    }
  ]]
  rule("reaches any field, but a parameter only from the calls that pass it", {
    source = source,
    real = { apply = "only_called", by_slot = "set_directly set_by_callee returned in_frame registered" },
    never = { apply = "set_directly returned" },
  })

  rule("reaches a call that looks virtual", {
    file = "rule.cc",
    compilers = { "g++ -O2", "g++ -O2 -no-pie -fno-pie", "clang++ -O2", "g++ -O0", "g++ -O1 -m32" },
    source = 'struct Shape { virtual int area(); }; int Shape::area() { return 1; }\nextern "C" {\n'
      .. source:gsub("int main", [[
        KEEP static int elsewhere(struct object *o) { return o->n + 9; }
        KEEP void hook(struct object *o) { o->hook = elsewhere; }
        KEEP void adopt(struct ops *ops, struct object *o) { ops->close = o->hook; }
        KEEP static int pooled(struct object *o) { return o->n + 10; }
        KEEP void refill(struct ops *ops) { ops->open = set_beside; ops->close = pooled; }
        int start]]) .. "}\nint main() { return 0; }",
    real = { by_slot = "set_directly set_by_callee returned in_frame pooled elsewhere", by_field = "elsewhere" },
  })

  rule("is not one that the GOT holds only to be called", {
    compilers = { "gcc -O2 -fno-plt", "clang -O2 -fno-plt", "gcc -O2 -fno-plt -fPIC -shared" },
    libraries = "-Wl,--no-relax",
    source = [[
      struct heap { void *(*get)(size_t); void (*put)(void *); };
      KEEP void start(struct heap *h) { h->get = malloc; h->put = free; }
      KEEP int use(struct heap *h) { h->put(h->get(getchar())); return puts("x"); }
      int main(void) { return 0; }
    ]],
    real = { use = "malloc free" },
    never = { use = "puts" },
  })

  rule("in a resolver goes only where its IFUNC's does", {
    compilers = { "gcc -O2", "gcc -O2 -no-pie -fno-pie" },
    source = [[
      static int called_form(int n) { return n + 1; }
      static int taken_form(int n) { return n + 2; }
      static void *choose_called(void) { return called_form; }
      static void *choose_taken(void) { return taken_form; }
      int called(int) __attribute__((ifunc("choose_called"))), taken(int) __attribute__((ifunc("choose_taken")));
      KEEP int apply(int (*f)(int)) { return f(1) + 1; }
      int main(int n, char **v) { return called(n) + apply(taken); }
    ]],
    real = { apply = "taken_form" },
    never = { apply = "called_form" },
  })

  rule("is not needed for a static program to call its resolvers", {
    compilers = { "gcc -O2 -static" },
    source = "int main(int n, char **v) { return strlen(v[0]); }",
    real = { __libc_start_main = "strlen" },
  })
end)
