/* Calls into the library that call back. A Lua error must never unwind through the library's
 * frames, so each callback runs protected and asks the library to stop; the error is raised again
 * after the library has cleaned up. Meanwhile the call's objects are busy, and can be neither
 * closed nor used in another such call. */
#include "../binding.h"

#include <errno.h>

static const char current_key = 0;

/* Where this Lua state notes its innermost running call. */
static lrea_call **current_call(lua_State *L) {
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &current_key) == LUA_TNIL) {
        lua_pop(L, 1);
        *(lrea_call **)lua_newuserdatauv(L, sizeof(lrea_call *), 0) = NULL;
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &current_key);
    }
    lrea_call **current = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return current;
}

static void set_busy(lrea_object *object, bool is_busy) {
    for (; object; object = object->parent) object->is_busy = is_busy;
}

void lrea_begin(lua_State *L, lrea_call *call, int object) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (object < 0) object = lua_absindex(L, object);
    call->error.status = REA_OK;
    call->error.message[0] = '\0';
    call->L = L;
    call->current = current_call(L);
    call->object = object ? lua_touserdata(L, object) : NULL;
    call->has_thrown = false;
    for (const lrea_object *link = call->object; link; link = link->parent)
        if (link->is_busy) luaL_error(L, "attempt to use a busy %s", link->type->name);
    lua_pushnil(L);
    call->thrown = lua_gettop(L);
    call->progress = 0;
    if (object) {
        lrea_push_root(L, object);
        lrea_push_notes(L, -1);
        if (lua_getfield(L, -1, "progress") != LUA_TNIL) call->progress = lua_gettop(L);
    }
    set_busy(call->object, true);
    call->outer = *call->current;
    *call->current = call;
}

bool lrea_end(lrea_call *call, bool ok) {
    lua_State *L = call->L;
    *call->current = call->outer;
    set_busy(call->object, false);
    if (call->has_thrown) {
        lua_settop(L, call->thrown);
        lua_error(L);
    }
    lua_settop(L, call->thrown - 1);
    if (!ok) {
        luaL_pushfail(L);
        lua_pushstring(L, call->error.message);
    }
    return ok;
}

void lrea_end_or_raise(lrea_call *call, bool ok) {
    if (!lrea_end(call, ok)) lua_error(call->L);
}

void *lrea_list(lua_State *L, lrea_lister *ask, const void *context, void *room, size_t size,
                size_t *count) {
    for (;;) {
        size_t capacity = *count;
        lrea_call call;
        lrea_begin(L, &call, 1);
        lrea_end_or_raise(&call, ask(context, room, capacity, count, &call.error));
        if (*count <= capacity) return room;
        room = lua_newuserdatauv(L, *count * size, 0);
    }
}

bool lrea_protect(lrea_call *call, lua_CFunction body, int value, void *context) {
    lua_State *L = call->L;
    if (call->has_thrown) return false;
    lua_pushcfunction(L, body);
    if (value) lua_pushvalue(L, value);
    if (!value) lua_pushnil(L);
    lua_pushlightuserdata(L, context);
    if (lua_pcall(L, 2, 1, 0) != LUA_OK) {
        lua_replace(L, call->thrown);
        call->has_thrown = true;
        return false;
    }
    bool goes_on = !lua_isboolean(L, -1) || lua_toboolean(L, -1);
    lua_pop(L, 1);
    return goes_on;
}

typedef struct step {
    const char *stage;
    size_t done, total;
} step;

static int run_progress(lua_State *L) {
    const step *now = lua_touserdata(L, 2);
    if (lua_isnil(L, 1)) return 0;
    lua_settop(L, 1);
    lua_pushstring(L, now->stage);
    lua_pushinteger(L, (lua_Integer)now->done);
    lua_pushinteger(L, (lua_Integer)now->total);
    lua_call(L, 3, 1);
    return 1;
}

/* On Ctrl-C the interpreter sets a hook that raises an error, and calling any function runs it. */
static bool report(void *user, const char *stage, size_t done, size_t total) {
    lrea_call *call = *(lrea_call **)user;
    if (!call || !(call->progress || lua_gethook(call->L))) return true;
    return lrea_protect(call, run_progress, call->progress, &(step){stage, done, total});
}

rea_progress lrea_progress(lua_State *L) { return (rea_progress){report, current_call(L)}; }

typedef struct piece {
    const char *bytes;
    size_t size;
} piece;

static int run_sink(lua_State *L) {
    const piece *next = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushlstring(L, next->bytes, next->size);
    if (lua_istable(L, 1))
        lua_rawseti(L, 1, (lua_Integer)lua_rawlen(L, 1) + 1);
    else
        lua_call(L, 1, 0);
    return 0;
}

static bool write_piece(void *user, const char *bytes, size_t size) {
    lrea_call *call = user;
    if (!call->stream) return lrea_protect(call, run_sink, call->sink, &(piece){bytes, size});
    errno = EBADF; /* a progress function may have closed the file */
    if (call->stream->closef && fwrite(bytes, 1, size, call->stream->f) == size) return true;
    call->stream_error = errno;
    return false;
}

void lrea_begin_writing(lua_State *L, lrea_call *call, int object, int sink) {
    luaL_Stream *stream = luaL_testudata(L, sink, LUA_FILEHANDLE);
    bool collects = lua_isnoneornil(L, sink);
    luaL_argexpected(L, stream || collects || lua_isfunction(L, sink), sink, "file or function");
    luaL_argcheck(L, !stream || stream->closef, sink, "closed file");
    if (object < 0) object = lua_absindex(L, object);
    if (collects) lua_newtable(L);
    call->sink = lua_absindex(L, collects ? -1 : sink);
    call->stream = stream;
    call->stream_error = 0;
    call->output = (rea_output){write_piece, call};
    lrea_begin(L, call, object);
}

int lrea_end_writing(lrea_call *call, bool ok) {
    lua_State *L = call->L;
    lrea_end(call, ok);
    if (call->stream_error) {
        errno = call->stream_error;
        return luaL_fileresult(L, 0, NULL);
    }
    if (!ok) return 2;
    if (!lua_istable(L, call->sink)) {
        lua_pushboolean(L, true);
        return 1;
    }
    luaL_Buffer whole;
    luaL_buffinit(L, &whole);
    for (lua_Integer i = 1; lua_rawgeti(L, call->sink, i) != LUA_TNIL; i++) luaL_addvalue(&whole);
    lua_pop(L, 1);
    luaL_pushresult(&whole);
    return 1;
}
