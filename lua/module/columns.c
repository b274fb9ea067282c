/* The columns of the explorer's data that have an element for each function, root or module. They
 * are most of the page, and Lua would make an object of each function and call to write them. */
#define _POSIX_C_SOURCE 200809L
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
    const rea_program *program;
    const rea_graph *graph;
    const rea_stack *stack;
    const rea_function *function;
    rea_id modules_seen;
    uint32_t *place_of; /* by callee: one more than its index among the summaries, or 0 */
} column_writer;

enum { QUOTE = 4 }; /* the argument that makes JSON of any text */

/* fprintf would take longer than the analysis. */
static void write_decimal(const column_writer *writer, uint64_t number) {
    char digits[20];
    size_t count = 0;
    do digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count) putc_unlocked(digits[--count], writer->file);
}

/* Pops a string. Nearly all are printable ASCII, and need no call of Lua. */
static void write_text(const column_writer *writer) {
    lua_State *L = writer->L;
    const char *text = lua_tostring(L, -1), *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\') end++;
    if (*end) {
        lua_pushvalue(L, QUOTE);
        lua_insert(L, -2);
        lua_call(L, 1, 1);
        fputs(lua_tostring(L, -1), writer->file);
    } else {
        putc_unlocked('"', writer->file);
        for (; text < end; text++)
            *text == '<' ? fputs("\\u003c", writer->file) : putc_unlocked(*text, writer->file);
        putc_unlocked('"', writer->file);
    }
    lua_pop(L, 1);
}

static uint64_t shown(const column_writer *writer, uint64_t address) {
    return rea_shown_address(writer->program, writer->function->module, address);
}

/* Pushes the place of an instruction or, for NULL, of the function; or returns NULL. */
static const char *push_place(const column_writer *writer, const uint64_t *address) {
    lua_State *L = writer->L;
    lrea_push_source_at(L, writer->function->id, address, 1);
    const char *text = lua_isnil(L, -1) ? NULL : luaL_tolstring(L, -1, NULL);
    text ? lua_replace(L, -2) : lua_pop(L, 1);
    return text;
}

static bool list_callees(const void *context, void *calls, size_t capacity, size_t *count,
                         rea_error *error) {
    const column_writer *writer = context;
    return rea_graph_copy_callees(writer->graph, writer->function->id, calls, capacity, count,
                                  error);
}

/* Four numbers for each callee: its id, the greatest height and the kind of that call, and how many
 * calls. Or, `as_places`, the place of that call. */
static void write_callees(const column_writer *writer, bool as_places) {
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
    putc_unlocked('[', writer->file);
    for (size_t i = 0; i < used; i++) {
        const rea_call *call = &summaries[i].highest;
        const uint64_t numbers[] = {call->to, call->height, call->kind, summaries[i].count};
        if (as_places) {
            if (i) putc_unlocked(',', writer->file);
            push_place(writer, &call->site) ? write_text(writer) : write_decimal(writer, 0);
        }
        for (size_t n = 0; n < 4 && !as_places; n++) {
            if (i || n) putc_unlocked(',', writer->file);
            write_decimal(writer, numbers[n]);
        }
        writer->place_of[call->to] = 0;
    }
    putc_unlocked(']', writer->file);
    lua_settop(L, top);
}

static size_t count_open_calls(const column_writer *writer) {
    lrea_call call;
    size_t count;
    lrea_begin(writer->L, &call, 1);
    lrea_end_or_raise(
        &call, rea_graph_open_calls(writer->graph, writer->function->id, &count, &call.error));
    return count;
}

/* clang-format off */
typedef enum column {
    ADDRESS, KIND, MODULE, MODULES, NAME, REASON, ROOTS, SYMBOL, SIZE, FRAME, RED_ZONE, DEPTH,
    BOUNDED, OPEN_CALLS, CALLEES, PLACE, CALL_PLACES
} column;
static const char *const column_names[] = {
    "address", "kind", "module", "modules", "name", "reason", "roots", "symbol", "size", "frame",
    "redZone", "depth", "bounded", "openCalls", "callees", "place", "callPlaces", NULL};
/* clang-format on */

/* Pushes the text of a column, or returns NULL when the function has none. */
static const char *push_text(const column_writer *writer, column which) {
    lua_State *L = writer->L;
    const rea_function *f = writer->function;
    char text[20];
    switch (which) {
    case ADDRESS:
        if (f->is_import) return NULL;
        snprintf(text, sizeof text, "%" PRIx64, shown(writer, f->address));
        return lua_pushstring(L, text);
    case KIND:
        if (!f->is_import && f->frame.kind == REA_FRAME_STATIC) return NULL;
        return lua_pushstring(L, f->is_import ? "import" : lrea_frame_kinds[f->frame.kind]);
    case MODULES: return lua_pushstring(L, rea_graph_module_name(writer->graph, f->module));
    case PLACE: return push_place(writer, NULL);
    case NAME: lrea_push_demangled(L, f->name); return lua_tostring(L, -1);
    case REASON:
        if (f->is_import || !f->frame.reason) return NULL;
        snprintf(text, sizeof text, "%" PRIx64, shown(writer, f->frame.reason_address));
        return lua_pushfstring(L, "%s at 0x%s", f->frame.reason, text);
    default:
        return lrea_demangle(NULL, f->name, text, sizeof text) ? lua_pushstring(L, f->name) : NULL;
    }
}

static void write_element(column_writer *writer, column which) {
    const rea_function *f = writer->function;
    switch (which) {
    case MODULE: /* its place among those that have functions */
        f->is_import ? (void)fputs("-1", writer->file)
                     : write_decimal(writer, writer->modules_seen - 1);
        break;
    case ROOTS: write_decimal(writer, f->id); break;
    case SIZE: write_decimal(writer, f->size); break;
    case FRAME: write_decimal(writer, f->frame.size); break;
    case RED_ZONE: write_decimal(writer, f->frame.red_zone); break;
    case DEPTH: write_decimal(writer, rea_stack_depth(writer->stack, f->id).bytes); break;
    case BOUNDED: write_decimal(writer, rea_stack_depth(writer->stack, f->id).bounded); break;
    case OPEN_CALLS: write_decimal(writer, count_open_calls(writer)); break;
    case CALLEES:
    case CALL_PLACES: write_callees(writer, which == CALL_PLACES); break;
    default: push_text(writer, which) ? write_text(writer) : write_decimal(writer, 0);
    }
}

static int write_column(lua_State *L) {
    const rea_stack *stack = lrea_check(L, 1, &lrea_stack_class);
    column which = (column)luaL_checkoption(L, 2, NULL, column_names);
    const luaL_Stream *stream = luaL_checkudata(L, 3, LUA_FILEHANDLE);
    const lrea_object *root = lrea_root(L, 1);
    luaL_argcheck(L, root->type == &lrea_program_class, 1, "the stack is of no program");
    luaL_argcheck(L, stream->closef, 3, "the file is closed");
    luaL_checktype(L, QUOTE, LUA_TFUNCTION);
    column_writer writer = {L, stream->f, root->item, lrea_graph_of(L, 1), stack, NULL, 0, NULL};
    size_t count;
    const rea_function *functions = rea_graph_functions(writer.graph, &count);
    const rea_depth *roots = which == ROOTS ? rea_stack_roots(stack, &count) : NULL;
    if (which == CALLEES || which == CALL_PLACES)
        writer.place_of =
            memset(lua_newuserdatauv(L, count * sizeof(uint32_t), 0), 0, count * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        const rea_function *f = writer.function = &functions[roots ? roots[i].function : i];
        bool opens_module = !f->is_import && (f == functions || f[-1].module != f->module);
        writer.modules_seen += opens_module;
        if (which == MODULES && !opens_module) continue;
        if (i) putc_unlocked(',', writer.file);
        write_element(&writer, which);
    }
    return 0;
}

__attribute__((visibility("default"))) int luaopen_rea_columns(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", write_column}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
