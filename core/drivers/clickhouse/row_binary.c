#include "drivers/clickhouse/row_binary.h"

#include "values/calendar.h"
#include "values/wide_integer.h"

#include <stdlib.h>

enum { MAX_NUMBER_BYTES = 32, MAX_SCALE = 76, MAX_DECIMAL_CHARS = 96, MAX_LENGTH_BITS = 35 };

static const char *const KIND_NAMES[] = {
    [KDTS_BOOL] = "bool ",       [KDTS_INT] = "int ",         [KDTS_FLOAT] = "float ",
    [KDTS_DECIMAL] = "decimal ", [KDTS_TEXT] = "text ",       [KDTS_BYTES] = "bytes ",
    [KDTS_DATE] = "date ",       [KDTS_INSTANT] = "instant ",
};

bool kdts_wire_type_read(const char *text, kdts_wire_type *type) {
  for (kdts_kind kind = KDTS_BOOL; kind <= KDTS_INSTANT; kind++) {
    const char *name = KIND_NAMES[kind];
    if (!name || strncmp(text, name, strlen(name)) != 0)
      continue;
    char *rest;
    *type = (kdts_wire_type){.kind = kind, .size = strtoul(text + strlen(name), &rest, 10)};
    type->scale = (int)strtol(rest, &rest, 10);
    type->is_signed = strstr(rest, "signed") != NULL;
    type->nullable = strstr(rest, "nullable") != NULL;
    size_t most = kind == KDTS_DECIMAL ? MAX_NUMBER_BYTES : sizeof(int64_t);
    return kind == KDTS_TEXT || kind == KDTS_BYTES ||
           (type->size > 0 && type->size <= most && type->scale <= MAX_SCALE);
  }
  return false;
}

static int64_t integer_of(const unsigned char *bytes, const kdts_wire_type *type) {
  uint64_t bits = type->is_signed && bytes[type->size - 1] >= 0x80 ? UINT64_MAX : 0;
  for (size_t i = type->size; i-- > 0;)
    bits = bits << 8 | bytes[i];
  return (int64_t)bits;
}

static double float_of(int64_t bits, size_t size) {
  union {
    uint32_t bits;
    float real;
  } narrow = {(uint32_t)bits};
  union {
    int64_t bits;
    double real;
  } wide = {bits};
  return size == sizeof(float) ? narrow.real : wide.real;
}

static kdts_value decimal_of(const unsigned char *bytes, const kdts_wire_type *type,
                             kdts_batch *batch) {
  kdts_wide_integer number = {.bytes = bytes, .size = type->size, .is_signed = type->is_signed};
  char text[MAX_DECIMAL_CHARS], *end = text + sizeof text;
  char *start = kdts_wide_integer_text(end, &number, type->scale);
  return kdts_batch_copy(batch, KDTS_DECIMAL, start, (size_t)(end - start));
}

static kdts_value decode(const unsigned char *bytes, size_t size, const kdts_wire_type *type,
                         kdts_batch *batch) {
  if (type->kind == KDTS_TEXT || type->kind == KDTS_BYTES)
    return kdts_batch_copy(batch, type->kind, (const char *)bytes, size);
  if (type->kind == KDTS_DECIMAL)
    return decimal_of(bytes, type, batch);
  int64_t integer = integer_of(bytes, type);
  switch (type->kind) {
  case KDTS_FLOAT:
    return (kdts_value){.kind = KDTS_FLOAT, .real = float_of(integer, size)};
  case KDTS_DATE:
    return (kdts_value){.kind = KDTS_DATE, .seconds = integer * KDTS_SECONDS_PER_DAY};
  case KDTS_INSTANT:
    return kdts_time_of_epoch_count(KDTS_INSTANT, integer, type->scale);
  case KDTS_BOOL:
    return (kdts_value){.kind = KDTS_BOOL, .integer = integer != 0};
  default:
    return (kdts_value){.kind = KDTS_INT, .integer = integer};
  }
}

static bool take_length(kdts_wire_input *input, size_t *length) {
  for (int shift = 0; input->at < input->end; shift += 7) {
    unsigned char byte = *input->at++;
    *length |= (size_t)(byte & 0x7F) << shift;
    if (byte < 0x80 || shift == MAX_LENGTH_BITS)
      return true;
  }
  return false;
}

bool kdts_wire_take(kdts_wire_input *input, const kdts_wire_type *type, kdts_batch *batch,
                    kdts_value *value) {
  if (type->nullable) {
    if (input->at == input->end)
      return false;
    if (*input->at++)
      return true;
  }
  size_t size = type->size;
  if ((size == 0 && !take_length(input, &size)) || size > (size_t)(input->end - input->at))
    return false;
  if (batch)
    *value = decode(input->at, size, type, batch);
  input->at += size;
  return true;
}
