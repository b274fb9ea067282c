-- Strings, arguments, switches, listings and system calls, held to the source, to binutils and to real runs.

local helper = require "support.helper"
local rea = require "rea"

local builds = { "gcc -O0", "gcc -O2", "gcc -Os -fno-pie -no-pie", "clang -O0", "clang -O2", "gcc -m32 -O0",
  "gcc -m32 -O2", "gcc -m32 -O2 -fno-pie -no-pie", "clang -m32 -O0", "clang -m32 -O2",
  "x86_64-w64-mingw32-gcc -O2", "i686-w64-mingw32-gcc -O2" }

local source = [[
#include <stdio.h>
#include <stdlib.h>
#define KEEP __attribute__((noinline, used))
volatile long seen;
volatile int zero;
const unsigned short wide[] = u"wide \u0436\u0443\u043a \U0001F41B text";
const char *volatile held = "held by a pointer";
KEEP void take(long id, const char *text) { seen = printf("%ld %s\n", id, text); }
KEEP void many(long a, long b, long c, long d, long e, long f, const char *g, long h) {
    seen = a + b + c + d + e + f + *g + h;
}
KEEP void mark(int x) { seen = x; }
KEEP void change(const char **p) { *p = zero ? "never" : "changed"; }
KEEP void plain(int x) { take(1, "plain"); seen = x; }
KEEP void either(int x) { take(2, x & 1 ? "odd" : "even"); seen = x; }
KEEP void later(int x) {
    const char *p = "first";
    if (x == 1) { mark(1); p = "second"; }
    if (x == 2) { mark(2); p = "third"; }
    mark(0);
    take(3, p);
    seen = x;
}
KEEP void escaped(int x) { const char *p = "before"; change(&p); take(4, p); seen = x; }
KEEP void passed(int x, const char *p) { take(5, x ? "own" : p); seen = x; }
KEEP void stepped(int x) { for (const char *p = "abc"; *p; p++) take(6, p); seen = x; }
KEEP void indexed(int x) { const char *volatile a[2] = {"kept", "kept"}; a[x & 1] = held; take(7, a[0]); seen = x; }
KEEP void tail(void) { take(8, "tail"); }
KEEP void wider(void) { many(1, 2, 3, 4, 5, 6, "seventh", 8192); seen = wide[zero]; }
#ifdef __i386__
KEEP __attribute__((fastcall)) void fast(int a, int b, int c) { seen = a * b + c; }
KEEP __attribute__((stdcall)) void standard(int a, int b, int c) { seen = a * b + c; }
KEEP __attribute__((thiscall)) void method(int *a, int b, int c) { seen = (int)a * b + c; }
KEEP __attribute__((regparm(3))) void kernel(int a, int b, int c) { seen = a * b + c; }
KEEP void conventions(void) {
    fast(11, 12, 13); standard(11, 12, 13); method((int *)11, 12, 13); kernel(11, 12, 13); seen = 0;
}
#endif
#define CASE(n) case n: mark(1000 + n); seen += n; break;
KEEP void biased(int x) { switch (x) { CASE(-3) CASE(-1) CASE(0) CASE(2) CASE(3) CASE(5) CASE(6) default: mark(7); } }
KEEP void letters(unsigned char x) {
    switch (x) { CASE('a') CASE('b') CASE('d') CASE('e') CASE('g') CASE('h') default: mark(7); }
}
int main(int count, char **words) {
    for (int x = zero; x < 4; x++)
        plain(x), either(x), later(x), escaped(x), passed(x, held), stepped(x), indexed(x), tail();
    return getenv("VARIABLE") != words[count];
}
]]

local paths = {}
local function open(build)
  paths[build] = paths[build] or helper.compile(("inspect%s.c"):format(build:gsub("%W", "")), source, build)
  return assert(rea.open(paths[build] .. (build:find "mingw" and ".exe" or "")))
end

local function argument_in(program, caller, callee, n)
  local found = {}
  for _, call in ipairs(program:find(caller):calls()) do
    local constants = call.to.name == callee and call:argument(n)
    if constants and #constants == 0 then return {} end
    for _, constant in ipairs(constants or {}) do found[constant.text or constant.value] = true end
  end
  return found
end

for _, build in ipairs(builds) do
  describe("a build by " .. build, function()
    it("gives the constant arguments of calls", function()
      local program <close> = open(build)
      assert.same({ plain = true }, argument_in(program, "plain", "take", 2))
      assert.same({ odd = true, even = true }, argument_in(program, "either", "take", 2))
      assert.same({ first = true, second = true, third = true }, argument_in(program, "later", "take", 2))
      assert.same({ tail = true }, argument_in(program, "tail", "take", 2))
      assert.same({ VARIABLE = true }, argument_in(program, "main", "getenv", 1))
      for n, value in ipairs { 1, 2, 3, 4, 5, 6, "seventh", 8192 } do
        assert.same({ [value] = true }, argument_in(program, "wider", "many", n))
      end
      for _, callee in ipairs(program:modules()[1].bits == 32 and { "fast", "standard", "method", "kernel" } or {}) do
        for n = 1, 3 do assert.same({ [10 + n] = true }, argument_in(program, "conventions", callee, n), callee) end
      end
    end)

    if not build:find "mingw" then
      it("leaves out no argument that a run passes", function()
        local program <close> = open(build)
        local callers = { "plain", "either", "later", "escaped", "passed", "stepped", "indexed", "tail" }
        local count = 0
        for id, text in helper.sh { paths[build] }:gmatch "(%d+) ([^\n]*)" do
          local found = argument_in(program, callers[tonumber(id)], "take", 2)
          assert(found[text] or not next(found), text)
          count = count + 1
        end
        assert.equal(40, count)
      end)
    end

    it("gives the cases of a switch", function()
      local program <close> = open(build)
      for name, expected in pairs { biased = { -3, -1, 0, 2, 3, 5, 6 }, letters = { ("abdegh"):byte(1, -1) } } do
        local f, values = program:find(name), {}
        local function marks(address, number)
          for _ = 1, 3 do
            local instruction = f:instruction_at(address)
            if instruction:operand(#instruction.operands).value == number then return true end
            address = address + instruction.length
          end
        end
        local switch = assert(f:switches()[1], name)
        for i, case in ipairs(switch.cases) do
          values[i] = case.value
          assert(marks(case.target, 1000 + case.value), case.value)
        end
        assert.same(expected, values)
        assert(marks(switch.default, 7))
      end
    end)

    it("lists strings with their users, and shows them and names in a listing", function()
      local program <close> = open(build)
      local found = program:strings("wide")
      assert.equal("wide жук 🐛 text", found[1].text)
      assert.equal("utf-16", found[1].encoding)
      assert.same({ program:find("wider") }, found[1]:functions())
      assert.same({ program:find("later") }, program:strings("second")[1]:functions())
      assert.truthy(helper.by("name", program:strings("held by")[1]:functions()).indexed)
      assert.matches('; "%%ld %%s\\n"\n', program:find("take"):listing())
      assert.matches("[ %[]getenv%]?\n", program:find("main"):listing())
      assert.matches("\ncase %-3:\n", program:find("biased"):listing())
    end)
  end)
end

describe("inspecting", function()
  it("finds every string that binutils finds in .rodata", function()
    local program <close> = assert(rea.open("/usr/bin/lua5.4"))
    local texts, count = {}, 0
    for _, string in ipairs(program:strings()) do texts[#texts + 1] = string.text end
    local all = table.concat(texts, "\0")
    helper.sh { "objcopy", "-O", "binary", "-j", ".rodata", "/usr/bin/lua5.4", helper.path "rodata" }
    for line in helper.sh { "strings", helper.path "rodata" }:gmatch "[^\n]+" do
      assert(all:find(line, 1, true), line)
      count = count + 1
    end
    assert(count > 300)
  end)

  it("demangles callees, and finds an import by the address of its stub", function()
    local path = helper.compile("new.cc", "int *make() { return new int(3); } int main() {}", "g++ -O1")
    local program <close> = assert(rea.open(path))
    assert.matches(" 16  call operator new%(unsigned long%)\n", program:find("make"):listing())
    local stub = helper.sh { "objdump", "-d", path }:match "(%x+) <_Znwm@plt>:"
    assert.equal("_Znwm", program:find("0x" .. stub).name)
    assert.equal("_Znwm", program:function_at(tonumber(stub, 16)).name)
    assert.equal("", program:find("_Znwm"):listing())
  end)

  it("keeps the controls of a string off the terminal", function()
    local path = helper.compile("escape.c",
      'int puts(const char *); int main(void) { return puts("\\33[2J\\"x"); }', "gcc")
    local program <close> = assert(rea.open(path))
    assert.truthy(program:find("main"):listing():find('; "\\x1b[2J\\"x"', 1, true))
  end)

  it("gives operands as values", function()
    local move = rea.decode("\x64\x48\x8b\x44\xcb\xf8")
    assert.same({ kind = "register", name = "rax", size = 8 }, move:operand(1))
    assert.same({ kind = "memory", segment = "fs", base = "rbx", index = "rcx", scale = 8, value = -8, size = 8 },
      move:operand(2))
    assert.is_nil(move:operand(3))
    assert.equal(0x1017, rea.decode("\x48\x8d\x05\x10\0\0\0", 0x1000):operand(2).value)
    assert.equal(0x1000, rea.decode("\xeb\xfe", 0x1000):operand(1).value)
    assert.equal("zmm2", rea.decode("\x62\xf1\x6c\x49\x58\xcb"):operand(2).name)
  end)
end)

local function script(name, ...) return (helper.rea("run", "scripts/" .. name .. ".lua", ...)) end

describe("system calls", function()
  for _, flag in ipairs { "-m64", "-m32" } do
    it("have the names of the kernel's headers with " .. flag, function()
      local lines, expected = { "int main(void) {" }, {}
      local macros = helper.sh("echo '#include <asm/unistd.h>' | gcc -E -dM - " .. flag)
      for name, number in macros:gmatch "#define __NR_([%w_]+) (%d+)" do
        if tonumber(number) <= 467 then
          expected[#expected + 1] = name
          lines[#lines + 1] = ('{ int n = %d; __asm__ volatile("%s" : "+a"(n)); }'):format(number,
            flag == "-m64" and "syscall" or "int $0x80")
        end
      end
      local program <close> =
        assert(rea.open(helper.compile("all" .. flag .. ".c", table.concat(lines, "\n") .. "}", "gcc " .. flag)))
      local names = {}
      for i, call in ipairs(program:system_calls()) do names[i] = call.name end
      assert(#expected > 300)
      assert.same(expected, names)
    end)
  end

  it("are followed through wrappers, and unknown where the number is", function()
    local path = helper.compile("wrapped.c", [[
      long syscall(long, ...);
      __attribute__((noinline)) long outer(int unused, long n) { return syscall(n) + unused; }
      long known(int x) { return outer(x, x ? 39 : 102) + 1; }
      long unknown(long *n) { return outer(0, *n) + 1; }
      int main(void) {}]], "gcc -O2")
    local program <close> = assert(rea.open(path))
    local rows = {}
    for i, call in ipairs(program:system_calls()) do
      rows[i] = call.fn.name .. " " .. (call.name or tostring(call.is_forwarded))
    end
    assert.equal("outer true", rows[1])
    assert.equal("unknown false", rows[#rows])
    assert(rows[2] == "known false" or rows[2] == "known getpid" and rows[3] == "known getuid")
  end)

  for _, command in ipairs { { "ls", "-l", "/usr" }, { "gzip", "-c", "README.md" }, { "sort", "README.md" },
    { "lua5.4", "-e", "io.tmpfile():write(os.time(), os.clock())" }, { "tar", "-cf", helper.path "a.tar", "docs" } } do
    it("of " .. command[1] .. " hold all that strace sees", function()
      local log = helper.path "strace.log"
      helper.sh { "strace", "-o", log, table.unpack(command) }
      local listed, count = "\n" .. script("system_calls", helper.which(command[1])), 0
      -- The first line is the execve that starts it.
      for name in helper.read(log):gmatch "\n([%w_]+)%(" do
        assert(listed:find("\n" .. name .. " ", 1, true), name)
        count = count + 1
      end
      assert(count > 20)
      -- The others call dlsym, which may give them any function.
      if command[1] == "gzip" then assert.not_matches("\nreboot ", listed) end
    end)
  end
end)

describe("the scripts", function()
  it("list what is passed to getenv, and each format", function()
    open "gcc -O2":close()
    assert.matches('^0x%x+  main  "VARIABLE"\n$', script("arguments", "getenv", paths["gcc -O2"]))
    assert.matches("^0x%x+  wider  0x2000\n$", script("arguments", "many:8", paths["gcc -O2"]))
    assert.matches('^0x%x+  take  printf  "%%ld %%s\\x0a"\n$', script("format_strings", paths["gcc -O2"]))
  end)
end)
