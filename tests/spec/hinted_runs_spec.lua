-- Depths against real runs on a painted stack, where a hint or a library could hide bytes.

local helper = require "support.helper"
local rea = require "rea"

local painter = helper.quote(helper.root .. "/tests/faults/paint.c")

local function depth_of(binary, name, hints, options)
  local program <close> = assert(rea.open(binary, options))
  local root = assert(program:stack { from = name, hints = hints }):roots()[1]
  return root.bytes, root.bounded
end

describe("an alloca hint", function()
  local source = [[
    #define KEEP __attribute__((noinline))
    #define USE(p) __asm__ volatile("movb $0, (%0)" : : "r"(p) : "memory")
    #define TAKE(n) USE(__builtin_alloca(n));
    #define FOUR TAKE(one) TAKE(one) TAKE(one) TAKE(one)
    volatile int one = 1, rounds = 200;
    KEEP int loop(void) { for (int i = 0; i < rounds; i++) TAKE(one) }
    KEEP int constant(void) { for (int i = 0; i < rounds; i++) TAKE(1) }
    KEEP int later(void) { TAKE(one) for (int i = 1; i < rounds; i++) TAKE(one) }
    KEEP int later_constant(void) { TAKE(one) for (int i = 1; i < rounds; i++) TAKE(1) }
    KEEP int mixed(void) { for (int i = 1; i < rounds; i++) { TAKE(one) { char a[one]; USE(a); } } }
    KEEP int many(void) { FOUR FOUR FOUR FOUR FOUR FOUR }
    KEEP int array(void) { for (int i = 0; i < rounds; i++) { char a[rounds]; USE(a); } }
    KEEP int nested(void) { char a[one]; USE(a); for (int i = 0; i < rounds; i++) { char b[rounds - 1]; USE(b); } }
    int (*const all[])(void) = {loop, constant, later, later_constant, mixed, many, array, nested};
    int atoi(const char *), chosen;
    __attribute__((constructor)) void choose(int count, char **words) { chosen = atoi(words[1]); }
    int root(int n) { return all[chosen](); }
  ]]
  local names = { "loop", "constant", "later", "later_constant", "mixed", "many", "array", "nested" }
  local gives_back = { many = true, array = true, nested = true }

  for _, compiler in ipairs { "gcc -O0", "gcc -O2 -fstack-clash-protection", "clang -O0", "clang -O2" } do
    it("covers a loop from " .. compiler, function()
      local binary = helper.compile("allocas.c", source, compiler .. " -w -fno-stack-protector " .. painter)
      for i, name in ipairs(names) do
        local used = tonumber(helper.sh { binary, tostring(i - 1) }) - 32
        local asked = name == "many" and 24 or 200
        local plain, bounded = depth_of(binary, name, ("alloca %s %d"):format(name, asked))
        local counted = depth_of(binary, name, ("alloca %s %d times 200"):format(name, asked))
        local context = ("%s: %d used, depths %d and %d"):format(name, used, plain, counted)
        assert(bounded and used <= plain and used <= counted, context)
        -- The mask of a probe loop looks like an alignment.
        assert(not gives_back[name] or compiler:find "clash" or plain <= used + 1024, context)
      end
    end)
  end

  it("covers a loop that pushes a word and then aligns the stack", function()
    local binary = helper.compile("aligning.s", [[
      .globl root; .type root, @function
      root: push %rbp; mov %rsp, %rbp; movslq seed(%rip), %rax; sub %rax, %rsp
        mov $199, %eax
      1: push %rax; mov %rsp, %rcx; and $-16, %rcx; mov %rcx, %rsp; movb $0, (%rcx); dec %eax; jnz 1b
        leave; ret; .size root, . - root
      .data; seed: .long 16
      .section .note.GNU-stack
    ]], "gcc " .. painter)
    local bytes, bounded = depth_of(binary, "root", "alloca root 215")
    assert(bounded and bytes >= tonumber(helper.sh { binary }), bytes)
  end)

  it("covers a loop of a constant size in a realigned i386 frame", function()
    local binary = helper.compile("realigned.c", [[
      volatile int one = 1, rounds = 200;
      char *volatile lowest;
      __attribute__((noinline)) void grow(void) {
        int i = 0;
        do lowest = __builtin_alloca(1); while (++i < rounds);
        _Alignas(64) char last[one];
        lowest = last;
      }
      int main(void) { grow(); __builtin_printf("%d", (char *)__builtin_frame_address(0) - lowest); }
    ]], "clang -O2 -m32 -w")
    local bytes, bounded = depth_of(binary, "grow", "alloca grow 201 times 200")
    assert(bounded and bytes >= tonumber(helper.sh { binary }))
  end)

  it("is as tight as its `times`, which its question asks for", function()
    local binary = helper.compile("times.c", source, "gcc -O2 -w -fstack-clash-protection " .. painter)
    assert(depth_of(binary, "loop", "alloca loop 8K times 2") < 32768)
    assert.matches("alloca loop %?[^\n]*`times N`", helper.rea("stack", binary, "--from", "loop", "--format", "hints"))
  end)

  it("may be about a function that is named times", function()
    local binary = helper.compile("named.c", source, "gcc -O0 -w -Dconstant=times " .. painter)
    local expected = depth_of(binary, "times", "alloca times 1 KB times 3")
    assert(expected < 2048)
    for _, subject in ipairs { "loop, times", "under times" } do
      assert.equal(expected, (depth_of(binary, "times", ("alloca %s 1 KB times 3"):format(subject))))
      assert(depth_of(binary, "times", ("alloca %s 1 KB"):format(subject)) > 32768)
    end
  end)

  it("for one site gives no bound while another alloca has none", function()
    local binary = helper.compile("sites.c", [[
      int root(int n) {
        volatile char *a = __builtin_alloca(n + 1); a[0] = 0;
        volatile char *b = __builtin_alloca(n * 1000 + 1); b[0] = 0;
        return a[0];
      }]], "clang -O0 -g " .. painter)
    assert.is_false(select(2, depth_of(binary, "root", "alloca sites.c:2 16")))
    local bytes, bounded = depth_of(binary, "root", "alloca sites.c:2 16\nalloca sites.c:3 15001")
    assert(bounded and bytes >= tonumber(helper.sh { binary }))
  end)
end)

describe("a handler", function()
  local prelude = [[
    #include <signal.h>
    #include <string.h>
    #define KEEP static inline __attribute__((noinline))
    volatile int sink;
    typedef void handler(int);
    KEEP void on_signal(int n) { char room[20000]; __asm__ volatile("movb $0, (%0)" : : "r"(room)); }
    handler *volatile chosen = on_signal;
    KEEP void by_signal(int n, handler *h) { signal(n, h); sink = 0; }
    KEEP void twice(handler *h) { by_signal(SIGUSR1, h); sink = 0; }
    KEEP void by_record(struct sigaction *a) { sigaction(SIGUSR1, a, 0); sink = 0; }
    KEEP void by_action(int n, handler *h) {
      struct sigaction a;
      memset(&a, 0, sizeof a);
      a.sa_handler = h;
      sigemptyset(&a.sa_mask);
      sigaction(n, &a, 0);
    }
    KEEP void fill(struct sigaction *a) { a->sa_handler = chosen; }
    KEEP void by_changed_record(struct sigaction *a) { a->sa_handler = chosen; sigaction(SIGUSR1, a, 0); sink = 0; }
    struct sigaction shared = {.sa_handler = on_signal};
    int root(int n) { raise(SIGUSR1); return sink; }
  ]]
  -- Each is `known` with the compilers that match.
  local ways = {
    { "twice(on_signal)", known = "" },
    { "by_action(SIGUSR1, on_signal)", known = "O2" },
    { "struct sigaction a = {.sa_handler = on_signal}; by_record(&a)" },
    { "struct sigaction a = {.sa_handler = SIG_IGN}; by_changed_record(&a)" },
    { "struct sigaction a; memset(&a, 0, sizeof a); a.sa_handler = on_signal; sigfillset(&a.sa_mask); sink = 0;"
      .. "sigaction(SIGUSR2, &a, 0); sigaction(SIGUSR1, &a, 0)", known = "" },
    { "struct sigaction a = {SIG_IGN}, *volatile p = &a; p->sa_handler = chosen; sigaction(SIGUSR1, &a, 0)" },
    { "struct sigaction a = {SIG_IGN}; if (!sink) a = shared; sigaction(SIGUSR1, &a, 0)" },
    { "struct sigaction a[2] = {{SIG_IGN}}; a[sink].sa_handler = chosen; sigaction(SIGUSR1, a, 0)" },
    { "handler *(*volatile install)(int, handler *) = signal; install(SIGUSR1, chosen)" },
    { "static handler *(*volatile install)(int, handler *) = signal; install(SIGUSR1, chosen)" },
    { "ssignal(SIGUSR1, chosen)" },
    { "signal(SIGUSR1, chosen)" },
    { "static struct sigaction a = {.sa_handler = on_signal}; sigaction(SIGUSR1, &a, 0)" },
    { "struct sigaction a = {0}; a.sa_handler = SIG_IGN; fill(&a); sigaction(SIGUSR1, &a, 0)" },
    { "void (*volatile install)(handler *) = twice; install(on_signal)" },
  }

  for _, compiler in ipairs { "gcc -O0 -fno-plt", "clang -O2" } do
    it("counts under raise however it is registered, from " .. compiler, function()
      for i, way in ipairs(ways) do
        local source = ("%s __attribute__((constructor)) void start(void) { %s; }"):format(prelude, way[1])
        local binary = helper.compile(("handler%d.c"):format(i), source, compiler .. " -w -Wl,-z,now " .. painter)
        local used = tonumber(helper.sh { binary })
        local bytes, bounded = depth_of(binary, "root", "import raise 100")
        assert(used > 20000 and bytes >= 20000 + 3840, ("%s: %d used, depth %d"):format(way[1], used, bytes))
        assert.equal(way.known ~= nil and compiler:find(way.known) ~= nil, bounded, way[1])
        assert(select(2, depth_of(binary, "root", "import raise 100\ncallback raise 21000")), way[1])
        if way[1] == "signal(SIGUSR1, chosen)" then
          assert(depth_of(binary, "root", "", { libs = true }) >= 20000 + 3840)
        end
      end
    end)
  end

  it("is asked about when __cxa_atexit is given a variable", function()
    local binary = helper.compile("cxa.c", [[
      void exit(int), __cxa_atexit(void (*)(int), void *, void *), (*volatile chosen)(int);
      void quit(int status) { exit(status); }
      int main(void) { __cxa_atexit(chosen, 0, 0); chosen = quit; }
    ]], "gcc -Wl,-z,now")
    assert.is_false(select(2, depth_of(binary, "quit", "import exit 100")))
  end)

  it("counts under exit through a wrapper, also with no symbols", function()
    for _, flags in ipairs { "-O0 -m32", "-O2 -s" } do
      local binary = helper.compile("at_exit.c", [[
        #include <stdlib.h>
        static void last(void) { volatile char room[20000]; room[0] = room[19999] = 0; }
        static __attribute__((noipa)) void at_end(void (*f)(void)) { if (atexit(f)) abort(); }
        __attribute__((noipa)) void quit(void) { exit(0); }
        int main(void) { at_end(last); quit(); }
      ]], "gcc -Wl,-z,now,--export-dynamic-symbol=quit " .. flags)
      local bytes, bounded = depth_of(binary, "quit", "import exit 100")
      assert(bounded and bytes > 20000, flags)
    end
  end)
end)

describe("an estimate", function()
  it("keeps the program's own targets when its libraries make a set large", function()
    local binary = helper.compile("shared.cc", [[
      #include <memory>
      struct Heavy { ~Heavy() { volatile char room[20000]; room[0] = room[19999] = 0; } };
      std::shared_ptr<Heavy> held = std::make_shared<Heavy>();
      extern "C" int root(int n) { held.reset(); return n; }
    ]], "g++ -O2 -g -Wl,-z,now -xc " .. painter .. " -xc++")
    assert(depth_of(binary, "root", "", { libs = true }) >= tonumber(helper.sh { binary }))
  end)
end)
