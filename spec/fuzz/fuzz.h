/* What the harnesses share. An input's first bytes choose settings, and the rest is parsed. */
#ifndef KDTSLUA_FUZZ_H
#define KDTSLUA_FUZZ_H

#include "kdtslua/driver.h"
#include "values/decimal.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#define COUNT(list) (sizeof(list) / sizeof *(list))
#define CHOOSE(from, list) (list)[take_byte(from) % COUNT(list)]

typedef struct {
  const char *bytes;
  size_t size;
} input;

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

static inline unsigned take_byte(input *from) {
  if (from->size == 0)
    return 0;
  from->size--;
  return (unsigned char)*from->bytes++;
}

/* The caller frees it. */
static inline char *terminated(input text) {
  return memcpy(kdts_allocate(text.size + 1, 1), text.bytes, text.size);
}

static inline bool same_value(const kdts_value *a, const kdts_value *b) {
  if (a->kind != b->kind)
    return false;
  switch (a->kind) {
  case KDTS_NULL:
    return true;
  case KDTS_FLOAT:
    return isnan(a->real) ? isnan(b->real) : a->integer == b->integer;
  case KDTS_BOOL:
  case KDTS_INT:
    return a->integer == b->integer;
  case KDTS_DECIMAL:
  case KDTS_TEXT:
  case KDTS_BYTES:
  case KDTS_INVALID:
    return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
  default:
    return a->seconds == b->seconds && a->nanos == b->nanos;
  }
}

static inline bool same_number(input a, input b) {
  kdts_decimal left, right;
  return kdts_decimal_read(a.bytes, a.size, &left) && kdts_decimal_read(b.bytes, b.size, &right) &&
         kdts_decimal_equal(&left, &right);
}

/* A reject file holds values as text, so the text must give the value back. */
static inline void check_text_round_trip(const kdts_value *value) {
  kdts_buffer text = {0};
  kdts_format_value(&text, value);
  kdts_kind kind = value->kind;
  if (kind == KDTS_BOOL || kind == KDTS_INT || kind == KDTS_FLOAT ||
      (kind >= KDTS_DATE && kind <= KDTS_DURATION)) {
    kdts_value again;
    assert(kdts_parse_value(kind, text.bytes, text.size, &again));
    assert(same_value(value, &again));
  }
  kdts_buffer_free(&text);
}

/* Appends the rows as text, which also reads every byte that they point to. */
static inline void spell_rows(kdts_buffer *out, const kdts_batch *batch) {
  for (size_t i = 0; i < batch->rows * batch->width; i++) {
    kdts_buffer_add_char(out, (char)batch->values[i].kind);
    kdts_format_value(out, &batch->values[i]);
  }
}

static inline bool same_bytes(const kdts_buffer *a, const kdts_buffer *b) {
  return a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
}

#endif
