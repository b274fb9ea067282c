/* What reports write of places in the source. Each writes nothing for a place that is not known. */
#ifndef REA__REPORT_SOURCE_H
#define REA__REPORT_SOURCE_H

#include "report/functions.h"
#include "source/source.h"

/* A symbol from debug information, demangled. */
REA__INTERNAL void rea__put_source_name(rea__speller *speller, rea__escaping escaping,
                                        const char *name);

/* "a.h:5 in helper, inlined at a.c:9", between two texts. Editors open each file:line. */
REA__INTERNAL void rea__put_source(rea__speller *speller, rea__escaping escaping,
                                   const char *before, rea_source_place place, const char *after);

/* The members "file", "line", "column" and "inlined", each after a comma. */
REA__INTERNAL void rea__put_source_json(rea__speller *speller, rea_source_place place);

/* A variable's members, without braces. */
REA__INTERNAL void rea__put_local_json(rea__speller *speller, const rea_locals *locals,
                                       const rea_local *row);

#endif
