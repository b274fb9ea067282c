-- `rea forbid`, and `rea path` under rules.

local helper = require "support.helper"

describe("rea forbid", function()
  local binary

  setup(function()
    binary = helper.compile("synth.c", [[
      #include <math.h>
      #include <pthread.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <string.h>
      #include <time.h>
      #define KEEP __attribute__((noipa))
      void *volatile kept; volatile int busy; pthread_mutex_t mutex;
      KEEP void grow(int n) { kept = malloc(n); }
      KEEP void mix(int n) { char a[64]; memcpy(a, kept, n); clock_gettime(1, kept); busy = sinf(a[n]); }
      static inline __attribute__((always_inline)) void spin_lock(void) { while (busy) continue; }
      void (*effects[])(int) = {mix, grow};
      KEEP void audio_clean(int n) { mix(n); busy = 0; }
      KEEP void audio_dirty(int n) {
        if (n > 9) grow(n);
        kept = malloc(3);
        pthread_mutex_lock(&mutex);
      }
      KEEP void by_pointer(int n) { effects[n](n); busy = 0; }
      KEEP void spins(void) { spin_lock(); }
      KEEP void on_signal(int n) { printf("%d\n", n); }
      KEEP void greets(void) { printf("hello\n"); }
      KEEP void opens(void) { kept = fopen("a", "r"); }
      KEEP void copies(int n) { memmove(kept, &busy, n); }
      KEEP void raw(void) { int number = 202; __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11"); }
      int main(int n) { by_pointer(n); }
    ]], "gcc -w -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2", "-lm")
  end)

  -- Each violation as "FIRST > ... > LAST", with a ? where it is only possible.
  local function violations(from, to, ...)
    local result, status = helper.json("forbid", binary, "--from", from, "--to", to, ...)
    local all = {}
    for i, violation in ipairs(result.violations) do
      local names = {}
      for j, step in ipairs(violation.path) do names[j] = step.name end
      names[#names + 1] = violation.system_call and violation.system_call.name
      all[i] = table.concat(names, " > ") .. (violation.proven and "" or "?")
    end
    assert.equal(#all == 0 and 0 or 1, status)
    table.sort(all)
    return all, result
  end

  local function hints(text) return "--hints", helper.write("forbid.hints", text) end

  it("prints each violation with its lines", function()
    assert.same({ "audio_dirty > grow > malloc", "audio_dirty > malloc", "audio_dirty > pthread_mutex_lock" },
      (violations("audio_*", "malloc", "--to", "pthread_mutex_*")))
    assert.matches("%-> grow [^\n]*synth.c:15\n  %-> malloc [^\n]*synth.c:9\n",
      (helper.rea("forbid", binary, "--from", "audio_dirty", "--to", "malloc")))
  end)

  it("passes clean code, with its libraries or without, whatever names the program lacks", function()
    local all, result = violations("audio_clean", "malloc,free, pthread_mutex_lock", "--to", "no_such_*")
    assert.same({ {}, { "free", "no_such_*" } }, { all, result.absent })
    assert.matches("sinf", table.concat(result.imports, " "))
    assert.same({}, (violations("audio_clean", "malloc,free,pthread_mutex_lock", "--libs")))
    assert(#violations("audio_clean", "abort", "--libs", "--with-aborts") > 0)
  end)

  it("refuses a start that does not exist", function()
    for _, name in ipairs { "audio", "video_*" } do
      assert.equal(2, select(3, helper.rea("forbid", binary, "--from", name, "--to", "malloc")))
    end
  end)

  it("counts the targets of a pointer, until a hint or an option rules them out", function()
    assert.same({ "by_pointer > grow > malloc?" }, (violations("by_pointer", "malloc")))
    assert.same({ "by_pointer > grow > malloc" },
      (violations("by_pointer", "malloc", hints "calls by_pointer -> grow")))
    for _, rule in ipairs { "never by_pointer -> grow", "never grow", "never grow -> malloc", "never synth.c:19",
      "calls by_pointer -> spins" } do
      assert.same({}, (violations("by_pointer", "malloc", hints(rule))), rule)
    end
    assert.same({}, (violations("by_pointer", "malloc", "--proven")))
    assert.same({}, (violations("by_pointer", "malloc", "--exclude", "gr*")))
  end)

  it("sees inlined copies, fortified calls, IFUNCs and what a library calls", function()
    assert.same({ "spins > spin_lock" }, (violations("spins", "spin_lock")))
    assert.same({ "spins > spin_lock" }, (violations("spins", "*_lock")))
    assert.same({ "on_signal > __printf_chk" }, (violations("on_signal", "printf")))
    assert.same({ "copies > memmove" }, (violations("copies", "memmove", "--libs")))
    assert.same({}, (violations("opens", "malloc")))
    assert(#violations("opens", "malloc", "--libs") > 0)
  end)

  it("sees the call that a compiler puts in the place of another", function()
    assert.same({ "greets > puts" }, (violations("greets", "printf")))
  end)

  it("sees system calls", function()
    assert.same({ "raw > futex" }, (violations("raw", "futex")))
    assert.same({ "raw > futex" }, (violations("raw", "syscall")))
    assert.same({}, (violations("raw", "execve")))
  end)

  it("shares its rules with rea path", function()
    local function path(from, ...)
      local result = helper.json("path", binary, "--from", from, "--to", "malloc", ...)
      return result.found and #result.path .. (result.proven and "" or "?")
    end
    assert.same({ "3?", false, "3", false }, { path("by_pointer"), path("by_pointer", "--proven"),
      path("by_pointer", "--proven", hints "calls by_pointer -> grow"), path("main", "--exclude", "by_pointer") })
    assert.same({ "2", "3" }, { path("audio_dirty"), path("audio_dirty", hints "never audio_dirty -> malloc") })
  end)
end)
