/* The questions that stand between roots and their bounds. */
#ifndef REA__REPORT_QUESTIONS_H
#define REA__REPORT_QUESTIONS_H

#include "depth/questions/questions.h"
#include "report/source.h"

/* A line of a hints file, with a comment that helps to choose its number, and no newline. */
REA__INTERNAL void rea__put_question(rea__speller *speller, rea__escaping escaping,
                                     const rea_stack *stack, const rea__hint_question *question);

/* Those of all roots, as a hints file. */
REA__INTERNAL void rea__put_questions_file(rea__speller *speller, const rea_stack *stack);

#endif
