-- Hints and names as people type them, and options that are given twice.

local helper = require "support.helper"
local rea = require "rea"

describe("hints", function()
  local binary, program

  setup(function()
    binary = helper.compile("typed.c", [[
      #include <string.h>
      #define KEEP __attribute__((noipa))
      KEEP int big(int n) { volatile char a[9000]; return a[n]; }
      KEEP int walk(int n) { volatile int own = n ? walk(n - 1) : 0; return own; }
      KEEP int copy(char *to, const char *from, size_t n) { return *(char *)memcpy(to, from, n); }
      KEEP int both(char *to, int n) { return big(n) + copy(to, to + n, n); }
      int main(void) {}
    ]], "gcc -O2 -Wl,-z,now")
    program = assert(rea.open(binary))
  end)

  local function depth(from, hints)
    local root = assert(program:stack { from = from, hints = hints }):roots()[1]
    assert(root.bounded, hints)
    return root.bytes
  end

  it("may name a function that is spelt as one of their words", function()
    local path = helper.compile("words.c", [[
      __attribute__((noipa)) int unless(int n) { volatile int own = n ? unless(n - 1) : 0; return own; }
      int (*volatile pointer)(int) = unless;
      int main(int n) { return pointer(n) + 1; }
    ]], "gcc -O2 -Wl,-z,now")
    local words <close> = assert(rea.open(path))
    local hints = "recursion unless 3\ncalls main -> unless , unless"
    assert.is_true(assert(words:stack { from = "main", hints = hints }):roots()[1].bounded)
  end)

  it("take numbers and names in their usual spellings", function()
    local own = program:find("copy").frame
    for hint, bytes in pairs {
      ["memcpy 1.5 KB"] = 1536, ["memcpy 1.5K"] = 1536, ["memcpy 0.1k"] = 103, ["memcpy 4096 bytes"] = 4096,
      ["memcpy 4096B"] = 4096, ["memcpy 4 KiB"] = 4096, ["memcpy 4K# why"] = 4096, ["memcpy 4,096"] = 4096,
      ["memcpy: 0x1b"] = 27, ["memcpy = 1 MB"] = 1 << 20, ["memcpy() 64"] = 64, ["memcpy@GLIBC_2.14 64"] = 64,
      ["memcpy@@GLIBC_2.14 64"] = 64, ["memcpy@plt 64"] = 64, ["memcpy(void *, const void *, size_t) 64 bytes"] = 64,
    } do
      assert.equal(own + bytes, depth("copy()", "import " .. hint), hint)
    end
  end)

  it("refuse a number that can be read in two ways", function()
    for _, number in ipairs { "4.096", "1,5 KB", "4 pages", "KB", "-1" } do
      local stack, message = program:stack { hints = "import memcpy " .. number }
      assert.is_nil(stack, number)
      assert.matches("^hints:1: .*number", message)
    end
  end)

  it("take a depth of 0", function()
    assert.equal(program:find("both").frame + 8, depth("both", "depth big 0\ndepth copy() 0"))
    assert.equal(depth("walk", "recursion walk 1"), depth("walk", "recursion walk 0"))
  end)

  it("come from every file that is given, each under its own name", function()
    local first, second = helper.write("a.hints", "import memcpy 64"), helper.write("b.hints", "recursion walk 3")
    local roots = helper.json("stack", binary, "--from", "copy", "--from", "walk", "--hints", first, "--hints", second)
    assert.same({ true, true }, { roots.roots[1].bounded, roots.roots[2].bounded })
    local _, message = helper.rea("stack", binary, "--hints", helper.write("c.hints", "\nrecursion big 2"),
      "--hints", second)
    assert.matches("c.hints:2: big is on no cycle", message, 1, true)
  end)

  it("are not alone: an option that takes one value refuses a second", function()
    for _, words in ipairs {
      { "path", "--from", "both", "--from", "walk", "--to", "big" },
      { "path", "--from", "both", "--to", "walk", "--to", "big" },
      { "graph", "--focus", "both", "--focus", "walk" },
      { "stack", "--limit", "1", "--limit", "1M" },
    } do
      local _, message, status = helper.rea(words[1], binary, table.unpack(words, 2))
      assert.equal(2, status)
      assert.matches("1 time", message)
    end
  end)
end)

describe("a name that rea made up", function()
  it("is not shared with a named function at the same address of another module", function()
    local source = "static __attribute__((noipa)) int inner(int n) { return n; } int f(int n) { return inner(n) + 1; }"
    local named = helper.compile("a.c", source, "gcc -O2 -shared")
    local stripped = helper.compile("a.c", source, "gcc -O2 -shared -s")
    local program <close> = assert(rea.open { named, stripped })
    local made_up = ("sub_%x"):format(program:find("inner").address)
    assert.equal(made_up, assert(program:find(made_up)).name)
  end)
end)

describe("a weak import", function()
  it("is missing only while a library that may define it is not loaded", function()
    local library = helper.compile("hook.c", "void hook(void) {}", "gcc -shared")
    local source = "void hook(void) __attribute__((weak)); int main(void) { if (hook) hook(); }"
    for flags, is_bounded in pairs { ["-Wl,--no-as-needed " .. library] = false, ["-c"] = true, ["-no-pie"] = true } do
      local program <close> = assert(rea.open(helper.compile("weak.c", source, "gcc -O2", flags)))
      assert.equal(is_bounded, program:find("main"):depth().bounded, flags)
    end
  end)
end)
