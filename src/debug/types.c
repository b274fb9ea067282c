#include "debug/types.h"

rea__types rea__read_types(rea__job *job, const rea__images *images, const bool *is_wanted) {
    (void)is_wanted;
    rea__types types;
    REA__ZERO(types);
    types.definitions = REA__NEW(&job->scratch, rea__definition_types, images->count);
    REA__RESERVE(&job->scratch, types.members, 1);
    REA__ZERO(*REA__APPEND(&job->scratch, types.types));
    return types;
}
