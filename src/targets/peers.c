/* The columns of tables of function pointers, as far as their bytes show them. */
#include "targets/targets.h"

static rea_id rea__function_in_word(const rea_graph *graph, rea_id module, uint64_t place) {
    return rea__function_of(graph->program, rea__pointed_at(graph->program, module, place));
}

/* The size of a row: the least that divides the table, and has no function above anything else than
 * a function or null. It is 0 if there is none, as in a single record. */
static uint64_t rea__row_size(const rea_graph *graph, rea_id module, const rea__symbol *table) {
    enum { WIDEST_ROW = 256 };
    const rea__image *image = rea__image_of(graph, module);
    unsigned word = image->pointer_size;
    for (uint64_t row = word; row <= REA__MIN(table->size / 2, (uint64_t)WIDEST_ROW); row += word) {
        uint64_t code = 0, others = 0; /* a bit for each column */
        if (table->size % row) continue;
        for (uint64_t at = 0; at < table->size && !(code & others); at += word) {
            rea__reader reader = rea__reader_at(image, table->address + at);
            uint64_t column = (uint64_t)1 << at % row / word;
            if (rea__function_in_word(graph, module, table->address + at) != REA_NONE)
                code |= column;
            else if (rea__read(&reader, word))
                others |= column;
        }
        if (!(code & others)) return row;
    }
    return 0;
}

/* A table with no symbol has no known ends. Its column is taken to be the run of functions around
 * `reference`, at the least distance at which there is one. */
static void rea__unnamed_peers(rea__job *job, const rea_graph *graph,
                               const rea_reference *reference, rea__ids *peers) {
    enum { MOST_COLUMNS = 8, MOST_ROWS = 4096 };
    uint64_t word = rea__image_of(graph, reference->module)->pointer_size;
    size_t before = peers->count;
    for (uint64_t row = word; row <= MOST_COLUMNS * word && peers->count == before; row += word) {
        for (int is_backward = 0; is_backward < 2; is_backward++) {
            for (uint64_t i = 1; i <= MOST_ROWS; i++) {
                uint64_t place = reference->address + (is_backward ? 0 - i * row : i * row);
                rea_id peer = rea__function_in_word(graph, reference->module, place);
                if (peer == REA_NONE) break;
                REA__PUSH(&job->scratch, *peers, peer);
            }
        }
    }
}

void rea__table_peers(rea__job *job, const rea_graph *graph, const rea__call_facts *facts,
                      rea_id function, rea__ids *peers) {
    enum { LARGEST_TABLE = 1 << 16, MOST_TABLES = 16 };
    const rea__references *references = &graph->parts->references;
    unsigned table_count = 0;
    REA__EACH (i, *references, function) {
        const rea_reference *reference = &references->items[i];
        const rea__image *image = rea__image_of(graph, reference->module);
        size_t rank = rea__rank(image->symbols.items, image->symbols.count, sizeof(rea__symbol),
                                reference->address);
        if (reference->from != REA_NONE || rea__is_in_got(image, reference->address)) continue;
        if (++table_count > MOST_TABLES) return;
        const rea__symbol *table = rank ? &image->symbols.items[rank - 1] : NULL;
        uint64_t inside = table ? reference->address - table->address : 0;
        if (!table || table->kind != REA__SYMBOL_DATA || inside >= table->size) {
            if (facts->is_indexed) rea__unnamed_peers(job, graph, reference, peers);
            continue;
        }
        if (table->size > LARGEST_TABLE) continue;
        uint64_t row = rea__row_size(graph, reference->module, table);
        /* A call that does not index has a pointer to a row. A lone record has no rows. */
        if (!row || (!facts->is_indexed &&
                     (row == image->pointer_size ||
                      (facts->offset >= 0 && (uint64_t)facts->offset != inside % row))))
            continue;
        for (uint64_t at = inside % row; at < table->size; at += row) {
            rea_id peer = rea__function_in_word(graph, reference->module, table->address + at);
            if (peer != REA_NONE && peer != function) REA__PUSH(&job->scratch, *peers, peer);
        }
    }
}
