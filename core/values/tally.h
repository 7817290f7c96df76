/* Groups any number of rows by key, in bounded memory. Their hashes go to a temporary file, 24
 * bytes a row, in buckets that are then summed up one at a time. */
#ifndef KDTSLUA_TALLY_H
#define KDTSLUA_TALLY_H

#include "values/row_hash.h"

typedef struct kdts_tally kdts_tally;

/* The rows with one key. Side 0 is the source, and side 1 the target. */
typedef struct {
  kdts_hash key;
  uint64_t count[2];
  uint64_t sum[2]; /* of their values */
  uint64_t first_value;
  bool varies; /* not all of them have the first value */
} kdts_group;

/* What one forked process adds to a shared tally, its parent sees. One that skips repeats may leave
 * out a row with the key, value and side of an earlier one, so only `varies` holds of its groups.
 * Returns NULL, with errno set, on failure. */
kdts_tally *kdts_tally_new(bool is_shared, bool skips_repeats);

/* Takes over the rows of `other`, and frees it in the end. */
void kdts_tally_join(kdts_tally *tally, kdts_tally *other);
void kdts_tally_free(kdts_tally *tally);

/* Both return false, with errno set, if the temporary file fails. */
bool kdts_tally_add(kdts_tally *tally, kdts_hash key, uint64_t value, int side);
bool kdts_tally_visit(kdts_tally *tally, void (*visit)(void *context, const kdts_group *group),
                      void *context);

#endif
