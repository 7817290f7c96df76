/* Values to text. */
#include "values/calendar.h"
#include "values/number_text.h"

#include <math.h>

void kdts_format_integer(kdts_buffer *out, int64_t integer) {
  char *room = kdts_buffer_reserve(out, KDTS_NUMBER_TEXT_BYTES);
  out->size += kdts_integer_text(room, integer);
}

void kdts_format_hex(kdts_buffer *out, const char *bytes, size_t size) {
  static const char digits[] = "0123456789abcdef";
  char *room = kdts_buffer_reserve(out, 2 * size);
  for (size_t i = 0; i < size; i++) {
    room[2 * i] = digits[(unsigned char)bytes[i] >> 4];
    room[2 * i + 1] = digits[bytes[i] & 15];
  }
  out->size += 2 * size;
}

static void format_real(kdts_buffer *out, double real) {
  if (isnan(real)) {
    kdts_buffer_add_string(out, "NaN");
  } else if (isinf(real)) {
    kdts_buffer_add_string(out, real < 0 ? "-Infinity" : "Infinity");
  } else {
    char *room = kdts_buffer_reserve(out, KDTS_NUMBER_TEXT_BYTES);
    out->size += kdts_double_text(room, real);
  }
}

static void format_padded(kdts_buffer *out, int64_t number, size_t width) {
  char digits[KDTS_NUMBER_TEXT_BYTES];
  size_t size = kdts_integer_text(digits, number);
  if (size < width)
    kdts_buffer_add(out, "000000000", width - size);
  kdts_buffer_add(out, digits, size);
}

static void format_clock(kdts_buffer *out, int64_t seconds, uint32_t nanos) {
  format_padded(out, seconds / 3600, 2);
  kdts_buffer_add_char(out, ':');
  format_padded(out, seconds / 60 % 60, 2);
  kdts_buffer_add_char(out, ':');
  format_padded(out, seconds % 60, 2);
  if (nanos) {
    kdts_buffer_add_char(out, '.');
    format_padded(out, nanos, 9);
    while (out->bytes[out->size - 1] == '0')
      out->size--;
  }
}

static void format_time(kdts_buffer *out, const kdts_value *time) {
  if (kdts_is_endless(time)) {
    kdts_buffer_add_string(out, time->seconds < 0 ? "-infinity" : "infinity");
    return;
  }
  int64_t days = kdts_floor_divide(time->seconds, KDTS_SECONDS_PER_DAY);
  kdts_date date = kdts_date_of_day(days);
  format_padded(out, date.year > 0 ? date.year : 1 - date.year, 4);
  kdts_buffer_add_char(out, '-');
  format_padded(out, date.month, 2);
  kdts_buffer_add_char(out, '-');
  format_padded(out, date.day, 2);
  if (time->kind != KDTS_DATE) {
    kdts_buffer_add_char(out, ' ');
    int64_t rest = time->seconds % KDTS_SECONDS_PER_DAY;
    format_clock(out, rest < 0 ? rest + KDTS_SECONDS_PER_DAY : rest, time->nanos);
  }
  if (time->kind == KDTS_INSTANT)
    kdts_buffer_add_string(out, "+00:00");
  if (date.year <= 0)
    kdts_buffer_add_string(out, " BC");
}

static void format_duration(kdts_buffer *out, const kdts_value *duration) {
  if (duration->seconds >= 0) {
    format_clock(out, duration->seconds, duration->nanos);
    return;
  }
  kdts_buffer_add_char(out, '-');
  if (duration->nanos)
    format_clock(out, -(duration->seconds + 1), KDTS_NANOS_PER_SECOND - duration->nanos);
  else
    format_clock(out, -duration->seconds, 0);
}

void kdts_format_value(kdts_buffer *out, const kdts_value *value) {
  switch (value->kind) {
  case KDTS_NULL:
    break;
  case KDTS_BOOL:
    kdts_buffer_add_string(out, value->integer ? "true" : "false");
    break;
  case KDTS_INT:
    kdts_format_integer(out, value->integer);
    break;
  case KDTS_FLOAT:
    format_real(out, value->real);
    break;
  case KDTS_DECIMAL:
  case KDTS_TEXT:
    kdts_buffer_add(out, value->bytes, value->size);
    break;
  case KDTS_BYTES:
    kdts_buffer_add_string(out, "\\x");
    kdts_format_hex(out, value->bytes, value->size);
    break;
  case KDTS_DATE:
  case KDTS_TIMESTAMP:
  case KDTS_INSTANT:
    format_time(out, value);
    break;
  case KDTS_DURATION:
    format_duration(out, value);
    break;
  case KDTS_INVALID: {
    size_t reason_size = strlen(value->bytes) + 1;
    kdts_buffer_add(out, value->bytes + reason_size, value->size - reason_size);
    break;
  }
  }
}
