/* The module `rea.system`: the few POSIX calls that the command needs and Lua lacks. */
#define _XOPEN_SOURCE 700
#include "../binding.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static FILE *check_file(lua_State *L, int index) {
    luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, index, "closed file");
    return stream->f;
}

static int system_terminal(lua_State *L) {
    int descriptor = fileno(check_file(L, 1));
    struct winsize size = {0};
    if (!isatty(descriptor)) return 0;
    ioctl(descriptor, TIOCGWINSZ, &size);
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    return 2;
}

static int system_clock(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (lua_Number)now.tv_sec + (lua_Number)now.tv_nsec / 1e9);
    return 1;
}

static int system_stat(lua_State *L) {
    struct stat info;
    if (lua_isstring(L, 1) ? stat(lua_tostring(L, 1), &info)
                           : fstat(fileno(check_file(L, 1)), &info))
        return luaL_fileresult(L, 0, NULL);
    lua_pushstring(L, S_ISREG(info.st_mode) ? "file" : S_ISDIR(info.st_mode) ? "folder" : "other");
    lua_pushfstring(L, "%I:%I", (lua_Integer)info.st_dev, (lua_Integer)info.st_ino);
    lua_pushinteger(L, info.st_mode & 0777);
    return 3;
}

static int system_readlink(lua_State *L) {
    char target[PATH_MAX];
    ssize_t length = readlink(luaL_checkstring(L, 1), target, sizeof target);
    if (length < 0) return luaL_fileresult(L, 0, NULL);
    lua_pushlstring(L, target, (size_t)length);
    return 1;
}

static int system_mkdir(lua_State *L) {
    return luaL_fileresult(L, mkdir(luaL_checkstring(L, 1), 0777) == 0, NULL);
}

static int close_stream(lua_State *L) {
    luaL_Stream *stream = lua_touserdata(L, 1);
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

static int system_create(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    lua_Integer permissions = luaL_optinteger(L, 2, -1);
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    stream->closef = NULL;
    luaL_setmetatable(L, LUA_FILEHANDLE);
    stream->f = fopen(path, "wbx");
    if (!stream->f) return luaL_fileresult(L, 0, NULL);
    stream->closef = close_stream;
    if (permissions >= 0) fchmod(fileno(stream->f), (mode_t)permissions);
    return 1;
}

static int system_flush(lua_State *L) {
    FILE *file = check_file(L, 1);
    if (fflush(file) != 0) return luaL_fileresult(L, 0, NULL);
    errno = EIO;
    return luaL_fileresult(L, !ferror(file), NULL);
}

static int system_await_input(lua_State *L) {
    lua_pushboolean(L, poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) > 0);
    return 1;
}

/* The unfinished output, or "". A signal handler can reach nothing but a global. */
static char draft_path[PATH_MAX];

static void on_fatal_signal(int number) {
    unlink(draft_path);
    raise(number);
}

static int system_remove_on_signal(lua_State *L) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU, SIGXFSZ};
    snprintf(draft_path, sizeof draft_path, "%s", luaL_optstring(L, 1, ""));
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction now, action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND};
        sigaction(fatal[i], NULL, &now);
        if (now.sa_handler == SIG_DFL) sigaction(fatal[i], &action, NULL);
    }
    return 0;
}

static void on_cut_input(int number) {
    (void)number;
    unlink(draft_path);
    static const char message[] = "rea: an input was cut short while it was being read\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(2);
}

static int system_exit_on_cut_input(lua_State *L) {
    (void)L;
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_cut_input}, NULL);
    return 0;
}

/* A signal handler can reach nothing but a global, as in the stand-alone interpreter. */
static lua_State *volatile interruptible;

static void raise_interrupt(lua_State *L, lua_Debug *unused) {
    (void)unused;
    lua_sethook(L, NULL, 0, 0);
    lua_pushliteral(L, "interrupted!");
    lua_error(L);
}

static void on_interrupt(int number) {
    (void)number;
    lua_sethook(interruptible, raise_interrupt, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
}

static int system_catch_interrupts(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    interruptible = lua_tothread(L, -1);
    struct sigaction action = {.sa_handler = lua_toboolean(L, 1) ? on_interrupt : SIG_DFL};
    sigaction(SIGINT, &action, NULL);
    return 0;
}

static int system_ignore_interrupts(lua_State *L) {
    (void)L;
    signal(SIGINT, SIG_IGN);
    return 0;
}

static int system_die_of_interrupt(lua_State *L) {
    (void)L;
    signal(SIGINT, SIG_DFL);
    return raise(SIGINT);
}

/* glibc otherwise raises the threshold at the first large free, and keeps freed scratch. The heap
 * moves in large steps, which saves system calls. */
static int system_tune_memory(lua_State *L) {
    (void)L;
    mallopt(M_MMAP_THRESHOLD, 192 * 1024);
    mallopt(M_TOP_PAD, 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 2048 * 1024);
    return 0;
}

__attribute__((visibility("default"))) int luaopen_rea_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"terminal", system_terminal},
        {"clock", system_clock},
        {"stat", system_stat},
        {"readlink", system_readlink},
        {"mkdir", system_mkdir},
        {"create", system_create},
        {"flush", system_flush},
        {"await_input", system_await_input},
        {"remove_on_signal", system_remove_on_signal},
        {"exit_on_cut_input", system_exit_on_cut_input},
        {"catch_interrupts", system_catch_interrupts},
        {"ignore_interrupts", system_ignore_interrupts},
        {"die_of_interrupt", system_die_of_interrupt},
        {"tune_memory", system_tune_memory},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
