/* The pass over a file's data that finds what may be a parser's table of rules.
 *
 * It tests a block of cells at a time with no branch, which compilers turn into vector code, and
 * looks closer only at a block that holds a likely mark. */
#include "language/lr/search.h"

#define REA__ANCHOR_BLOCK 32
#define REA__SMALL_DATA 32768
#define REA__MAX_LEMON_LENGTH 24
#define REA__MAX_EMPTY_RULES 12 /* in a row, in lemon's table of lengths */
#define REA__LEAST_PAIRED_RULES 8

/* The marks, over a cell and the next three, in unsigned arithmetic of their own type. */
#define REA__MARKS_YYR1(a, b, c, d) (((a) == 0) & ((b) > 2) & ((c) > (b)) & ((d) > (b)))
#define REA__MARKS_YYLHS(type, a, b, c) (((type)((a) + 1) == 0) & ((b) < 4096) & ((c) < 4096))
#define REA__MARKS_TRANSLATE(a, b, c) (((a) == 2) & ((b) >= 2) & ((c) == 1))
#define REA__STARTS_TRANSLATE(a, b, c, d) (((a) == 0) & ((b) == 2) & ((c) == 2) & ((d) == 2))
#define REA__IS_LENGTH(a) ((uint8_t)((a) + 12) <= 12)
#define REA__IS_LONG_RULE(a) ((uint8_t)((a) + 12) <= 10)
#define REA__MARKS_LENGTHS(a, b, c, d)                                                             \
    (REA__IS_LENGTH(a) & REA__IS_LONG_RULE(b) & REA__IS_LONG_RULE(c) & REA__IS_LENGTH(d))
#define REA__IS_PAIRED_LENGTH(a) (((uint8_t)((a) + 12) <= 24) & !((a) >> 8))
#define REA__MARKS_PAIRS(a, b, c, d)                                                               \
    (((a) == (c)) & ((a) > 12) & ((b) != (d)) & REA__IS_PAIRED_LENGTH(b) & REA__IS_PAIRED_LENGTH(d))

#define REA__DEFINE_ANCHOR_TEST(name, type, marks)                                                 \
    static bool name(const uint8_t *bytes) {                                                       \
        type found = 0;                                                                            \
        for (size_t i = 0; i < REA__ANCHOR_BLOCK; i++) {                                           \
            type a, b, c, d;                                                                       \
            memcpy(&a, bytes + i * sizeof a, sizeof a);                                            \
            memcpy(&b, bytes + (i + 1) * sizeof a, sizeof a);                                      \
            memcpy(&c, bytes + (i + 2) * sizeof a, sizeof a);                                      \
            memcpy(&d, bytes + (i + 3) * sizeof a, sizeof a);                                      \
            found |= (type)(REA__MARKS_YYR1(a, b, c, d) | (marks));                                \
        }                                                                                          \
        return found != 0;                                                                         \
    }

REA__DEFINE_ANCHOR_TEST(rea__may_hold_anchor8, uint8_t,
                        REA__MARKS_TRANSLATE(a, b, c) | REA__STARTS_TRANSLATE(a, b, c, d) |
                            REA__MARKS_LENGTHS(a, b, c, d) | REA__MARKS_PAIRS(a, b, c, d))
REA__DEFINE_ANCHOR_TEST(rea__may_hold_anchor16, uint16_t,
                        REA__MARKS_TRANSLATE(a, b, c) | REA__STARTS_TRANSLATE(a, b, c, d) |
                            REA__MARKS_YYLHS(uint16_t, a, b, c) | REA__MARKS_PAIRS(a, b, c, d))
REA__DEFINE_ANCHOR_TEST(rea__may_hold_anchor32, uint32_t, REA__MARKS_YYLHS(uint32_t, a, b, c))

static bool rea__may_hold_anchor(const rea__table *area, size_t first) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint8_t *bytes = area->bytes + first * area->width;
    if (first + REA__ANCHOR_BLOCK + 3 > area->count) return true;
    if (area->width == 1) return rea__may_hold_anchor8(bytes);
    return area->width == 2 ? rea__may_hold_anchor16(bytes) : rea__may_hold_anchor32(bytes);
#else
    return first < area->count;
#endif
}

typedef struct rea__anchor_search {
    rea__arena *arena;
    rea__table area;
    rea__anchors found;
    uint32_t *seen, stamp;       /* by value */
    bool is_small;               /* so little data that weaker marks will do */
    size_t ends[REA__TRANSLATE]; /* of the last anchor of each kind in the area */
} rea__anchor_search;

REA__HOT int64_t rea__cell_or_none(const rea__table *area, size_t index) {
    return index < area->count ? rea__cell(area, index) : INT32_MIN;
}

static void rea__add_anchor(rea__anchor_search *search, rea__anchor_kind kind, size_t first,
                            size_t count, int64_t tokens, int64_t nonterminals) {
    rea__table table = rea__subtable(search->area, first, count);
    rea__anchor anchor = {table.address, table, kind, (uint32_t)tokens, (uint32_t)nonterminals, 0};
    REA__PUSH(search->arena, search->found, anchor);
}

/* Left sides: the longest run of cells from `first` on that has each number from `least` up to its
 * largest, which is left in `largest`. Returns its length. */
static size_t rea__dense_run(rea__anchor_search *search, size_t first, int64_t least,
                             int64_t *largest) {
    size_t length = 0;
    int64_t distinct = 0, most = least - 1;
    search->stamp++;
    for (size_t i = 0; i <= REA_PARSER_MAX_RULES; i++) {
        int64_t value = rea__cell_or_none(&search->area, first + i);
        if (value < least || value - least >= REA_PARSER_MAX_RULES) break;
        distinct += search->seen[value - least] != search->stamp;
        search->seen[value - least] = search->stamp;
        most = REA__MAX(most, value);
        /* No nonterminal has this many rules. */
        if (i > 1024 * (size_t)distinct) break;
        if (distinct != most - least + 1) continue;
        length = i + 1;
        *largest = most;
    }
    return length;
}

/* Padding and yylen pass for more of yylhs. So it is cut where either may begin, once for each
 * number of nonterminals; the other tables tell how many more rules there are. */
static void rea__note_yylhs(rea__anchor_search *search, size_t first, size_t count) {
    const rea__table *area = &search->area;
    int64_t distinct = 0, most = 0, noted = 0;
    search->stamp++;
    for (size_t i = 1, anchors = 0; i < count; i++) {
        int64_t lhs = rea__cell(area, first + i), next = rea__cell_or_none(area, first + i + 1);
        distinct += search->seen[lhs] != search->stamp;
        search->seen[lhs] = search->stamp;
        most = REA__MAX(most, lhs);
        bool may_end = i + 1 == count || (!next && (lhs || !most)) ||
                       (next == 2 && (area->address + (first + i + 1) * area->width) % 4 == 0 &&
                        i >= 2 + (size_t)most);
        if (i < 2 || !may_end || (anchors > 4 && next && i + 1 < count) || anchors > 8 ||
            distinct != most + 1 || distinct == noted)
            continue;

        rea__add_anchor(search, REA__BYACC_LHS, first, i + 1, 0, noted = distinct);
        anchors++;
    }
}

/* Token 0 ends the input, 256 or a later one is `error`, and no two tokens share a symbol. */
static void rea__note_translate(rea__anchor_search *search, size_t first) {
    int64_t distinct = 0, most = 2, tokens = 0;
    size_t count = 0;
    if (rea__cell(&search->area, first)) return;
    search->stamp++;
    for (size_t i = 1; i < INT32_MAX; i++) {
        int64_t symbol = rea__cell_or_none(&search->area, first + i);
        if (symbol < 1 || symbol >= REA_PARSER_MAX_RULES) break;
        if (symbol == REA__UNDEFINED_TOKEN && i != 257) continue;
        if (symbol != REA__UNDEFINED_TOKEN && search->seen[symbol] == search->stamp) break;
        search->seen[symbol] = search->stamp;
        distinct += symbol != REA__UNDEFINED_TOKEN;
        most = REA__MAX(most, symbol);
        if (i < 256 || distinct != most - 1) continue;
        count = i + 1;
        tokens = most + 1;
    }
    if (count) rea__add_anchor(search, REA__TRANSLATE, first, count, tokens, 0);
}

/* Lengths as negative bytes. Most runs of such bytes are the high ends of wider numbers. */
static void rea__note_lemon_lengths(rea__anchor_search *search, size_t first) {
    for (size_t i = first;
         i-- > search->ends[REA__LEMON_LENGTHS] && first - i <= REA__MAX_EMPTY_RULES;) {
        if (!search->area.bytes[i]) continue;
        if (search->area.bytes[i] < 256 - REA__MAX_LEMON_LENGTH) break;
        first = i;
    }
    const uint8_t *bytes = search->area.bytes + first;
    size_t count = 0, negative = 0, varied[4] = {0, 0, 0, 0};
    for (size_t i = 0; first + i < search->area.count && i - count <= REA__MAX_EMPTY_RULES &&
                       i <= REA_PARSER_MAX_RULES;
         i++) {
        if (!bytes[i]) continue;
        if (bytes[i] < 256 - REA__MAX_LEMON_LENGTH) break;
        count = i + 1;
        negative++;
        varied[(search->area.address + first + i) % 4] += bytes[i] != 0xff;
    }
    search->ends[REA__LEMON_LENGTHS] = first + count;
    size_t odd = varied[1] + varied[3], even = varied[0] + varied[2];
    if (negative >= (search->is_small ? 2u : 6u) && negative * 2 >= count &&
        ((odd && even) || count < 16))
        rea__add_anchor(search, REA__LEMON_LENGTHS, first, count, 0, 0);
}

static bool rea__is_rule_pair(const rea__table *area, size_t at) {
    int64_t length = rea__cell_or_none(area, at + 1);
    return length >= 0 && length < 256 && rea__cell(area, at) > 2 &&
           (uint8_t)(length + REA__MAX_LEMON_LENGTH) <= 2 * REA__MAX_LEMON_LENGTH;
}

static void rea__note_lemon_pairs(rea__anchor_search *search, size_t mark) {
    const rea__table *area = &search->area;
    size_t first = mark, end = mark, distinct = 0, nonempty = 0;
    while (first >= search->ends[REA__LEMON_RULES] + 2 && rea__is_rule_pair(area, first - 2))
        first -= 2;
    while (end - first < 2 * (size_t)REA_PARSER_MAX_RULES && rea__is_rule_pair(area, end)) end += 2;
    search->ends[REA__LEMON_RULES] = end;
    int64_t least = INT32_MAX, most = 0;
    search->stamp++;
    for (size_t i = first; i < end; i += 2) {
        int64_t lhs = REA__MIN(rea__cell(area, i), REA_PARSER_MAX_RULES - 1);
        least = REA__MIN(least, lhs);
        most = REA__MAX(most, lhs);
        distinct += search->seen[lhs] != search->stamp;
        search->seen[lhs] = search->stamp;
        nonempty += rea__cell(area, i + 1) != 0;
    }
    size_t rules = (end - first) / 2;
    if (rules >= REA__LEAST_PAIRED_RULES && nonempty * 2 > rules && distinct > 1 &&
        (int64_t)(distinct + distinct / 8) >= most - least)
        rea__add_anchor(search, REA__LEMON_RULES, first, end - first, least, most - least + 1);
}

static void rea__note_anchors_at(rea__anchor_search *search, size_t i) {
    const rea__table *area = &search->area;
    int64_t a = rea__cell(area, i), b = rea__cell(area, i + 1), c = rea__cell_or_none(area, i + 2);
    int64_t largest = 0;
    if (!a && b > 2 && c > b && b < REA_PARSER_MAX_RULES) {
        size_t length = rea__dense_run(search, i + 2, b + 1, &largest);
        if (length > 1) rea__add_anchor(search, REA__BISON_LHS, i, length + 2, b, largest - b + 1);
    } else if (a == -1 && b >= 0 && c >= 0) {
        size_t length = rea__dense_run(search, i + 1, 0, &largest);
        if (length > 1) rea__note_yylhs(search, i, length + 1);
    }
    if (area->width > 2) return;
    if (REA__MARKS_TRANSLATE(a, b, c) && i >= 254) rea__note_translate(search, i - 254);
    /* When a token has the value 256, `error` has another, and only the table's start marks it. */
    if (REA__STARTS_TRANSLATE(a, b, c, rea__cell_or_none(area, i + 3)) &&
        rea__cell_or_none(area, i + 256) > REA__UNDEFINED_TOKEN)
        rea__note_translate(search, i);
    if (area->width == 1 && i >= search->ends[REA__LEMON_LENGTHS] &&
        (search->is_small ? REA__IS_LONG_RULE(a)
                          : REA__MARKS_LENGTHS(a, b, c, rea__cell_or_none(area, i + 3))))
        rea__note_lemon_lengths(search, i + !search->is_small);
    if (a == c && a > 12 && i >= search->ends[REA__LEMON_RULES] && rea__is_rule_pair(area, i) &&
        rea__is_rule_pair(area, i + 2) && b != rea__cell(area, i + 3))
        rea__note_lemon_pairs(search, i);
}

static void rea__seek_anchors(rea__job *job, const rea__data_scan *scan, rea__data_chunk *chunk) {
    rea__anchor_search search;
    REA__ZERO(search);
    search.arena = &job->scratch;
    search.is_small = scan->size <= REA__SMALL_DATA;
    search.seen = REA__NEW(search.arena, uint32_t, REA_PARSER_MAX_RULES);
    for (unsigned width = 1; width <= 4; width *= 2)
        for (size_t phase = 0, block, end; phase < width; phase++) {
            if (!rea__chunk_cells(scan->image, chunk, width, phase, &search.area, &block, &end))
                continue;
            REA__ZERO(search.ends);
            for (; block < end; block += REA__ANCHOR_BLOCK) {
                if (!search.is_small && !rea__may_hold_anchor(&search.area, block)) continue;
                size_t stop = REA__MIN(block + REA__ANCHOR_BLOCK, search.area.count - 1);
                for (size_t i = block; i < stop; i++) rea__note_anchors_at(&search, i);
            }
        }
    REA__FREE(search.arena, search.seen, REA_PARSER_MAX_RULES);
    chunk->found = search.found.items;
    chunk->found_count = search.found.count;
}

void rea__find_anchors(rea__job *job, const rea__image *image, rea__anchors *anchors) {
    rea__data_scan scan = {image, rea__seek_anchors, {NULL, 0, 0}, 0};
    rea__scan_data(job, "finding parsers", &scan);
    for (size_t i = 0; i < scan.chunks.count; i++)
        for (size_t j = 0; j < scan.chunks.items[i].found_count; j++)
            REA__PUSH(&job->scratch, *anchors,
                      ((const rea__anchor *)scan.chunks.items[i].found)[j]);
    rea__sort(&job->scratch, anchors->items, anchors->count, sizeof(rea__anchor));
}
