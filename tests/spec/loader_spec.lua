-- What the loader does to a program. Where the program can run here, the run says what is right.
local helper = require "support.helper"
local rea = require "rea"

local count = 0

-- Runs a script in a new folder that holds `files`, with $FAULTS set. Returns a function that gives paths in it.
local function build(files, script)
  count = count + 1
  local name = "case" .. count
  helper.sh { "mkdir", helper.path(name) }
  for file, text in pairs(files) do helper.write(name .. "/" .. file, text) end
  helper.sh(("set -e; cd %s; FAULTS=%s; %s"):format(helper.quote(helper.path(name)),
    helper.quote(helper.root .. "/tests/faults"), script))
  return function(file) return helper.path(name .. "/" .. file) end
end

local function root_of(...) return helper.json("stack", "--from", "root", ...).roots[1] end

-- The bound of `root`, which must cover what the program prints.
local function assert_covers(program, ...)
  local root, used = root_of("--libs", program, ...), assert(tonumber(helper.sh { program }))
  assert.same({}, root.reasons)
  assert.is_true(root.depth >= used, ("%d against %d"):format(root.depth, used))
  return root, used
end

local function callees_of(path, name)
  local program <close> = assert(rea.open(path))
  local names = {}
  for _, callee in ipairs(assert(program:find(name)):callees()) do names[#names + 1] = callee.name end
  table.sort(names)
  return names
end

local function modules_of(path, options)
  local program <close> = assert(rea.open(path, options or { libs = true }))
  local names = {}
  for _, module in ipairs(program:modules()) do names[#names + 1] = module.name end
  return names
end

local function patched(path, from, to)
  local bytes = helper.read(path)
  local at = assert(bytes:find(from, 1, true))
  return helper.write("patched", bytes:sub(1, at - 1) .. to .. bytes:sub(at + #to))
end

local work = '#include "frames.h"\nF(work, BYTES)\n'
local user = "int work(int); int root(int x) { return work(x) + 1; }"
local library = "gcc -O2 -I$FAULTS -fPIC -shared "
local program = "gcc -O2 -I$FAULTS $FAULTS/paint.c -L. -Wl,-rpath,'$ORIGIN' -o program "

describe("lazy binding", function()
  local small = library .. "-DBYTES=16 work.c -o libwork.so; "

  it("is counted at the call, and not with -z now", function()
    local file = build({ ["work.c"] = work, ["user.c"] = user },
      small .. program .. "user.c -lwork -Wl,-z,now; mv program now; " .. program .. "user.c -lwork -Wl,-z,lazy")
    assert.is_true(assert_covers(file "program").path[1].lazy_binding)
    assert.is_true(assert_covers(file "now").depth < 200)
    assert.matches("lazy binding", helper.rea("stack", "--libs", file "program", "--from", "root"))
  end)

  it("is counted when only a library is lazy", function()
    local file = build({ ["work.c"] = work, ["user.c"] = user },
      small .. library .. "user.c -L. -lwork -Wl,-z,lazy,-rpath,'$ORIGIN' -o libuser.so; "
      .. program .. "-luser -Wl,-z,now")
    assert.is_true(assert_covers(file "program").path[1].lazy_binding)
  end)

  it("is counted where a program's stub stands for the function's address", function()
    local file = build({ ["work.c"] = work, ["user.c"] = user,
      ["taker.c"] = "int work(int); void *taker(void) { return work; }" },
      small .. library .. "-fno-plt user.c -L. -lwork -Wl,-z,now -o libuser.so; "
      .. program .. "-fno-pic -no-pie taker.c -luser -lwork -Wl,-z,lazy")
    assert_covers(file "program")
    local bound = helper.json("stack", "--libs", file "program", "--from", "libuser.so:root").roots[1]
    assert.is_true(bound.path[1].lazy_binding)
  end)

  it("includes the resolver of an IFUNC", function()
    local file = build({ ["user.c"] = user, ["work.c"] = [[
      #include "frames.h"
      static F(chosen, 16)
      static F(probe, 9000)
      static void *pick(void) { probe(1); return chosen; }
      int work(int) __attribute__((ifunc("pick")));]] },
      library .. "work.c -o libwork.so; " .. program .. "user.c -lwork -Wl,-z,lazy")
    assert.is_true(select(2, assert_covers(file "program")) > 9000)
  end)

  it("is counted on i386", function()
    local file = build({ ["work.c"] = work, ["user.c"] = user .. [[

      #include <stdio.h>
      int main(void) {
          volatile char *top, *lowest;
          __asm__("mov %%esp, %0" : "=r"(top));
          for (lowest = top; lowest > top - 8192;) *--lowest = 0x5a;
          int (*volatile call)(int) = root;
          call(1);
          while (*lowest == 0x5a) lowest++;
          printf("%d\n", (int)(top - lowest));
      }]] }, library .. "-m32 -DBYTES=16 work.c -o libwork.so; "
      .. "gcc -m32 -O2 user.c -L. -lwork -Wl,-z,lazy,-rpath,'$ORIGIN' -o program")
    assert.is_true(select(2, assert_covers(file "program")) > 200)
  end)

  it("has no bound under an audit library", function()
    local file = build({ ["work.c"] = work, ["user.c"] = user },
      small .. program .. "user.c -lwork -Wl,--audit,libspy.so")
    assert.matches("audit library", root_of("--libs", file "program").reasons[1].text)
  end)
end)

describe("the search for libraries", function()
  local sources = { ["work.c"] = work, ["user.c"] = user }
  local both = library .. "-DBYTES=16 work.c -o libwork.so; " .. library .. "-DBYTES=4000 work.c -o big.so; "
  local plain = "gcc -fPIC -shared -nostdlib user.c -L. -lwork -o user.so"

  for _, folder in ipairs { "glibc-hwcaps/x86-64-v3", "tls/haswell/x86_64", "x86_64" } do
    it("doubts a library that has another build in " .. folder .. ", until one is named", function()
      local file = build(sources, both .. program .. "user.c -lwork -Wl,-z,now; mkdir -p " .. folder
        .. "; mv big.so " .. folder .. "/libwork.so")
      assert.matches(folder, root_of("--libs", file "program").reasons[1].text, 1, true)
      assert.is_true(assert_covers(file "program", file(folder .. "/libwork.so")).depth > 4000)
    end)
  end

  it("takes an auxiliary library first, and does without it", function()
    local file = build(sources, both .. library .. "-DBYTES=16 work.c -Wl,-f,big.so,-rpath,'$ORIGIN' -o libwork.so; "
      .. program .. "user.c -lwork -Wl,-z,now")
    assert.is_true(assert_covers(file "program").depth > 4000)
    assert.matches("filter for big.so", root_of(file "program", file "libwork.so").reasons[1].text)
    os.remove(file "big.so")
    assert.is_true(assert_covers(file "program").depth < 200)
  end)

  it("reads every pattern of an include, and the libraries that are always loaded", function()
    local file = build(sources, both .. plain .. [[; mkdir -p root/etc/a root/etc/b 'root/my libs'
      echo 'include a/*.conf /etc/b/*.conf # both' >root/etc/ld.so.conf; echo 'include more' >root/etc/b/1.conf
      echo '/my libs ' >root/etc/b/more; echo '/big.so # first' >root/etc/ld.so.preload
      gcc -nostdlib -e root user.c -L. -lwork -o program; mv libwork.so 'root/my libs'; mv big.so root]])
    local options = { libs = true, root = file "root" }
    assert.same({ file "user.so", file "root/my libs/libwork.so" }, modules_of(file "user.so", options))
    assert.equal(file "root/big.so", modules_of(file "program", options)[2])
  end)

  it("takes the loader that the program names", function()
    local file = build({ ["main.c"] = "int main(void) { return 0; }" },
      'cp /lib64/ld-linux-x86-64.so.2 own.so; gcc main.c -Wl,--dynamic-linker="$PWD/own.so" -o program; ./program')
    local names = modules_of(file "program")
    assert.same({ 3, file "own.so" }, { #names, names[3] })
  end)

  it("follows musl: its loader is the C library, and it binds at once", function()
    local file = build(sources, "musl-" .. library .. "-DBYTES=16 work.c -o libwork.so; musl-" .. program
      .. "user.c -lwork -Wl,-z,lazy")
    assert.same({ file "program", file "libwork.so", "/lib/ld-musl-x86_64.so.1" }, modules_of(file "program"))
    assert.is_true(assert_covers(file "program").depth < 200)
  end)

  it("reads musl's path file, and not ld.so.conf", function()
    local file = build(sources, both .. [[mkdir -p root/etc root/opt root/lib
      gcc -nostdlib -e root user.c -L. -lwork -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1 -o program
      printf '/nowhere:/none\n/opt\n' >root/etc/ld-musl-x86_64.path; echo /lib >root/etc/ld.so.conf
      cp libwork.so root/opt; cp libwork.so root/lib]])
    assert.equal(file "root/opt/libwork.so", modules_of(file "program", { libs = true, root = file "root" })[2])
  end)
end)

describe("a library's constant table", function()
  local source = [[
    #include "frames.h"
    static F(small, 16)
    const struct { int (*run)(int); } table = {small};
    int root(int x) { return table.run(x) + 1; }]]

  it("stays proven when the program only has a copy of it", function()
    local file = build({ ["plain.c"] = source,
      ["user.c"] = "extern void *const table; void *first(void) { return table; }" },
      library .. "-O0 plain.c -Wl,-z,now -o libtable.so; " .. program .. "user.c -ltable -Wl,-z,now")
    assert_covers(file "program")
  end)
end)

describe("relocations", function()
  local source = [[
    int other(int);
    #define F(n) static int f##n(int x) { return other(x) + n; }
    F(1) F(2) F(3) F(4)
    __attribute__((used)) static int (*const table[100])(int) = {f1, f2, f3, f4, other, [70] = f2, f1, [99] = other};
    int entry(unsigned n) { return table[n & 3](n) + other(n); }]]

  for _, bits in ipairs { "-m64", "-m32" } do
    it("give the same memory however they are packed, with " .. bits, function()
      local function graph(flags)
        local path = helper.compile("packed.c", source, "clang-19 -O1 -fPIC -fno-plt " .. bits .. " " .. flags)
        local opened <close> = assert(rea.open(path))
        local lines = {}
        for _, f in ipairs(opened:functions()) do
          lines[#lines + 1] = ("%s calls %d, is taken %d"):format(f.name, #f:callees(), #f:references())
        end
        table.sort(lines)
        return lines
      end
      local link = "-shared -nostdlib --ld-path=ld.lld -Wl,--pack-dyn-relocs="
      local expected = graph(link .. "none")
      for _, packing in ipairs { "android", "relr", "android+relr", "android+relr,--use-android-relr-tags" } do
        assert.same(expected, graph(link .. packing))
      end
      assert.same(graph("-c"), graph("-c -Wa,--crel,--allow-experimental-crel"))
    end)
  end

  it("that rea does not know leave no bound", function()
    local file = build({ ["leaf.c"] = "int n; int root(void) { return n; }" },
      "gcc -O2 -fPIC -shared -nostdlib leaf.c -Wl,-z,now -o leaf.so; gcc -O2 -c leaf.c")
    local function doubt(path, from, to) return root_of(patched(path, from, to)).reasons[1].text end
    assert.is_true(root_of(file "leaf.so").bounded and root_of(file "leaf.o").bounded)
    assert.matches("type 99", doubt(file "leaf.so", ("<I4I4i8"):pack(6, 1, 0), "\99"))
    assert.matches("tag 0x60000123", doubt(file "leaf.so", ("<I8I8"):pack(9, 24), ("<I8"):pack(0x60000123)))
    assert.matches("type 99", doubt(file "leaf.o", ("<I4I4i8"):pack(2, 4, -4), "\99"))
    assert.matches("rela.text holds", doubt(file "leaf.o", ("<I4I8"):pack(4, 0x40), ("<I4"):pack(0x60000123)))
  end)
end)

describe("a file from a custom linker script", function()
  local source = [[
    #include "frames.h"
    static F(first, 100) static F(second, 2000)
    int (*const table[])(int) = {first, second};
    __attribute__((weak)) int hook(int);
    int (*const hooks[])(int) = {hook};
    int root(int x) { int (*const *volatile pointer)(int) = table; return pointer[x & 1](x) + 1; }]]
  local script = "ENTRY(root) PHDRS { all PT_LOAD; } SECTIONS { . = 0x10000; %s }"
  local layouts = {
    ["no PT_DYNAMIC"] = { "-fPIC -shared", ".text : { *(.text*) } :all" },
    ["no dynamic section"] = { "-fPIC -static-pie -fuse-ld=lld",
      "/DISCARD/ : { *(.dynamic) } .text : { *(.text*) } :all" },
    ["its tables in its code"] = { "-fno-pic -static", ".text : { *(.text*) *(.rodata*) } :all" },
  }
  for name, layout in pairs(layouts) do
    it("keeps its pointers with " .. name, function()
      local file = build({ ["a.c"] = source, ["a.ld"] = script:format(layout[2]) },
        "gcc -O2 -I$FAULTS -nostdlib -Wl,--build-id=none -T a.ld a.c -o a " .. layout[1])
      assert.falsy(helper.sh { "readelf", "-lW", file "a" }:find("DYNAMIC "))
      local opened <close> = assert(rea.open(file "a"))
      assert.truthy(opened:path("root", "second").reach)
      assert.truthy(opened:reachable()[opened:find("second")])
    end)
  end
end)

describe("a Windows file", function()
  local clang = "clang --target=x86_64-pc-windows-msvc -O1 -c "
  local link = "lld-link -entry:start -subsystem:console -debug:symtab "

  for _, machine in ipairs { "x86_64", "i686" } do
    it("from MinGW for " .. machine .. " shows delay imports and pseudo-relocations when stripped", function()
      local file = build({ ["late.def"] = "LIBRARY late.dll\nEXPORTS\nlate\n",
        ["auto.def"] = "LIBRARY auto.dll\nEXPORTS\nadd DATA\nhooks DATA\n", ["a.c"] = [[
          int late(int), add(int); extern int (*hooks[4])(int);
          __declspec(dllexport) int delayed(int n) { return late(n) + 1; }
          __declspec(dllexport) int patched(int n) { return add(n) + 1; }
          __declspec(dllexport) int hooked(int n) { return hooks[0](n) + hooks[2](n); }
          int main(void) { return 0; }]] },
        ("T=%s-w64-mingw32; $T-dlltool -d late.def -y late.a; $T-dlltool -d auto.def -l auto.a"):format(machine)
        .. "; $T-gcc -O2 -s a.c late.a auto.a -o a.exe")
      assert.same({ "add" }, callees_of(file "a.exe", "patched"))
      assert.same({}, callees_of(file "a.exe", "hooked"))
      assert.equal("late", callees_of(file "a.exe", "delayed")[1])
      local opened <close> = assert(rea.open(file "a.exe"))
      assert.equal("proven", opened:path("delayed", "LoadLibraryA").reach)
    end)
  end

  it("binds an API set in any case, but not to a DLL of the program's own", function()
    local file = build({ ["set.def"] = "LIBRARY API-MS-WIN-Core-x-l1-1-0.dll\nEXPORTS\nwork\n",
      ["host.c"] = "__declspec(dllexport) int work(void) { return 1; } __declspec(dllexport) void own(void) {}",
      ["a.c"] = "int work(void); int start(void) { return work() + 1; }",
      ["b.c"] = "void own(void); void other(void) { own(); }" },
      clang .. "host.c a.c b.c; lld-link -dll -noentry host.o; llvm-dlltool -m i386:x86-64 -d set.def -l set.lib; "
      .. link .. "a.o set.lib; " .. link .. "b.o a.o set.lib host.lib")
    local function is_bound(name)
      return helper.json("stack", file(name), file "host.dll", "--from", "start").roots[1].bounded
    end
    assert.same({ true, false }, { is_bound "a.exe", is_bound "b.exe" })
  end)

  it("is seen through the thunks of an incremental link", function()
    local file = build({ ["a.s"] = [[
      .globl start
      .fill 5, 1, 0xcc
      start: .byte 0xe9; .long outer - . - 4
      .Linner: .byte 0xe9; .long inner - . - 4
      .fill 33, 1, 0xcc
      outer: sub $40, %rsp; call .Linner; call *table(%rip); add $40, %rsp; ret
      inner: sub $100, %rsp; add $100, %rsp; ret
      .section .rdata, "dr"
      table: .quad .Linner]] }, clang .. "a.s; " .. link .. "a.o")
    local names = {}
    for i, f in ipairs(helper.json("frames", file "a.exe").functions) do names[i] = f.name end
    assert.same({ "outer", "inner" }, names)
    assert.same({ "inner" }, callees_of(file "a.exe", "outer"))
  end)

  it("has no red zone at a call that Control Flow Guard checks", function()
    local file = build({ ["a.c"] = "int start(int (*f)(void)) { return f() + 1; }", ["guard.s"] = [[
      .globl __guard_dispatch_icall_fptr
      dispatch: jmp *%rax
      .section .rdata, "dr"
      __guard_dispatch_icall_fptr: .quad dispatch]] },
      clang .. "-Xclang -cfguard a.c; " .. clang .. "guard.s; " .. link .. "a.o guard.o")
    local opened <close> = assert(rea.open(file "a.exe"))
    assert.same({ 0, 1 }, { opened:find("start").red_zone, #opened:find("start"):open_calls() })
  end)

  it("for ARM64EC is refused by name", function()
    local file = build({ ["a.c"] = "int start(void) { return 0; }", ["hybrid.c"] =
      "const struct { unsigned size; char before[196]; const void *code_map; } _load_config_used = {208, {0}, \"\"};" },
      "clang-19 --target=arm64ec-pc-windows-msvc -c a.c -o ec.o; " .. clang .. "a.c hybrid.c; "
      .. link .. "a.o hybrid.o")
    for _, name in ipairs { "ec.o", "a.exe" } do
      local _, messages, status = helper.rea("frames", file(name))
      assert.matches("ARM64EC", messages)
      assert.equal(2, status)
    end
  end)
end)

describe("a kernel module", function()
  it("has no bound where the kernel patches a call in", function()
    local file = build({ ["a.s"] = [[
      .macro function name; .globl \name; .type \name, @function; \name:
      .endm
      function root; .Lplace: .fill 5, 1, 0x90; ret
      function caller; call __SCT__tick; ret
      function plain; ret
      .section .static_call.text, "ax"; function __SCT__tick; jmp plain
      .section .altinstr_replacement, "ax"; .Lnew: call plain
      .section .altinstructions, "a"; .long .Lplace - ., .Lnew - .; .word 0; .byte 5, 5
    ]] }, "gcc -c a.s")
    local roots = helper.json("stack", file "a.o", "--from", "root", "--from", "caller", "--from", "plain").roots
    assert.matches("patch a call", roots[1].reasons[1].text)
    assert.matches("static call", roots[2].reasons[1].text)
    assert.is_true(roots[3].bounded)
  end)
end)
