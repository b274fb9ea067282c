/* What control reaches at an address. Stubs, thunks and probes are told by running their first few
 * instructions, so they need no names; an import has only its name to go by. */
#include "cfg/builder/builder.h"
#include "cfg/names.h"

#define REA__LONGEST_THUNK 12
#define REA__LARGEST_THUNK 40 /* bytes */
#define REA__LONGEST_PROBE 48
#define REA__LONGEST_FRAME_HELPER 40

/* The tag of what a register held at the entry; REA__MEMORY stands for the return address. */
static uint32_t rea__entry_tag(unsigned place) { return (place + 1) << 3; }

static rea__value rea__entry_value(unsigned place) {
    rea__value value = rea__unknown();
    value.tag = rea__entry_tag(place);
    value.tag_width = 8;
    return value;
}

/* Where a value was at the entry, or REA__ABSENT. */
static unsigned rea__entry_place(const rea__value *value) {
    return value->tag && !(value->tag & 7) && value->tag_width >= 4 ? (value->tag >> 3) - 1
                                                                    : (unsigned)REA__ABSENT;
}

static bool rea__may_open_thunk(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op == REA__OP_JUMP) return !(shape->traits & REA__DIRECT);
    if (shape->op == REA__OP_CALL)
        return shape->traits & REA__DIRECT && (uint64_t)insn->immediate - insn->address < 64;
    return (shape->op == REA__OP_MOVE || shape->op == REA__OP_LEA) && shape->base == REA__RSP &&
           (!insn->displacement || shape->to == REA__RSP);
}

/* Whether a function that only jumps through a slot is the linker's work and not the compiler's. */
static bool rea__is_stub(const rea__builder *builder, uint64_t address, uint64_t target) {
    const rea__image *image = builder->image;
    const rea__segment *segment = rea__code_at(image, address);
    if (segment->is_stubs) return true;
    rea_id import = rea__import_at(image, target);
    if (image->is_object && !image->is_windows) return false;
    const rea__symbol *symbol = rea__symbol_starting_at(image, address);
    if (symbol)
        return import != REA_NONE && !symbol->is_exported &&
               !strcmp(symbol->name, image->imports.items[import].name);
    if (image->is_windows) return rea__region_at(builder->module, address).entry == REA_NONE;
    /* With no section to tell, an entry of the PLT is one among several in its unwind range. */
    rea__region region = rea__region_at(builder->module, address);
    bool has_sections = segment->name && segment->name[0] == '.';
    return !has_sections && address % 8 == 0 &&
           (region.entry == REA_NONE || region.end - region.start >= 8) &&
           (region.end - region.start) % 8 == 0;
}

static void rea__thunk_returned(rea__builder *builder, rea__state *state, bool has_called,
                                rea__callee *callee) {
    rea__value target = rea__pop_value(&builder->machine, state, builder->machine.word);
    rea__value top = rea__register(state, REA__RSP);
    if (!rea__is_exact_stack(&top)) return;
    int64_t words = rea__height(&top) / (int64_t)builder->machine.word;
    unsigned place = rea__entry_place(&target);
    if (place < REA__GENERAL_COUNT && (words == 0 || words == 1)) {
        callee->kind = REA__CALLEE_REGISTER;
        callee->place = (uint8_t)place;
        callee->drops_return = words == 0;
    } else if (words == -1 || (place == REA__MEMORY && words == 0 && has_called)) {
        callee->kind = REA__CALLEE_RETURN;
        callee->drops_return = words == -1;
    } else if (place == REA__MEMORY && words == 0) {
        for (unsigned i = 0; i < REA__GENERAL_COUNT; i++)
            if (rea__register(state, i).tag == rea__entry_tag(REA__MEMORY))
                callee->place = (uint8_t)i;
    }
}

/* Runs the straight start of the code at `address`. Returns where a stub leads, or else 0. */
static uint64_t rea__run_thunk(rea__builder *builder, uint64_t address, rea__callee *callee) {
    rea__insn insn;
    rea__decode_at(builder, address, &insn);
    bool is_idle =
        insn.shape.op <= REA__OP_NOP && !insn.shape.writes && !(insn.shape.traits & ~REA__FILLER);
    if (is_idle) rea__decode_at(builder, rea__insn_end(&insn), &insn);
    bool in_stubs = rea__code_at(builder->image, address)->is_stubs;
    if (!in_stubs && !rea__may_open_thunk(&insn)) return 0;
    /* The thunk of an incremental link. */
    if (in_stubs && builder->image->is_windows && insn.shape.op == REA__OP_JUMP &&
        insn.shape.traits & REA__DIRECT)
        return (uint64_t)insn.immediate;

    rea__machine *machine = &builder->machine;
    rea__state state;
    rea__state_at_entry(machine, &state);
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++)
        if (place != REA__RSP) rea__set_register(&state, place, rea__entry_value(place));
    if (machine->word == 4 && builder->image->got && (in_stubs || insn.shape.op == REA__OP_JUMP))
        rea__set_register(&state, REA__RBX, rea__constant(builder->image->got));
    rea__take_stack(&state, -(int64_t)machine->word);
    rea__push_value(machine, &state, rea__entry_value(REA__MEMORY), machine->word);

    bool has_called = false;
    for (int steps = 0; steps < REA__LONGEST_THUNK; steps++) {
        uint64_t next = rea__insn_end(&insn);
        if (insn.shape.op == REA__OP_RETURN && !rea__return_pops(&insn)) {
            rea__value top = rea__register(&state, REA__RSP);
            rea__value target = rea__load_slot(&state, rea__location_on_stack(&top), machine->word);
            if (in_stubs && rea__is_constant(&target)) return target.low;
            rea__thunk_returned(builder, &state, has_called, callee);
            return 0;
        }
        if (insn.shape.op == REA__OP_JUMP && !(insn.shape.traits & REA__DIRECT)) {
            rea__value target = rea__target_of(builder, &state, &insn);
            if (rea__is_constant(&target))
                return rea__is_stub(builder, address, target.low) ? target.low : 0;
            /* No function takes a pointer in rax, but the dispatcher of Control Flow Guard does. */
            unsigned place = insn.shape.from;
            if (!steps && machine->word == 8 && builder->image->is_windows && place == REA__RAX) {
                callee->kind = REA__CALLEE_REGISTER;
                callee->place = (uint8_t)place;
                callee->is_guard = true;
            }
            return 0;
        }
        if (insn.shape.op == REA__OP_CALL || insn.shape.op == REA__OP_JUMP) {
            /* A thunk may leave through another, which the kernel patches. */
            bool leaves = has_called && insn.shape.op == REA__OP_JUMP;
            if (!(insn.shape.traits & REA__DIRECT) ||
                (!in_stubs && !leaves && (uint64_t)insn.immediate - address >= 64))
                return 0;
            if (insn.shape.op == REA__OP_CALL)
                rea__push_value(machine, &state, rea__constant(next), machine->word);
            /* A call to the next instruction only reads the program counter. */
            has_called |= insn.shape.op == REA__OP_CALL && (uint64_t)insn.immediate != next;
            next = (uint64_t)insn.immediate;
        } else if (insn.shape.op >= REA__OP_BRANCH ||
                   (insn.shape.traits & REA__STORES && insn.shape.base != REA__RSP)) {
            return 0;
        } else {
            rea__step(machine, &state, &insn);
        }
        rea__decode_at(builder, next, &insn);
    }
    return 0;
}

typedef enum rea__probe_kind {
    REA__NO_PROBE,
    REA__KEEPING_PROBE,
    REA__MOVING_PROBE
} rea__probe_kind;

/* The registers whose values an instruction's result depends on. */
static uint32_t rea__inputs_of(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    bool is_constant = shape->from == REA__IMMEDIATE && shape->to != REA__MEMORY &&
                       ((shape->op == REA__OP_OR && insn->immediate == -1) ||
                        (shape->op == REA__OP_AND && !insn->immediate));
    if (shape->op == REA__OP_LEAVE) return REA__BIT(REA__RBP);
    return is_constant || shape->op == REA__OP_POP || shape->op == REA__OP_PUSH ? 0 : shape->reads;
}

/* Follows what rax held at the entry along one path to a return. A probe combines that with the
 * stack pointer, takes no other argument, calls nothing, and either leaves rax as it was or moves
 * the stack pointer by it. */
static rea__probe_kind rea__probe_kind_at(rea__builder *builder, uint64_t address) {
    const uint32_t rax = REA__BIT(REA__RAX), rsp = REA__BIT(REA__RSP);
    uint32_t sized = rax, stack = rsp, defined = rax | rsp;
    bool is_combined = false, keeps_size = true, has_saved = false;
    uint64_t way_out = 0;
    for (int steps = 0;
         steps < REA__LONGEST_PROBE && (sized || is_combined) && !builder->image->is_go; steps++) {
        rea__insn insn;
        rea__decode_at(builder, address, &insn);
        const rea__shape *shape = &insn.shape;
        address = shape->op == REA__OP_JUMP ? (uint64_t)insn.immediate : rea__insn_end(&insn);
        /* A loop is left by the last branch that was passed. */
        if (shape->op == REA__OP_BRANCH) way_out = (uint64_t)insn.immediate;
        if (shape->op == REA__OP_JUMP && address < insn.address && way_out > insn.address)
            address = way_out;
        bool is_indirect = shape->op == REA__OP_JUMP && !(shape->traits & REA__DIRECT);
        if (shape->op == REA__OP_RETURN ||
            (is_indirect && shape->from < REA__GENERAL_COUNT && sized & rsp))
            return sized & rsp                 ? REA__MOVING_PROBE
                   : is_combined && keeps_size ? REA__KEEPING_PROBE
                                               : REA__NO_PROBE;
        if (shape->op > REA__OP_JUMP || is_indirect) break;

        uint32_t reads = rea__inputs_of(&insn), writes = shape->writes & ~REA__FLAGS;
        bool is_save =
            shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->base == REA__RSP;
        if ((reads & ~defined && !is_save) || (shape->op == REA__OP_OTHER && writes)) break;
        has_saved |= shape->op == REA__OP_PUSH && shape->from == REA__RAX;
        if (writes & rax) keeps_size = shape->op == REA__OP_POP && has_saved;
        if (shape->op == REA__OP_PUSH || shape->op == REA__OP_POP) writes &= ~rsp;
        is_combined |= reads & sized && (reads & stack || builder->machine.word == 8) && writes;
        if (shape->traits & REA__LOADS && shape->op == REA__OP_MOVE) reads = 0;
        defined |= writes;
        sized = reads & sized ? sized | writes : sized & ~writes;
        stack = reads & stack ? stack | writes : stack & ~writes;
    }
    return REA__NO_PROBE;
}

/* A helper that builds or removes its caller's frame runs straight through, and takes its return
 * address along. Microsoft's 32-bit code has them for frames with exception handlers. */
static bool rea__sets_frame(rea__builder *builder, uint64_t address) {
    bool ends_in_push = false, is_helper = false,
         is_microsoft = builder->machine.word == 4 && builder->image->is_windows;
    unsigned popped = REA__ABSENT;
    for (int steps = 0; steps < REA__LONGEST_FRAME_HELPER; steps++) {
        rea__insn insn;
        rea__decode_at(builder, address, &insn);
        const rea__shape *shape = &insn.shape;
        if (!steps && shape->op == REA__OP_POP && shape->to < REA__GENERAL_COUNT)
            popped = shape->to;
        if (popped == REA__ABSENT && !is_microsoft) break;
        if (shape->op == REA__OP_RETURN)
            return ends_in_push && is_helper && !rea__return_pops(&insn);
        if (shape->op == REA__OP_JUMP && shape->from == popped) return is_helper;
        if (shape->op >= REA__OP_BRANCH &&
            (shape->op == REA__OP_BRANCH || !(shape->traits & REA__DIRECT)))
            break;
        if (shape->writes >> REA__RSP & 1) ends_in_push = shape->op == REA__OP_PUSH;
        is_helper |= popped == REA__ABSENT ? shape->writes >> REA__RBP & 1
                                           : shape->to == REA__RSP && shape->op == REA__OP_SUB &&
                                                 shape->from == REA__IMMEDIATE;
        is_helper |=
            popped != REA__ABSENT &&
            (shape->writes >> REA__RBP & 1 || (shape->op == REA__OP_PUSH && shape->from != popped));
        address = shape->op == REA__OP_JUMP ? (uint64_t)insn.immediate : rea__insn_end(&insn);
    }
    return false;
}

bool rea__is_probe(rea__builder *builder, uint64_t address) {
    if (rea__sets_frame(builder, address)) return true;
    rea__probe_kind kind = rea__probe_kind_at(builder, address);
    return kind == REA__MOVING_PROBE || (kind == REA__KEEPING_PROBE && builder->machine.word == 8);
}

bool rea__keeps_size(rea__builder *builder, uint64_t address) {
    return rea__probe_kind_at(builder, address) == REA__KEEPING_PROBE;
}

static void rea__describe_thunk(const char *name, rea__callee *callee) {
    unsigned place = rea__thunk_register(name);
    if (place != REA__ABSENT) callee->kind = REA__CALLEE_REGISTER;
    if (rea__names_return_thunk(name)) callee->kind = REA__CALLEE_RETURN;
    if (place == REA__ABSENT) place = rea__pc_thunk_register(name);
    if (place != REA__ABSENT) callee->place = (uint8_t)place;
}

static void rea__describe_import(rea__builder *builder, rea_id index, rea__callee *callee) {
    const rea__import *import = &builder->image->imports.items[index];
    rea_id module = import->module == REA__THIS_MODULE ? builder->fn.entry.module : import->module;
    callee->is_elsewhere = true;
    if (import->is_data) return;
    callee->kind = REA__CALLEE_IMPORT;
    callee->id = index;
    callee->popped = import->pops;
    if (module != REA_NONE) {
        bool is_code = rea__code_at(builder->facts->modules[module].image, import->address) != NULL;
        callee->kind = is_code ? REA__CALLEE_FUNCTION : REA__CALLEE_NOWHERE;
        callee->module = module;
        callee->address = import->address;
        callee->id = REA_NONE;
        callee->is_ifunc = import->is_ifunc;
    }
    const char *name = import->name;
    bool is_known_by_name =
        module == REA_NONE || (import->version && !strncmp(import->version, "GLIBC_", 6));
    /* A weak function in C is there to be replaced by one that does something else. */
    callee->is_placeholder = import->is_weak && strncmp(name, "_Z", 2);
    bool may_be_libc = is_known_by_name && rea__may_be_from_c_library(builder->image, import);
    callee->never_returns = is_known_by_name && rea__never_returns(name, may_be_libc);
    callee->exits_by_status =
        may_be_libc && !builder->image->is_windows && rea__exits_by_status(name);
    if ((name[0] != '_' || name[1] == 'Z') && !builder->image->is_windows) return;
    callee->moves_stack = builder->machine.word == 4 && rea__names_moving_probe(name);
    callee->keeps_size = rea__names_stack_probe(name);
    rea__describe_thunk(name, callee);
}

static rea__callee rea__describe(rea__builder *builder, uint64_t address) {
    rea__callee callee;
    REA__ZERO(callee);
    callee.module = builder->fn.entry.module;
    callee.id = REA_NONE;
    callee.place = REA__ABSENT;
    callee.popped = -1;
    enum { MOST_STUBS = 4 };
    for (int hops = 0; hops < MOST_STUBS && rea__code_at(builder->image, address); hops++) {
        callee.kind = REA__CALLEE_FUNCTION;
        callee.address = address;
        callee.id = rea__map_get(&builder->module->entry_at, address);
        const rea__entry *entry =
            callee.id == REA_NONE ? NULL : &builder->facts->entries.items[callee.id];
        /* Most callees are too long to be anything odd, and their code need not be fetched. */
        if (entry && entry->end > address + REA__LARGEST_THUNK && builder->machine.word == 8 &&
            !(entry->flags & REA__RETURN_THUNK))
            return callee;
        uint64_t target = rea__run_thunk(builder, address, &callee);
        if (!target) {
            callee.moves_stack = builder->machine.word == 4 &&
                                 rea__probe_kind_at(builder, address) == REA__MOVING_PROBE;
            callee.sets_frame = rea__sets_frame(builder, address);
            if (entry && entry->flags & REA__RETURN_THUNK) callee.kind = REA__CALLEE_RETURN;
            return callee;
        }
        address = target;
        callee.is_elsewhere = true;
    }
    callee.kind = REA__CALLEE_NOWHERE;
    callee.id = REA_NONE;
    rea_id import = rea__import_at(builder->image, address);
    if (import != REA_NONE) rea__describe_import(builder, import, &callee);
    return callee;
}

rea_id rea__add_callee(rea__builder *builder, uint64_t address) {
    rea__map *map = &builder->callee_at[builder->fn.entry.module];
    rea__callee callee = rea__describe(builder, address);
    callee.called = address;
    callee.is_plain = callee.kind < REA__CALLEE_REGISTER && callee.place == REA__ABSENT &&
                      !callee.never_returns && !callee.exits_by_status && !callee.moves_stack &&
                      !callee.sets_frame;
    /* On i386, an unknown callee may remove its arguments. */
    if (builder->machine.word == 4 && (callee.kind != REA__CALLEE_FUNCTION || callee.is_ifunc) &&
        callee.popped)
        callee.is_plain = false;
    REA__PUSH(builder->arena, builder->callees, callee);
    return *rea__map_place(builder->arena, map, address) = (rea_id)builder->callees.count - 1;
}

bool rea__callee_returns(rea__builder *builder, rea_id id) {
    rea__callee *callee = &builder->callees.items[id];
    const rea__entry *entry = rea__entry_of(builder, callee);
    return !callee->never_returns &&
           (!entry || callee->is_ifunc || callee->is_placeholder || entry->returns);
}

int32_t rea__popped_by(rea__builder *builder, rea_id id) {
    if (builder->machine.word == 8 && id == REA_NONE) return 0;
    if (id == REA_NONE) return -1;
    rea__callee *callee = &builder->callees.items[id];
    const rea__entry *entry = rea__entry_of(builder, callee);
    if (callee->kind == REA__CALLEE_FUNCTION && !callee->is_ifunc)
        return !entry ? 0 : entry->popped == REA__UNKNOWN_POPPED ? -1 : entry->popped;
    return builder->machine.word == 8 ? 0 : callee->popped;
}

bool rea__is_inline_thunk(rea__builder *builder, const rea__insn *call) {
    if ((uint64_t)call->immediate - call->address + 32 > 64) return false;
    rea_id callee = rea__callee_at(builder, (uint64_t)call->immediate);
    return builder->callees.items[callee].kind >= REA__CALLEE_REGISTER;
}

bool rea__call_returns(rea__builder *builder, uint64_t address) {
    return rea__callee_returns(builder, rea__callee_at(builder, address));
}

bool rea__aim(rea__builder *builder, rea_id id, rea__target *target) {
    rea__callee *callee = &builder->callees.items[id];
    bool has_entry = rea__entry_of(builder, callee) != NULL;
    *target =
        rea__target_for(callee->id, callee->kind == REA__CALLEE_IMPORT ? callee->module : REA_NONE);
    return callee->kind == REA__CALLEE_FUNCTION && !has_entry;
}

bool rea__find_stub_target(rea__builder *builder, uint64_t address, rea__target *target) {
    rea_id id = rea__callee_at(builder, address);
    rea__aim(builder, id, target);
    if (builder->callees.items[id].kind > REA__CALLEE_IMPORT) target->id = REA_NONE;
    return builder->callees.items[id].is_elsewhere;
}
