/* The writers of lexers that have files of their own. Each lexer has its rules, actions and
 * patterns. */
#ifndef REA__REPORT_LEXERS_H
#define REA__REPORT_LEXERS_H

#include "base/map.h"
#include "language/flex/scanner.h"
#include "report/writer.h"

/* Writes bytes as C spells them inside quotes; with `is_plain`, \xNN stands for every control. */
REA__INTERNAL void rea__put_c_text(rea__writer *out, rea_bytes text, bool is_plain);

/* Writes text so that it cannot end a comment of flex's or bison's. */
REA__INTERNAL void rea__put_in_comment(rea__writer *out, const char *text);

/* For tables: a count with its noun in the right number, and a column with two blanks after it. */
REA__INTERNAL void rea__put_counted(rea__writer *out, const char *before, uint64_t count,
                                    const char *noun);
REA__INTERNAL void rea__put_padded(rea__writer *out, const char *text, size_t width);

/* Each writes a comma and the key first. */
REA__INTERNAL void rea__put_json_key(rea__writer *out, const char *key);
REA__INTERNAL void rea__put_json_flag(rea__writer *out, const char *key, bool value);
REA__INTERNAL void rea__put_json_texts(rea__writer *out, const char *key, const rea_bytes *texts,
                                       size_t count);

/* Writes KIND_NUMBER="text", unless the text is in `written` or of no use to a fuzzer. */
REA__INTERNAL void rea__put_dictionary_entry(rea__writer *out, rea__names *written,
                                             const char *kind, uint32_t number, rea_bytes text);

/* Writes <A,B>, or <*>, or nothing for INITIAL alone. */
REA__INTERNAL void rea__put_conditions(rea__writer *out, const rea_lexer *lexer,
                                       const rea_rule *rule);
REA__INTERNAL void rea__put_condition(rea__writer *out, uint32_t condition);

REA__INTERNAL void rea__put_flex_source(rea__writer *out, const rea_lexer *lexer);

#endif
