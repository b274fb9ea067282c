/* The columns of the explorer's data that hold only numbers, with an element for each function.
 * They are most of the page, and Lua would make an object of each call to write them. */
#include "binding.h"

#include <inttypes.h>
#include <string.h>

typedef struct callee_summary {
    rea_call highest;
    uint32_t count;
} callee_summary;

typedef struct column_writer {
    lua_State *L;
    FILE *file;
    const rea_graph *graph;
    rea_id function;
    uint32_t *place_of; /* by callee: one more than its index among the summaries, or 0 */
} column_writer;

static bool list_callees(const void *context, void *calls, size_t capacity, size_t *count,
                         rea_error *error) {
    const column_writer *writer = context;
    return rea_graph_copy_callees(writer->graph, writer->function, calls, capacity, count, error);
}

/* Four numbers for each callee: its id, the greatest height and the kind of that call, and how many
 * calls. */
static void write_callees(const column_writer *writer) {
    lua_State *L = writer->L;
    int top = lua_gettop(L);
    rea_call room[64];
    callee_summary few[sizeof room / sizeof *room];
    size_t count = sizeof room / sizeof *room, used = 0;
    const rea_call *calls = lrea_list(L, list_callees, writer, room, sizeof *room, &count);
    callee_summary *summaries = calls == room ? few : lua_newuserdatauv(L, count * sizeof *few, 0);
    for (const rea_call *call = calls; call < calls + count; call++) {
        uint32_t *place = &writer->place_of[call->to];
        if (!*place) {
            summaries[used] = (callee_summary){*call, 0};
            *place = (uint32_t)++used;
        }
        callee_summary *summary = &summaries[*place - 1];
        if (call->height > summary->highest.height) summary->highest = *call;
        summary->count++;
    }
    fputc('[', writer->file);
    for (size_t i = 0; i < used; i++) {
        const rea_call *call = &summaries[i].highest;
        fprintf(writer->file, "%s%" PRIu32 ",%" PRIu64 ",%d,%" PRIu32, i ? "," : "", call->to,
                call->height, (int)call->kind, summaries[i].count);
        writer->place_of[call->to] = 0;
    }
    fputc(']', writer->file);
    lua_settop(L, top);
}

static size_t count_open_calls(const column_writer *writer) {
    lrea_call call;
    size_t count;
    lrea_begin(writer->L, &call, 1);
    lrea_end_or_raise(&call,
                      rea_graph_open_calls(writer->graph, writer->function, &count, &call.error));
    return count;
}

static int write_column(lua_State *L) {
    enum { SIZE, FRAME, RED_ZONE, DEPTH, BOUNDED, OPEN_CALLS, CALLEES };
    static const char *const names[] = {"size",    "frame",     "redZone", "depth",
                                        "bounded", "openCalls", "callees", NULL};
    const rea_stack *stack = lrea_check(L, 1, &lrea_stack_class);
    int column = luaL_checkoption(L, 2, NULL, names);
    const luaL_Stream *stream = luaL_checkudata(L, 3, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 3, "the file is closed");
    column_writer writer = {L, stream->f, lrea_graph_of(L, 1), 0, NULL};
    size_t count;
    const rea_function *functions = rea_graph_functions(writer.graph, &count);
    if (column == CALLEES)
        writer.place_of =
            memset(lua_newuserdatauv(L, count * sizeof(uint32_t), 0), 0, count * sizeof(uint32_t));
    for (; writer.function < count; writer.function++) {
        const rea_function *f = &functions[writer.function];
        rea_depth depth = rea_stack_depth(stack, f->id);
        const uint64_t numbers[] = {
            f->size,     f->frame.size, f->frame.red_zone,
            depth.bytes, depth.bounded, column == OPEN_CALLS ? count_open_calls(&writer) : 0};
        if (writer.function) fputc(',', writer.file);
        if (column == CALLEES)
            write_callees(&writer);
        else
            fprintf(writer.file, "%" PRIu64, numbers[column]);
    }
    return 0;
}

__attribute__((visibility("default"))) int luaopen_rea_columns(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", write_column}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
