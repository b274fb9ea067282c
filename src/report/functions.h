/* What every report on a graph writes about a function. */
#ifndef REA__REPORT_FUNCTIONS_H
#define REA__REPORT_FUNCTIONS_H

#include "graph/names.h"
#include "report/writer.h"

#define REA__FUNCTIONS_IN_A_PART 128

/* Demangles each name at most once. */
typedef struct rea__speller {
    rea__writer *out;
    const rea_graph *graph;
    rea__name_buffer buffer;
    rea__map known; /* indices into `labels` */
    rea__texts labels;
    const char **module_labels; /* or NULL until they are needed */
    rea__builder *builder;      /* the same */
} rea__speller;

REA__INTERNAL rea__speller rea__speller_of(rea__writer *out, const rea_graph *graph);

/* For formatting on several threads: the first function prepares the shared labels, and the
 * second gives each thread a speller of its own. */
REA__INTERNAL void rea__share_speller(rea__speller *whole);
REA__INTERNAL rea__speller rea__part_speller(rea__writer *out, const rea__speller *whole);

/* The demangled name, or else the name itself. It lives as long as the job. */
REA__INTERNAL const char *rea__label_of(rea__speller *speller, rea_id function);

/* The name of a module without its folders, if that tells it apart; NULL for no module. */
REA__INTERNAL const char *rea__module_label(rea__speller *speller, rea_id module);

/* The label, and the module when the graph has several. */
REA__INTERNAL void rea__put_label(rea__speller *speller, rea_id function);

/* The same, for a function that is not named again, so that its label need not be kept. */
REA__INTERNAL void rea__put_label_once(rea__speller *speller, rea_id function);

/* A whole JSON object, as frames and graphs have it. */
REA__INTERNAL void rea__put_function_json(rea__speller *speller, rea_id function, rea_id shown_id);

/* The members "name" and, if there is one, "demangled". */
REA__INTERNAL void rea__put_name_json(rea__speller *speller, rea_id function);

/* Those, and "id", "module" and "address". */
REA__INTERNAL void rea__put_identity_json(rea__speller *speller, rea_id function);

/* An address in a function, as a JSON value; null in an import. */
REA__INTERNAL void rea__put_site_json(rea__speller *speller, rea_id function, uint64_t address);

/* The last member of a report's object, and the end of its line. */
REA__INTERNAL void rea__end_report_json(rea__writer *out, const rea_graph *graph);

REA__INTERNAL const char *rea__frame_kind_name(rea_frame_kind kind);
REA__INTERNAL const char *rea__call_kind_name(rea_call_kind kind);

/* "1 caller", "2 callers". */
REA__INTERNAL void rea__put_count(rea__writer *out, uint64_t count, const char *noun);

/* Returns whether the format is JSON, and fails the job unless it is that or a table. */
REA__INTERNAL bool rea__is_json_or_table(rea__writer *out, rea_format format);

/* Tells the progress callback now and then. */
REA__INLINE void rea__report_progress(rea__writer *out, size_t done, size_t total) {
    if (done % 4096 == 4095) rea__progress(out->job, "writing", done, total);
}

#endif
