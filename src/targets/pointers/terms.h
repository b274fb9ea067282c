/* Terms: the elements of the abstract values that follow pointers through a function, and the nodes
 * of the graph of where they flow. A value is a set of terms. A set of one is that term itself. */
#ifndef REA__TERMS_H
#define REA__TERMS_H

#include "base/array.h"
#include "base/map.h"
#include "eval/value.h"

/* A kind, an id, and the offsets `offset + n * stride` for any n. 0 is the empty set. */
typedef uint64_t rea__term;

typedef enum rea__term_kind {
    REA__TERM_NONE,
    REA__TERM_SET, /* several terms; the id is that of their list */
    /* Numbers, and addresses of data. Adding to one moves its offset. */
    REA__TERM_NUMBER,  /* the id is a rea__number_kind */
    REA__TERM_POINTER, /* into any object of the type `id` */
    REA__TERM_GLOBAL,  /* into the variable `id` */
    REA__TERM_FRAME,   /* from the canonical frame address */
    REA__TERM_ADDRESS, /* into data that has no symbol; the id holds the upper bits */
    REA__TERM_VTABLE,  /* into the vtable of a class `id`, or of one that derives from it */
    REA__TERM_OPAQUE,  /* whatever the instruction `id` loaded or returned */
    /* What may be the address of code. */
    REA__TERM_FUNCTION,
    REA__TERM_METHOD, /* the slot `offset` of a REA__TERM_VTABLE */
    REA__TERM_CAST,   /* an unknown value that a variable gives the signature `id` */
    /* Cells, which stand for all that is put in them. */
    REA__TERM_PARAMETER, /* of the function `id`; the offset is a register or a stack word */
    REA__TERM_RESULT,    /* of the function `id` */
    REA__TERM_FIELD,     /* the member `id` of any record */
    REA__TERM_VARIABLE,  /* all of the global variable `id` */
    REA__TERM_ELEMENT,   /* any other pointer to the signature `id`: in an array, or a local */
    REA__TERM_SIGNATURE, /* what had the signature `id`, and may be read with no type */
    REA__TERM_LAYOUT, /* the fields that records of like layout have at one offset; with a stride,
                         of any signature */
    REA__TERM_SPECIAL
} rea__term_kind;

typedef enum rea__number_kind {
    REA__LITERAL,
    REA__NARROW, /* shorter than an address */
    REA__WIDE,   /* computed, so perhaps an address */
    REA__RAW,    /* a few bytes that were read with no type, so perhaps a part of an address */
    REA__LARGE_LITERAL /* a literal that may be an address outside the program */
} rea__number_kind;

#define REA__MOST_TERM_IDS ((uint32_t)1 << 26)
#define REA__LARGEST_OFFSET (((int64_t)1 << 19) - 1)
#define REA__LARGEST_STRIDE 8191u
#define REA__SPECIAL_TERM(n) ((rea__term)REA__TERM_SPECIAL << 59 | (n))

/* As values: anything that this code could have made, and anything from code that is not followed.
 * The second also stands for that code as a destination. */
#define REA__UNKNOWN_TERM REA__SPECIAL_TERM(0)
#define REA__FOREIGN_TERM REA__SPECIAL_TERM(1)
/* As destinations: a place that is no function pointer, such as a `void *`; a place of unknown
 * type; and the use as an address with no type. */
#define REA__ESCAPED_TERM REA__SPECIAL_TERM(2)
#define REA__UNTYPED_STORE REA__SPECIAL_TERM(3)
#define REA__UNTYPED_USE REA__SPECIAL_TERM(4)
/* And the C library, which only calls it. */
#define REA__CALLED_BACK REA__SPECIAL_TERM(5)
/* And where a cell may be read unseen. */
#define REA__UNSEEN_READ REA__SPECIAL_TERM(6)
/* As a value: a word of unknown type that is copied along with others. */
#define REA__COPIED_TERM REA__SPECIAL_TERM(7)
/* And as one: what may be written where no store is seen. */
#define REA__UNSEEN_WRITE REA__SPECIAL_TERM(9)
/* As the destination of a stride: code indexes by it from an address that is no array's start. */
#define REA__BIASED_INDEX REA__SPECIAL_TERM(8)

/* Parameters on the stack: the first words each have a cell, and the rest share one. */
#define REA__STACK_WORD REA__GENERAL_COUNT
#define REA__LATER_WORDS (REA__STACK_WORD + 8)

/* An offset or a stride that does not fit makes the term less exact. */
REA__HOT rea__term rea__term_for(rea__term_kind kind, rea_id id, int64_t offset, uint64_t stride) {
    if (stride > REA__LARGEST_STRIDE) stride = rea__gcd(stride, 4096);
    if (offset > REA__LARGEST_OFFSET || offset < -REA__LARGEST_OFFSET) offset = 0, stride = 1;
    return (rea__term)kind << 59 | (rea__term)id << 33 | stride << 20 |
           ((uint64_t)offset & 0xfffff);
}

REA__HOT rea__term rea__plain_term(rea__term_kind kind, rea_id id) {
    return rea__term_for(kind, id, 0, 0);
}

REA__HOT rea__term_kind rea__term_kind_of(rea__term term) { return (rea__term_kind)(term >> 59); }
REA__HOT rea_id rea__term_id(rea__term term) { return term >> 33 & (REA__MOST_TERM_IDS - 1); }
REA__HOT uint64_t rea__term_stride(rea__term term) { return term >> 20 & REA__LARGEST_STRIDE; }
REA__HOT int64_t rea__term_offset(rea__term term) { return (int64_t)(term << 44) >> 44; }

REA__HOT bool rea__points_to_data(rea__term term) {
    return rea__term_kind_of(term) >= REA__TERM_POINTER &&
           rea__term_kind_of(term) <= REA__TERM_VTABLE;
}

REA__HOT bool rea__is_cell(rea__term term) {
    return rea__term_kind_of(term) >= REA__TERM_PARAMETER &&
           rea__term_kind_of(term) < REA__TERM_SPECIAL;
}

/* The fields at an offset of all records that may serve as a vtable. */
REA__INLINE rea__term rea__table_slot_term(int64_t offset) {
    return rea__term_for(REA__TERM_LAYOUT, 0, offset, 1);
}

/* The cells with a signature that code may read without their type. */
REA__INLINE rea__term rea__exposed_term(rea_id signature) {
    return rea__term_for(REA__TERM_SIGNATURE, signature, 0, 1);
}

/* The cells that are stored at an offset from a pointer of no type. */
REA__INLINE rea__term rea__stored_at_term(int64_t offset) {
    return rea__term_for(REA__TERM_SIGNATURE, 0, offset, 2);
}

REA__HOT rea__term rea__number_term(rea__number_kind kind, uint64_t stride) {
    return rea__term_for(REA__TERM_NUMBER, kind, 0, stride);
}

REA__HOT rea__term rea__literal_term(int64_t number) {
    bool fits = number >= -REA__LARGEST_OFFSET && number <= REA__LARGEST_OFFSET;
    return fits ? rea__term_for(REA__TERM_NUMBER, REA__LITERAL, number, 0)
                : rea__number_term(REA__LARGE_LITERAL, 1);
}

REA__HOT bool rea__is_literal_term(rea__term value) {
    return value >> 20 == rea__literal_term(0) >> 20;
}

typedef struct rea__known_union {
    rea__term into, from, united;
    uint64_t era; /* of the sets that those name */
} rea__known_union;

#define REA__KNOWN_UNIONS 1024

/* The sets of one function. Each is a length and then its terms, in rising order. */
typedef struct rea__term_sets {
    rea__arena *arena;
    rea__addresses lists;
    rea__map places; /* in `lists`, by hash */
    /* A direct-mapped cache, since the same two meet in many places and at many joins. */
    rea__known_union *unions;
    uint64_t era;
} rea__term_sets;

/* Makes them empty. Only `arena` need be set. */
REA__INTERNAL void rea__reset_term_sets(rea__term_sets *sets);

#define REA__MOST_TERMS 48

/* The union, widened so that it can grow only a few times. It is 0 if it has too many terms. */
REA__INTERNAL rea__term rea__unite_terms(rea__term_sets *sets, rea__term into, rea__term from);

/* The term at an index of a value, or 0 past the last. */
REA__HOT rea__term rea__term_at(const rea__term_sets *sets, rea__term value, size_t index) {
    if (rea__term_kind_of(value) != REA__TERM_SET) return index ? 0 : value;
    const uint64_t *list = sets->lists.items + rea__term_id(value);
    return index < *list ? list[index + 1] : 0;
}

#define REA__EACH_TERM(term, sets, value)                                                          \
    for (rea__term term, term##_index = 0;                                                         \
         ((term) = rea__term_at(sets, value, (size_t)term##_index++)) != 0;)

#endif
