#include "values/row_hash.h"

#include "values/meaning.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* 1.50 and 1.5 are one number, and a target may give back either. */
static uint32_t significant_size(const kdts_value *decimal) {
  uint32_t size = decimal->size;
  if (!memchr(decimal->bytes, '.', size))
    return size;
  while (decimal->bytes[size - 1] == '0')
    size--;
  return size - (decimal->bytes[size - 1] == '.');
}

enum { FIXED_BYTES = 1 + sizeof(kdts_hash) };

static char *put_value(char *at, const kdts_value *value) {
  *at++ = (char)value->kind;
  if (value->kind == KDTS_INT || value->kind == KDTS_BOOL)
    return mempcpy(at, &value->integer, sizeof value->integer);
  if (value->kind == KDTS_FLOAT) {
    double real = isnan(value->real) ? NAN : value->real;
    return mempcpy(at, &real, sizeof real);
  }
  if (kdts_has_bytes(value->kind)) {
    uint32_t size = value->kind == KDTS_DECIMAL ? significant_size(value) : value->size;
    at = mempcpy(at, &size, sizeof size);
    return size ? mempcpy(at, value->bytes, size) : at;
  }
  if (value->kind == KDTS_NULL)
    return at;
  return mempcpy(mempcpy(at, &value->seconds, sizeof value->seconds), &value->nanos,
                 sizeof value->nanos);
}

static char *put_meaning(char *at, kdts_meaning meaning, const kdts_value *value) {
  kdts_hash hash = kdts_hash_meaning(meaning, value->bytes, value->size);
  *at++ = (char)value->kind;
  return mempcpy(at, &hash, sizeof hash);
}

kdts_hash kdts_hash_row(kdts_hasher *hasher, const kdts_value *row) {
  const kdts_hashed_column *first = hasher->columns, *end = first + hasher->count;
  size_t most_bytes = hasher->count * FIXED_BYTES;
  for (const kdts_hashed_column *each = first; each < end; each++)
    most_bytes += kdts_has_bytes(row[each->slot].kind) ? row[each->slot].size : 0;
  char *start = kdts_buffer_reserve(&hasher->scratch, most_bytes), *at = start;
  for (const kdts_hashed_column *each = first; each < end; each++) {
    if (each->meaning == KDTS_AS_NULL_OR_NOT)
      *at++ = (char)(row[each->slot].kind != KDTS_NULL);
    else if (each->meaning != KDTS_AS_SPELT && row[each->slot].kind == KDTS_TEXT)
      at = put_meaning(at, each->meaning, &row[each->slot]);
    else
      at = put_value(at, &row[each->slot]);
  }
  XXH128_hash_t hash = XXH3_128bits(start, (size_t)(at - start));
  return (kdts_hash){hash.low64, hash.high64};
}
