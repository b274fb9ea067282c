/* An allocator for the command's Lua state. A script that visits each call makes millions of small
 * objects, which Lua frees in bursts too long for the C library's own cache. This keeps some of the
 * freed blocks by size, in front of the state's usual allocator. */
#include "binding.h"

#define LARGEST_BLOCK 256
#define MOST_BYTES (2 << 20)

typedef struct recycler {
    lua_Alloc usual;
    void *usual_user;
    size_t bytes;
    void *lists[LARGEST_BLOCK + 1]; /* each block starts with the address of the next */
} recycler;

static void *recycle(void *user, void *block, size_t old_size, size_t size) {
    recycler *self = user;
    if (!block && size <= LARGEST_BLOCK && self->lists[size]) {
        block = self->lists[size];
        self->lists[size] = *(void **)block;
        self->bytes -= size;
        return block;
    }
    if (!block || size || old_size < sizeof(void *) || old_size > LARGEST_BLOCK ||
        self->bytes > MOST_BYTES)
        return self->usual(self->usual_user, block, old_size, size);
    *(void **)block = self->lists[old_size];
    self->lists[old_size] = block;
    self->bytes += old_size;
    return NULL;
}

/* Finalizers run in the reverse order of their making, so this does before the module is unloaded.
 */
static int stop_recycling(lua_State *L) {
    recycler *self = lua_touserdata(L, 1);
    lua_setallocf(L, self->usual, self->usual_user);
    for (size_t size = 0; size <= LARGEST_BLOCK; size++)
        while (self->lists[size])
            self->usual(self->usual_user, recycle(self, NULL, 0, size), size, 0);
    return 0;
}

void lrea_recycle_small_blocks(lua_State *L) {
    recycler *self = lua_newuserdatauv(L, sizeof *self, 0);
    *self = (recycler){0};
    self->usual = lua_getallocf(L, &self->usual_user);
    lua_newtable(L);
    LREA_SET(L, "__gc", cfunction, stop_recycling);
    lua_setmetatable(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, self);
#ifndef __SANITIZE_ADDRESS__ /* which must see each block freed */
    lua_setallocf(L, recycle, self);
#endif
}
