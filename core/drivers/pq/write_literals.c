/* A multi-row INSERT of literals, for KaiwuDB's time-series engine. */
#include "pq.h"

#include <math.h>

static void add_float(kdts_buffer *out, const kdts_value *value) {
  if (isinf(value->real)) {
    /* The column's rule keeps -Infinity out: the engine would store it as +Infinity. */
    kdts_buffer_add_string(out, "Inf");
    return;
  }
  size_t start = out->size;
  kdts_format_value(out, value);
  /* Read as an integer, -0 would lose its sign and a long number would overflow. */
  if (value->real == trunc(value->real) && !memchr(out->bytes + start, 'e', out->size - start))
    kdts_buffer_add_string(out, ".0");
}

static void add_bytes(kdts_buffer *out, const char *bytes, size_t size) {
  /* b'' would be stored as NULL. */
  kdts_buffer_add_string(out, size == 0 ? "'" : "b'");
  for (size_t i = 0; i < size; i++) {
    kdts_buffer_add(out, "\\x", 2);
    kdts_format_hex(out, bytes + i, 1);
  }
  kdts_buffer_add_char(out, '\'');
}

static void add_escaped_text(kdts_buffer *out, const char *text, size_t size) {
  kdts_buffer_add_string(out, "e'");
  for (size_t i = 0; i < size; i++) {
    if (text[i] == '\0' || text[i] == '\\' || text[i] == '\'') {
      kdts_buffer_add(out, "\\x", 2);
      kdts_format_hex(out, text + i, 1);
    } else {
      kdts_buffer_add_char(out, text[i]);
    }
  }
  kdts_buffer_add_char(out, '\'');
}

static void add_plain_text(kdts_buffer *out, const char *text, size_t size) {
  const char *end = text + size;
  const char *quote = NULL;
  kdts_buffer_add_char(out, '\'');
  for (; (quote = memchr(text, '\'', (size_t)(end - text))); text = quote + 1) {
    kdts_buffer_add(out, text, (size_t)(quote - text));
    kdts_buffer_add(out, "''", 2);
  }
  kdts_buffer_add(out, text, (size_t)(end - text));
  kdts_buffer_add_char(out, '\'');
}

static void add_literal(kdts_buffer *out, const kdts_value *value, int epoch_digits) {
  if (value->kind == KDTS_NULL) {
    kdts_buffer_add_string(out, "NULL");
  } else if (epoch_digits) {
    kdts_format_integer(out, kdts_epoch_count(value, epoch_digits));
  } else if (value->kind == KDTS_BOOL || value->kind == KDTS_INT) {
    kdts_format_value(out, value);
  } else if (value->kind == KDTS_FLOAT) {
    add_float(out, value);
  } else if (value->kind == KDTS_BYTES) {
    add_bytes(out, value->bytes, value->size);
  } else if (value->kind == KDTS_TEXT) {
    bool has_zero = memchr(value->bytes, '\0', value->size);
    (has_zero ? add_escaped_text : add_plain_text)(out, value->bytes, value->size);
  } else {
    kdts_buffer_add_char(out, '\'');
    kdts_format_value(out, value);
    kdts_buffer_add_char(out, '\'');
  }
}

static void add_row(kdts_buffer *out, const kdts_write_request *request, const kdts_value *row) {
  for (size_t i = 0; i < request->column_count; i++) {
    kdts_buffer_add_char(out, i == 0 ? '(' : ',');
    add_literal(out, &row[request->columns[i].slot], request->columns[i].epoch_digits);
  }
  kdts_buffer_add_char(out, ')');
}

void kdts_pq_build_literals(kdts_buffer *out, const kdts_write_request *request,
                            const pq_series_row *rows, size_t count) {
  out->size = 0;
  kdts_buffer_add_string(out, kdts_option_text(&request->options, "insert"));
  for (size_t i = 0; i < count; i++) {
    kdts_buffer_add_char(out, i == 0 ? ' ' : ',');
    add_row(out, request, rows[i].values);
  }
  kdts_buffer_add_char(out, '\0');
}
