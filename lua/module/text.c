/* Names as people read them: demangled by the C++ runtime, and made safe for a terminal. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

size_t lrea_demangle(void *user, const char *name, char *out, size_t size) {
    (void)user;
    if (strncmp(name, "__Z", 3) == 0) name++;  /* 32-bit MinGW adds an underscore to each name */
    if (strncmp(name, "_Z", 2) != 0) return 0; /* or it would read `i` as the type int */
    char *readable = __cxa_demangle(name, NULL, NULL, NULL);
    if (!readable) return 0;
    int length = snprintf(out, size, "%s", readable);
    free(readable);
    return (size_t)length;
}

static int text_visible(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    lua_settop(L, 1);
    lrea_call call;
    lrea_begin_writing(L, &call, 0, 2);
    return lrea_end_writing(&call, rea_write_visible(bytes, size, &call.output, &call.error));
}

void lrea_open_text(lua_State *L) {
    static const luaL_Reg functions[] = {{"visible", text_visible}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
