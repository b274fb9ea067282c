-- Lines, inlined calls and locals. The truth is llvm-symbolizer, and the sizes and lines in the source below.
local helper = require "support.helper"
local places = require "support.places"
local rea = require "rea"

local source = [[
void (*hook)(void *) = (void *)0x12345678;
int external(char *);
#define INLINE static inline __attribute__((always_inline))
#define KEEP __attribute__((noinline))
INLINE void inner(char *text) { hook(text); }
INLINE void slow_log(void) {
    char line[4096];
    external(line);
    inner(line);
}
struct big { int numbers[100]; };
KEEP int many(int a, int b, int c, int d, int e, int f, int g, int h) { hook(0); return a + b + c + d + e + f + g + h; }
KEEP int handle(int n) {
    if (n > 3) { struct big record; hook(&record); n += *record.numbers; } else slow_log();
    return many(n, n, n, n, n, n, n, n) + n;
}
KEEP int leaf(int n) { volatile short table[3][50]; table[1][n] = 1; return table[2][2]; }
KEEP int aligned(int n) { _Alignas(64) char block[512]; char rest[n]; hook(block); hook(rest); return n; }
KEEP int external(char *text) { return ++*text; }
int main(int count, char **words) { slow_log(); return handle(count) + leaf(count) + aligned(count); }
]]

helper.write("log.c", source)
local file = helper.path
local function in_scratch(script) helper.sh(("set -e; cd %s; %s"):format(helper.quote(file ""), script)) end

local function line_of(place) return place and ("%s:%d"):format(place.file:match("[^/]*$"), place.line) end

local function locals_of(path, name)
  local result, sum = helper.json("locals", path, "--of", name), 0
  for _, row in ipairs(result.locals) do sum = sum + row.bytes end
  assert.equal(result.frame, sum)
  return helper.by("name", result.locals), result
end

-- What every way of storing debug information must give.
local function assert_described(...)
  local program <close> = assert(rea.open(...))
  local handle = assert(program:find("handle"))
  assert.equal("log.c:13", line_of(handle:source()))
  local line = handle:locals()[1]
  assert.same({ "line", 4096, "char[4096]", "slow_log", "log.c:7" },
    { line.name, line.bytes, line.type, line.declared_in, line_of(line.source) })
  local chains = {}
  for _, call in ipairs(handle:open_calls()) do chains[tostring(call:source()):gsub("[^ ]*/", "")] = true end
  assert.truthy(chains["log.c:5 in inner, inlined at log.c:9 in slow_log, inlined at log.c:14"])
  assert.same({}, program:warnings())
end

describe("debug information", function()
  for _, compiler in ipairs { "gcc -O2 -g", "gcc -O0 -gdwarf-4 -m32", "gcc -O2 -g -flto -fno-ipa-cp -rdynamic",
    "clang -O2 -g", "clang-19 -O2 -g", "clang -O0 -gdwarf-4", "clang -O2 -g -m32",
    "g++ -O2 -g -w -fpermissive -D_Alignas=alignas" } do
    it("from " .. compiler .. " gives llvm-symbolizer's places, and every array", function()
      in_scratch(compiler .. " log.c -o built")
      local program <close> = assert(rea.open(file "built"))
      local known, differences = places.compare(program, file "built")
      assert.same({ {}, true }, { differences, known > 12 })
      assert.equal(4096, locals_of(file "built", "handle").line.bytes)
      local rows = locals_of(file "built", "leaf")
      assert.same({ 300, "volatile short[3][50]" }, { rows.table.bytes, (rows.table.type:gsub(" int", "")) })
      rows = locals_of(file "built", "aligned")
      assert.equal(512, rows.block.bytes)
      -- clang 19 gives an array of variable length no location.
      assert.is_true(compiler:find("19") ~= nil or rows.rest.bytes == 0)
    end)
  end

  local keep = "objcopy --only-keep-debug x x.debug; objcopy %s --add-gnu-debuglink=x.debug x"
  local ways = {
    ["a library"] = "gcc -O2 -g -fPIC -shared log.c -o x",
    ["an object"] = "gcc -O2 -g -ffunction-sections -c log.c -o x",
    ["an i386 object, compressed"] = "gcc -m32 -O2 -g -gz -c log.c -o x",
    ["an object with CREL"] = "clang-19 -O2 -g -Wa,--crel,--allow-experimental-crel -c log.c -o x",
    ["an archive"] = "gcc -O2 -g -c log.c; echo 'int other() {}' | gcc -g -xc -c - -o o.o; ar rc x o.o log.o",
    ["sections that are compressed in GNU's old way"] = "gcc -O2 -g -gz=zlib-gnu log.c -o x",
    ["a separate file"] = "gcc -O2 -g log.c -o x; " .. keep:format("-S"),
    ["a separate file, when the symbols stay"] = "gcc -O2 -g -Wl,--build-id=none log.c -o x; " .. keep:format("-g"),
    ["split units"] = "gcc -O2 -g -gsplit-dwarf log.c -o x",
    ["split units of DWARF 4 that have moved"] =
      "mkdir m; cd m; gcc -O2 -gdwarf-4 -gsplit-dwarf ../log.c -o x; mv * ..",
    ["clang's split units"] = "clang -O2 -g -gsplit-dwarf -c log.c; clang log.o -o x",
    ["type units"] = "gcc -O2 -g -fdebug-types-section log.c -o x",
    ["a file that dwz shares"] = "gcc -O2 -g log.c -o x; cp x y; dwz -m shared -r x y; " .. keep:format("-S"),
    ["a MinGW program"] = "x86_64-w64-mingw32-gcc -O2 -g log.c -o x.exe; mv x.exe x",
    ["a MinGW object"] = "x86_64-w64-mingw32-gcc -O2 -g -ffunction-sections -c log.c -o x",
    ["an archive of big i386 MinGW objects"] = "i686-w64-mingw32-gcc -O2 -g -Wa,-mbig-obj -c log.c; ar rc x log.o",
    ["clang's COFF object"] = "clang --target=x86_64-w64-mingw32 -O2 -g -c log.c -o x",
    ["an i386 MinGW program's separate file"] = "i686-w64-mingw32-gcc -O2 -g log.c -o x.exe; mv x.exe x; "
      .. keep:format("-S"):gsub("objcopy", "i686-w64-mingw32-%0"),
  }
  for name, script in pairs(ways) do
    it("is read in " .. name, function()
      in_scratch("rm -f x x.debug; " .. script)
      assert_described(file "x")
    end)
  end

  it("is read from memory, and from a file that is rebuilt while it is open", function()
    in_scratch("gcc -O2 -g log.c -o x")
    local from_memory <close> = assert(rea.open_memory(helper.read(file "x")))
    local from_file <close> = assert(rea.open(file "x"))
    in_scratch("(echo; cat log.c) | gcc -O2 -g -xc - -o x")
    assert.same({ 13, 13 }, { from_memory:find("handle"):source().line, from_file:find("handle"):source().line })
  end)

  it("is found by its build id under a root", function()
    in_scratch([[gcc -O2 -g -nostdlib -shared -fPIC -Wl,--build-id=0xabcdef01 log.c -o x
      mkdir -p root/usr/lib/debug/.build-id/ab; objcopy --only-keep-debug x root/usr/lib/debug/.build-id/ab/cdef01.debug
      strip x]])
    assert_described(file "x", { root = file "root" })
  end)

  local troubles = {
    ["is damaged"] = "head -c 64 /dev/zero | tr '\\0' '\\377' >junk; objcopy --update-section .debug_abbrev=junk x",
    ["another build"] = keep:format("-g") .. "; gcc -O1 -g log.c -o x.debug",
    ["needs shared, which is missing"] = "cp x y; dwz -m shared -r x y; rm shared; mkfifo shared",
  }
  for message, script in pairs(troubles) do
    it("gives a warning, and the answers without it, when it says: " .. message, function()
      in_scratch("rm -f shared x.debug; gcc -O2 -g log.c -o x; objcopy -g x plain; " .. script)
      for _, words in ipairs { { "frames", "--source" }, { "stack" }, { "locals", "--of", "handle" } } do
        local output, messages, status = helper.rea(words[1], file "x", table.unpack(words, 2))
        assert.matches("^rea: warning: [^\n]*" .. message .. "[^\n]*\n$", messages)
        assert.same({ helper.rea(words[1], file "plain", table.unpack(words, 2)), 0 }, { output, status })
      end
    end)
  end

  it("keeps the lines of a split unit whose file is gone", function()
    in_scratch("gcc -O2 -g -gsplit-dwarf log.c -o x; rm x-log.dwo; mkfifo x-log.dwo")
    local output, messages = helper.rea("frames", "--source", file "x")
    os.remove(file "x-log.dwo")
    assert.matches("x%-log.dwo is missing", messages)
    assert.matches("handle +%S*log.c:13", output)
  end)
end)

describe("with debug information,", function()
  local binary, stripped = file "full", file "bare"
  setup(function() in_scratch("gcc -O2 -g -Wl,-z,now log.c -o full; objcopy -g full bare") end)

  it("rea locals accounts for the whole frame", function()
    local rows, result = locals_of(binary, "handle")
    assert.same({ "line", "slow_log", 7 }, { result.locals[1].name, rows.line["function"], rows.line.line })
    assert.same({ "line", "record", -400 },
      { rows.record.shares, rows.line.shares, rows["space that variables share"].bytes })
    -- Two of the eight arguments go on the stack, and objdump shows the pushes of the prologue.
    local code = helper.sh { "objdump", "--disassemble=handle", binary }
    local pushes = select(2, code:match("(.-)sub "):gsub("push", ""))
    assert.same({ 8, 8 * pushes, 16 },
      { rows["return address"].bytes, rows["saved registers"].bytes, rows["outgoing arguments"].bytes })
    assert.is_true(locals_of(binary, "leaf")["in the red zone"].bytes < 0)
    assert.is_false(select(2, locals_of(stripped, "handle")).has_variables)
  end)

  it("a class that is only declared gets the room up to the next variable that is not inside it", function()
    helper.write("stream.cc", [[#include <sstream>
      std::string text(int n) { std::stringstream stream; stream << n; return stream.str(); }]])
    in_scratch("g++ -O2 -g -c stream.cc")
    local row = locals_of(file "stream.o", "text").stream
    assert.is_true(row.estimated and row.bytes >= 392 and row.bytes < 430)
  end)

  it("rea stack gives places and the largest local", function()
    local root = helper.json("stack", binary, "--from", "main").roots[1]
    assert.same({ "log.c:20", "line" }, { line_of(root.path[1]), root.path[1].largest_local.name })
    local open = helper.by("function", root.reasons).main
    assert.same({ "log.c:5", "inner", "log.c:9", "slow_log", "log.c:20" }, { line_of(open),
      open.inlined[1]["function"], line_of(open.inlined[1]), open.inlined[2]["function"], line_of(open.inlined[2]) })
    assert.matches("line: char%[4096%].-log.c:20\n", helper.rea("stack", binary, "--from", "main"))
  end)

  it("hints name calls by their lines, or by the inlined function that makes them", function()
    local function is_bounded(hints)
      local program <close> = assert(rea.open(binary))
      local stack, message = program:stack { from = "main", hints = hints }
      return message or stack:roots()[1].bounded
    end
    local others = "calls many -> none\ncalls log.c:18 -> leaf\nalloca ./log.c:18 100\n"
    assert.is_true(is_bounded(others .. "calls log.c:14 -> leaf\ncalls log.c:5 -> leaf"))
    assert.is_true(is_bounded(others .. "calls log.c:14 -> leaf\ncalls slow_log -> leaf"))
    assert.is_false(is_bounded(others .. "calls inner -> leaf"))
    assert.matches("no open call there", is_bounded("calls log.c:17 -> leaf"))
    assert.matches("no code is at og.c:5", is_bounded("calls og.c:5 -> leaf"))
    assert.matches("only a part", is_bounded("depth slow_log 9000"))
  end)

  it("a path starts or ends in an inlined function", function()
    local function path(from, to)
      local result, steps = helper.json("path", binary, "--from", from, "--to", to), {}
      for i, step in ipairs(result.path) do steps[i] = step.name .. " " .. line_of(step) end
      return result.proven and steps
    end
    assert.same({ "handle log.c:13", "inner log.c:9" }, path("handle", "inner"))
    assert.same({ "external log.c:8" }, { path("slow_log", "external")[2] })
    assert.truthy(path("slow_log", "inner"))
    assert.falsy(path("slow_log", "many") or path("inner", "external") or path("leaf", "inner"))
  end)

  it("a function that is both called and inlined is reached either way, and so is a clone", function()
    local both = helper.compile("both.c", [[
      volatile int seen;
      int twice(int n) { return seen = 2 * n; }
      __attribute__((noinline)) static int scale(int n, int by) { return seen = n * by; }
      int main(int n) { return twice(n) + scale(n, 3); }]], "gcc -O2 -g")
    assert.equal("inlined", helper.json("path", both, "--from", "main", "--to", "twice").path[2].kind)
    assert.matches("^scale%.", helper.json("path", both, "--from", "main", "--to", "scale").path[2].name)
    helper.sh { "objcopy", "-g", both }
    assert.matches("no path.*may have been inlined", helper.rea("path", both, "--from", "main", "--to", "twice"))
    assert.matches("if it was inlined", (select(2, helper.rea("path", both, "--from", "main", "--to", "gone"))))
  end)

  it("an inlined function is a focus, a root and a name to search for", function()
    local graph = helper.json("graph", binary, "--focus", "slow_log", "--callers", "1", "--callees", "1")
    local names = helper.by("name", graph.functions)
    assert.is_true(names.slow_log.inlined)
    assert.truthy(names.main and names.handle and names.external)
    assert.equal(4, #graph.functions)
    assert.equal(2, #helper.json("stack", binary, "--from", "inner").roots)
    assert.matches("1  handle %-> inner", helper.rea("run", "scripts/who_reaches.lua", "inner", binary))
    assert.matches('\n"texts":[^\n]*"inner"', (helper.rea("graph", binary, "--format", "html", "--focus", "inner")))
  end)

  it("stack_growth.lua names the variable that grew", function()
    helper.write("grown.c", (source:gsub("4096", "8192")))
    in_scratch("gcc -O2 -g -Wl,-z,now grown.c -o grown")
    assert.matches("handle: [^\n]*; line in slow_log 4096 %-> 8192",
      helper.rea("run", "scripts/stack_growth.lua", binary, file "grown"))
  end)

  it("a file's name stays text", function()
    local odd = helper.compile("odd.c", '#line 1 "a\\"\\033[31m</script>\\n.c"\nint main(void) {}', "gcc -g")
    assert.matches('a"\27%[31m</script>\n.c$', helper.json("locals", odd, "--of", "main").file)
    assert.falsy(helper.rea("frames", "--source", odd):find("\27"))
    assert.falsy(helper.rea("graph", odd, "--format", "html"):find("m</script>"))
  end)
end)

describe("names:", function()
  for _, compiler in ipairs { "gcc -O2", "gcc -O2 -static", "gcc -no-pie", "gcc -m32", "gcc -m32 -no-pie",
    "gcc -m32 -static", "musl-gcc", "musl-gcc -static", "x86_64-w64-mingw32-gcc -O2", "i686-w64-mingw32-gcc -O2" } do
    it("a stripped program from " .. compiler .. " has a main", function()
      in_scratch(compiler .. " log.c -o named.exe; strip named.exe -o stripped.exe")
      local address = tonumber(helper.sh { "llvm-nm", file "named.exe" }:match("(%x+) T _?main\n"), 16)
      local main = helper.by("name", helper.json("frames", file "stripped.exe").functions).main
      assert.equal(address, main and tonumber(main.address))
    end)
  end

  it("a program with start-up code of its own has none", function()
    local bare = helper.compile("own.c", [[
      __attribute__((noipa)) static int task(void) { return 1; }
      __attribute__((noipa)) static void run(int (*f)(void)) { f(); }
      void _start(void) { run(task); for (;;); }]], "gcc -O2 -nostdlib -s")
    assert.is_nil(helper.by("name", helper.json("frames", bare).functions).main)
  end)

  it("Rust's are demangled, and name functions", function()
    local names = { "_RNvXs_Cs1234_1rNtB4_1BNtB4_3Job3run", "_RINvCs1234_1r3genlEB2_",
      "_ZN4core3ptr13drop_in_place17h0123456789abcdefE" }
    local text = ("void f%d(void) __asm__(%q); void f%d(void) {}\n"):rep(3)
      :format(1, names[1], 1, 2, names[2], 2, 3, names[3], 3)
    local program <close> = assert(rea.open(helper.compile("rust.c", text, "gcc -c")))
    for typed, index in pairs { ["<r::B as r::Job>::run"] = 1, run = 1, ["r::gen"] = 2, ["r::gen::<i32>"] = 2,
      ["core::ptr::drop_in_place"] = 3 } do
      assert.equal(names[index], assert(program:find(typed)).name)
    end
  end)

  it("a Rust program has llvm-symbolizer's places, and its arrays", function()
    if not helper.which("rustc") then return pending("rustc is not installed") end
    local binary = helper.compile("job.rs", [=[
      #[inline(never)] fn fill(n: usize) -> u8 {
        let table = [[n as u8; 512]; 4];
        unsafe { std::ptr::read_volatile(&table[n & 3][n & 511]) }
      }
      fn main() { std::process::exit(fill(std::env::args().count()) as i32) }]=] .. "\n", "rustc -g")
    local program <close> = assert(rea.open(binary))
    assert.same({}, (select(2, places.compare(program, binary))))
    local row = program:find("job::fill"):locals()[1]
    assert.same({ "table", 2048, "[[u8; 512]; 4]" }, { row.name, row.bytes, row.type })
  end)
end)
