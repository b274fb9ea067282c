-- Each program is also linked and run, so that the linker and the loader say which definition is right.

local helper = require "support.helper"
local rea = require "rea"

local function object(name, source)
  helper.sh { "gcc", "-O1", "-fPIC", "-fno-inline", "-w", "-c", helper.write(name .. ".c", source),
    "-o", helper.path(name .. ".o") }
  return helper.path(name .. ".o")
end

local function archive(name, ...)
  helper.sh { "ar", "rcs", helper.path(name), ... }
  return helper.path(name)
end

local function library(name, source, ...)
  helper.sh { "gcc", "-O1", "-fPIC", "-shared", "-w", helper.write(name .. ".c", source), "-o", helper.path(name), ... }
  return helper.path(name)
end

-- A definition of pick() that returns `number`, by calling a function that is named after it.
local function pick(number, prefix)
  return ("static __attribute__((noipa)) int is_%d(void) { return %d; }\n%s int pick(void) { return is_%d(); }\n")
    :format(number, number, prefix or "", number)
end

local function reached(files)
  local program <close> = assert(rea.open(files))
  local numbers = {}
  for f, how in pairs(program:reachable("main")) do
    numbers[#numbers + 1] = how == "proven" and tonumber(f.name:match("^is_(%d+)$") or "") or nil
  end
  return numbers
end

-- Links and runs the files. Returns the exit status and the program.
local function run(files)
  local words = { "gcc", "-Wl,--no-as-needed", "-o", helper.path("linked"), table.unpack(files) }
  helper.sh(words)
  return select(3, helper.run { helper.path("linked") }), helper.path("linked")
end

describe("linking", function()
  local weak = "__attribute__((weak))"
  local main, strong1, strong2, weak3, weak4, archive1, archive2, shared5

  setup(function()
    main = object("main", "int pick(void); int main(void) { return pick(); }")
    strong1, strong2 = object("strong1", pick(1)), object("strong2", pick(2))
    weak3, weak4 = object("weak3", pick(3, weak)), object("weak4", pick(4, weak))
    archive1, archive2, shared5 = archive("one.a", strong1), archive("two.a", strong2), library("five.so", pick(5))
  end)

  local cases = {
    ["a strong definition over a weak one"] = function() return { main, weak3, strong1 } end,
    ["the first of two weak ones"] = function() return { main, weak4, weak3 } end,
    ["the first archive"] = function() return { main, archive2, archive1 } end,
    ["an archive after the reference"] = function() return { archive1, main, archive2 } end,
    ["an object over a member"] = function() return { main, weak3, archive1 } end,
    ["a weak member that comes first"] = function() return { main, archive("w.a", weak3, strong1) } end,
    ["a library before an archive"] = function() return { main, shared5, archive1 } end,
    ["an archive before a library"] = function() return { main, archive1, shared5 } end,
    ["another object over a weak function of the caller's own"] = function()
      return { object("own", pick(6, weak) .. "int main(void) { return pick(); }"), strong2 }
    end,
    ["a static function of the caller's own"] = function()
      return { object("local", pick(7, "static") .. "int main(void) { return pick(); }"), strong2 }
    end,
    ["a strong member that something else pulls in"] = function()
      return { object("both", pick(8, weak) .. "void other(void); int main(void) { other(); return pick(); }"),
        archive("o.a", object("other", pick(9) .. "void other(void) {}")) }
    end,
    ["an alias"] = function()
      local alias = 'int pick(void) __attribute__((alias("real")));'
      return { main, object("alias", pick(10):gsub("pick", "real") .. alias) }
    end,
  }
  for name, make in pairs(cases) do
    it("picks " .. name, function()
      local files = make()
      assert.same({ (run(files)) }, reached(files))
    end)
  end

  it("pulls in no member for a weak reference", function()
    local files = { object("maybe", weak .. " int pick(void); int main(void) { return pick ? pick() : 0; }"),
      archive1 }
    assert.equal(0, (run(files)))
    assert.same({}, reached(files))
  end)

  it("lets a program interpose on a library", function()
    local shared = library("inner.so", pick(11) .. "int outer(void) { return pick(); }")
    local user = object("user", pick(12) .. "int outer(void); int main(void) { return outer(); }")
    local status, program = run { user, shared }
    assert.same({ status }, reached { program, shared })
  end)

  it("lets no hidden symbol interpose", function()
    local shared = library("unmoved.so", pick(21) .. "int outer(void) { return pick(); }")
    local user = object("hiding", "#pragma GCC visibility push(hidden)\n" .. pick(22)
      .. "\n#pragma GCC visibility pop\nint outer(void); int main(void) { return outer(); }")
    local status = run { user, shared }
    assert.same({ status }, reached { user, shared })
  end)

  it("calls no answer complete while a needed library is missing", function()
    local gone = library("gone.so", pick(23))
    local _, program = run { main, gone }
    local function is_complete() return helper.json("graph", "--libs", program, "--focus", "main").complete end
    assert.is_true(is_complete())
    os.remove(gone)
    assert.is_false(is_complete())
  end)

  it("binds to the version that was asked for", function()
    local script = "-Wl,--version-script=" .. helper.write("versions", "OLD {}; NEW {} OLD;")
    local shared = library("versions.so", pick(13):gsub("pick", "old") .. pick(14):gsub("pick", "new")
      .. '__asm__(".symver old, pick@OLD; .symver new, pick@@NEW");', script)
    local old = object("old", '__asm__(".symver pick, pick@OLD"); int pick(void); int main(void) { return pick(); }')
    for _, user in ipairs { main, old } do
      local status, program = run { user, shared }
      assert.same({ status }, reached { program, shared })
      assert.same({ status }, reached { user, shared })
    end
  end)

  it("keeps two static functions of one name, and lists them", function()
    local source = "static __attribute__((noipa)) int twin(void) { return 1; } int %s(void) { return twin(); }"
    local program <close> = assert(rea.open { object("left", source:format("a")), object("right", source:format("b")) })
    assert.matches("'twin' is ambiguous among 2 functions: left.o:twin at 0x0, right.o:twin at 0x0",
      select(2, program:find("twin")), 1, true)
    assert.same({ program:find("b") }, program:find("right.o:twin"):callers())
  end)

  it("calls nothing bounded that an unreadable member may change", function()
    local cut = helper.write("cut.o", helper.read(strong1):sub(1, 200))
    helper.sh { "ar", "rcS", helper.path("broken.a"), cut, object("leaf", "int leaf(void) { return 0; }") }
    local program <close> = assert(rea.open { main, weak3, helper.path("broken.a") })
    assert.is_false(program:is_complete())
    assert.is_true(program:find("leaf"):depth().bounded)
    assert.equal("incomplete", program:find("main"):depth():reasons()[1].kind)
  end)
end)
