/* The command, as ./dev builds and installs it: starts INTERPRETER on rea/start.lua. It is no
 * script because lua5.4 takes over SIGINT before any Lua code can see that it was ignored.
 *
 * LUA_FOLDER and MODULE_FOLDER are relative to the folder that this program is in, so a tree can be
 * moved. A copy of the program alone takes them from HOME_FOLDER. */
#define _XOPEN_SOURCE 700
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef INTERPRETER
#define INTERPRETER "/usr/bin/lua5.4"
#define HOME_FOLDER "/usr/local/bin"
#define LUA_FOLDER "../share/lua/5.4"
#define MODULE_FOLDER "../lib/lua/5.4"
#endif

int main(int argc, char **argv) {
    static char own[PATH_MAX], script[2 * PATH_MAX], module[2 * PATH_MAX];
    if (readlink("/proc/self/exe", own, sizeof own - 1) > 0) *strrchr(own, '/') = 0;
    snprintf(module, sizeof module, "%s/%s/rea.so", own, MODULE_FOLDER);
    snprintf(script, sizeof script, "%s/%s/rea/start.lua", own, LUA_FOLDER);
    const char *home = *own && !access(module, R_OK) && !access(script, R_OK) ? own : HOME_FOLDER;
    snprintf(module, sizeof module, "%s/%s", home, MODULE_FOLDER);
    snprintf(script, sizeof script, "%s/%s/rea/start.lua", home, LUA_FOLDER);

    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    char **words = calloc((size_t)argc + 5, sizeof *words);
    if (words) {
        words[0] = INTERPRETER;
        words[1] = script;
        words[2] = module;
        words[3] = interrupt.sa_handler == SIG_IGN ? "ignored" : "default";
        for (int i = 1; i < argc; i++) words[i + 3] = argv[i];
        execv(INTERPRETER, words);
    }
    perror("rea: " INTERPRETER);
    free((void *)words);
    return 2;
}
