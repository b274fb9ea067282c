/* Which names hold a word once they are demangled. A text that names a function is a run of whole
 * words of its demangled name, so few names are left to try. Words are known by their hashes; one
 * that collides only adds a name to try. */
#include "base/parallel.h"
#include "graph/names.h"

#define REA__NAMES_IN_A_RUN 1024

/* Each holds the hash of a word above the number of a name. Sorted. */
typedef struct rea__word_index {
    const uint64_t *items;
    size_t count;
} rea__word_index;

typedef struct rea__word_lists {
    const rea__names *names;
    rea__addresses *of_run;
} rea__word_lists;

/* Steps over the next word of `text`, and gives the first item that it can have. */
static bool rea__next_word(const char **text, uint64_t *key) {
    const char *start = *text;
    while (*start && !rea__is_word_character(*start)) start++;
    const char *end = start;
    while (rea__is_word_character(*end)) end++;
    *text = end;
    *key = rea__hash(start, (size_t)(end - start)) << 32;
    return end > start;
}

static void rea__index_words_of_run(rea__job *worker, void *context, size_t run) {
    const rea__word_lists *lists = (const rea__word_lists *)context;
    size_t first = run * REA__NAMES_IN_A_RUN;
    size_t end = REA__MIN(first + REA__NAMES_IN_A_RUN, lists->names->count);
    rea__name_buffer buffer = {NULL, 0, 0};
    rea__addresses words = {NULL, 0, 0};
    for (size_t number = first; number < end; number++) {
        const char *text = rea__demangle(worker, &buffer, lists->names->items[number].bytes);
        words.count = 0;
        for (uint64_t key; text && rea__next_word(&text, &key);)
            REA__PUSH(&worker->scratch, words, key | number);
        words.count = rea__sort_unique(&worker->scratch, words.items, words.count);
        for (size_t i = 0; i < words.count; i++)
            REA__PUSH(&worker->scratch, lists->of_run[run], words.items[i]);
    }
}

void rea__build_words(rea__job *job, const rea_graph *graph) {
    const rea__names *names = &graph->parts->names->names;
    size_t runs = names->count / REA__NAMES_IN_A_RUN + 1, count = 0;
    rea__word_lists lists = {names, REA__NEW(&job->scratch, rea__addresses, runs)};
    rea__parallel(job, "names", runs, job->options.demangler.is_thread_safe ? 1 : runs,
                  rea__index_words_of_run, &lists);
    for (size_t run = 0; run < runs; run++) count += lists.of_run[run].count;
    uint64_t *items = REA__NEW_RAW(&job->keep, uint64_t, count), *next = items;
    for (size_t run = 0; run < runs; run++)
        for (size_t i = 0; i < lists.of_run[run].count; i++) *next++ = lists.of_run[run].items[i];
    rea__sort(&job->scratch, items, count, sizeof *items);
    rea__word_index index = {items, count};
    graph->parts->words = REA__COPY(&job->keep, rea__word_index, &index, 1);
}

/* The items of one word. */
static rea__word_index rea__items_of_word(const rea__word_index *index, uint64_t key) {
    size_t first = rea__rank_below(index->items, index->count, sizeof key, key);
    size_t end = rea__rank(index->items, index->count, sizeof key, key | UINT32_MAX);
    rea__word_index word = {index->items + first, end - first};
    return word;
}

static bool rea__word_is_in(const rea__word_index *word, uint32_t number) {
    uint64_t item = (word->items[0] >> 32) << 32 | number;
    size_t rank = rea__rank(word->items, word->count, sizeof item, item);
    return rank && word->items[rank - 1] == item;
}

bool rea__names_with_words(rea__job *job, const rea_graph *graph, const char *text,
                           rea__ids *numbers) {
    const rea__word_index *index = rea__require(job, graph, REA__PART_WORDS)->words;
    REA__ARRAY(rea__word_index) words = {NULL, 0, 0};
    /* A text may stop anywhere in the parameters. */
    bool ends_with_word = !strchr(text, '(');
    size_t rarest = 0;
    for (uint64_t key; rea__next_word(&text, &key) && (*text || ends_with_word);) {
        REA__PUSH(&job->scratch, words, rea__items_of_word(index, key));
        if (words.items[words.count - 1].count < words.items[rarest].count)
            rarest = words.count - 1;
    }
    for (size_t i = 0; words.count && i < words.items[rarest].count; i++) {
        uint32_t number = (uint32_t)words.items[rarest].items[i];
        size_t held = 0;
        while (held < words.count && rea__word_is_in(&words.items[held], number)) held++;
        if (held == words.count) REA__PUSH(&job->scratch, *numbers, number);
    }
    return words.count != 0;
}
