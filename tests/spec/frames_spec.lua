-- Frames, starts and calls of stripped programs against the compiler and binutils.

local corpus = require "support.corpus"
local helper = require "support.helper"
local rea = require "rea"
local truth = require "support.truth"

local function word_of(compiler) return compiler:match("m32") and 4 or 8 end

describe("every form of stack use, built by", function()
  for _, compiler in ipairs {
    "gcc -O0", "gcc -O2", "gcc -Os -fno-pie -no-pie", "gcc -O0 -fstack-clash-protection",
    "gcc -O2 -fstack-clash-protection",  "gcc -O2 -fno-plt -fcf-protection",
    "gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk -fjump-tables",
    "gcc -O2 -mindirect-branch=thunk-inline -mfunction-return=thunk-inline", "gcc -O2 -mcmodel=large",
    "gcc -O2 -fstack-protector-all -pg -mfentry", "gcc -O2 -fpatchable-function-entry=5", "gcc -O0 -m32",
    "gcc -O2 -m32",
    "gcc -O2 -m32 -fstack-clash-protection -fno-pie -no-pie", "gcc -O2 -m32 -maccumulate-outgoing-args",
    "clang -O0", "clang -O2 -fuse-ld=lld", "clang -O0 -fstack-clash-protection", "clang -O2 -fstack-clash-protection",
    "clang -O2 -mretpoline -fuse-ld=lld -Wl,-z,retpolineplt", "clang -O0 -m32", "clang -O2 -m32",
  } do
    it(compiler, function()
      local path, report = corpus.build("forms", compiler)
      for _, without_tables in ipairs { false, true } do
        local stripped = corpus.strip(path, without_tables)
        local counts, faults = truth.compare_frames(stripped, path, report, word_of(compiler))
        assert.same({}, faults)
        assert.is_true(counts.total >= 18)

        local program <close> = assert(rea.open(stripped))
        local kinds = {}
        for name, address in pairs(truth.functions(path)) do
          local expected = name:match("^fixed_[%l_]+$") and "static" or name:match("^dynamic_[%l_]+$") and "dynamic"
          local fn = expected and program:function_at(address)
          if expected and not (fn and fn.address == address and fn.kind == expected) then kinds[#kinds + 1] = name end
        end
        assert.same({}, kinds)
      end
    end)
  end
end)

describe("real code, built by", function()
  for _, compiler in ipairs { "gcc -O0", "gcc -O2", "clang -O1" } do
    it(compiler, function()
      local path, report = corpus.build("truetype", compiler)
      local counts, faults = truth.compare_frames(corpus.strip(path), path, report, 8)
      assert.same({}, faults)
      assert.is_true(counts.total > 90 and (compiler ~= "gcc -O2" or counts.equal == counts.total))

      local stripped <close> = assert(rea.open(corpus.strip(path)))
      local sites = truth.call_sites(path)
      assert.same({ {}, {} }, { select(2, truth.compare_sets(truth.found_call_sites(stripped), sites)) })
      assert.same({}, assert(stripped:check()).disagreements)

      local bare <close> = assert(rea.open(corpus.strip(path, true)))
      local starts = select(2, truth.functions(path))
      assert.same({ {}, {} }, { select(2, truth.compare_sets(helper.by("address", bare:functions()), starts)) })
    end)
  end
end)

describe("functions that only one other reaches, by tail calls,", function()
  it("are all found with no symbols or unwind tables", function()
    local cases, visitors = {}, {}
    for i = 1, 80 do
      cases[i] = ("case %d: { int visit%d(volatile int *); return visit%d(p); }"):format(i, i, i)
      visitors[i] = ("int visit%d(volatile int *p) { return p[%d] * %d; }"):format(i, i, i)
    end
    local source = "int pick(int *p) { switch (*p) { %s } return 0; }\n%s\nint main(int n) { return pick(&n); }"
    local path = helper.compile("visit.c", source:format(table.concat(cases, " "), table.concat(visitors, "\n")),
      "gcc -w -O2 -fno-inline -fno-toplevel-reorder")
    local bare <close> = assert(rea.open(corpus.strip(path, true)))
    local starts = select(2, truth.functions(path))
    assert.same({ {}, {} }, { select(2, truth.compare_sets(helper.by("address", bare:functions()), starts)) })
  end)
end)

describe("a function that opens with no-ops is live with no symbols, built by", function()
  for _, compiler in ipairs {
    "gcc -O0 -fpatchable-function-entry=8,4", "clang -Os -fpatchable-function-entry=5,2",
    "clang -O2 -m32 -fpatchable-function-entry=20,1",
  } do
    it(compiler, function()
      local path = helper.compile("patched.c", [[
        static int listed(int x) { return 3 * x; }
        static int taken(int x) { return x << 2; }
        int (*volatile table[])(int) = {listed};
        int main(void) { int (*volatile pointer)(int) = taken; return table[0](0) + pointer(0); }
      ]], compiler)
      local named <close> = assert(rea.open(path))
      local bare <close> = assert(rea.open(corpus.strip(path, true)))
      local live = bare:reachable()
      for _, name in ipairs { "listed", "taken", "main" } do
        local fn = named:find(name)
        assert(live[bare:function_at(fn.address + fn.size - 1)], name)
      end
    end)
  end
end)

describe("a leaf that indexes into its red zone", function()
  it("is given all of it in a depth", function()
    local program <close> = assert(rea.open(helper.compile("down.c", [[
      int fill(int n) { volatile int numbers[25], *last = numbers + 24; while (n--) *last-- = n; return 0; }
      int main(void) { return 0; }
    ]])))
    local fill = program:find("fill")
    assert.equal(fill.frame + 128, assert(program:stack { from = { fill } }):roots()[1].bytes)
  end)
end)
