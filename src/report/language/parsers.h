/* What the writers of parsers share. The parser's grammar, actions and precedence are worked out.
 */
#ifndef REA__REPORT_PARSERS_H
#define REA__REPORT_PARSERS_H

#include "language/yacc/parser.h"
#include "report/language/lexers.h"

REA__INTERNAL void rea__put_bison_source(rea__writer *out, const rea_parser *parser);

#endif
