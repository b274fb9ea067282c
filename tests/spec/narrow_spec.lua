-- An analysis of only the modules that a question needs gives the answer of the whole.

local helper = require "support.helper"
local narrowed = require "support.narrowed"
local rea = require "rea"

local bare = "-nostdlib -fno-stack-protector -Wl,-z,now,-e,0"
local options = { libs = true, no_side_files = true }

local function depth_of(root, hints)
  return function(graph) return graph:stack { from = root, hints = hints, only_roots = true } end
end

-- Returns the answer, decoded if it is one, and the modules that were analysed.
local function agreed(file, ask)
  local whole <close> = assert(rea.open(file, options))
  local text, modules = narrowed.answer(file, ask, options)
  assert.equal(narrowed.text(ask, whole), text)
  return text:find("^{") and helper.decode(text) or text, modules
end

local function agreed_depth(file, root, hints)
  local answer, modules = agreed(file, depth_of(root, hints))
  return answer.roots[1], modules
end

local function deep(name, bytes)
  return ("int %s(int x) { volatile char a[%d]; a[x] = 1; return a[1]; }\n"):format(name, bytes)
end

describe("a narrowed analysis", function()
  it("gives the whole one's depths, paths and violations in a generated program", function()
    local file = narrowed.build("generated", narrowed.generate(8, 16, 2), bare)
    local whole <close> = assert(rea.open(file, options))
    local analysed, most_rounds = 0, 0
    for n = 1, 8 do
      for _, root in ipairs { "root_" .. n, ("f_%d_2"):format(n), ("f_%d_5"):format(n), "apply_" .. n } do
        for i, ask in ipairs {
          depth_of(root),
          function(graph) return graph:path(root, "f_8_16") end,
          function(graph) return graph:forbid { from = root, to = { "f_7_1?", "absent" }, only_proven = n > 4 } end,
        } do
          local text, modules, rounds = narrowed.answer(file, ask, options)
          assert.equal(narrowed.text(ask, whole), text)
          for _ in pairs(i == 1 and modules or {}) do analysed = analysed + 1 end
          most_rounds = math.max(most_rounds, rounds)
        end
      end
    end
    assert.is_true(analysed < 32 * 4)
    assert.is_true(most_rounds <= 6)
  end)

  it("starts from the same modules however many threads load them", function()
    local file = narrowed.build("loaded", narrowed.generate(6, 2, 3), bare)
    local folder = file:match(".*/")
    helper.sh { "truncate", "-s", "300", folder .. "libm3.so" }
    local function loaded(paths, threads)
      local program <close>, message = rea.open(paths, { libs = true, threads = threads })
      local lines = program and program:input_files() or { message }
      for _, module in ipairs(program and program:modules() or {}) do
        table.insert(lines, module.name .. table.concat(module.warnings))
      end
      return table.concat(lines, "\n")
    end
    local named = { folder .. "libm5.so", folder .. "libm5.so", file, folder .. "libm1.so" }
    for _, paths in ipairs { file, named, { folder .. "libm1.so", folder .. "libm3.so", "absent", file } } do
      assert.matches("libm3.so", loaded(paths, 4))
      assert.equal(loaded(paths, 1), loaded(paths, 4))
    end
  end)

  describe("with no C library", function()
    local file
    setup(function()
      file = narrowed.build("bare", {
        { "prog", [[
          int enter(int), apply(int (*)(int)), chosen(int), small(int), stop(void), weak(int) __attribute__((weak));
          int main(void) { return 0; }
          int interposed(int x) { return enter(x) + 1; }
          int applies(int x) { return apply(small) + 1; }
          int chooses(int x) { return chosen(x) + 1; }
          int stops(int x) { stop(); return enter(x) + 1; }
          int weakly(int x) { return weak(x) + 1; }
          static int (*volatile slot)(int) = weak;
          int weakly_through(int x) { return slot(x) + 1; }
          int indexes(int (**table)(int), int x) { return table[x](x) + 1; }
          int twice(int x) { return x; }]], "-Wl,--allow-shlib-undefined" },
        { "first", deep("replaced", 5000) },
        { "second", deep("replaced", 200) .. "int enter(int x) { return replaced(x) + 1; }" },
        { "apply", deep("small", 200) .. "int apply(int (*f)(int)) { return f(1) + 1; }"
          .. "int relay(int (*f)(int)) { return apply(f) + 1; } int twice(int x) { return x; }" },
        { "user", "static " .. deep("large", 7000) .. "int other(void) { return relay(large) + shared(large); }" },
        { "own", "static " .. deep("mine", 200) .. [[
          int shared(int (*f)(int)) { return f(1) + 1; }
          int shares(void) { return shared(mine) + 1; }
          int kept(int (*f)(int)) { return f(1) + 1; }
          int keeps(void) { return kept(mine) + 1; }]] },
        { "ifunc", [[
          int far(int);
          static int near(int x) { return far(x) + 1; }
          static void *resolve(void) { return near; }
          int chosen(int) __attribute__((ifunc("resolve")));]] },
        { "far", deep("far", 3000) .. "static " .. deep("hidden", 300) .. "void *one = hidden;" },
        { "stop", "int halt(void); int stop(void) { return halt() + 1; } static " .. deep("hidden", 400)
          .. "void *two = hidden;" },
        { "halt", "int halt(void) { for (;;); }" },
        { "listed", deep("listed", 200) .. deep("marked", 200) .. "int marks(int x) { return marked(x) + 1; }" },
        { "table", "int listed(int); static " .. deep("joined", 9000) .. "int (*table[])(int) = { listed, joined };" },
        { "caller", "int calls(int x) { volatile char a[8000]; a[x] = 1; return marked(x) + a[1]; }" },
        { "aliased", deep("aliased", 200) .. 'int alias(int) __attribute__((alias("aliased")));' },
        { "alias", "int uses_alias(int x) { return alias(x) + 1; }" },
        { "weak", deep("weak", 2000) },
        { "optional", "int absent(int) __attribute__((weak)); int optionally(int x) { return absent(x) + 1; }" },
        { "strong", "int absent(int); int insists(int x) { return absent(x) + 1; }" },
      }, bare)
    end)

    it("takes the definition that interposes, and skips the rest", function()
      local root, modules = agreed_depth(file, "interposed")
      assert.is_true(root.bounded and root.depth > 5000)
      assert.same({ prog = true, ["libfirst.so"] = true, ["libsecond.so"] = true }, modules)
    end)

    it("counts what another library passes to the same parameter", function()
      assert.is_true(agreed_depth(file, "applies").depth > 7000)
      local root = agreed_depth(file, "shares")
      assert.is_true(not root.bounded and root.depth > 7000)
      local own, modules = agreed_depth(file, "keeps")
      assert.is_true(own.bounded and not modules["libuser.so"])
    end)

    it("follows an IFUNC, and weak references whether bound or not", function()
      assert.is_true(agreed_depth(file, "chooses").depth > 3000)
      assert.is_true(agreed_depth(file, "weakly").depth > 2000)
      assert.is_true(agreed_depth(file, "weakly_through").depth > 2000)
      agreed_depth(file, "optionally")
    end)

    it("finds out whether callees return, also under a hint", function()
      assert.is_true(select(2, agreed_depth(file, "stops", "depth stop 64"))["libhalt.so"])
    end)

    it("finds what a name stands for in skipped modules", function()
      assert.matches("ambiguous among 2", agreed(file, depth_of("hidden")))
      assert.matches("nearest names: relay", agreed(file, depth_of("rellay")))
      assert.equal("prog", agreed_depth(file, "twice").module:match("[^/]*$"))
      assert.is_true(agreed_depth(file, "libstop.so:hidden").depth > 300)
      for _, address in ipairs { "0x1000", "0x1020", "0x1001", "sub_1000", "libfar.so:0x1001" } do
        agreed(file, depth_of(address))
      end
    end)

    it("holds hints about skipped modules to their code", function()
      assert.is_true(agreed_depth(file, "interposed", "calls apply -> small\ndepth f?r 4K").bounded)
      assert.matches("no open call", agreed(file, depth_of("interposed", "callback far 8")))
      assert.matches("is no import", agreed(file, depth_of("interposed", "import far 8")))
      assert.is_true(agreed_depth(file, "interposed", "signal far").depth > 8000)
      assert.is_true(agreed_depth(file, "interposed", "never replaced unless absent").depth > 5000)
    end)

    it("counts the callers and the tables that skipped modules add to a hint", function()
      assert.is_true(agreed_depth(file, "indexes", "calls indexes -> listed").depth > 9000)
      assert.is_true(agreed_depth(file, "indexes", "calls indexes -> callers of marked").depth > 8000)
      assert.is_true(agreed_depth(file, "interposed", "signal callers of marked").depth > 13000)
      assert.equal(2, #agreed(file, depth_of(nil, "limit callers of marked 1K")).roots)
      local gate = { from = "indexes", to = "marked", hints = "calls indexes -> callers of marked" }
      assert.equal(2, agreed(file, function(graph) return graph:forbid(gate) end).count)
    end)

    it("sees that a skipped module uses a function under another name", function()
      assert.is_true(agreed_depth(file, "interposed", "never replaced unless aliased").depth > 5000)
    end)

    it("finds a profile's handlers in skipped modules", function()
      local profile = "signal far frame 64"
      local answer = agreed(file, function(graph)
        return graph:stack { from = "interposed", profile = profile, only_roots = true }
      end)
      assert.is_true(answer.roots[1].depth > 8000)
    end)

    it("refuses later questions that skipped modules could change", function()
      local program <close> = assert(rea.open(file, options))
      local kept
      assert(program:analyze_for(function(graph)
        kept = graph
        return depth_of("interposed")(graph)
      end))
      assert.error_matches(function() kept:functions() end, "closed")
      assert.is_false(depth_of("interposed")(program):depth(program:find("applies")).bounded)
      for _, ask in ipairs {
        depth_of("applies"), depth_of("far"), function() return program:stack {} end,
        function() return program:path("chooses", "enter") end,
        function() return program:reachable() end,
      } do
        assert.matches("analysed for another question", narrowed.text(ask, program))
      end
    end)

    it("is what the commands use", function()
      local root = helper.json("stack", "--libs", file, "--from", "far").roots[1]
      local all = helper.by("name", helper.json("frames", "--libs", file).functions)
      assert.is_true(root.bounded and root.id < all.far.id)
      assert.equal(0, (select(3, helper.rea("path", "--libs", file, "--from", "chooses", "--to", "far"))))
      assert.equal(1, (select(3, helper.rea("forbid", "--libs", file, "--from", "applies", "--to", "large"))))
    end)
  end)

  it("counts what any module with types stores in a field, and what one without may", function()
    local record = "struct ops { int (*run)(int); }; "
    local sources = {
      { "prog", record .. "struct ops own; int small(int), run(struct ops *); int main(void) { return 0; }"
        .. "int typed(void) { own.run = small; return run(&own) + 1; }" },
      { "run", record .. deep("small", 200) .. "int run(struct ops *ops) { return ops->run(1) + 1; }" },
      { "store", record .. "static " .. deep("large", 6000) .. "void store(struct ops *ops) { ops->run = large; }" },
    }
    assert.is_true(agreed_depth(narrowed.build("typed", sources, bare .. " -g"), "typed").depth > 6000)
    local hinted = agreed_depth(helper.path "typed/prog", "typed", "depth run 64")
    assert.same({ "depth run 64" }, { hinted.assumptions[1].text, hinted.assumptions[2] })
    sources[3][3] = "-g0"
    assert.is_true(agreed_depth(narrowed.build("mixed", sources, bare .. " -g"), "typed").depth > 6000)
  end)

  -- A program whose library registers a handler of 60,000 bytes by a call of `register`, which its run confirms.
  local function build_raiser(name, library, register)
    local looks_up = "void *dlsym(void *, const char *); "
    local file = narrowed.build(name, {
      { "prog", "int main(void) { raise(10); return used() < 60000; } int raises(void) { return raise(10) + 1; }" },
      { "between", looks_up .. library },
      { "user", looks_up .. ([[
        static char *top, *bottom;
        static void handler(int x) { volatile char a[60000]; a[x] = 1; bottom = (char *)a; }
        __attribute__((constructor)) static void start(void) { top = __builtin_frame_address(0); %s(10, handler); }
        int used(void) { return top - bottom; }]]):format(register) },
    }, "-fno-builtin", 30 << 20)
    helper.sh { file }
    return file
  end

  it("counts a handler that is registered through a library's own `signal`", function()
    local shim = 'void signal(int x, void *f) { ((void (*)())dlsym((void *)-1, "signal"))(x, f); }'
    local root = agreed_depth(build_raiser("shim", shim, "signal"), "raises")
    assert.is_true(root.bounded and root.depth > 60000)
  end)

  it("has no bound for `raise` when a library looks up a wrapper of `signal` by name", function()
    local wrapper = "void on_signal(int x, void *f) { signal(x, f); }"
    local file = build_raiser("named", wrapper, '((void (*)())dlsym(0, "on_signal"))')
    assert.is_false(agreed_depth(file, "raises").bounded)
  end)

  describe("with the C library", function()
    local file
    setup(function()
      file = narrowed.build("libc", {
        { "prog", [[
          int main(void) { return 0; }
          int allocates(void) { void *volatile block = malloc(64); free(block); return 1; }
          int raises(void) { return raise(10) + 1; }
          int sorts(int *all) { qsort(all, 9, 4, main); return 1; }
          int prints(int x) { return printf("%d", x) + 1; }]], "-fno-builtin" },
        { "signal", "static " .. deep("handler", 60000) .. "void install(void) { on_signal(handler); }" },
        { "wrapper", "void on_signal(void (*handler)(int)) { signal(10, handler); }" },
        { "worker", deep("worker", 300) },
        { "thread", "int worker(int); void start(long *id) { pthread_create(id, 0, worker, 0); }" },
        { "cancel", "void stop(long id) { pthread_cancel(id); }" },
      }, "", 30 << 20)
    end)

    it("needs no other library for malloc, or for a hinted printf", function()
      local whole <close> = assert(rea.open(file, { libs = true }))
      for root, hints in pairs { allocates = "", prints = "depth printf 12K" } do
        local text, modules = narrowed.answer(file, depth_of(root, hints))
        local got, want = helper.decode(text), helper.decode(narrowed.text(depth_of(root, hints), whole))
        got.roots[1].aborting, want.roots[1].aborting = nil, nil
        assert.same(want, got)
        assert.is_nil(modules["libsignal.so"] or modules["libcancel.so"])
      end
    end)

    it("counts a library's signal handler under raise", function()
      assert.is_true(agreed_depth(file, "raises").depth > 60000)
    end)

    it("holds the whole analysis's estimate to a limit", function()
      local function status(limit)
        local _, _, code = helper.rea("stack", "--libs", file, "--from=prints", "--allow-unbounded", "--limit", limit)
        return code
      end
      assert.same({ 1, 0 }, { status "50K", status "500K" })
    end)

    it("sees that another library starts the root as a thread", function()
      assert.equal("thread", agreed_depth(file, "worker").entry)
    end)
  end)
end)
