/* The CFG's builder on whole libraries, and the solver on a small function.
 *
 * `cfg_test FILE` runs the tests on another file, and `cfg_test FILE FUNCTION` prints a CFG. */
#include "dataflow/liveness.h"
#include "discover/discover.h"
#include "graph/program.h"

#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static const char *other_file;

static void run_on(const char *path, rea__task *task) {
    rea_program *program = rea_open(path, NULL, NULL);
    assert_non_null(program);
    assert_true(rea_analyze(program, NULL));
    assert_true(program->discovery->function_count > 1000);
    assert_true(rea__run(NULL, NULL, task, program->discovery, NULL));
    rea_close(program);
}

static void run_on_libraries(rea__task *task) {
    if (other_file) {
        run_on(other_file, task);
        return;
    }
    run_on("/usr/lib/x86_64-linux-gnu/libc.so.6", task);
    run_on("/usr/lib/x86_64-linux-gnu/libstdc++.so.6", task);
    run_on("/usr/lib32/libc.so.6", task);
}

static rea__result summarize(rea__builder *builder, const rea__summary *summary,
                             rea__cfg_detail detail) {
    rea__request request = {summary->address, summary->module, detail, false, false, false, 0};
    rea__result result;
    REA__ZERO(result);
    assert_true(rea__summarize(builder, &request, &result, NULL));
    return result;
}

static void build_cold_and_warm(rea__job *job, void *context) {
    const rea__discovery *discovery = (const rea__discovery *)context;
    rea__builder *builder = rea__builder_new(job, discovery->facts);
    for (size_t i = 0; i < discovery->function_count; i++) {
        summarize(builder, &discovery->functions[i], REA__WITH_HEIGHTS);
        int64_t cold = rea__work_of(builder);
        summarize(builder, &discovery->functions[i], REA__WITH_HEIGHTS);
        assert_int_equal(rea__work_of(builder), cold);
    }
}

/* Limits are counted in work, so that must not depend on what a thread has cached. */
static void work_is_the_same_with_any_cache(void **state) {
    (void)state;
    run_on_libraries(build_cold_and_warm);
}

static const char *difference_of(const rea__summary *fast, const rea__summary *full) {
    if (fast->frame.kind != full->frame.kind || fast->frame.size != full->frame.size)
        return "frame";
    if (rea__counted_red_zone(&fast->frame) != rea__counted_red_zone(&full->frame))
        return "red zone";
    if (fast->returns != full->returns || fast->size != full->size) return "code";
    const rea__site *b = full->sites, *end = b + full->site_count;
    for (const rea__site *a = fast->sites; a < fast->sites + fast->site_count; a++) {
        if (b == end || a->address != b->address || a->height != b->height) return "call";
        /* The evaluator may prove the targets of a call that the fast path leaves open. */
        if (a->kind != REA__SITE_OPEN && a->target.id != b->target.id) return "callee";
        for (b++; a->kind == REA__SITE_OPEN && b < end && b->address == a->address;) b++;
    }
    if (b != end) return "call";
    return NULL;
}

static void compare_levels(rea__job *job, void *context) {
    const rea__discovery *discovery = (const rea__discovery *)context;
    rea__builder *builder = rea__builder_new(job, discovery->facts);
    size_t differing = 0;
    for (const rea__summary *each = discovery->functions;
         each < discovery->functions + discovery->function_count; each++) {
        rea__result fast = summarize(builder, each, REA__WITH_HEIGHTS),
                    full = summarize(builder, each, REA__WITH_VALUES);
        const char *difference = difference_of(&fast.summary, &full.summary);
        if (difference)
            print_error("%#llx: the %s differs\n", (unsigned long long)each->address, difference);
        differing += difference != NULL;
    }
    assert_int_equal(differing, 0);
}

static void the_fast_path_agrees_with_the_evaluator(void **state) {
    (void)state;
    run_on_libraries(compare_levels);
}

static void check_cfgs(rea__job *job, void *context) {
    const rea__discovery *discovery = (const rea__discovery *)context;
    rea__builder *builder = rea__builder_new(job, discovery->facts);
    for (const rea__summary *each = discovery->functions;
         each < discovery->functions + discovery->function_count; each++) {
        const rea__cfg *cfg =
            rea__build_cfg(builder, each->module, each->address, REA__WITH_HEIGHTS);
        assert_int_equal(cfg->insns[cfg->blocks[cfg->entry].first].insn.address, each->address);
        uint32_t next = 0, arriving = 0;
        for (rea_id id = 0; id < cfg->block_count; next = cfg->blocks[id++].end) {
            const rea__cfg_block *block = &cfg->blocks[id];
            assert_int_equal(block->first, next);
            assert_true(block->predecessor_count || id == cfg->entry);
            for (uint32_t i = 0; i < block->successor_count; i++)
                assert_int_equal(block->successors[i].from, id);
            for (uint32_t i = 0; i < block->predecessor_count; i++)
                assert_int_equal(block->predecessors[i].to, id);
            arriving += block->predecessor_count;
        }
        assert_int_equal(next, cfg->insn_count);
        assert_int_equal(arriving, cfg->edge_count);
        rea__cfg_free(cfg);
    }
}

static void blocks_and_edges_hold_together(void **state) {
    (void)state;
    run_on_libraries(check_cfgs);
}

/* push rbx; xor eax, eax; 1: add eax, esi; dec edi; jnz 1b; pop rbx; ret */
static const uint8_t loop[] = {0x53, 0x31, 0xc0, 0x01, 0xf0, 0xff, 0xcf, 0x75, 0xfa, 0x5b, 0xc3};

static void solve_loop(rea__job *job, void *context) {
    const rea__discovery *discovery = (const rea__discovery *)context;
    const rea__cfg *cfg =
        rea__build_cfg(rea__builder_new(job, discovery->facts), 0, 0x1000, REA__WITH_VALUES);
    rea__solution liveness = rea__solve_liveness(cfg);
    uint32_t in_loop = REA__BIT(REA__RSP) | REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    assert_int_equal(rea__live_before(&liveness, 0), in_loop | REA__BIT(REA__RBX));
    /* The back edge keeps rsi live at the branch. */
    assert_int_equal(rea__live_before(&liveness, 4), in_loop | REA__BIT(REA__RAX));
    assert_int_equal(rea__live_before(&liveness, 5), REA__BIT(REA__RSP) | REA__BIT(REA__RAX));
    assert_string_equal(rea__dump_cfg(&job->scratch, cfg), "block 0 (entry): rsp=cfa-8\n"
                                                           "  0x1000     8  push rbx\n"
                                                           "  0x1001    16  xor eax, eax\n"
                                                           "  -> block 1 (next)\n"
                                                           "block 1: rsp=cfa-16\n"
                                                           "  0x1003    16  add eax, esi\n"
                                                           "  0x1005    16  dec edi\n"
                                                           "  0x1007    16  jnz 0x1003\n"
                                                           "  -> block 2 (next)\n"
                                                           "  -> block 1 (taken)\n"
                                                           "block 2: rsp=cfa-16\n"
                                                           "  0x1009    16  pop rbx\n"
                                                           "  0x100a     8  ret\n");
}

static void a_loop_is_solved_and_printed(void **state) {
    (void)state;
    rea_program *program = rea_open_code(loop, sizeof loop, 0x1000, 64, NULL, NULL);
    assert_true(program && rea_analyze(program, NULL));
    assert_true(rea__run(NULL, NULL, solve_loop, program->discovery, NULL));
    rea_close(program);
}

static void print_cfg(rea__job *job, void *context) {
    char **words = (char **)context;
    rea_program *program = rea_open(words[1], NULL, &job->error);
    rea_graph *graph = program ? rea_program_graph(program, &job->error) : NULL;
    const rea_function *function = graph ? rea_graph_find(graph, words[2], &job->error) : NULL;
    if (!function) rea__rethrow(job);
    if (function->is_import) rea__fail(job, REA_ERROR_ARGUMENT, "%s is an import", words[2]);
    rea__builder *builder = rea__builder_new(job, program->discovery->facts);
    fputs(rea__dump_cfg(&job->scratch, rea__build_cfg(builder, function->module, function->address,
                                                      REA__WITH_VALUES)),
          stdout);
    rea_close(program);
}

int main(int count, char **words) {
    rea_error error;
    if (count == 3) return rea__run(NULL, NULL, print_cfg, words, &error) ? 0 : puts(error.message);
    other_file = words[1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(work_is_the_same_with_any_cache),
                                       cmocka_unit_test(the_fast_path_agrees_with_the_evaluator),
                                       cmocka_unit_test(blocks_and_edges_hold_together),
                                       cmocka_unit_test(a_loop_is_solved_and_printed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
