-- The profile of the C library, held to real runs. REA_SYSROOTS lists further builds of glibc, with colons between.

local helper = require "support.helper"
local rea = require "rea"
local workers = require "support.workers"

-- Runs the function that its argument numbers on a painted stack, in a new thread, where malloc starts afresh.
local painter = [[
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
static char text[300] = "some text", *volatile blocks[300];
static volatile double number = 1e22;
static volatile long sink, self, thread;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
KEEP void memory(void) {
    for (int i = 0; i < 300; i++) blocks[i] = i % 2 ? malloc(i * i * 3) : calloc(i, 1);
    for (int i = 0; i < 300; i++) free(blocks[i] = realloc(blocks[i], i * 7 + 1));
}
KEEP void strings(void) {
    memmove(text + 100, text, strlen(text));
    sink = strstr(text, text + 104) + strcmp(text, text + 100) + strspn(text, text + 103) - strrchr(text, sink);
}
KEEP void maths(void) { number = sin(number) + pow(number, 0.3) + exp(log(number)) + atan2(number, 3); }
KEEP void locks(void) {
    static const struct timespec past;
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &past);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
}
KEEP void clocks(void) {
    static struct timespec now;
    static struct timeval day;
    for (int clock = 0; clock < 8; clock++) clock_gettime(clock, &now);
    sink = time(0) + gettimeofday(&day, 0) + clock_getres(CLOCK_MONOTONIC, &now) + sched_getcpu();
}
KEEP void files(void) {
    static struct stat status;
    int file = open("/dev/zero", O_RDWR);
    sink = read(file, text + 200, 9) + write(file, text, 9) + fstat(file, &status) + lseek(file, 0, 0) + usleep(1);
    close(file);
}
KEEP void handler(int number) { volatile char room[100]; room[0] = room[99] = 0; }
KEEP void signalled(void) { sink = syscall(SYS_tgkill, self, thread, SIGUSR1); }

static _Alignas(64) unsigned char stack[1 << 18];
static void *run(void *function) {
    unsigned char *top = stack + sizeof stack, *low = stack;
    self = getpid(), thread = syscall(SYS_gettid);
    memset(stack, 0xa5, sizeof stack);
    __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call *%0; mov %%rbx, %%rsp" : "+a"(function), "+d"(top) :
        : "rbx", "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
    while (*low == 0xa5) low++;
    printf("%td\n", stack + sizeof stack - low);
    return 0;
}
int main(int count, char **words) {
    static void (*const all[])(void) = {memory, strings, maths, locks, clocks, files, signalled};
    pthread_t id;
    signal(SIGUSR1, handler);
    pthread_create(&id, 0, run, all[atoi(words[1]) - 1]);
    while (pthread_tryjoin_np(id, 0)) sched_yield();
}
]]

local names = { "memory", "strings", "maths", "locks", "clocks", "files", "signalled" }

local function holds(compiler, options)
  local binary = helper.compile("painter.c", painter, compiler .. " -O2 -w -fno-builtin -pthread", "-lm")
  options.libs = true
  local program <close> = assert(rea.open(binary, options))
  local stack = assert(program:stack { from = names, only_roots = true })
  for i, name in ipairs(names) do
    local hinted = name == "signalled" and assert(program:stack { from = name, hints = "signal handler" })
    local depth, used = (hinted or stack):depth(name), tonumber(helper.sh { binary, tostring(i) })
    assert(depth.bounded, stack:write { format = "hints" })
    assert(used <= depth.bytes and depth.bytes < 12288, ("%s: %d used, depth %d"):format(name, used, depth.bytes))
  end
end

describe("the profile", function()
  it("gets through glibc with its symbols, bound at once", function() holds("gcc -Wl,-z,now", {}) end)
  it("gets through a stripped glibc, bound lazily", function() holds("gcc -Wl,-z,lazy", { no_side_files = true }) end)
  it("gets through a static glibc", function() holds("gcc -static", {}) end)
  it("gets through musl", function() holds("musl-gcc", {}) end)
  it("gets through a static musl", function() holds("musl-gcc -static", {}) end)

  for sysroot in (os.getenv("REA_SYSROOTS") or ""):gmatch("[^:]+") do
    it("gets through the glibc in " .. sysroot, function()
      local folder = helper.quote(sysroot .. "/lib64")
      holds(("gcc --sysroot=%s -B%s -Wl,-z,now,-rpath,%s,--disable-new-dtags,-I,%s/ld-linux-x86-64.so.2")
        :format(helper.quote(sysroot), helper.quote(sysroot .. "/usr/lib64"), folder, folder), {})
    end)
  end

  it("gives a reason for each line", function()
    for line in rea.profile:gmatch("[^\n]+") do assert.matches("  # %S", line) end
    assert.equal(rea.profile, (helper.rea("profile")))
  end)

  it("does not rule out cancellation in a program that cancels", function()
    for _, compiler in ipairs { "gcc", "musl-gcc" } do
      local program <close> = assert(rea.open(helper.compile("cancels.c", [[
        #include <pthread.h>
        #include <unistd.h>
        void *wait(void *byte) { return (void *)(read(0, byte, 1) + 1); }
        int main(void) { pthread_t id; pthread_create(&id, 0, wait, &id); return pthread_cancel(id); }
      ]], compiler), { libs = true }))
      assert.is_false(assert(program:stack { from = "wait", only_roots = true }):roots()[1].bounded)
    end
  end)

  it("can be replaced, and then what it lacks is a question", function()
    local binary = helper.compile("lazy.c", "int puts(char *); int main(void) { return !puts(0); }", "gcc -Wl,-z,lazy")
    local function depth(profile)
      return helper.json("stack", binary, "--from", "main", "--profile", helper.write("own.hints", profile)).roots[1]
    end
    assert.equal("lazy binding", depth("import puts 8").reasons[1].kind)
    assert.equal(16 + 12288, depth("import puts, absent 8\nsystem binding 12K").depth)
  end)
end)

describe("a worker", function()
  for _, name in ipairs { "basics.c", "shapes.cpp", "throws.cpp" } do
    it(name .. " is bounded after few questions, and not below its run", function()
      local path = workers.folder .. "/" .. name
      assert.is_nil((workers.judge(path, workers.build(path, helper.path("worker")))))
    end)
  end
end)
