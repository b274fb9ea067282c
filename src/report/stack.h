/* What the reports on depths share. */
#ifndef REA__REPORT_STACK_H
#define REA__REPORT_STACK_H

#include "depth/stack.h"
#include "report/source.h"

REA__INTERNAL const char *rea__reason_kind_name(size_t kind);

/* One sentence, which starts with the kind. */
REA__INTERNAL void rea__put_reason(rea__speller *speller, rea__escaping escaping,
                                   const rea_reason *reason);

#endif
