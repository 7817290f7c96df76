/* One field of a result as a value. What has no kind here, such as the date `infinity` or an
 * interval of months, is text. */
#include "pq.h"

#include <stdlib.h>

/* `text` is terminated. */
kdts_value kdts_pq_decode_text(const pq_type *type, const char *text, size_t size,
                               kdts_batch *batch, kdts_buffer *scratch) {
  kdts_value value;
  pq_interval interval;
  if (type->form == PQ_INTERVAL && kdts_pq_parse_interval(text, &interval))
    return kdts_pq_interval_value(&interval, batch, scratch);
  switch (type->kind) {
  case KDTS_TEXT:
  case KDTS_DECIMAL:
    return kdts_batch_copy(batch, type->kind, text, size);
  case KDTS_BOOL:
    return (kdts_value){.kind = KDTS_BOOL, .integer = *text == 't'};
  case KDTS_BYTES:
    if (strncmp(text, "\\x", 2) == 0 && kdts_batch_from_hex(batch, text + 2, size - 2, &value))
      return value;
    break;
  default:
    if (type->kind == KDTS_FLOAT && type->size == sizeof(float))
      return (kdts_value){.kind = KDTS_FLOAT, .real = strtof(text, NULL)};
    if (kdts_parse_value(type->kind, text, size, &value))
      return value;
  }
  return kdts_batch_copy(batch, KDTS_TEXT, text, size);
}

static kdts_value from_micros(kdts_kind kind, int64_t micros, int64_t epoch_seconds) {
  int64_t seconds = micros / PQ_MICROS_PER_SECOND;
  int64_t rest = micros % PQ_MICROS_PER_SECOND;
  if (rest < 0) {
    seconds--;
    rest += PQ_MICROS_PER_SECOND;
  }
  return (kdts_value){.kind = kind,
                      .seconds = seconds + epoch_seconds,
                      .nanos = (uint32_t)rest * PQ_NANOS_PER_MICRO};
}

static double from_bits(int64_t bits, int size) {
  union {
    int64_t bits;
    double real;
  } wide = {.bits = bits};
  union {
    int32_t bits;
    float real;
  } narrow = {.bits = (int32_t)bits};
  return size == sizeof(float) ? narrow.real : wide.real;
}

static kdts_value infinity(int64_t sign) {
  const char *text = sign < 0 ? "-infinity" : "infinity";
  return (kdts_value){.kind = KDTS_TEXT, .bytes = text, .size = (uint32_t)strlen(text)};
}

static kdts_value decode_number(const pq_type *type, int64_t number) {
  switch (type->form) {
  case PQ_FLOAT:
    return (kdts_value){.kind = KDTS_FLOAT, .real = from_bits(number, type->size)};
  case PQ_DATE:
    if (number == INT32_MIN || number == INT32_MAX)
      return infinity(number);
    return (kdts_value){.kind = KDTS_DATE,
                        .seconds = number * KDTS_SECONDS_PER_DAY + PQ_EPOCH_SECONDS};
  case PQ_TIMESTAMP:
    if (number == INT64_MIN || number == INT64_MAX)
      return infinity(number);
    return from_micros(type->kind, number, PQ_EPOCH_SECONDS);
  case PQ_TIME:
    return from_micros(KDTS_DURATION, number, 0);
  default:
    return (kdts_value){.kind = type->kind, .integer = number};
  }
}

static kdts_value decode_interval(const char *bytes, kdts_batch *batch, kdts_buffer *scratch) {
  int64_t micros = pq_load_integer(bytes, 8);
  pq_interval interval = {.time = from_micros(KDTS_DURATION, micros, 0),
                          .days = pq_load_integer(bytes + 8, 4),
                          .months = pq_load_integer(bytes + 12, 4)};
  if ((micros == INT64_MAX && interval.days == INT32_MAX && interval.months == INT32_MAX) ||
      (micros == INT64_MIN && interval.days == INT32_MIN && interval.months == INT32_MIN))
    return infinity(micros);
  return kdts_pq_interval_value(&interval, batch, scratch);
}

/* False if the bytes are not of that type. */
bool kdts_pq_decode_binary(const pq_type *type, const char *bytes, size_t size, kdts_batch *batch,
                           kdts_buffer *scratch, kdts_value *value) {
  if (type->size != 0 && size != (size_t)type->size)
    return false;
  scratch->size = 0;
  switch (type->form) {
  case PQ_RAW:
    *value = kdts_batch_copy(batch, type->kind, bytes, size);
    return true;
  case PQ_JSONB:
    if (size == 0 || *bytes != PQ_JSONB_VERSION)
      return false;
    *value = kdts_batch_copy(batch, KDTS_TEXT, bytes + 1, size - 1);
    return true;
  case PQ_NUMERIC:
    if (!kdts_pq_decode_numeric(scratch, bytes, size))
      return false;
    *value = kdts_batch_copy(batch, KDTS_DECIMAL, scratch->bytes, scratch->size);
    return true;
  case PQ_INTERVAL:
    *value = decode_interval(bytes, batch, scratch);
    return true;
  default:
    if (type->size == 0)
      return false;
    *value = decode_number(type, pq_load_integer(bytes, type->size));
    return true;
  }
}
