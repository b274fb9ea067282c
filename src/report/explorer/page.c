/* The elements of the explorer's data, and its tables of texts and places, which are interned. */
#include "report/explorer/page.h"

void rea__page_element(rea__page *page) {
    if (page->needs_comma) rea__put_char(page->out, ',');
    page->needs_comma = true;
}

void rea__page_open(rea__page *page) {
    rea__page_element(page);
    rea__put_char(page->out, '[');
    page->needs_comma = false;
}

void rea__page_close(rea__page *page) {
    rea__put_char(page->out, ']');
    page->needs_comma = true;
}

void rea__page_member(rea__page *page, const char *name) {
    rea__page_element(page);
    rea__put(page->out, "\n\"");
    rea__put(page->out, name);
    rea__put(page->out, "\":[");
    page->needs_comma = false;
}

void rea__page_number(rea__page *page, uint64_t number) {
    rea__page_element(page);
    rea__put_number(page->out, number);
}

void rea__page_id(rea__page *page, rea_id id) {
    rea__page_element(page);
    rea__put_signed(page->out, id == REA_NONE ? -1 : (int64_t)id);
}

void rea__page_site(rea__page *page, rea_id function, uint64_t address) {
    uint64_t start = page->graph->functions.items[function].address;
    rea__page_element(page);
    rea__put_signed(page->out, (int64_t)(rea__shown_in(page->graph, function, address) -
                                         rea__shown_in(page->graph, function, start)));
}

void rea__page_text(rea__page *page, const char *text) {
    rea__page_element(page);
    rea__put_char(page->out, text ? '"' : '0');
    if (!text) return;
    rea__put_escaped(page->out, REA__FOR_PAGE, text, strlen(text));
    rea__put_char(page->out, '"');
}

void rea__page_shared_text(rea__page *page, const char *text) {
    rea__page_number(page, rea__text_number(page->arena, &page->texts, text));
}

static void rea__page_tables(rea__page *page) {
    rea__page_member(page, "texts");
    rea__page_text(page, "");
    for (size_t i = 0; i < page->texts.count; i++) rea__page_text(page, page->texts.items[i].bytes);
    rea__page_close(page);
    rea__page_member(page, "places");
    for (size_t i = 0; i < page->places.count; i++) {
        uint32_t fields[REA__PLACE_FIELDS];
        memcpy(fields, page->places.items[i].bytes, sizeof fields);
        for (size_t n = 0; n < REA__PLACE_FIELDS; n++) rea__page_number(page, fields[n]);
    }
    rea__page_close(page);
}

static void rea__page_report(rea__writer *out, const void *context) {
    rea__page page;
    REA__ZERO(page);
    page.out = out;
    page.arena = &out->job->scratch;
    page.stack = (const rea_stack *)context;
    page.graph = page.stack->graph;
    page.speller = rea__speller_of(out, page.graph);
    if (page.graph->functions.count != page.stack->calls.function_count)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "the graph has grown since its depths were found");
    rea__read_page_source(&page);
    rea__put_char(out, '{');
    rea__page_functions(&page);
    rea__page_depths(&page);
    rea__page_questions(&page);
    rea__page_targets(&page);
    rea__page_source_columns(&page);
    rea__page_tables(&page);
    rea__end_report_json(out, page.graph);
}

bool rea_write_explorer_data(const rea_stack *stack, const rea_output *output, rea_error *error) {
    return rea__write(&stack->graph->options, output, rea__page_report, stack, error);
}
