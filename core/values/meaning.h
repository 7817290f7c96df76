/* Hashes of what text means, for types that a target respells. Run state stores sums of these. */
#ifndef KDTSLUA_MEANING_H
#define KDTSLUA_MEANING_H

#include "values/row_hash.h"

/* Text that is not of its type is hashed as it is spelt. */
kdts_hash kdts_hash_meaning(kdts_meaning meaning, const char *text, size_t size);

#endif
