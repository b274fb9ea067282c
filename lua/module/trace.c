/* rea.trace and rea.Trace. What a run saw comes as plain tables, since it belongs to no program. */
#define _XOPEN_SOURCE 700
#include "binding.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* ---- Passing signals on ---- */

/* A signal handler can reach nothing but globals. */
static volatile sig_atomic_t relay_target, relayed_signal, must_suspend;

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGALRM};
#define RELAYED_COUNT (sizeof relayed / sizeof *relayed)
#define SECONDS_OF_GRACE 2

/* What a terminal sends has reached the program too, which decides what it means. Any other sender
 * means this process, so the program is told, and is killed if it should end and does not. */
static void relay(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno, target = relay_target;
    bool is_from_program = info->si_code <= 0 && info->si_pid == target;
    bool must_pass_on = target && !is_from_program && (info->si_code <= 0 || number == SIGHUP);
    if (number == SIGALRM) {
        if (target && relayed_signal) kill(target, SIGKILL);
    } else if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
        must_suspend = true;
        if (must_pass_on) kill(target, number);
    } else if (!is_from_program) {
        relayed_signal = number;
        unsigned left = must_pass_on && !kill(target, number) ? alarm(SECONDS_OF_GRACE) : 0;
        if (left) alarm(left);
    }
    errno = saved;
}

/* Ctrl-Z stops this process only after the program, whose handler could not run otherwise. */
static void on_suspend(void *user) {
    (void)user;
    if (!must_suspend) return;
    must_suspend = false;
    raise(SIGSTOP);
    if (relay_target) kill(relay_target, SIGCONT);
}

typedef struct run {
    lrea_call call;
    int on_event; /* a stack index */
    struct sigaction previous[RELAYED_COUNT];
} run;

static void on_process(void *user, int id) {
    run *self = user;
    relay_target = id;
    if (!id && relayed_signal) alarm(0);
    struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < RELAYED_COUNT; i++) {
        if (id) sigaction(relayed[i], NULL, &self->previous[i]);
        if (self->previous[i].sa_handler != SIG_IGN || relayed[i] == SIGALRM)
            sigaction(relayed[i], id ? &action : &self->previous[i], NULL);
    }
}

/* ---- Plain tables ---- */

static void set_place(lua_State *L, const rea_place *place, const char *address, const char *name,
                      const char *module) {
    LREA_SET(L, address, integer, (lua_Integer)place->address);
    LREA_SET(L, name, string, place->function);
    LREA_SET(L, module, string, place->module_name);
}

static void set_site(lua_State *L, const rea_place *site) {
    set_place(L, site, "site", "name", "module");
    if (site->function) LREA_SET(L, "address", integer, (lua_Integer)site->function_address);
}

static void set_adjustment(lua_State *L, const rea_trace *trace, size_t index) {
    const rea_adjustment *adjustment = &trace->adjustments[index];
    set_site(L, &adjustment->site);
    LREA_SET(L, "kind", string, "adjustment");
    LREA_SET(L, "instruction", string, adjustment->instruction);
    LREA_SET(L, "bytes", integer, adjustment->bytes);
    LREA_SET(L, "stops", integer, (lua_Integer)adjustment->stops);
    LREA_SET(L, "is_dynamic", boolean, adjustment->is_dynamic);
    LREA_SET(L, "is_cut_short", boolean, adjustment->is_cut_short);
}

static void set_call(lua_State *L, const rea_trace *trace, size_t index) {
    const rea_observed_call *call = &trace->calls[index];
    set_site(L, &call->site);
    set_place(L, &call->target, "target", "target_name", "target_module");
    LREA_SET(L, "kind", string, "call");
    LREA_SET(L, "stops", integer, (lua_Integer)call->stops);
    LREA_SET(L, "is_tail", boolean, call->is_tail);
    LREA_SET(L, "is_cut_short", boolean, call->is_cut_short);
}

static void set_event_fields(lua_State *L, const rea_trace *trace, const rea_event *event) {
    if (event->call != REA_NONE) {
        set_call(L, trace, event->call);
    } else {
        set_adjustment(L, trace, event->adjustment);
        LREA_SET(L, "bytes", integer, event->bytes);
    }
    LREA_SET(L, "thread", integer, event->thread + 1);
    if (event->height >= 0) LREA_SET(L, "height", integer, event->height);
    if (event->depth >= 0) LREA_SET(L, "depth", integer, event->depth);
}

static void set_event(lua_State *L, const rea_trace *trace, size_t index) {
    set_event_fields(L, trace, &trace->events[index]);
}

static void set_thread(lua_State *L, const rea_trace *trace, size_t index) {
    LREA_SET(L, "peak", integer, (lua_Integer)trace->threads[index].peak);
    LREA_SET(L, "is_measured", boolean, trace->threads[index].is_measured);
    LREA_SET(L, "has_left_stack", boolean, trace->threads[index].has_left_stack);
}

static void set_module(lua_State *L, const rea_trace *trace, size_t index) {
    const rea_traced_module *module = &trace->modules[index];
    LREA_SET(L, "name", string, module->name);
    LREA_SET(L, "path", string, module->path);
    LREA_SET(L, "build_id", string, module->build_id);
    LREA_SET(L, "is_traced", boolean, module->is_traced);
}

static void set_warning(lua_State *L, const rea_trace *trace, size_t index) {
    lua_pop(L, 1);
    lua_pushstring(L, trace->warnings[index]);
}

/* ---- rea.Trace ---- */

static const lrea_class trace_class;

static int push_list(lua_State *L, const rea_trace *trace, size_t count,
                     void (*fill)(lua_State *, const rea_trace *, size_t)) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 16);
        fill(L, trace, i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

#define LIST(item)                                                                                 \
    static int list_##item##s(lua_State *L) {                                                      \
        const rea_trace *trace = lrea_check(L, 1, &trace_class);                                   \
        return push_list(L, trace, trace->item##_count, set_##item);                               \
    }

LIST(adjustment)
LIST(call)
LIST(event)
LIST(thread)
LIST(module)
LIST(warning)

#define FIELD(name, exists, push)                                                                  \
    LREA_GETTER(name, const rea_trace *self = lrea_self(L), exists, push)

static void push_fault(lua_State *L, const rea_fault *fault) {
    lua_newtable(L);
    set_site(L, &fault->place);
    if (fault->caller.function)
        set_place(L, &fault->caller, "caller", "caller_name", "caller_module");
    LREA_SET(L, "thread", integer, fault->thread + 1);
    LREA_SET(L, "signal", integer, fault->signal);
    LREA_SET(L, "is_overflow", boolean, fault->is_overflow);
}

FIELD(get_exit, true, lua_pushinteger(L, self->exit))
FIELD(get_signal, self->signal, lua_pushinteger(L, self->signal))
FIELD(get_peak, true, lua_pushinteger(L, (lua_Integer)self->peak))
FIELD(get_depth, self->root.function, lua_pushinteger(L, (lua_Integer)self->depth))
FIELD(get_bounded, true, lua_pushboolean(L, self->bounded))
FIELD(get_stops, true, lua_pushinteger(L, (lua_Integer)self->stops))
FIELD(get_fault, self->fault, push_fault(L, self->fault))

static int get_relayed(lua_State *L) {
    lrea_push_notes(L, 1);
    lua_getfield(L, -1, "relayed");
    return 1;
}

static int trace_write(lua_State *L) {
    const rea_trace *trace = lrea_check(L, 1, &trace_class);
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call, rea_write_trace(trace, format, &call.output, &call.error));
}

static int trace_tostring(lua_State *L) {
    const rea_trace *self = lrea_self(L);
    lua_pushfstring(L, "trace: exit status %d, peak %I bytes, %I adjustments, %I calls", self->exit,
                    (lua_Integer)self->peak, (lua_Integer)self->adjustment_count,
                    (lua_Integer)self->call_count);
    return 1;
}

static void release(void *trace) { rea_trace_free(trace); }

static const luaL_Reg fields[] = {
    {"exit", get_exit},   {"signal", get_signal},   {"peak", get_peak},
    {"depth", get_depth}, {"bounded", get_bounded}, {"stops", get_stops},
    {"fault", get_fault}, {"relayed", get_relayed}, {NULL, NULL},
};
static const luaL_Reg methods[] = {
    {"adjustments", list_adjustments},
    {"calls", list_calls},
    {"events", list_events},
    {"threads", list_threads},
    {"modules", list_modules},
    {"warnings", list_warnings},
    {"write", trace_write},
    {"__tostring", trace_tostring},
    {NULL, NULL},
};
static const lrea_class trace_class = {
    .name = "rea.Trace", .fields = fields, .methods = methods, .release = release};

typedef struct occurrence {
    const rea_trace *trace;
    const rea_event *event;
} occurrence;

static int run_event(lua_State *L) {
    const occurrence *now = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_createtable(L, 0, 16);
    set_event_fields(L, now->trace, now->event);
    lua_call(L, 1, 1);
    return 1;
}

static bool on_event(void *user, const rea_trace *trace, const rea_event *event) {
    run *self = user;
    return lrea_protect(&self->call, run_event, self->on_event, &(occurrence){trace, event});
}

static int start_trace(lua_State *L) {
    static const char *const names[] = {"all",     "from",      "budget",        "on_event", "libs",
                                        "threads", "no_unwind", "relay_signals", NULL};
    /* A second one would take the first one's stops. */
    static _Thread_local bool is_tracing;
    if (is_tracing) return luaL_error(L, "attempt to start a trace during another");
    lua_settop(L, 2);
    size_t count;
    const char **command = lrea_push_strings(L, 1, &count);
    lrea_check_options(L, 2, names);
    run self = {.on_event = lrea_option(L, 2, "on_event", LUA_TFUNCTION) ? lua_gettop(L) : 0};
    rea_trace_options how = {
        .all = lrea_option_flag(L, 2, "all"),
        .from = lrea_option_string(L, 2, "from"),
        .budget = (uint32_t)lrea_option_count(L, 2, "budget", 0, INT32_MAX),
        .on_event = self.on_event ? on_event : NULL,
        .on_process = lrea_option_flag(L, 2, "relay_signals") ? on_process : NULL,
        .user = &self,
    };
    if (how.on_process) how.on_suspend = on_suspend;
    rea_options options = {
        .demangler = {lrea_demangle, NULL, true},
        .progress = lrea_progress(L),
        .threads = (unsigned)lrea_option_count(L, 2, "threads", 0, INT32_MAX),
        .no_unwind = lrea_option_flag(L, 2, "no_unwind"),
        .libraries = lrea_option_flag(L, 2, "libs"),
    };
    lrea_object *trace = lrea_new(L, &trace_class, 0);
    lrea_begin(L, &self.call, -1);
    if (how.on_process) relayed_signal = must_suspend = 0;
    is_tracing = true;
    trace->item = rea_trace_run(command, &how, &options, &self.call.error);
    is_tracing = false;
    if (!lrea_end(&self.call, trace->item)) return 2;
    lrea_push_notes(L, -1);
    if (how.on_process && relayed_signal) LREA_SET(L, "relayed", integer, relayed_signal);
    lua_pop(L, 1);
    return 1;
}

static int program_add_trace(lua_State *L) {
    rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lua_settop(L, 3);
    if (lrea_test(L, 2, &trace_class)) {
        lua_pushcfunction(L, trace_write);
        lua_pushvalue(L, 2);
        lua_newtable(L);
        LREA_SET(L, "format", string, "json");
        lua_call(L, 2, 2);
        if (lua_isnil(L, -2)) return 2;
        lua_copy(L, -2, 2);
    }
    size_t size;
    const char *json = luaL_checklstring(L, 2, &size), *name = luaL_optstring(L, 3, NULL);
    lrea_forget_depths(L, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    if (!lrea_end(&call, rea_add_trace(program, json, size, name, &call.error))) return 2;
    lua_settop(L, 1);
    return 1;
}

void lrea_open_trace(lua_State *L) {
    static const luaL_Reg program_methods[] = {{"add_trace", program_add_trace}, {NULL, NULL}};
    lrea_define(L, &trace_class);
    lrea_extend(L, &lrea_program_class, program_methods);
    LREA_SET(L, "trace", cfunction, start_trace);
}
