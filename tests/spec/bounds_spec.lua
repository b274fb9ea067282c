-- Bounds for real programs: aborting paths, sets of targets, questions and budgets.

local helper = require "support.helper"
local rea = require "rea"

local prelude = [[
  #include <assert.h>
  #include <pthread.h>
  #include <setjmp.h>
  #include <signal.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <string.h>
  #include <ucontext.h>
  #define KEEP __attribute__((noipa))
  #define TAKE(size) volatile char room[size]; room[0] = room[size - 1] = 0
  volatile int sink;
]]

local function build(source, flags, name)
  return helper.compile(name or "bounds.c", prelude .. source, "gcc -w -O2 -g -Wl,-z,now " .. (flags or ""))
end

local function root(binary, name, hints, ...)
  return helper.json("stack", binary, "--from", name, "--hints", helper.write("a.hints", hints or ""), ...).roots[1]
end

local function texts(list)
  local all = {}
  for i, item in ipairs(list) do all[i] = item.kind .. ": " .. item.text end
  return table.concat(all, "\n")
end

describe("an aborting path", function()
  local binary

  setup(function()
    binary = build([[
      jmp_buf back;
      void (*volatile hook)(void);
      #define END(name, body) KEEP _Noreturn void name(void) { TAKE(9000); body; } \
        KEEP void to_##name(int n) { if (n) name(); }
      KEEP void leave(void) { if (sink) longjmp(back, 1); }
      KEEP void step(void) { sink++; }
      END(die, fprintf(stderr, "%d", sink); abort())
      END(die_again, die())
      END(trap, __builtin_trap())
      END(quit, exit(1))
      END(jump, if (sink) longjmp(back, 1); abort())
      END(jump_below, leave(); abort())
      END(call_hook, ((void (*)(void))(long)sink)(); abort())
      END(main_loop, for (;;) { step(); if (sink > 9) abort(); })
      END(switch_away, setcontext(0); abort())
      END(replace, execl("a", "a", 0); abort())
      KEEP void raw_exit(void) { int number = 231; __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11"); }
      END(quit_raw, raw_exit(); abort())
      END(spin, for (;;) sink++)
      END(halt, __asm__ volatile("hlt"); __builtin_unreachable())
      KEEP int copy(const char *from) { char to[64]; memcpy(to, from, 64); assert(sink); return to[sink]; }
      int main(void) {}
    ]], "-fstack-protector-strong")
  end)

  it("is left out of the depth, and counted beside it", function()
    for _, name in ipairs { "to_die", "to_die_again", "to_trap" } do
      local apart, whole = root(binary, name), root(binary, name, "", "--with-aborts")
      assert(apart.bounded and apart.depth < 64 and apart.aborting > 9000, name)
      assert.equal(apart.aborting, whole.depth)
    end
    assert.matches("^to_die: at most %d+ bytes; %d+ found on a path that aborts\n",
      (helper.rea("stack", binary, "--from", "to_die")))
  end)

  it("is none that can exit, jump away, run unknown code or go on for ever", function()
    for _, name in ipairs { "quit", "quit_raw", "jump", "jump_below", "call_hook", "main_loop", "spin", "halt" } do
      assert(root(binary, "to_" .. name).depth > 9000, name)
    end
    for _, name in ipairs { "switch_away", "replace" } do
      assert(root(binary, "to_" .. name, "", "--libs").depth > 9000, name)
    end
  end)

  it("includes the stack protector's and an assertion's, which the bound lists", function()
    local copy = root(binary, "copy")
    assert.is_true(copy.bounded)
    assert.matches("profile: aborts __stack_chk_fail.*profile: aborts __assert_fail", texts(copy.assumptions))
    assert.is_false(root(binary, "copy", "", "--with-aborts").bounded)
    assert.is_false(root(binary, "copy", "", "--profile", helper.write("empty.hints", "")).bounded)
  end)

  it("can start at a function that a hint names", function()
    local hinted = root(binary, "to_spin", "aborts spin # a firmware's panic")
    assert(hinted.depth < 64 and hinted.aborting > 9000)
    assert.same({ "hint", "aborts spin", "a firmware's panic" },
      { hinted.assumptions[1].kind, hinted.assumptions[1].text, hinted.assumptions[1].comment })
  end)

  it("still counts in the depth of a function that aborts itself", function()
    assert(root(binary, "die_again").depth > 18000)
  end)
end)

describe("a call through a pointer", function()
  local source = [[
    struct stream { void *(*zalloc)(int); int (*step)(char *); };
    KEEP static void *own_alloc(int n) { TAKE(500); return 0; }
    KEEP static int large(char *p) { TAKE(20000); return 1; }
    KEEP static int small(char *p) { return 2; }
    KEEP void prepare(struct stream *s) { if (!s->zalloc) s->zalloc = own_alloc; s->step = sink ? large : small; }
    KEEP int begin(struct stream *s) { TAKE(100); return !s->zalloc(1) + room[0]; }
    KEEP int grow(struct stream *s) { TAKE(200); return !s->zalloc(2) + begin(s) + room[0]; }
    KEEP int run(struct stream *s) { return s->step(0) + 1; }
  ]]

  it("counts the deepest target of a closed set, and says so", function()
    local binary = build(source .. "int main(void) { static struct stream s; prepare(&s); return grow(&s) + run(&s); }")
    local run = root(binary, "run")
    assert.same({ true, "large", true }, { run.bounded, run.path[2].name, run.path[1].possible })
    assert.matches("types: stream.step holds", texts(run.assumptions))
    assert.equal(1, select(3, helper.rea("stack", binary, "--from", "run", "--limit", "1K", "--allow-unbounded")))
  end)

  it("counts a small set that is not closed in the estimate, and asks only about the call", function()
    local binary = helper.compile("shapes.cpp", helper.read("tests/fixtures/workers/shapes.cpp") .. "int main() {}",
      "g++ -O2 -Wl,-z,now")
    for _, worker in ipairs { root(binary, "worker"), root(binary, "worker", "", "--libs") } do
      assert(not worker.bounded and worker.depth > 20000 and worker.path[1].possible)
    end
    assert.not_matches("\nrecursion", (helper.rea("stack", binary, "--from", "worker", "--format", "hints")))
  end)

  it("counts a function that has joined the table of a hint's targets, and names it", function()
    for _, flags in ipairs { "-g0", "-g1", "-g" } do
      local binary = build([[
        KEEP int gain(int n) { TAKE(100); return n; }
        KEEP int reverb(int n) { TAKE(32000); return n; }
        int (*effects[])(int) = {gain, reverb};
        KEEP int audio(int n) { return effects[n & 1](n) + 1; }
        int main(int n) { return audio(n); }
      ]], flags)
      if flags == "-g1" then helper.sh { "strip", "-K", "audio", "-K", "gain", "-K", "reverb", binary } end
      local stale = root(binary, "audio", "calls audio -> gain", "--limit", "4K")
      assert.same({ true, "reverb" }, { stale.fails, stale.path[2].name })
      assert.matches("out of date.*reverb$", stale.assumptions[1].comment)
      assert.is_nil(root(binary, "audio", "calls audio -> gain, reverb").assumptions[1].comment)
      assert.is_false(root(binary, "audio", "calls audio -> gain\nnever audio -> reverb", "--limit", "4K").fails)
    end
  end)

  it("is not hidden by the depth of qsort, nor a handler by that of raise", function()
    local binary = build([[
      KEEP int compare(const void *a, const void *b) { TAKE(20000); return 0; }
      KEEP void on_term(int number) { TAKE(30000); }
      int (*volatile order)(const void *, const void *);
      KEEP void sort(int *all) { qsort(all, 9, 4, order); sink = 0; }
      KEEP void stop(void) { raise(SIGTERM); sink = 0; }
      int main(void) { order = compare; sink = getpid(); qsort(0, 0, 0, order); signal(SIGTERM, on_term); }
    ]])
    assert.is_false(root(binary, "sort", "depth qsort 512", "--libs").bounded)
    local sort = root(binary, "sort", "depth qsort 512\ncallback qsort 21000", "--libs")
    assert(sort.bounded and sort.depth > 21512)
    assert(root(binary, "stop", "", "--libs").depth > 33000 and root(binary, "stop", "import raise 99").depth > 33000)
    for from, to in pairs { sort = "compare", stop = "on_term" } do
      assert.equal(1, select(3, helper.rea("forbid", binary, "--from", from, "--to", to)))
      assert.equal(1, select(3, helper.rea("forbid", "--libs", binary, "--from", from, "--to", to)))
    end
    assert.equal(0, select(3, helper.rea("forbid", binary, "--from", "sort", "--to", "on_term")))
  end)

  it("gives a library's bound in two parts, and one question for the field", function()
    local library = build(source, "-shared -fPIC -Wl,-Bsymbolic")
    local grow = root(library, "grow")
    local under = grow.path[1].bytes + grow.path[2].bytes
    assert.same({ false, "own_alloc", under }, { grow.bounded, grow.path[3].name, grow.under_callbacks })
    assert.matches(("grow: at most %d bytes, or %d plus your stream.zalloc\n"):format(grow.depth, under),
      helper.rea("stack", library, "--from", "grow"), 1, true)
    assert.matches("^#[^\n]*\ncallback through stream.zalloc %?  # [^\n]*\n$",
      (helper.rea("stack", library, "--from", "grow", "--format", "hints")))
    local hinted = root(library, "grow", "callback through stream.zalloc 4000")
    assert.same({ true, under + 4000 }, { hinted.bounded, hinted.depth })
    assert.equal(grow.depth, root(library, "grow", "callback through stream.zalloc 8").depth)
  end)
end)

describe("questions", function()
  local binary

  setup(function()
    binary = build([[
      KEEP int value(int), list(int), pair(int);
      KEEP int list(int n) { TAKE(100); return value(n - 1) + room[0]; }
      KEEP int pair(int n) { TAKE(300); return value(n - 1) + room[0]; }
      KEEP int value(int n) { return n <= 0 ? 0 : list(n) + pair(n); }
      KEEP int fill(int n) { volatile char *p = __builtin_alloca(n); return p[0]; }
      KEEP int log_one(int n) { TAKE(700); return printf("%d\n", n) + room[0]; }
      KEEP int log_two(int n) { TAKE(900); return printf("%d%d\n", n, n) + room[0]; }
      KEEP int worker(int n) { return value(n) + fill(n * 1000) + log_one(n) + log_two(n) + 1; }
      int main(int count) { return !worker(count + 1); }
    ]])
  end)

  local function ask(...)
    return (helper.rea("stack", "--libs", binary, "--from", "worker", "--format", "hints", ...))
  end

  it("are one for printf and one for a cycle, the dearest first, and their answers give a bound", function()
    local file = ask()
    assert.matches("^#[^\n]*\ndepth printf %?  # [^\n]*\nrecursion value %?  # [^\n]*\nalloca fill %?  # [^\n]*\n$",
      file)
    local answered = root(binary, "worker", (file:gsub("%?", "4096")), "--libs")
    assert.is_true(answered.bounded)
    assert.equal(tonumber(file:match("a round takes (%d+)")) * 4095, answered.path[2].bytes)
    assert.matches("Every root has a bound", ask("--hints", helper.path("a.hints")))
    assert(#root(binary, "worker", "", "--libs").reasons > 50)
    assert.matches("- open call in", helper.rea("stack", "--libs", binary, "--from", "worker", "--reasons"), 1, true)
  end)

  it("are errors while they are open", function()
    local _, message, status = helper.rea("stack", "--libs", binary, "--hints", helper.write("open.hints", ask()))
    assert.equal(2, status)
    assert.matches("open.hints:2: this question is open", message, 1, true)
  end)

  it("quote a trace", function()
    local trace = helper.path("run.json")
    helper.sh { helper.command, "trace", "--all", "-o", trace, "--", binary }
    local bytes = tonumber(ask("--trace", trace):match("alloca fill [^\n]*a run took (%d+)"))
    assert(bytes >= 2000 and bytes <= 2032)
  end)

  it("can be answered by a pattern, or by saying that something never runs", function()
    local rest = "recursion value 1\nalloca f?ll 8\n"
    for hints, name in pairs {
      ["depth log_* 5000"] = "log_", ["never printf"] = "log_two", ["never callers of printf"] = "value",
      ["never log_two\nnever log_one -> printf"] = "log_one",
    } do
      local worker = root(binary, "worker", rest .. hints)
      assert(worker.bounded and worker.path[2].name:find(name), hints)
    end
    local program <close> = assert(rea.open(binary))
    for text, cause in pairs {
      ["depth lug_* 8"] = "no function matches 'lug_*'",
      ["alloca log_* 8"] = "nothing that 'log_*' stands for has any alloca",
      ["recursion log_* 8"] = "is on no cycle",
      ["never fill -> printf"] = "fill has no such call",
      ["callback through a.b 8"] = "no call goes through 'a.b'",
      ["library main"] = "only a profile has 'library' lines",
    } do
      assert.matches(cause, select(2, program:stack { hints = text }), 1, true)
    end
  end)
end)

describe("a function", function()
  it("has one depth, whichever roots are asked for", function()
    local program <close> = assert(rea.open(helper.which("lua5.4")))
    local whole, names = assert(program:stack()), { "lua_pcallk", "lua_load", "lua_gc", "luaL_error", "lua_resume" }
    for _, name in ipairs(names) do
      local own = assert(program:stack { from = name })
      for _, other in ipairs(names) do assert.equal(whole:depth(other).bytes, own:depth(other).bytes) end
      assert.equal(whole:depth(name).bytes, assert(program:stack { from = name, only_roots = true }):roots()[1].bytes)
    end
  end)
end)

describe("budgets", function()
  local binary

  setup(function()
    binary = build([[
      #define LEAF(name, size) KEEP void name(void) { TAKE(size); }
      LEAF(thread, 1000) LEAF(fiber, 2000) LEAF(on_term, 300) LEAF(timer, 400) LEAF(uart, 500) LEAF(nmi, 600)
      LEAF(last, 7000)
      KEEP void quit(void) { exit(0); }
      int main(void) {
        pthread_t id;
        ucontext_t context;
        struct sigaction action = {.sa_handler = (void *)on_term};
        sigaction(SIGTERM, &action, 0);
        pthread_create(&id, 0, (void *)thread, 0);
        getcontext(&context);
        makecontext(&context, fiber, 0);
        atexit(last);
        thread(), fiber(), on_term();
      }
    ]], "-mno-red-zone")
  end)

  it("have the registered entry points for roots, even those that are called too", function()
    local roots = helper.by("name", helper.json("stack", binary).roots)
    assert.same({ "thread", "fiber", "signal" }, { roots.thread.entry, roots.fiber.entry, roots.on_term.entry })
    assert(root(binary, "quit", "import exit 100").depth > 7100)
  end)

  it("give each root its own limit", function()
    local result, status = helper.json("stack", binary, "--budget", "thread=2K", "--budget", "fiber=1K")
    assert.same({ 1, 2, false, true }, { status, #result.roots, result.roots[1].fails, result.roots[2].fails })
    assert.equal(1, select(3, helper.rea("stack", binary, "--from", "thread", "--budget", "fiber=1K")))
    local file = helper.write("limits.hints", "limit thread, timer 2K\nlimit fiber 3K")
    assert.equal(0, select(3, helper.rea("stack", binary, "--hints", file)))
    assert.equal(0, select(3, helper.rea("stack", binary, "--hints", file, "--from", "fiber", "--limit", "1K")))
  end)

  it("add the deepest handler of each level, with its frame", function()
    local function own(name) return root(binary, name).depth end
    local hints = "interrupt timer, uart level 1\ninterrupt nmi frame 100 level 2"
    local thread, total = root(binary, "thread", hints), 0
    assert.same({ true, own("thread") + 56 + own("uart") + 100 + own("nmi") }, { thread.bounded, thread.depth })
    for _, step in ipairs(thread.path) do total = total + step.bytes end
    assert.equal(thread.depth, total)
    assert.equal(56 + own("timer") + 100 + own("nmi"), root(binary, "timer", hints).depth)
    assert.equal(2 * 56 + own("timer") + own("uart"), root(binary, "timer", "interrupt timer, uart").depth)
    assert.is_false(root(binary, "thread", "signal quit").bounded)
  end)
end)

describe("a firmware image", function()
  for _, bits in ipairs { 32, 64 } do
    it(("of %d bits has the depths of the file that it was cut from"):format(bits), function()
      local linked = helper.compile("rom.c", [[
        #define KEEP __attribute__((noipa))
        #define LEAF(name, size) KEEP int name(int n) { volatile char a[size]; return a[n]; }
        LEAF(idle, 100) LEAF(timer, 300) LEAF(large, 5000)
        int (*hook)(int) = idle;
        KEEP int hooked(int n) { return hook(n) + 1; }
        KEEP int reset(int n) {
          switch (n) {
          case 0: return idle(1) + 1; case 1: return idle(2) * 3; case 2: return large(n) + 2;
          case 3: return idle(5) - 9; case 4: return idle(n) ^ 5; case 5: return 77;
          }
          return 0;
        }
      ]], ("gcc -O2 -m%d -mno-red-zone -fno-pie -static -nostdlib -fno-asynchronous-unwind-tables"):format(bits)
        .. " -Wl,-Ttext=0x100000,-Tdata=0x108000,-e,reset,--build-id=none")
      local image = helper.path("rom.bin")
      helper.sh { "objcopy", "-O", "binary", "-j", ".text", "-j", ".rodata", "-j", ".data", linked, image }
      local function raw(name, ...)
        local words = { "--raw", "0x100000", "--bits", tostring(bits), ... }
        for _, entry in ipairs { "reset", "timer", "hooked" } do
          table.move({ "--entry", entry .. "=" .. root(linked, entry).address }, 1, 2, #words + 1, words)
        end
        return root(image, name, "interrupt timer", table.unpack(words))
      end
      local reset = raw("reset", "--data", "0x108000")
      assert.same({ true, root(linked, "reset", "interrupt timer").depth }, { reset.bounded, reset.depth })
      assert.is_false(raw("hooked").bounded)
      assert.is_false(raw("hooked", "--data", "0x108000").bounded)
      local _, message, status = helper.rea("stack", image, "--raw", "0x200000", "--entry", "0x100000")
      assert.equal(2, status)
      assert.matches("rom.bin: the entry point 0x100000 lies outside the code", message, 1, true)
    end)
  end
end)
