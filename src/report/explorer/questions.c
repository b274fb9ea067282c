/* For the explorer: the questions that stand between a function and a bound. They depend on all
 * that it reaches, so those of every function would be quadratic. They are written for the first
 * root, for `main`, and then for the deepest functions while two budgets last. */
#include "report/questions.h"
#include "report/explorer/page.h"

typedef struct rea__page_question_list {
    rea__page *page;
    rea_depth depth;
} rea__page_question_list;

static void rea__put_question_list(rea__writer *out, const void *context) {
    const rea__page_question_list *list = (const rea__page_question_list *)context;
    const rea_stack *stack = list->page->stack;
    rea__speller speller = rea__speller_of(out, stack->graph);
    rea__questions questions = rea__find_questions(out->job, stack, &list->depth, 1);
    for (size_t i = 0; i < questions.count; i++) {
        rea__put(out, i ? ",\"" : "\"");
        rea__put_question(&speller, REA__FOR_PAGE, stack, &questions.items[i]);
        rea__put_char(out, '"');
    }
}

typedef struct rea__ranked_function {
    uint64_t key;
    rea_id function;
} rea__ranked_function;

/* Pairs of a function and its questions, as lines of a hints file. */
void rea__page_questions(rea__page *page) {
    enum { WORK = 1 << 21, BYTES = 1 << 18 };
    const rea_stack *stack = page->stack;
    REA__ARRAY(rea__ranked_function) ranked;
    REA__ZERO(ranked);
    for (rea_id f = 0; f < page->graph->functions.count; f++) {
        const rea_function *function = &page->graph->functions.items[f];
        rea_depth depth = rea_stack_depth(stack, f);
        bool is_first =
            (stack->root_count && stack->roots->function == f) || !strcmp(function->name, "main");
        rea__ranked_function one = {is_first ? 0 : ~depth.bytes, f};
        if (!depth.bounded && !function->is_import) REA__PUSH(page->arena, ranked, one);
    }
    rea__sort(page->arena, ranked.items, ranked.count, sizeof *ranked.items);
    size_t most = WORK / (1 + stack->calls.function_count + stack->calls.count);
    size_t end = page->out->flushed + page->out->used + BYTES;
    rea__page_member(page, "questions");
    for (size_t i = 0; i < ranked.count; i++) {
        if ((ranked.items[i].key || i >= 2) &&
            (i >= most || page->out->flushed + page->out->used >= end))
            break;
        rea__page_question_list list = {page, rea_stack_depth(stack, ranked.items[i].function)};
        rea__page_id(page, list.depth.function);
        rea__page_open(page);
        rea__put_apart(page->out, rea__put_question_list, &list);
        rea__page_close(page);
    }
    rea__page_close(page);
}
