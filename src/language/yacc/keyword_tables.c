/* The tables in which a program looks its keywords up: arrays of text and token, as written by hand
 * or by gperf, and lists of words with an array of their offsets, as PostgreSQL's and SQLite's.
 *
 * A table is known by its tokens. Nearly all must be ones that a parser's rules use, and it belongs
 * to the parser whose tokens it covers best. */
#include "language/yacc/parser.h"

#define REA__MAX_KEYWORD_SIZE 48
#define REA__MAX_ROW_WORDS 8
#define REA__MAX_EMPTY_ROWS 256 /* in a row, in a hash table */
#define REA__WORD_BLOCK 64
#define REA__WORD_LIST_REACH ((size_t)2 << 20)
#define REA__LEAST_LISTED_WORDS 8

/* What a word of data points at. A null pointer counts as an empty text. */
enum { REA__NO_TEXT, REA__EMPTY_TEXT, REA__WORD_TEXT };

typedef struct rea__keyword_row {
    rea_bytes text;
    int64_t value;
} rea__keyword_row;

typedef struct rea__keyword_owner {
    const rea__lr *lr;
    rea__map tokens;
    const bool *is_used;
    size_t used; /* how many of those are no characters */
    uint32_t *stamps;
} rea__keyword_owner;

typedef struct rea__keyword_table {
    uint64_t order;
    rea__table_keywords keywords;
} rea__keyword_table;

typedef struct rea__keyword_search {
    rea__arena *arena;
    const rea__image *image;
    REA__ARRAY(rea__keyword_owner) owners; /* the parser in question is the first */
    REA__ARRAY(rea__keyword_row) rows;
    REA__ARRAY(rea__keyword_table) tables;
    uint8_t *pointees; /* by word of the segment in hand */
    uint32_t stamp;
    int64_t effort;
} rea__keyword_search;

/* Its size is 0 unless it could be a keyword. Its bytes are NULL unless it is that, or empty. */
static rea_bytes rea__word_at(const rea__image *image, uint64_t address) {
    rea__reader reader = rea__reader_at(image, address);
    rea_bytes word = {NULL, 0};
    size_t size = 0, most = REA__MIN(reader.size, REA__MAX_KEYWORD_SIZE + 1);
    while (size < most && reader.bytes[size] > ' ' && reader.bytes[size] <= '~') size++;
    if (size == most || reader.bytes[size]) return word;
    word.bytes = (const char *)reader.bytes;
    word.size = size;
    return word;
}

static uint32_t rea__used_token(const rea__keyword_owner *owner, int64_t value) {
    uint32_t token = value > 0 ? rea__map_get(&owner->tokens, (uint64_t)value) : REA_NONE;
    return token != REA_NONE && token >= REA__FIRST_TOKEN ? token : REA_NONE;
}

/* How well the rows cover a parser's tokens, in thousandths; 0 when they are not its keywords. */
static uint64_t rea__score_rows(rea__keyword_search *search, const rea__keyword_owner *owner,
                                bool is_word_list) {
    const rea__lr *lr = owner->lr;
    bool is_small = rea__has_small_tokens(lr);
    size_t strays = 0, distinct = 0, echoed = 0, count = search->rows.count, i = 0;
    search->stamp++;
    for (; i < count && strays * 10 <= count; i++) {
        const rea__keyword_row *row = &search->rows.items[i];
        uint32_t token = rea__used_token(owner, row->value);
        strays += token == REA_NONE;
        if (token == REA_NONE || (!is_small && row->value < 256) || !owner->is_used[token] ||
            owner->stamps[token] == search->stamp)
            continue;
        owner->stamps[token] = search->stamp;
        distinct++;
        echoed += lr->names && lr->names[token] && rea__name_echoes(lr->names[token], row->text);
    }
    search->effort -= (int64_t)i;
    /* Any list of names and small numbers would pass. */
    if (strays * 10 > count || distinct < 3 || (lr->names && echoed * 2 < distinct) ||
        (is_small && !lr->names && (!is_word_list || distinct * 2 < owner->used)))
        return 0;
    return 1 + 1000 * (distinct + echoed) * (count - strays) / count / REA__MAX(owner->used, 1);
}

/* Notes the rows as a table, if they belong to the parser in question. Returns their score. */
static uint64_t rea__offer_rows(rea__keyword_search *search, bool is_word_list) {
    uint64_t score = rea__score_rows(search, search->owners.items, is_word_list);
    for (size_t i = 1; score && i < search->owners.count; i++)
        if (rea__score_rows(search, &search->owners.items[i], is_word_list) > score) return 0;
    rea__keyword_table table = {~score, {NULL, 0, 0}};
    for (size_t i = 0; score && i < search->rows.count; i++) {
        rea__table_keyword keyword = {
            search->rows.items[i].text,
            rea__used_token(search->owners.items, search->rows.items[i].value)};
        if (keyword.token != REA_NONE) REA__PUSH(search->arena, table.keywords, keyword);
    }
    if (score) REA__PUSH(search->arena, search->tables, table);
    return score;
}

/* -1 outside the segment. */
static int64_t rea__field_at(const rea__segment *segment, size_t offset, unsigned width) {
    return offset < segment->size && segment->size - offset >= width
               ? (int64_t)rea__load(segment->bytes + offset, width) & INT64_MAX
               : -1;
}

static rea_bytes rea__word_pointed_at(const rea__image *image, const rea__segment *segment,
                                      size_t offset) {
    int64_t pointer = rea__field_at(segment, offset, image->pointer_size);
    rea_bytes none = {pointer ? NULL : "", 0};
    return pointer > 0 ? rea__word_at(image, (uint64_t)pointer) : none;
}

static bool rea__has_pointer_at(const rea__image *image, const rea__segment *segment,
                                size_t offset) {
    int64_t pointer = rea__field_at(segment, offset, image->pointer_size);
    return pointer > 0 && rea__segment_at(image, (uint64_t)pointer);
}

/* Whether the word before a row's pointer is of that row, and not the last of the row before. On
 * x86-64 an array begins at a multiple of 16. Elsewhere a token at only one of its ends tells. */
static bool rea__has_field_before_text(rea__keyword_search *search, const rea__segment *segment,
                                       size_t first, size_t stride) {
    size_t word = search->image->pointer_size, last = first;
    if (word == 8 && stride % 16 == 0) return (segment->start + first) % 16 != 0;
    while (search->effort-- > 0 && rea__has_pointer_at(search->image, segment, first - stride))
        first -= stride;
    if (word == 8) return (segment->start + first) % 16 != 0;
    while (search->effort-- > 0 && rea__has_pointer_at(search->image, segment, last + stride))
        last += stride;
    const rea__keyword_owner *owner = search->owners.items;
    return rea__used_token(owner, rea__field_at(segment, first - word, 4)) != REA_NONE &&
           rea__used_token(owner, rea__field_at(segment, last + stride - word, 4)) == REA_NONE;
}

/* Whether the rows are a few of a longer array that numbers its texts, not all of which are words.
 */
static bool rea__is_part_of_enumeration(const rea__keyword_search *search,
                                        const rea__segment *segment, const rea__addresses *offsets,
                                        size_t stride, size_t shift, unsigned width) {
    size_t ends[] = {(size_t)offsets->items[0], (size_t)REA__END(*offsets)[-1]};
    for (size_t i = 0; i < 2 && offsets->count < search->owners.items->used / 4; i++) {
        size_t beyond = i ? ends[i] + stride : ends[i] - stride;
        int64_t step = rea__field_at(segment, beyond + shift, width) -
                       rea__field_at(segment, ends[i] + shift, width);
        if (step == (i ? 1 : -1) && rea__has_pointer_at(search->image, segment, beyond))
            return true;
    }
    return false;
}

/* Tries each field of the rows whose pointers to text begin at `first`, those after the text
 * before those in front of it. Returns where the last row's pointer is. */
static size_t rea__try_struct_array(rea__keyword_search *search, const rea__segment *segment,
                                    size_t first, size_t stride, rea__addresses *offsets) {
    size_t word = search->image->pointer_size;
    offsets->count = search->rows.count = 0;
    for (size_t at = first, empty = 0; empty < REA__MAX_EMPTY_ROWS && at + word <= segment->size;
         at += stride) {
        unsigned pointee = search->pointees[at / word];
        /* A null pointer ends a plain array, but only leaves a gap in a hash table. */
        if (pointee == REA__NO_TEXT ||
            (empty == 1 && pointee == REA__WORD_TEXT && !rea__field_at(segment, at - stride, 4) &&
             offsets->count > 4 && offsets->items[offsets->count - 5] + 6 * stride == at))
            break;
        empty = pointee == REA__WORD_TEXT ? 0 : empty + 1;
        search->effort--;
        if (!empty) REA__PUSH(search->arena, *offsets, at);
    }
    const rea__keyword_owner *owner = search->owners.items;
    for (size_t field = word; offsets->count >= 3 && field < 2 * stride - word; field += 2)
        for (unsigned width = field % 4 ? 2 : 4; width >= 2 && search->effort > 0; width /= 2) {
            size_t shift = field < stride ? field : field + word - 2 * stride;
            int64_t second = rea__field_at(segment, (size_t)offsets->items[1] + shift, width);
            int64_t third = rea__field_at(segment, (size_t)offsets->items[2] + shift, width);
            if (rea__used_token(owner, second) == REA_NONE &&
                rea__used_token(owner, third) == REA_NONE)
                continue;
            if (field < stride && field >= stride - word &&
                rea__has_field_before_text(search, segment, first, stride))
                continue;
            for (size_t i = search->rows.count; i < offsets->count; i++) {
                rea__keyword_row row = {
                    rea__word_pointed_at(search->image, segment, (size_t)offsets->items[i]), 0};
                REA__PUSH(search->arena, search->rows, row);
            }
            for (size_t i = 0; i < offsets->count; i++)
                search->rows.items[i].value =
                    rea__field_at(segment, (size_t)offsets->items[i] + shift, width);
            if (!rea__is_part_of_enumeration(search, segment, offsets, stride, shift, width) &&
                rea__offer_rows(search, false))
                break;
        }
    return (size_t)REA__END(*offsets)[-1];
}

static void rea__seek_struct_arrays(rea__keyword_search *search, const rea__segment *segment) {
    const rea__image *image = search->image;
    size_t word = image->pointer_size, ends[REA__MAX_ROW_WORDS + 1][REA__MAX_ROW_WORDS] = {{0}};
    uint64_t low = image->segments.items[0].start, span = REA__END(image->segments)[-1].end - low;
    rea__addresses starts = {NULL, 0, 0}, offsets = {NULL, 0, 0};
    search->pointees = REA__NEW(search->arena, uint8_t, segment->size / word + 1);
    for (size_t at = (size_t)(0 - segment->start) % word; at + word <= segment->size; at += word) {
        uint64_t pointer =
            word == 8 ? rea__load(segment->bytes + at, 8) : rea__load(segment->bytes + at, 4);
        if (!pointer) search->pointees[at / word] = REA__EMPTY_TEXT;
        if (pointer - low >= span || (pointer < 4096 && !image->is_object) || !pointer) continue;
        const rea__segment *target = rea__segment_at(image, pointer);
        if (!target || !rea__may_hold_tables(image, target)) continue;
        rea_bytes text = rea__word_at(image, pointer);
        if (text.bytes) search->pointees[at / word] = text.size ? REA__WORD_TEXT : REA__EMPTY_TEXT;
        if (text.size) REA__PUSH(search->arena, starts, at);
    }
    for (const uint64_t *at = starts.items; at != REA__END(starts) && search->effort > 0; at++)
        for (size_t words = 2; words <= REA__MAX_ROW_WORDS; words++) {
            /* The rows of an array begin no other. */
            size_t *end = &ends[words][*at / word % words];
            if (*at >= *end)
                *end =
                    1 + rea__try_struct_array(search, segment, (size_t)*at, words * word, &offsets);
        }
    REA__RELEASE(search->arena, starts);
    REA__RELEASE(search->arena, offsets);
    REA__FREE(search->arena, search->pointees, segment->size / word + 1);
}

/* Whether a few of the words can begin at their offsets from some place of a block. It
 * has no branch, so compilers make vector code of it. */
static bool rea__may_begin_words(const uint8_t *block, const rea__ids *offsets) {
    const uint8_t *second = block + offsets->items[1], *last = block + REA__END(*offsets)[-1];
    const uint8_t *middle = block + offsets->items[(offsets->count + 1) / 2];
    uint8_t found = 0;
    for (ptrdiff_t i = 0; i < REA__WORD_BLOCK; i++)
        found |= ((second[i - 1] | middle[i - 1] | last[i - 1]) == 0) & ((int8_t)block[i] > ' ') &
                 ((int8_t)second[i] > ' ') & ((int8_t)second[i - 2] > ' ') &
                 ((int8_t)last[i] > ' ');
    return found != 0;
}

/* Makes the words at these offsets from an address the rows' texts, if each ends before the next.
 */
static bool rea__read_words(rea__keyword_search *search, uint64_t address,
                            const rea__ids *offsets) {
    for (size_t i = 0; i < offsets->count; i++) {
        rea_bytes word = rea__word_at(search->image, address + offsets->items[i]);
        if (!word.size ||
            (i + 1 < offsets->count && offsets->items[i] + word.size + 1 != offsets->items[i + 1]))
            return false;
        search->rows.items[i].text = word;
    }
    return true;
}

/* Looks for words that lie at these offsets from some place, and makes them the rows' texts. The
 * offsets are at `place` in `home`. One object file has both, so in one segment they lie close. */
static bool rea__find_word_list(rea__keyword_search *search, const rea__ids *offsets,
                                const rea__segment *home, size_t place) {
    for (const rea__segment *segment = search->image->segments.items;
         segment != REA__END(search->image->segments); segment++) {
        size_t size = offsets->items[offsets->count - 1] + (size_t)2;
        if (segment->size < size || !rea__may_hold_tables(search->image, segment) ||
            (segment->is_writable && !home->is_writable))
            continue;
        size_t block = segment == home ? place - REA__MIN(place, REA__WORD_LIST_REACH) : 0;
        size_t end = segment->size - size + 1;
        if (segment == home) end = REA__MIN(end, place + REA__WORD_LIST_REACH);
        search->effort -= (int64_t)(end - REA__MIN(block, end)) / 16;
        for (; block < end; block += REA__WORD_BLOCK) {
            if (end - block >= REA__WORD_BLOCK &&
                !rea__may_begin_words(segment->bytes + block, offsets))
                continue;
            for (size_t at = block; at < REA__MIN(block + REA__WORD_BLOCK, end); at++)
                if (!segment->bytes[at + offsets->items[1] - 1] &&
                    rea__read_words(search, segment->start + at, offsets))
                    return true;
        }
    }
    return false;
}

/* Offsets that rise as those of packed words do, from a 0 at `at`. A -1 is a gap in a hash table.
 */
static void rea__read_word_offsets(rea__keyword_search *search, const rea__segment *segment,
                                   size_t at, size_t stride, unsigned width, rea__ids *offsets) {
    offsets->count = search->rows.count = 0;
    for (int64_t last = -2, gaps = 0; gaps < REA__MAX_EMPTY_ROWS; at += stride) {
        int64_t offset = rea__field_at(segment, at, width);
        gaps = offset == UINT32_MAX ? gaps + 1 : 0;
        if (gaps) continue;
        if (offset < last + 2 || offset > last + REA__MAX_KEYWORD_SIZE) break;
        rea__keyword_row row = {{"", 0}, rea__field_at(segment, at + 4, 4)};
        REA__PUSH(search->arena, *offsets, (uint32_t)(last = offset));
        REA__PUSH(search->arena, search->rows, row);
    }
    search->effort -= (int64_t)offsets->count;
}

/* The arrays of a parser's tokens that have some length, each as length << 32 | its index. */
typedef struct rea__token_arrays {
    REA__ARRAY(rea__table) tables;
    rea__map by_length;
} rea__token_arrays;

static void rea__list_token_arrays(rea__keyword_search *search, const rea__segment *segment,
                                   rea__token_arrays *arrays) {
    const rea__lr *lr = search->owners.items->lr;
    int32_t most = 0;
    for (uint32_t token = 0; token < lr->token_count; token++)
        most = REA__MAX(most, lr->values[token]);
    for (unsigned width = 2; width <= 4; width *= 2) {
        size_t phase = (size_t)(0 - segment->start) % width;
        rea__table all = {segment->bytes + phase,
                          (segment->size - REA__MIN(phase, segment->size)) / width, width,
                          segment->start + phase};
        /* An array that is long enough holds one of these cells. */
        for (size_t i = 0; i < all.count; i += REA__LEAST_LISTED_WORDS) {
            size_t first = i, end = i;
            for (int64_t value;
                 end < all.count && (value = rea__cell(&all, end)) > 256 && value <= most;)
                end++;
            for (int64_t value;
                 end > i && first && (value = rea__cell(&all, first - 1)) > 256 && value <= most;)
                first--;
            i = end;
            if (end - first < REA__LEAST_LISTED_WORDS) continue;
            *rea__map_place(search->arena, &arrays->by_length, end - first) = 1;
            REA__PUSH(search->arena, arrays->tables, rea__subtable(all, first, end - first));
        }
    }
}

/* The tokens are beside the offsets, as gperf has them with %pic, or in an array as long. */
static void rea__seek_word_lists(rea__keyword_search *search, const rea__segment *segment,
                                 const rea__token_arrays *arrays) {
    static const uint8_t strides[] = {2, 4, 8, 12, 16, 24, 32};
    rea__ids offsets = {NULL, 0, 0};
    for (size_t at = (size_t)segment->start % 2; at + 8 <= segment->size && search->effort > 0;
         at += 2) {
        const uint8_t *bytes = segment->bytes + at;
        if (rea__load(bytes, 2) || !rea__load(bytes + 2, 4)) continue;
        bool has_token =
            !rea__load(bytes + 2, 2) && rea__load(bytes + 4, 4) > 256 &&
            rea__used_token(search->owners.items, (int64_t)rea__load(bytes + 4, 4)) != REA_NONE;
        for (size_t i = has_token ? 2 : 0; i < (has_token ? REA__COUNT(strides) : 2); i++) {
            if (!has_token && (bytes[strides[i]] < 2 || bytes[strides[i]] > REA__MAX_KEYWORD_SIZE))
                continue;
            rea__read_word_offsets(search, segment, at, strides[i], i ? 4 : 2, &offsets);
            if (offsets.count < 3 ||
                (has_token ? rea__used_token(search->owners.items, search->rows.items[2].value) ==
                                 REA_NONE
                           : rea__map_get(&arrays->by_length, offsets.count) == REA_NONE) ||
                !rea__find_word_list(search, &offsets, segment, at))
                continue;
            if (has_token) rea__offer_rows(search, true);
            for (size_t j = 0; !has_token && j < arrays->tables.count; j++) {
                if (arrays->tables.items[j].count != offsets.count) continue;
                for (size_t k = 0; k < offsets.count; k++)
                    search->rows.items[k].value = rea__cell(&arrays->tables.items[j], k);
                rea__offer_rows(search, true);
            }
        }
    }
}

/* The first array of `count` bytes within a page or two of `center` that `fits` takes. */
static const uint8_t *rea__bytes_near(rea__keyword_search *search, const rea__segment *segment,
                                      size_t center, const rea__table *offsets, rea_bytes text,
                                      bool are_sizes) {
    size_t count = offsets->count, reach = 4096 + 4 * count;
    for (size_t at = center - REA__MIN(center, reach);
         at < center + reach && at + count <= segment->size; at++) {
        const uint8_t *bytes = segment->bytes + at;
        size_t i = 0, end = 0;
        if (at && bytes[-1] && (segment->start + at) % 16) continue;
        for (; i < count && bytes[i]; i++) {
            size_t offset = (size_t)rea__cell(offsets, i);
            if (are_sizes && (bytes[i] > REA__MAX_KEYWORD_SIZE || offset > end)) break;
            end = REA__MAX(end, offset + bytes[i]);
            if (are_sizes && end > text.size) break;
            rea_bytes word = {text.bytes + offset, bytes[i]};
            if (are_sizes) search->rows.items[i].text = word;
            search->rows.items[i].value = bytes[i];
        }
        search->effort -= (int64_t)i + 1;
        if (i == count && (are_sizes ? end == text.size : rea__offer_rows(search, true) != 0))
            return bytes;
    }
    return NULL;
}

/* Words in capitals that overlap in one text, with arrays of their offsets, sizes and tokens. */
static void rea__seek_overlapped_words(rea__keyword_search *search, const rea__segment *segment) {
    for (size_t first = 0, end; first < segment->size && search->effort > 0; first = end + 1) {
        for (end = first; end < segment->size &&
                          ((unsigned)segment->bytes[end] - 'A' < 26 || segment->bytes[end] == '_');)
            end++;
        if (end - first < 2 * REA__MAX_KEYWORD_SIZE) continue;
        rea_bytes text = {(const char *)segment->bytes + first, end - first};
        size_t reach = 4096 + text.size, at = first - REA__MIN(first, reach);
        for (at += (segment->start + at) % 2; at < end + reach && at + 4 <= segment->size;
             at += 2) {
            rea__table offsets = {segment->bytes + at, (segment->size - at) / 2, 2,
                                  segment->start + at};
            if (rea__cell(&offsets, 0) || (at >= 2 && !rea__load(segment->bytes + at + 2, 2)))
                continue;
            size_t count = 1;
            while (count < offsets.count && rea__cell(&offsets, count) < (int64_t)text.size &&
                   (uint64_t)(rea__cell(&offsets, count) - rea__cell(&offsets, count - 1)) <=
                       REA__MAX_KEYWORD_SIZE)
                count++;
            search->effort -= (int64_t)count;
            if ((size_t)rea__cell(&offsets, count - 1) + REA__MAX_KEYWORD_SIZE < text.size)
                continue;
            search->rows.count = offsets.count = count;
            REA__RESERVE(search->arena, search->rows, count);
            if (rea__bytes_near(search, segment, at, &offsets, text, true))
                rea__bytes_near(search, segment, at, &offsets, text, false);
        }
    }
}

rea__table_keywords rea__find_keyword_tables(rea__job *job, const rea_parser *parser,
                                             const bool *is_spelled) {
    const rea__recovered_parser *own = rea__recovered(parser);
    const rea__image *image = own->image;
    rea__keyword_search search;
    REA__ZERO(search);
    search.arena = &job->scratch;
    search.image = image;
    search.effort = 1 << 26;
    size_t count;
    const rea_parser *all = rea_parsers(own->program, &count, NULL);
    for (size_t i = 0; i < count; i++) {
        const rea_parser *other = &all[(parser->number - 1 + i) % count];
        const rea__lr *lr = &rea__recovered(other)->lr;
        if (other->module != parser->module) continue;
        rea__keyword_owner owner = {lr, rea__tokens_by_value(search.arena, lr),
                                    rea__used_tokens(search.arena, lr), 0,
                                    REA__NEW(search.arena, uint32_t, lr->token_count)};
        for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++)
            owner.used +=
                owner.is_used[token] && (lr->values[token] > 255 || rea__has_small_tokens(lr));
        REA__PUSH(search.arena, search.owners, owner);
    }
    rea__token_arrays arrays;
    REA__ZERO(arrays);
    for (int pass = 0; pass < 2; pass++)
        for (const rea__segment *segment = image->segments.items;
             segment != REA__END(image->segments); segment++) {
            if (!rea__may_hold_tables(image, segment)) continue;
            if (!pass) rea__list_token_arrays(&search, segment, &arrays);
            if (pass && image->pointer_size) rea__seek_struct_arrays(&search, segment);
            if (pass) rea__seek_word_lists(&search, segment, &arrays);
            if (pass && rea__has_small_tokens(&own->lr))
                rea__seek_overlapped_words(&search, segment);
        }

    /* The best tables come first. One that mostly names tokens again is something else. */
    rea__sort(search.arena, search.tables.items, search.tables.count, sizeof(rea__keyword_table));
    bool *is_named = REA__COPY(search.arena, bool, is_spelled, own->lr.token_count);
    rea__table_keywords found = {NULL, 0, 0};
    rea__names texts;
    REA__ZERO(texts);
    for (const rea__keyword_table *table = search.tables.items; table != REA__END(search.tables);
         table++) {
        size_t repeated = 0, first = found.count;
        for (const rea__table_keyword *row = table->keywords.items;
             row != REA__END(table->keywords); row++)
            repeated += (is_named[row->token] && own->lr.values[row->token] > 255) ||
                        rea__names_find(&texts, row->text.bytes, row->text.size) != REA_NONE;
        for (size_t i = 0; repeated * 4 <= table->keywords.count && i < table->keywords.count;
             i++) {
            rea__table_keyword keyword = table->keywords.items[i];
            if (rea__names_find(&texts, keyword.text.bytes, keyword.text.size) != REA_NONE)
                continue;
            rea__names_add(search.arena, &texts, keyword.text.bytes, keyword.text.size);
            keyword.text.bytes = rea__copy_text(&job->keep, keyword.text.bytes, keyword.text.size);
            REA__PUSH(&job->keep, found, keyword);
        }
        for (size_t i = first; i < found.count; i++) is_named[found.items[i].token] = true;
    }
    return found;
}
