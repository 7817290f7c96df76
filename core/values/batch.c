#include "kdtslua/batch.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 64 * 1024 };

struct kdts_block {
  kdts_block *next;
  size_t used;
  size_t capacity;
  char bytes[];
};

void kdts_batch_init(kdts_batch *batch, size_t width, size_t max_rows, size_t max_bytes) {
  *batch = (kdts_batch){.width = width, .max_rows = max_rows, .max_bytes = max_bytes};
}

void kdts_batch_clear(kdts_batch *batch) {
  while (batch->blocks) {
    kdts_block *next = batch->blocks->next;
    free(batch->blocks);
    batch->blocks = next;
  }
  batch->rows = 0;
  batch->used_bytes = 0;
}

void kdts_batch_free(kdts_batch *batch) {
  kdts_batch_clear(batch);
  free(batch->values);
  batch->values = NULL;
  batch->row_capacity = 0;
}

static void make_room(kdts_batch *batch, size_t rows) {
  if (batch->rows + rows > batch->row_capacity) {
    batch->row_capacity += batch->row_capacity / 2 + rows + 16;
    batch->values =
        kdts_reallocate(batch->values, batch->row_capacity, batch->width * sizeof(kdts_value));
  }
}

void kdts_batch_take(kdts_batch *batch, kdts_batch *from) {
  if (from->rows > 0) {
    make_room(batch, from->rows);
    memcpy(kdts_batch_row(batch, batch->rows), from->values,
           from->rows * from->width * sizeof(kdts_value));
    batch->rows += from->rows;
    batch->used_bytes += from->used_bytes;
    kdts_block **end = &from->blocks;
    while (*end)
      end = &(*end)->next;
    *end = batch->blocks;
    batch->blocks = from->blocks;
    from->blocks = NULL;
  }
  kdts_batch_clear(from);
}

kdts_value *kdts_batch_add_row(kdts_batch *batch) {
  size_t row_bytes = batch->width * sizeof(kdts_value);
  make_room(batch, 1);
  batch->used_bytes += row_bytes;
  return memset(kdts_batch_row(batch, batch->rows++), 0, row_bytes);
}

/* A large value gets a block of its own, behind the one that is still being filled. */
static kdts_block *add_block(kdts_batch *batch, size_t size) {
  bool large = size > BLOCK_BYTES / 4;
  size_t capacity = large ? size : BLOCK_BYTES;
  kdts_block **place = large && batch->blocks ? &batch->blocks->next : &batch->blocks;
  kdts_block *block = kdts_reallocate(NULL, 1, sizeof *block + capacity);
  *block = (kdts_block){.next = *place, .capacity = capacity};
  *place = block;
  return block;
}

char *kdts_batch_reserve(kdts_batch *batch, size_t size) {
  kdts_block *block = batch->blocks;
  if (!block || block->capacity - block->used < size)
    block = add_block(batch, size);
  char *room = block->bytes + block->used;
  block->used += size;
  batch->used_bytes += size;
  return room;
}

kdts_value kdts_batch_copy(kdts_batch *batch, kdts_kind kind, const char *bytes, size_t size) {
  const char *copy = size ? memcpy(kdts_batch_reserve(batch, size), bytes, size) : "";
  return (kdts_value){.kind = kind, .bytes = copy, .size = (uint32_t)size};
}

kdts_value kdts_batch_invalid(kdts_batch *batch, const char *reason, const char *raw, size_t size) {
  size_t reason_size = strlen(reason) + 1;
  char *bytes = kdts_batch_reserve(batch, reason_size + size);
  memcpy(bytes, reason, reason_size);
  if (size)
    memcpy(bytes + reason_size, raw, size);
  return (kdts_value){.kind = KDTS_INVALID, .bytes = bytes, .size = (uint32_t)(reason_size + size)};
}

bool kdts_batch_from_hex(kdts_batch *batch, const char *digits, size_t count, kdts_value *value) {
  char *bytes = kdts_batch_reserve(batch, count / 2);
  *value = (kdts_value){.kind = KDTS_BYTES, .bytes = bytes, .size = (uint32_t)(count / 2)};
  return kdts_parse_hex(bytes, digits, count);
}
