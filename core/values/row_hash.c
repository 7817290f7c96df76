#include "values/row_hash.h"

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

static void add_sized(kdts_buffer *out, const char *bytes, uint32_t size) {
  kdts_buffer_add(out, &size, sizeof size);
  if (size)
    kdts_buffer_add(out, bytes, size);
}

static void add_value(kdts_buffer *out, const kdts_value *value) {
  kdts_buffer_add_char(out, (char)value->kind);
  switch (value->kind) {
  case KDTS_NULL:
    break;
  case KDTS_BOOL:
  case KDTS_INT:
    kdts_buffer_add(out, &value->integer, sizeof value->integer);
    break;
  case KDTS_FLOAT: {
    double real = isnan(value->real) ? NAN : value->real;
    kdts_buffer_add(out, &real, sizeof real);
    break;
  }
  case KDTS_DECIMAL:
    add_sized(out, value->bytes, significant_size(value));
    break;
  case KDTS_TEXT:
  case KDTS_BYTES:
  case KDTS_INVALID:
    add_sized(out, value->bytes, value->size);
    break;
  default:
    kdts_buffer_add(out, &value->seconds, sizeof value->seconds);
    kdts_buffer_add(out, &value->nanos, sizeof value->nanos);
  }
}

kdts_hash kdts_hash_row(kdts_hasher *hasher, const kdts_value *row) {
  kdts_buffer *bytes = &hasher->scratch;
  bytes->size = 0;
  for (size_t i = 0; i < hasher->count; i++) {
    const kdts_value *value = &row[hasher->columns[i].slot];
    if (hasher->columns[i].opaque)
      kdts_buffer_add_char(bytes, (char)(value->kind != KDTS_NULL));
    else
      add_value(bytes, value);
  }
  XXH128_hash_t hash = XXH3_128bits(bytes->bytes, bytes->size);
  return (kdts_hash){hash.low64, hash.high64};
}
