/* The writers of lexers that have files of their own. Each lexer has its rules, actions and
 * patterns. */
#ifndef REA__REPORT_LEXERS_H
#define REA__REPORT_LEXERS_H

#include "language/flex/scanner.h"
#include "report/writer.h"

/* Writes bytes as C spells them inside quotes; with `is_plain`, \xNN stands for every control. */
REA__INTERNAL void rea__put_c_text(rea__writer *out, rea_bytes text, bool is_plain);

/* Writes <A,B>, or <*>, or nothing for INITIAL alone. */
REA__INTERNAL void rea__put_conditions(rea__writer *out, const rea_lexer *lexer,
                                       const rea_rule *rule);
REA__INTERNAL void rea__put_condition(rea__writer *out, uint32_t condition);

REA__INTERNAL void rea__put_flex_source(rea__writer *out, const rea_lexer *lexer);

#endif
