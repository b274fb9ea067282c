-- Ordinary odd files give the same answers as tidy ones.
local helper = require "support.helper"

local source = helper.write("odd.c", [[
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline))
KEEP static int fill(volatile char *buffer, int size) { while (size--) buffer[size] = 1; return *buffer; }
KEEP static int first(int x) { volatile char buffer[1000]; return fill(buffer, x) + buffer[1]; }
KEEP static int second(int x) { volatile char buffer[2000]; return fill(buffer, x) + buffer[1]; }
static int (*const table[])(int) = {first, second};
KEEP int choose(int kind, const char *text) {
    switch (kind) {
    case 0: return first(3) + 1;
    case 1: return (int)strlen(text) * 3;
    case 2: return table[*text & 1](4) + 2;
    case 3: return fill((char *)text, 2) - 5;
    case 4: abort();
    default: return 0;
    }
}
int main(int count, char **words) { return choose(count, words[0]) + 1; }
]])

local function link(name, flags)
  helper.sh(("gcc -O2 %s %s -o %s"):format(flags, helper.quote(source), helper.quote(helper.path(name))))
  return helper.path(name)
end

local function address_of(path, name)
  return ("0x%x"):format(tonumber(helper.sh { "nm", path }:match("(%x+) %a " .. name .. "\n"), 16))
end

-- The frame of `choose`, and those of its callees that belong to the program.
local function answer(path, named)
  local graph = helper.json("graph", path)
  local functions, frames = helper.by("id", graph.functions), {}
  local start, own, choose = address_of(named or path, "choose"), {}, nil
  for _, f in ipairs(graph.functions) do choose = f.address == start and f or choose end
  for _, name in ipairs { "fill", "first", "second" } do own[address_of(named or path, name .. "[%w.]*")] = name end
  for _, call in ipairs(graph.calls) do
    local callee = functions[call.to]
    if call.from == choose.id and own[callee.address] then frames[own[callee.address]] = callee.frame end
  end
  return { frame = choose.frame, kind = choose.kind, callees = frames }
end

describe("an ELF file", function()
  local tidy, expected

  setup(function()
    tidy = link("tidy", "")
    expected = answer(tidy)
    assert.is_true(expected.callees.second > expected.callees.first and expected.callees.fill == 8)
  end)

  for _, flags in ipairs { "-no-pie", "-static", "-static-pie", "-Wl,-z,pack-relative-relocs", "-Wl,--emit-relocs",
    "-Wl,-z,noseparate-code", "-fno-plt -Wl,-z,now", "-fuse-ld=lld", "-fuse-ld=gold", "-fuse-ld=mold", "-g -gz" } do
    it(("linked with %s gives the same, also without section headers"):format(flags), function()
      local linker = flags:match("use%-ld=(%a+)")
      if linker and not helper.which("ld." .. linker) then return pending(linker .. " is not installed") end
      local path = link("odd", flags)
      assert.same(expected, answer(path))
      local bytes = helper.read(path)
      assert.same(expected, answer(helper.write("bare", bytes:sub(1, 40) .. ("\0"):rep(8) .. bytes:sub(49)), path))
    end)
  end

  it("has constant tables without RELRO", function() assert.same(expected, answer(link("open", "-Wl,-z,norelro"))) end)

  it("may have any name", function()
    assert.same(expected, answer(helper.write("dé jà 'vu' (1) %s\\.o", helper.read(tidy)), tidy))
  end)

  it("may come through a pipe", function()
    local piped = helper.sh(("cat %s | %s frames /dev/stdin"):format(helper.quote(tidy), helper.quote(helper.command)))
    assert.equal(helper.rea("frames", tidy), piped)
  end)
end)

local function names_in(...)
  local names = {}
  for _, f in ipairs(helper.json("frames", ...).functions) do names[f.name] = f.module:match("[^/]*$") end
  return names
end

local function assert_refused(message, ...)
  local _, messages, status = helper.rea("frames", ...)
  assert.matches(message, messages, 1, true)
  assert.equal(2, status)
end

local function in_scratch(script) helper.sh(("set -e; cd %s; %s"):format(helper.quote(helper.path("")), script)) end

describe("several files", function()
  local file = helper.path

  setup(function()
    helper.write("left.c", "static int twin(void) { return 1; } int right(); int left() { return twin() + right(); }")
    helper.write("right.c", "static int twin(void) { return 2; } int right(void) { return twin(); }")
    in_scratch("mkdir l r; gcc -fPIC -c left.c -o l/x.o; gcc -fPIC -c right.c -o r/x.o; ar qc twins.a l/x.o r/x.o")
  end)

  it("tell members of one name apart", function()
    local _, messages = helper.rea("stack", file "twins.a", "--from", "twin")
    assert.matches("twins.a(x.o):twin at 0x0, twins.a(x.o#2):twin at 0x0", messages, 1, true)
    assert.equal(0, select(3, helper.rea("path", file "twins.a", "--from", "right", "--to", "x.o#2:twin")))
    assert.equal(1, select(3, helper.rea("path", file "twins.a", "--from", "right", "--to", "x.o:twin")))
  end)

  it("include an archive that a thin one lists, but not one that is a member", function()
    in_scratch("ar rcT thin.a twins.a; ar rcS outer.a twins.a")
    local names = names_in(file "thin.a")
    assert.same({ "thin.a(x.o)", "thin.a(x.o#2)" }, { names.left, names.right })
    assert_refused("an archive inside an archive", file "outer.a")
  end)

  it("get a warning when they cannot link", function()
    in_scratch("gcc -m32 -c right.c -o narrow.o")
    assert.matches("narrow.o: is for i386 ELF, and does not link with .*x.o, which is for x86%-64 ELF",
      (select(2, helper.rea("frames", file "l/x.o", file "narrow.o"))))
  end)

  it("need a root that is there", function() assert_refused("not a folder", "--root", file "nowhere", file "l/x.o") end)

  it("do not call a library missing that another one leads to", function()
    in_scratch([[gcc -shared r/x.o -o r/libright.so; gcc -shared l/x.o -Lr -lright -Wl,-rpath,'$ORIGIN/r' -o libleft.so
      gcc -shared -nostdlib -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. -Lr -lleft -lright -o top.so]])
    assert.matches("needs libright.so, which only another", (select(2, helper.rea("frames", "--libs", file "top.so"))))
  end)
end)

describe("a debug file", function()
  it("also names the functions of a file that is stripped in part", function()
    in_scratch([[gcc -O2 odd.c -o full; objcopy --only-keep-debug full full.debug
      objcopy -x --add-gnu-debuglink=full.debug full part1
      objcopy -S -K main --add-gnu-debuglink=full.debug full part2]])
    for _, name in ipairs { "part1", "part2" } do
      assert.equal(helper.rea("frames", helper.path("full")), (helper.rea("frames", helper.path(name))))
    end
  end)
end)

describe("--map", function()
  local file = helper.path

  setup(function()
    in_scratch([[gcc -g -O2 odd.c -o whole; strip whole -o stripped; gcc -s odd.c -o rebuilt
      objcopy --only-keep-debug whole whole.dbg; nm whole >nm1; nm -S whole >nm2; nm -l whole >nm3]])
  end)

  it("takes each form of nm's output and a debug file, and refuses those of another build", function()
    for _, name in ipairs { "nm1", "nm2", "nm3", "whole.dbg" } do
      local names = names_in(file "stripped", "--map", file(name))
      assert.truthy(names.choose and names.second, name)
      assert_refused("another build", file "rebuilt", "--map", file(name))
    end
  end)

  it("takes a PDB that lies elsewhere", function()
    helper.write("vector.c", "int __vectorcall scale(int x) { return 2 * x; } int start(void) { return scale(3); }")
    in_scratch([[clang --target=x86_64-pc-windows-msvc -c vector.c; mkdir store
      lld-link -entry:start -subsystem:console -debug -pdb:store/v.pdb vector.o -out:v.exe
      lld-link -entry:start -subsystem:console vector.o -out:plain.exe]])
    assert.is_nil(names_in(file "v.exe").scale)
    assert.truthy(names_in(file "v.exe", "--map", file "store/v.pdb").scale)
    assert_refused("another build", file "plain.exe", "--map", file "store/v.pdb")
    local cut = helper.write("cut.pdb", helper.read(file "store/v.pdb"):sub(1, 5000))
    assert_refused("cut off", file "v.exe", "--map", cut)
  end)
end)
