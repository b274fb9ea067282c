-- Cases, arguments, users of strings, system calls and locals where the plain reading of the code is wrong.

local helper = require "support.helper"
local rea = require "rea"

local function open(name, source, build) return assert(rea.open(helper.compile(name, source, build))) end
local function script(name, ...) return helper.rea("run", "scripts/" .. name .. ".lua", ...) end

describe("the value of a case", function()
  local switches = {
    high = { "unsigned char", 200, 1 },
    wide = { "unsigned short", 40000, 1 },
    around = { "signed char", -3, 1 },
    below = { "signed char", -20, 1 },
    far_below = { "short", -30000, 1 },
    large = { "long long", 1 << 32, 1 },
    spaced = { "int", 100, 16 },
  }
  local lines = { "void mark(int);" }
  for name, switch in pairs(switches) do
    lines[#lines + 1] = ("void %s(%s x) { switch (x) {"):format(name, switch[1])
    for i = 0, 6 do
      lines[#lines + 1] = ('case %d: mark(%d); __asm__("# %d"); break;'):format(switch[2] + i * switch[3], i, i)
    end
    lines[#lines + 1] = "} }"
  end
  for i, build in ipairs { "gcc -O0", "gcc -O2", "clang -O2", "clang -O2 -mbmi2" } do
    it("is the source's, from " .. build, function()
      local program <close> = open(("cases%d.c"):format(i), table.concat(lines, "\n"), build .. " -c")
      for name, switch in pairs(switches) do
        -- gcc compares cases that lie so far apart.
        if name ~= "spaced" or build:find "clang" then
          local cases = program:find(name):switches()[1].cases
          assert.equal(7, #cases, name)
          for k, case in ipairs(cases) do
            assert.equal(switch[2] + (k - 1) * switch[3], switch[2] < 0 and case.signed_value or case.value, name)
          end
        end
      end
    end)
  end
end)

describe("a program with tables and odd strings", function()
  local source = [[
    #include <stdio.h>
    #include <stdlib.h>
    static const struct { int id; const char *name; } table[] = {{1, "first entry"}, {2, "second entry"}};
    char changing[] = "may change %d";
    void look(int i) { puts(table[i].name); }
    void latin(void) { puts("caf\xe9 au lait"); }
    void sort(void *p) { qsort(p, 3, 4, (int (*)(const void *, const void *))puts); }
    void print(int i) { printf(changing, i); }
    int main(void) {}]]

  it("has the users of its strings, with no symbols for its data", function()
    local program <close> = open("users.c", source, "gcc -O2 -s -rdynamic")
    assert.same({ program:find("look") }, program:strings("second entry")[1]:functions())
    assert.same({ program:find("latin") }, program:strings("au lait")[1]:functions())
  end)

  it("has no constant for the address of an import", function()
    local program <close> = open("import.c", source, "gcc -O2")
    local call = program:find("sort"):calls()[1]
    assert.equal(4, call:argument(3)[1].value)
    assert.same({}, call:argument(4))
  end)

  it("shows no made-up address of an object, and no writable format as a constant", function()
    local path = helper.compile("unlinked.c", source, "gcc -O2 -c")
    local program <close> = assert(rea.open(path))
    assert.matches("lea rdi, %[%.rodata%.str1%.1[+x%x]*%]\n", program:find("latin"):listing())
    assert.matches('^0x%x%x?  print  "may change %%d" %(writable%)\n$', (script("arguments", "printf", path)))
    assert.matches("^0x%x%x?  print  printf  %?\n$", (script("format_strings", path)))
    assert.matches("not linked", (select(2, script("export_names", "ida", path))))
  end)
end)

it("a script with no arguments says how it is used", function()
  for _, name in ipairs { "arguments", "system_calls", "export_names" } do
    assert.matches("^rea: usage: " .. name, (select(2, script(name))))
  end
end)

it("i386's system calls are followed through eax and past the vDSO", function()
  local program <close> = open("vdso.s", [[
    .type enter, @function; enter: call *%gs:0x10; ret
    .type map, @function; map: mov $192, %eax; call enter; ret
    .type twice, @function; twice: mov $20, %edx; mov $64, %eax; call *%gs:0x10; mov %edx, %eax; call *%gs:0x10; ret
  ]], "gcc -m32 -c")
  local rows = {}
  for i, call in ipairs(program:system_calls()) do
    rows[i] = call.fn.name .. " " .. (call.name or tostring(call.is_forwarded))
  end
  assert.same({ "enter true", "map mmap2", "twice getppid", "twice getpid" }, rows)
end)

describe("a local", function()
  it("has the size that another unit gives its class, and not that of a namesake", function()
    local classes = "namespace a { struct K { K(); char x[400]; }; } namespace b { struct K { K(); char x[700]; }; }\n"
    local other = helper.compile("defines.cc", classes .. "a::K::K() {} b::K::K() {}", "clang++ -g -c")
    local program <close> = open("declares.cc", classes .. "int main() { b::K(); a::K k; b::K(); }",
      "clang++ -g " .. other)
    local row = program:find("main"):locals()[1]
    assert.same({ "k", 400 }, { row.name, row.bytes })
  end)

  it("is not called a spill where only lines are described", function()
    local program <close> = open("lines.c", "void use(void *); void f(void) { char a[1000]; use(a); }", "gcc -g1 -c")
    local rows = program:find("f"):locals()
    assert.equal("variables, spills and padding", rows[#rows].name)
  end)

  it("of no bytes takes no room", function()
    local program <close> = open("empty.c",
      "void use(void *); void f(void) { char a[1000], z[0]; struct {} e; use(a); use(z); use(&e); }", "gcc -g -c")
    local rows = program:find("f"):locals()
    assert.same({ "a", 1000, "return address" }, { rows[1].name, rows[1].bytes, rows[2].name })
  end)
end)

it("an inlined function with no symbol goes by its qualified name", function()
  local program <close> = open("scopes.cc", [[
    void use(int);
    namespace a { static void step() { use(1); } }
    namespace b { static void step() { use(2); } }
    namespace { struct Hidden { void run(); }; void Hidden::run() { use(3); } }
    extern "C" void first() { a::step(); }
    extern "C" void second() { b::step(); Hidden().run(); }]], "g++ -O2 -g -c")
  for name, hosts in pairs { ["a::step"] = "first", ["b::step"] = "second", step = "first second",
    ["Hidden::run"] = "second", ["(anonymous namespace)::Hidden::run"] = "second" } do
    local found = {}
    for i, call in ipairs(program:inlined(name)) do found[i] = call.host.name end
    table.sort(found)
    assert.equal(hosts, table.concat(found, " "), name)
  end
end)
