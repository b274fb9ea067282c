local helper = require "support.helper"
local rea = require "rea"

-- Runs root() on a painted stack with many arguments, and prints the most bytes that it used.
local painter = [[
#include <stdio.h>
#include <string.h>
static _Alignas(64) unsigned char stack[1 << 20];
int root(unsigned);
int main(void) {
    size_t most = 0;
    for (unsigned n = 0; n < 256; n++) {
        unsigned char *top = stack + sizeof stack - 64 - 16 * (n % 4), *low = top - 200000;
        memset(low, 0xa5, top - low);
        unsigned argument = n;
#ifdef __x86_64__
        __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call root; mov %%rbx, %%rsp" : "+D"(argument) : "r"(top)
            : "rax", "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "memory", "cc");
#else
        *(unsigned *)top = argument;
        __asm__ volatile("mov %%esp, %%esi; mov %0, %%esp; call root; mov %%esi, %%esp" : : "D"(top)
            : "eax", "ecx", "edx", "esi", "memory", "cc");
#endif
        while (*low == 0xa5) low++;
        if ((size_t)(top - low) > most) most = top - low;
    }
    printf("%zu\n", most);
}
]]

-- Functions with odd frames that call later ones: plainly, in tail position, with stack arguments or by a table.
local function generate(seed)
  math.randomseed(seed)
  local count, parts = 12, { "#define KEEP __attribute__((noinline))\nvolatile int sink;" }
  for i = count, 1, -1 do
    local function later() return "f" .. math.random(i + 1, count) end
    local size = ({ 1, 24, 100, 700, 5000 })[math.random(5)]
    local align = ({ 1, 16, 16, 64 })[math.random(4)]
    local body = { ("volatile _Alignas(%d) char a[%d]; a[0] = a[%d] = 0;"):format(align, size, size - 1) }
    if math.random(3) == 1 then body = {} end
    if i < count then
      parts[#parts + 1] = ("KEEP int w%d(int a, int b, int c, int d, int e, int f, int g, int h, int i) {"
        .. " return %s(a) + b + c + d + e + f + g + h + i; }"):format(i, later())
      body[#body + 1] = ("if (n & %d) sink = %s(n);"):format(1 << math.random(0, 7), later())
      body[#body + 1] = ("if (n & %d) sink = w%d(n, 1, 2, 3, 4, 5, 6, 7, sink);"):format(1 << math.random(0, 7), i)
      body[#body + 1] = ("static int (*const t[])(unsigned) = { %s, %s };"):format(later(), later())
      body[#body + 1] = math.random(2) == 1 and "return t[n & 1](n);" or ("return %s(n);"):format(later())
    end
    parts[#parts + 1] = ("KEEP int f%d(unsigned n) { %s return sink; }"):format(i, table.concat(body, "\n"))
  end
  return table.concat(parts, "\n") .. "\nint root(unsigned n) { return f1(n); }\n"
end

local function used_and_depth(source, compiler, hints)
  local main = helper.quote(helper.write("painter.c", painter))
  local binary = helper.compile("painted.c", source, compiler .. " -w -fno-stack-protector " .. main)
  local program <close> = assert(rea.open(binary))
  local root = assert(program:stack { from = "root", hints = hints }):roots()[1]
  return tonumber(helper.sh { binary }), root.bytes, root.bounded
end

describe("a bounded depth", function()
  local compilers = { "gcc -O0", "gcc -O2", "gcc -Os -fstack-clash-protection", "gcc -O2 -m32", "gcc -O0 -m32 -no-pie",
    "clang -O0", "clang -O2", "clang -O2 -m32" }

  it("is never below what generated programs use on a painted stack", function()
    local bounds = 0
    for seed = 1, 2 * #compilers do
      local compiler = compilers[seed % #compilers + 1]
      local used, depth, bounded = used_and_depth(generate(seed), compiler)
      if bounded then
        bounds = bounds + 1
        local context = ("seed %d, %s: %d used, depth %d"):format(seed, compiler, used, depth)
        assert(used <= depth, context)
        assert(depth <= used * 1.5 + 512, context)
      end
    end
    assert(bounds >= #compilers, bounds .. " bounded")
  end)

  it("holds with the true size of an array that asks for a large alignment", function()
    local source = "int root(unsigned n) { _Alignas(4096) volatile char a[n + 1]; return a[0] = 0; }"
    for _, compiler in ipairs { "gcc -O2", "gcc -O0", "clang -O2", "gcc -O2 -m32" } do
      local used, depth, bounded = used_and_depth(source, compiler, "alloca root 256")
      assert(bounded and used <= depth, ("%s: %d used, depth %d"):format(compiler, used, depth))
    end
  end)

  it("holds with hints for recursion, an alloca and an open call", function()
    local source = [[
      #define KEEP __attribute__((noinline))
      volatile int sink;
      KEEP int fill(unsigned n) { volatile char *p = __builtin_alloca(n + 1); p[0] = 0; return p[0]; }
      int (*volatile hook)(unsigned) = fill;
      KEEP int odd(unsigned depth, unsigned n);
      KEEP int even(unsigned depth, unsigned n) { volatile char a[99]; a[0] = 0; return odd(depth, n) + a[0]; }
      KEEP int odd(unsigned depth, unsigned n) { sink = depth ? even(depth - 1, n) : hook(n); return sink; }
      int root(unsigned n) { return even(9, n); }
    ]]
    for _, compiler in ipairs { "gcc -O2", "clang -O0", "gcc -O1 -m32" } do
      local hints = "recursion even 10\nalloca fill 256\ncalls odd -> fill"
      local used, depth, bounded = used_and_depth(source, compiler, hints)
      assert(bounded and used <= depth and depth <= used + 128, ("%s: %d used, depth %d"):format(compiler, used, depth))
    end
  end)
end)

describe("rea stack", function()
  local binary
  local hints = "calls dispatch -> big\nrecursion walk 5\nalloca grow 1K\nimport qsort 300\n"

  setup(function()
    binary = helper.compile("doubts.s", [[
        .macro function name; .globl \name; .type \name, @function; \name:
        .endm
        function main; push %rax; call dispatch; call walk; call grow; call sort; call ping; pop %rcx; ret
        function dispatch; sub $24, %rsp; call *%rdi; add $24, %rsp; ret
        function walk; push %rbx; test %edi, %edi; jz 1f; call walk; 1: pop %rbx; ret
        function grow; push %rbp; mov %rsp, %rbp; sub %rdi, %rsp; call leaf; leave; ret
        function sort; push %rax; lea big(%rip), %rcx; call qsort@PLT; pop %rcx; ret
        function sort_by; push %rax; call qsort@PLT; pop %rcx; ret
        function ping; dec %edi; jz 1f; jmp pong; 1: ret
        function pong; sub $40, %rsp; add $40, %rsp; jmp ping
        function big; sub $2000, %rsp; add $2000, %rsp; ret
        function leaf; movq $0, -16(%rsp); ret
        .section .note.GNU-stack, "", @progbits
    ]], "gcc -Wl,-z,now")
  end)

  local function root(name, ...) return helper.json("stack", binary, "--from", name, ...).roots[1] end

  it("gives each reason with its address", function()
    local main = root("main")
    local reasons = helper.by("kind", main.reasons)
    assert.is_false(main.bounded)
    assert.equal(4, #main.reasons)
    assert.same({ { "walk" }, 16 }, { reasons.recursion.cycle, reasons.recursion.bytes })
    assert.equal(tonumber(root("dispatch").address) + 4, tonumber(reasons["open call"].address))
    assert.equal(tonumber(root("grow").address) + 4, tonumber(reasons["dynamic frame"].address))
    assert.equal("qsort", reasons["missing import"].import)
  end)

  it("counts the last red zone, and nothing for a cycle of tail calls", function()
    assert.same({ 24, true }, { root("leaf").depth, root("leaf").bounded })
    assert.same({ 48, true }, { root("ping").depth, root("ping").bounded })
  end)

  it("applies each kind of hint", function()
    local file = helper.write("stack.hints", hints)
    local depths = { dispatch = 32 + 2008, walk = 5 * 16, grow = 16 + 1024 + 32 + 24, sort = 16 + 300 + 2008 }
    for name, depth in pairs(depths) do
      local hinted = root(name, "--hints", file)
      assert.same({ name, depth, true }, { name, hinted.depth, hinted.bounded })
    end
  end)

  it("gives no bound while an import calls back through a pointer from elsewhere", function()
    local open = root("sort_by", "--hints", helper.write("stack.hints", hints))
    assert.same({ false, "open call", "qsort" }, { open.bounded, open.reasons[1].kind, open.reasons[1].import })
    assert.matches("calls qsort -> F", open.reasons[1].text, 1, true)
    local closed = root("sort_by", "--hints", helper.write("stack.hints", hints .. "calls qsort -> big"))
    assert.same({ 16 + 300 + 2008, true }, { closed.depth, closed.bounded })
  end)

  it("lets a depth hint stand for a function and all it calls", function()
    local text = "depth dispatch 100\ndepth walk 5000\ndepth grow 64\ndepth sort 16\n"
    local main = root("main", "--hints", helper.write("stack.hints", text))
    assert.same({ 16 + 5000, true }, { main.depth, main.bounded })
  end)

  it("parts a list of targets after the name of an operator", function()
    local program <close> = assert(rea.open(helper.compile("operators.cc", [[
        struct S { int operator<(int); int operator,(int); int operator()(int, int); };
        int S::operator<(int) { return 1; }
        int S::operator,(int) { return 2; }
        int S::operator()(int, int) { volatile char a[900]; return a[0]; }
        int run(int (*f)()) { return f() + 1; }
        int main() {}
    ]], "g++")))
    local text = "calls run -> S::operator<, S::operator,, S::operator()(int, int)"
    local run = assert(program:stack { from = "run", hints = text }):roots()[1]
    assert.same({ true, true }, { run.bounded, run.bytes > 900 })
  end)

  it("reads hints as people save them", function()
    local program <close> = assert(rea.open(binary))
    for _, text in ipairs {
      "\239\187\191" .. hints:gsub("\n", "\r\n"), (hints:gsub("\n", "\r")), (hints:gsub(" ", " \t ")), hints:sub(1, -2),
      "# limits\n\n" .. hints:gsub("\n", "  # why\n \n"), (hints:gsub(" ", "\194\160")), (hints:gsub(" %-> ", "->")),
      (hints:gsub("1K", "1KiB")), (hints:gsub("1K", "1kB")), (hints:gsub("qsort", "qsort@plt")),
    } do
      local main = assert(program:stack { from = "main", hints = text }):roots()[1]
      assert.same({ 16 + 16 + 300 + 2008, true }, { main.bytes, main.bounded })
    end
  end)

  it("refuses a hint that is malformed or matches nothing", function()
    local program <close> = assert(rea.open(binary))
    for text, cause in pairs {
      ["recursion wlak 3"] = "no function is named 'wlak'; the nearest names: walk; if it was inlined, only "
        .. "debug information can tell",
      ["recursion leaf 3"] = "leaf is on no cycle",
      ["recursion walk 5000M"] = "5000M is not between 0 and 4294967295",
      ["recursion walk 1,5"] = "'1,5' is not a number such as 4096, 0x1000 or 1.5 KB",
      ["alloca walk 8"] = "walk has no alloca",
      ["calls walk -> big"] = "walk has no open call",
      ["calls dispatch big"] = "expected 'calls FUNCTION -> TARGET, ...'",
      ["import leaf 8"] = "leaf is no import: a file defines it, so hint its depth",
      ["depth qsort 8"] = "no file defines qsort, so hint it as an import",
      ["depth big 2000"] = "big alone takes 2008 bytes",
      ["os.exit()"] = "'os.exit()' is no hint; expected calls, callback, recursion, alloca, import, depth, never, "
        .. "aborts, limit, interrupt or signal",
      ["c\0a\0"] = "this is not UTF-8 text; save the hints as UTF-8",
    } do
      assert.same({ nil, "h:2: " .. cause }, { program:stack { hints = "\n" .. text, hints_name = "h" } })
    end
  end)

  it("fails a limit when a root is over it or has no bound", function()
    assert.equal(0, select(3, helper.rea("stack", binary, "--from", "big", "--limit", "2008")))
    assert.equal(1, select(3, helper.rea("stack", binary, "--from", "big", "--limit", "2007")))
    assert.equal(1, select(3, helper.rea("stack", binary, "--from", "walk", "--limit", "1M")))
    assert.is_false(root("walk", "--limit", "1M", "--allow-unbounded").fails)
  end)

  it("does not pass a limit on a file with no functions", function()
    local object = helper.path("data.o")
    helper.sh { "gcc", "-c", helper.write("data.c", "int data = 1;"), "-o", object }
    assert.equal(1, select(3, helper.rea("stack", object, "--limit", "1M")))
  end)

  it("never makes a bound of an observed call", function()
    local program <close> = assert(rea.open(binary))
    program:add_call("dispatch", "big", { kind = "observed", site = program:find("dispatch"):open_calls()[1].site })
    local depth = program:stack():depth("dispatch")
    assert.same({ 32 + 2008, false, true }, { depth.bytes, depth.bounded, depth:path()[1].is_observed })
  end)
end)
