-- What a program only hands to a library that is not loaded. Each program is run with its library, and says which
-- function its call reached.

local helper = require "support.helper"
local rea = require "rea"

local shared = [[
  #include <pthread.h>
  #include <stdio.h>
  #include <string.h>
  #ifdef __clang__
  #define KEEP __attribute__((noinline))
  #else
  #define KEEP __attribute__((noipa))
  #endif
  typedef struct device device;
  typedef long method(device *);
  struct ops { long version; method *open, *close, *flush; };
  struct device { const struct ops *ops; long spare[6]; method *hook; };
  struct user { long id; device *device; };
  device *enroll(const struct ops *ops);
  void watch(device *d, method *hook), watch_late(device *d, long, long, long, long, long, method *hook);
  void describe(device *d, struct ops *ops);
]]

local library = helper.compile("host.c", shared .. [[
  static device only;
  device *enroll(const struct ops *ops) { only.ops = ops; return &only; }
  void watch(device *d, method *hook) { d->hook = hook; }
  void watch_late(device *d, long a, long b, long c, long e, long f, method *hook) { d->hook = hook; }
  void describe(device *d, struct ops *ops) { *ops = *d->ops; }
]], "gcc -O2 -shared -fPIC")

-- The table lies far from other data, which might be a record around it.
local prelude = shared .. [[
  #define METHOD(name) KEEP static long name(device *d) { return puts(#name); }
  METHOD(file_open) METHOD(file_close) METHOD(file_flush)
  #ifndef LINKAGE
  #define LINKAGE static
  #endif
  LINKAGE const struct ops ops __attribute__((aligned(1024))) = { 1, file_open, file_close, file_flush };
  KEEP long by_slot(device *d) { return d->ops->close(d) + 1; }
  KEEP long by_field(device *d) { return d->hook(d) + 1; }
  KEEP long by_user(struct user *u) { return u->device->hook(u->device) + 1; }
]]

local function targets_of(program, caller)
  local names = {}
  for _, call in ipairs(program:find(caller):open_calls()) do
    for _, f in ipairs(call:targets()) do names[f.name] = true end
  end
  return names
end

local optimizing = { "gcc -O2", "gcc -O2 -no-pie -fno-pie", "clang -O2" }
local all = { "gcc -O0", "clang -Os -no-pie -fno-pie", table.unpack(optimizing) }

-- `caller` has in its set what the run printed, and in optimized code none of `never`.
local function case(name, caller, source, never)
  it(name, function()
    for _, compiler in ipairs(helper.instrumented and { "gcc -O2" } or all) do
      local binary = helper.compile("guest.c", prelude .. source, compiler, helper.quote(library))
      local program <close> = assert(rea.open(binary))
      local names, real = targets_of(program, caller), helper.sh { binary }:match("%S+")
      assert.is_true(names[real], ("%s under %s"):format(real, compiler))
      for callee in (compiler:find("%-O2") and never or ""):gmatch("%S+") do
        assert(program:find(callee))
        assert.is_nil(names[callee], ("%s under %s"):format(callee, compiler))
      end
    end
  end)
end

local lends = "int main(void) { by_slot(enroll(&ops)); return 0; }"

describe("a table that is only lent", function()
  case("keeps its methods in their slots", "by_slot", lends, "file_open file_flush")

  case("may get there through the program's own functions", "by_slot",
    "KEEP static device *start(const struct ops *o) { return enroll(o); } int main(void) { by_slot(start(&ops)); }",
    "file_open file_flush")

  case("may be copied by the library to a variable", "by_global", [[
    struct ops saved;
    KEEP long by_global(device *d) { return saved.flush(d) + 1; }
    int main(void) { device *d = enroll(&ops); describe(d, &saved); by_global(d); return 0; }]])

  it("is on a path from any call, and in its set once the library is loaded", function()
    local binary = helper.compile("guest.c", prelude .. lends, "gcc -O2", helper.quote(library))
    local alone <close> = assert(rea.open(binary))
    assert.is_nil(targets_of(alone, "by_user").file_flush)
    local steps = alone:path("by_user", "file_flush").steps
    assert.same({ 1, "possible" }, { #steps, steps[1].kind })
    assert.truthy(alone:reachable("by_user")[alone:find("file_flush")])
    local whole <close> = assert(rea.open { binary, library })
    assert.is_true(targets_of(whole, "by_user").file_flush)
  end)

  it("is not one that an object hands to the rest of its program", function()
    local program <close> = assert(rea.open(helper.compile("guest.c", prelude .. lends, "gcc -O2 -c")))
    assert.is_true(targets_of(program, "by_user").file_flush)
  end)
end)

describe("a table is not only lent", function()
  local run = "\nint main(int n, char **v) { device *d = enroll(&ops); plan(d, n);"
    .. " by_user(&(struct user){ 0, d }); return 0; }"
  for name, source in pairs {
    ["if it is also stored"] = [[const struct ops *volatile current;
      KEEP void plan(device *d, int n) { current = &ops; d->hook = current->flush; }]],
    ["if data holds its address"] = [[const struct ops *drivers[] = { 0, &ops };
      KEEP void plan(device *d, int n) { d->hook = drivers[n]->flush; }]],
    ["if a callee reads it"] = [[KEEP void take(device *d, const struct ops *o) { d->hook = o->flush; }
      KEEP void plan(device *d, int n) { take(d, &ops); }]],
    ["if it is returned"] = [[KEEP const struct ops *get(void) { return &ops; }
      KEEP void plan(device *d, int n) { d->hook = get()->flush; }]],
    ["if it is indexed"] = "KEEP void plan(device *d, int n) { d->hook = (&ops.open)[n]; }",
    ["if a method is loaded by its own address"] =
      "KEEP void plan(device *d, int n) { d->hook = *(method *const volatile *)&ops.flush; }",
    ["if it goes to memcpy"] = "KEEP void plan(device *d, int n) { memcpy(&d->spare[4], &ops, n * 24); }",
    ["if it goes to a thread"] = [[static device *own;
      KEEP static void *work(void *o) { own->hook = ((const struct ops *)o)->flush; return 0; }
      KEEP void plan(device *d, int n) { pthread_t t; own = d; pthread_create(&t, 0, work, (void *)&ops);
        pthread_join(t, 0); }]],
    ["if the C library keeps it"] = [[KEEP void plan(device *d, int n) {
      pthread_key_t key; pthread_key_create(&key, 0); pthread_setspecific(key, &ops);
      d->hook = ((const struct ops *)pthread_getspecific(key))->flush; }]],
  } do
    case(name, "by_user", source .. run)
  end

  it("if it is exported", function()
    local binary = helper.compile("guest.c", prelude .. lends, "gcc -O2 -DLINKAGE= -rdynamic", helper.quote(library))
    local program <close> = assert(rea.open(binary))
    assert.is_true(targets_of(program, "by_user").file_flush)
  end)
end)

describe("a function that is only lent", function()
  local source = [[METHOD(on_event) METHOD(on_late_event)
    KEEP device *start(void) {
      device *d = enroll(&ops);
      watch_late(d, 1, 2, 3, 4, 5, on_late_event);
      watch(d, on_event);
      return d;
    }]]
  case("is no method", "by_slot", source .. "int main(void) { by_slot(start()); return 0; }", "on_event")
  case("is none of a table that the caller has just set", "by_new_slot", source .. [[
    const struct ops *next;
    KEEP long by_new_slot(device *d) { d->ops = next; return d->ops->close(d) + 1; }
    int main(void) { device *d = start(); next = d->ops; by_new_slot(d); return 0; }]], "on_event")
  it("may be pushed", function()
    local binary = helper.compile("guest.c", prelude .. source .. lends, "gcc -O2", helper.quote(library))
    local program <close> = assert(rea.open(binary))
    assert.is_nil(targets_of(program, "by_slot").on_late_event)
    assert.is_true(targets_of(program, "by_field").on_late_event)
  end)
  case("may be in a field", "by_user", source .. "int main(void) { by_user(&(struct user){ 0, start() }); return 0; }")
  case("may be a method if it is also stored", "by_slot", source .. [[
    int main(void) { static struct ops own; device *d = start(); own.close = on_event; d->ops = &own; by_slot(d); }]])
end)
