/* Writing to KaiwuDB's time-series engine: one multi-row INSERT of literals, alone in its query.
 * The engine has no COPY, and its prepared INSERT changes times and merges series. */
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

/* Returns how many rows the statement holds. */
static size_t build_statement(kdts_buffer *out, const pq_rows *rows, size_t skipped) {
  out->size = 0;
  kdts_buffer_add_string(out, kdts_option_text(&rows->request->options, "insert"));
  size_t count = 0;
  do {
    kdts_buffer_add_char(out, count == 0 ? ' ' : ',');
    add_row(out, rows->request, kdts_batch_row(rows->batch, rows->first + skipped + count));
    count++;
  } while (skipped + count < rows->count && out->size < PQ_STATEMENT_BYTES);
  kdts_buffer_add_char(out, '\0');
  return count;
}

bool kdts_pq_write_literals(pq_connection *connection, const pq_rows *rows, kdts_error *error) {
  for (size_t stored = 0; stored < rows->count;) {
    size_t count = build_statement(&connection->statement, rows, stored);
    int accepted = PQsendQuery(connection->server, connection->statement.bytes);
    if (!kdts_pq_flush(connection, accepted, error) ||
        !kdts_pq_finish_write(connection, count, error)) {
      /* A data error promises that nothing was stored, and no rollback undoes earlier rows. */
      if (stored > 0 && error->kind == KDTS_ERROR_DATA)
        error->kind = KDTS_ERROR_FAILED;
      return false;
    }
    stored += count;
  }
  return true;
}
