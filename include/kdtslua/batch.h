/* Rows on their way from a reader to a writer, bounded in rows and in bytes. */
#ifndef KDTSLUA_BATCH_H
#define KDTSLUA_BATCH_H

#include "kdtslua/value.h"

typedef struct kdts_block kdts_block;

typedef struct {
  size_t width; /* values ("slots") in a row; a reader fills the first ones */
  size_t rows;
  size_t used_bytes;
  size_t max_rows;
  size_t max_bytes;
  kdts_value *values; /* row after row */
  size_t row_capacity;
  kdts_block *blocks; /* the bytes that values point to; they never move */
} kdts_batch;

void kdts_batch_init(kdts_batch *batch, size_t width, size_t max_rows, size_t max_bytes);
void kdts_batch_clear(kdts_batch *batch);
void kdts_batch_free(kdts_batch *batch);

/* A reader stops adding rows once this is true, so a batch passes its bound by at most one row. */
static inline bool kdts_batch_full(const kdts_batch *batch) {
  return batch->rows >= batch->max_rows || batch->used_bytes >= batch->max_bytes;
}

static inline kdts_value *kdts_batch_row(const kdts_batch *batch, size_t row) {
  return batch->values + row * batch->width;
}

/* For closing the gaps that removed rows leave. */
static inline void kdts_batch_move_row(kdts_batch *batch, size_t from, size_t to) {
  if (from != to)
    memcpy(kdts_batch_row(batch, to), kdts_batch_row(batch, from),
           batch->width * sizeof(kdts_value));
}

/* Adds a row of NULLs. The pointer holds until the next row is added. */
kdts_value *kdts_batch_add_row(kdts_batch *batch);

/* Moves all the rows of another batch of this width to the end, with their bytes. */
void kdts_batch_take(kdts_batch *batch, kdts_batch *from);

/* Room that lasts until the batch is cleared. */
char *kdts_batch_reserve(kdts_batch *batch, size_t size);

/* A DECIMAL, TEXT or BYTES value that holds a copy of `bytes`. */
kdts_value kdts_batch_copy(kdts_batch *batch, kdts_kind kind, const char *bytes, size_t size);

/* An INVALID value that holds copies of the reason and of the raw input. */
kdts_value kdts_batch_invalid(kdts_batch *batch, const char *reason, const char *raw, size_t size);

/* Makes a BYTES value in the batch. False unless `digits` is pairs of hex digits. */
bool kdts_batch_from_hex(kdts_batch *batch, const char *digits, size_t count, kdts_value *value);

#endif
