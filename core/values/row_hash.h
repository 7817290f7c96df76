/* One 128-bit hash for some of a row's values. Run state stores sums of these, so what is hashed
 * is part of its format. */
#ifndef KDTSLUA_ROW_HASH_H
#define KDTSLUA_ROW_HASH_H

#include "kdtslua/batch.h"

typedef struct {
  uint64_t low;
  uint64_t high;
} kdts_hash;

/* What counts of a column's text. Format 1 compared no more than NULL where a target respells. */
typedef enum {
  KDTS_AS_SPELT,
  KDTS_AS_JSON,
  KDTS_AS_UUID,
  KDTS_AS_INET,
  KDTS_AS_NULL_OR_NOT
} kdts_meaning;

typedef struct {
  size_t slot;
  kdts_meaning meaning;
} kdts_hashed_column;

typedef struct {
  kdts_hashed_column *columns;
  size_t count;
  size_t width; /* that a row must have */
  kdts_buffer scratch;
} kdts_hasher;

kdts_hash kdts_hash_row(kdts_hasher *hasher, const kdts_value *row);

/* The same hashes, and twice as fast, for the next rows from `first` and before `end`. Returns how
 * many it made: KDTS_HASH_RUN, or all that are left. */
enum { KDTS_HASH_RUN = 32 };
size_t kdts_hash_rows(kdts_hasher *hasher, const kdts_batch *batch, size_t first, size_t end,
                      kdts_hash *hashes);

static inline bool kdts_same_hash(kdts_hash a, kdts_hash b) {
  return a.low == b.low && a.high == b.high;
}

#endif
