/* The edges of a graph: rea.Call, rea.OpenCall, references and cycles. The objects hold copies, as
 * adding a call invalidates the library's arrays. */
#include "binding.h"

const char *const lrea_call_kinds[] = {
    [REA_CALL_DIRECT] = "call",
    [REA_CALL_TAIL] = "tail",
    [REA_CALL_INDIRECT] = "indirect",
    [REA_CALL_OBSERVED] = "observed",
    [REA_CALL_POSSIBLE] = "possible",
    [REA_CALL_CALLBACK] = "callback",
    NULL,
};

static const lrea_class call_class;

LREA_FUNCTION_FIELD(call_from, rea_call, self->from)
LREA_FUNCTION_FIELD(call_to, rea_call, self->to)
LREA_FIELD(call_kind, rea_call, string, lrea_call_kinds[self->kind])
LREA_FIELD(call_site, rea_call, integer, (lua_Integer)self->site)
LREA_FIELD(call_height, rea_call, integer, (lua_Integer)self->height)
LREA_FIELD(call_is_tail, rea_call, boolean, self->is_tail)
LREA_FIELD(call_is_dynamic, rea_call, boolean, self->is_dynamic)

static int call_tostring(lua_State *L) {
    const rea_call *self = lrea_self(L);
    const char *from = lrea_push_function_label(L, self->from, 1),
               *to = lrea_push_function_label(L, self->to, 1);
    lua_pushfstring(L, "%s -> %s (%s at %s)", from, to, lrea_call_kinds[self->kind],
                    lrea_push_hex(L, self->site));
    return 1;
}

static const luaL_Reg call_fields[] = {
    {"from", call_from},
    {"to", call_to},
    {"kind", call_kind},
    {"site", call_site},
    {"height", call_height},
    {"is_tail", call_is_tail},
    {"is_dynamic", call_is_dynamic},
    {NULL, NULL},
};
static int call_source(lua_State *L) {
    const rea_call *self = lrea_check(L, 1, &call_class);
    lrea_push_source_at(L, self->from, &self->site, 1);
    return 1;
}

static int call_argument(lua_State *L) {
    const rea_call *self = lrea_check(L, 1, &call_class);
    return lrea_push_argument(L, self->from, self->site);
}

static const luaL_Reg call_methods[] = {{"argument", call_argument},
                                        {"source", call_source},
                                        {"__tostring", call_tostring},
                                        {NULL, NULL}};
static const lrea_class call_class = {
    .name = "rea.Call", .fields = call_fields, .methods = call_methods};

void lrea_push_calls(lua_State *L, const rea_call *calls, size_t count, int owner) {
    lrea_push_copies(L, &call_class, calls, count, sizeof *calls,
                     LREA_SIZE_THROUGH(rea_call, is_dynamic), owner);
}

static const lrea_class open_call_class;

LREA_FUNCTION_FIELD(open_from, rea_open_call, self->from)
LREA_FIELD(open_site, rea_open_call, integer, (lua_Integer)self->site)
LREA_FIELD(open_height, rea_open_call, integer, (lua_Integer)self->height)
LREA_FIELD(open_is_tail, rea_open_call, boolean, self->is_tail)
LREA_FIELD(open_is_dynamic, rea_open_call, boolean, self->is_dynamic)

static int open_slot(lua_State *L) {
    const rea_open_call *self = lrea_self(L);
    self->slot < 0 ? lua_pushnil(L) : lua_pushinteger(L, self->slot);
    return 1;
}

static int open_targets(lua_State *L) {
    const rea_open_call *self = lrea_check(L, 1, &open_call_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    size_t count;
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_id *targets = rea_graph_targets(graph, self->from, self->site, &count, &call.error);
    lrea_end_or_raise(&call, targets);
    lrea_push_functions(L, targets, count, 1);
    return 1;
}

static rea_target_set target_set_of(lua_State *L) {
    const rea_open_call *self = lrea_self(L);
    const rea_graph *graph = lrea_graph_of(L, 1);
    rea_target_set set;
    lrea_call call;
    lrea_begin(L, &call, 1);
    bool succeeded = rea_graph_target_set(graph, self->from, self->site, &set, &call.error);
    lrea_end_or_raise(&call, succeeded);
    return set;
}

static int open_through(lua_State *L) {
    lua_pushstring(L, target_set_of(L).through);
    return 1;
}

static int open_basis(lua_State *L) {
    lua_pushstring(L, rea_basis_name(target_set_of(L).basis));
    return 1;
}

static int open_is_closed(lua_State *L) {
    lua_pushboolean(L, target_set_of(L).is_closed);
    return 1;
}

static void push_reference(lua_State *L, const rea_reference *reference, int owner);

static int open_origin(lua_State *L) {
    const rea_open_call *self = lrea_check(L, 1, &open_call_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    rea_id target = lrea_check_function(L, 2, 1)->id;
    rea_reference origin;
    lrea_call call;
    lrea_begin(L, &call, 1);
    bool succeeded =
        rea_graph_target_origin(graph, self->from, self->site, target, &origin, &call.error);
    lrea_end_or_raise(&call, succeeded);
    origin.module == REA_NONE ? lua_pushnil(L) : push_reference(L, &origin, 1);
    return 1;
}

static int open_source(lua_State *L) {
    const rea_open_call *self = lrea_check(L, 1, &open_call_class);
    lrea_push_source_at(L, self->from, &self->site, 1);
    return 1;
}

static int open_argument(lua_State *L) {
    const rea_open_call *self = lrea_check(L, 1, &open_call_class);
    return lrea_push_argument(L, self->from, self->site);
}

static int open_tostring(lua_State *L) {
    const rea_open_call *self = lrea_self(L);
    const char *from = lrea_push_function_label(L, self->from, 1);
    lua_pushfstring(L, "%s -> ? (open call at %s)", from, lrea_push_hex(L, self->site));
    return 1;
}

static const luaL_Reg open_fields[] = {
    {"from", open_from},           {"site", open_site},
    {"height", open_height},       {"slot", open_slot},
    {"is_tail", open_is_tail},     {"is_dynamic", open_is_dynamic},
    {"through", open_through},     {"basis", open_basis},
    {"is_closed", open_is_closed}, {NULL, NULL},
};
static const luaL_Reg open_methods[] = {{"targets", open_targets},     {"origin", open_origin},
                                        {"source", open_source},       {"argument", open_argument},
                                        {"__tostring", open_tostring}, {NULL, NULL}};
static const lrea_class open_call_class = {
    .name = "rea.OpenCall", .fields = open_fields, .methods = open_methods};

/* A question about the edges of the function at 1, or about all those of the program or graph. */
typedef struct question {
    const rea_graph *graph;
    rea_id function;
    size_t count;
    lrea_call call;
    rea_call room[64];
} question;

static void find_subject(lua_State *L, question *q) {
    const rea_id *id = lrea_test(L, 1, &lrea_function_class);
    q->graph = id ? lrea_graph_of(L, 1) : lrea_check_graph(L, 1);
    q->function = id ? *id : REA_NONE;
}

static void begin_question(lua_State *L, question *q) {
    find_subject(L, q);
    lrea_begin(L, &q->call, 1);
}

static bool list_callees(const void *context, void *calls, size_t capacity, size_t *count,
                         rea_error *error) {
    const question *q = context;
    return rea_graph_copy_callees(q->graph, q->function, calls, capacity, count, error);
}

static const rea_call *ask_calls(lua_State *L, question *q, bool is_incoming) {
    find_subject(L, q);
    if (!is_incoming && q->function != REA_NONE) {
        q->count = sizeof q->room / sizeof *q->room;
        return lrea_list(L, list_callees, q, q->room, sizeof *q->room, &q->count);
    }
    lrea_begin(L, &q->call, 1);
    const rea_call *calls = (is_incoming ? rea_graph_callers : rea_graph_callees)(
        q->graph, q->function, &q->count, &q->call.error);
    lrea_end_or_raise(&q->call, calls);
    return calls;
}

static int push_edges(lua_State *L, bool is_incoming) {
    question q;
    const rea_call *calls = ask_calls(L, &q, is_incoming);
    lrea_push_calls(L, calls, q.count, 1);
    return 1;
}

/* The functions at the other ends, each once, in the order of their first calls. */
static int push_neighbours(lua_State *L, bool is_incoming) {
    question q;
    const rea_call *calls = ask_calls(L, &q, is_incoming);
    size_t count = q.count;
    enum { FEW = 32 }; /* up to this many, a linear search beats a set */
    if (count > FEW && !is_incoming) lua_createtable(L, 0, FEW);
    lua_createtable(L, (int)(count < FEW ? count : FEW), 0);
    for (size_t i = 0, listed = 0; i < count; i++) {
        rea_id id = is_incoming ? calls[i].from : calls[i].to;
        bool is_known = false;
        if (is_incoming) {
            is_known = i > 0 && calls[i - 1].from == id;
        } else if (count <= FEW) {
            for (size_t j = 0; j < i; j++) is_known |= calls[j].to == id;
        } else {
            is_known = lua_rawgeti(L, -2, id) != LUA_TNIL;
            lua_pop(L, 1);
            lua_pushboolean(L, true);
            lua_rawseti(L, -3, id);
        }
        if (is_known) continue;
        lrea_push_function(L, id, 1);
        lua_rawseti(L, -2, (lua_Integer)++listed);
    }
    return 1;
}

static int edge_calls(lua_State *L) { return push_edges(L, false); }
static int edge_incoming_calls(lua_State *L) { return push_edges(L, true); }
static int edge_callees(lua_State *L) { return push_neighbours(L, false); }
static int edge_callers(lua_State *L) { return push_neighbours(L, true); }

static int edge_open_calls(lua_State *L) {
    question q;
    begin_question(L, &q);
    const rea_open_call *calls = rea_graph_open_calls(q.graph, q.function, &q.count, &q.call.error);
    lrea_end_or_raise(&q.call, calls);
    lrea_push_copies(L, &open_call_class, calls, q.count, sizeof *calls,
                     LREA_SIZE_THROUGH(rea_open_call, is_dynamic), 1);
    return 1;
}

LREA_FIELD(reference_address, rea_reference, integer, (lua_Integer)self->address)
LREA_FUNCTION_FIELD(reference_from, rea_reference, self->from)
LREA_FUNCTION_FIELD(reference_to, rea_reference, self->to)

static int reference_module(lua_State *L) {
    lrea_push_module(L, ((const rea_reference *)lrea_self(L))->module, 1);
    return 1;
}

static int reference_tostring(lua_State *L) {
    const rea_reference *self = lrea_self(L);
    const char *from = self->from == REA_NONE ? "data" : lrea_push_function_label(L, self->from, 1);
    const char *to = lrea_push_function_label(L, self->to, 1);
    lua_pushfstring(L, "%s holds the address of %s (at %s)", from, to,
                    lrea_push_hex(L, self->address));
    return 1;
}

static const luaL_Reg reference_fields[] = {
    {"address", reference_address},
    {"module", reference_module},
    {"from", reference_from},
    {"to", reference_to},
    {NULL, NULL},
};
static const luaL_Reg reference_methods[] = {{"__tostring", reference_tostring}, {NULL, NULL}};
static const lrea_class reference_class = {
    .name = "rea.Reference", .fields = reference_fields, .methods = reference_methods};

static void push_reference(lua_State *L, const rea_reference *reference, int owner) {
    lrea_push_copy(L, &reference_class, reference, LREA_SIZE_THROUGH(rea_reference, to), owner);
}

static int edge_references(lua_State *L) {
    question q;
    begin_question(L, &q);
    const rea_reference *found = rea_graph_references(q.graph, q.function, &q.count, &q.call.error);
    lrea_end_or_raise(&q.call, found);
    lrea_push_copies(L, &reference_class, found, q.count, sizeof *found,
                     LREA_SIZE_THROUGH(rea_reference, to), 1);
    return 1;
}

void lrea_push_cycle(lua_State *L, const rea_cycle *cycle, int owner) {
    lua_createtable(L, 0, 3);
    lrea_push_functions(L, cycle->members, cycle->member_count, owner);
    lua_setfield(L, -2, "members");
    lrea_push_calls(L, cycle->round, cycle->round_length, owner);
    lua_setfield(L, -2, "round");
    LREA_SET(L, "bytes", integer, (lua_Integer)cycle->bytes);
}

static int edge_cycles(lua_State *L) {
    question q;
    begin_question(L, &q);
    const rea_cycle *cycles = rea_graph_cycles(q.graph, &q.count, &q.call.error);
    lrea_end_or_raise(&q.call, cycles);
    lua_createtable(L, (int)q.count, 0);
    for (size_t i = 0; i < q.count; i++) {
        lrea_push_cycle(L, &cycles[i], 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void lrea_open_edge(lua_State *L) {
    static const luaL_Reg shared_methods[] = {
        {"calls", edge_calls},
        {"open_calls", edge_open_calls},
        {"references", edge_references},
        {NULL, NULL},
    };
    static const luaL_Reg function_methods[] = {
        {"callers", edge_callers},
        {"callees", edge_callees},
        {"incoming_calls", edge_incoming_calls},
        {NULL, NULL},
    };
    static const luaL_Reg graph_methods[] = {{"cycles", edge_cycles}, {NULL, NULL}};
    lrea_define(L, &call_class);
    lrea_define(L, &open_call_class);
    lrea_define(L, &reference_class);
    lrea_extend_graphs(L, shared_methods);
    lrea_extend_graphs(L, graph_methods);
    lrea_extend(L, &lrea_function_class, shared_methods);
    lrea_extend(L, &lrea_function_class, function_methods);
}
