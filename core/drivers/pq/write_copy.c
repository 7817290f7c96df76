/* Writing to PostgreSQL by binary COPY. */
#include "pq.h"

#include <stdlib.h>

/* The server works on one piece while the next is encoded. */
enum { PIECE_BYTES = 64 << 10 };

/* The server takes binary values on trust, so each must be of its column's very kind. */
bool kdts_pq_can_copy(const kdts_write_request *request) {
  for (size_t i = 0; i < request->column_count; i++) {
    const kdts_write_column *column = &request->columns[i];
    const pq_type *type = kdts_pq_type_by_name(column->type);
    bool fits = column->epoch_digits ? type->form == PQ_INT && type->size == sizeof(int64_t)
                                     : type->form != PQ_UNKNOWN && type->kind == column->kind;
    if (!fits)
      return false;
  }
  return true;
}

static int64_t micros_since(int64_t epoch_seconds, const kdts_value *time) {
  return (time->seconds - epoch_seconds) * PQ_MICROS_PER_SECOND + time->nanos / PQ_NANOS_PER_MICRO;
}

static int64_t float_bits(double real, int size) {
  union {
    double real;
    int64_t bits;
  } wide = {.real = real};
  if (size == sizeof real)
    return wide.bits;
  union {
    float real;
    int32_t bits;
  } narrow = {.real = (float)real};
  return narrow.bits;
}

static int64_t as_number(const pq_type *type, const kdts_value *value, int epoch_digits) {
  switch (type->form) {
  case PQ_FLOAT:
    return float_bits(value->real, type->size);
  case PQ_DATE:
    if (kdts_is_endless(value))
      return value->seconds < 0 ? INT32_MIN : INT32_MAX;
    return (value->seconds - PQ_EPOCH_SECONDS) / KDTS_SECONDS_PER_DAY;
  case PQ_TIMESTAMP:
    if (kdts_is_endless(value))
      return value->seconds < 0 ? INT64_MIN : INT64_MAX;
    return micros_since(PQ_EPOCH_SECONDS, value);
  case PQ_TIME:
    return micros_since(0, value);
  default:
    return epoch_digits ? kdts_epoch_count(value, epoch_digits) : value->integer;
  }
}

/* False if the type cannot hold the value: the binary form would wrap around unnoticed. */
static bool add_content(kdts_buffer *out, const pq_type *type, const kdts_value *value,
                        int epoch_digits) {
  switch (type->form) {
  case PQ_NUMERIC:
    return kdts_pq_encode_numeric(out, value->bytes, value->size);
  case PQ_JSONB:
    kdts_buffer_add_char(out, PQ_JSONB_VERSION);
    kdts_buffer_add(out, value->bytes, value->size);
    return true;
  case PQ_RAW:
    kdts_buffer_add(out, value->bytes, value->size);
    return true;
  case PQ_INTERVAL:
    pq_add_integer(out, micros_since(0, value), 8);
    pq_add_integer(out, 0, 8); /* no days, no months */
    return true;
  default: {
    int64_t number = as_number(type, value, epoch_digits);
    pq_add_integer(out, number, type->size);
    int64_t above = number >> (8 * type->size - 1);
    return above == 0 || above == -1;
  }
  }
}

/* Returns the type that could not hold its value, or NULL. */
static const pq_type *add_row(kdts_buffer *out, const kdts_write_request *request,
                              const pq_type *types, const kdts_value *row) {
  pq_add_integer(out, (int64_t)request->column_count, 2);
  for (size_t i = 0; i < request->column_count; i++) {
    const kdts_write_column *column = &request->columns[i];
    pq_add_integer(out, -1, 4);
    if (row[column->slot].kind == KDTS_NULL)
      continue;
    size_t start = out->size;
    if (!add_content(out, &types[i], &row[column->slot], column->epoch_digits))
      return &types[i];
    pq_store_integer(out->bytes + start - 4, (int64_t)(out->size - start), 4);
  }
  return NULL;
}

static bool send_piece(pq_connection *connection, kdts_error *error) {
  kdts_buffer *data = &connection->data;
  int accepted = PQputCopyData(connection->server, data->bytes, (int)data->size);
  data->size = 0;
  return kdts_pq_flush(connection, accepted, error);
}

static bool refuse(pq_connection *connection, const pq_type *type, kdts_error *error) {
  if (kdts_pq_flush(connection, PQputCopyEnd(connection->server, "value out of range"), error))
    kdts_pq_finish(connection, NULL, error);
  if (!connection->server)
    return false;
  return kdts_fail(error, KDTS_ERROR_DATA, "22003", "value out of range for type %s", type->name);
}

static bool send_rows(pq_connection *connection, const pq_rows *rows, const pq_type *types,
                      kdts_error *error) {
  kdts_buffer *data = &connection->data;
  data->size = 0;
  kdts_buffer_add(data, PQ_COPY_HEADER, PQ_COPY_HEADER_SIZE);
  for (size_t row = rows->first; row < rows->first + rows->count; row++) {
    const pq_type *exceeded = add_row(data, rows->request, types, kdts_batch_row(rows->batch, row));
    if (exceeded)
      return refuse(connection, exceeded, error);
    if (data->size >= PIECE_BYTES && !send_piece(connection, error))
      return false;
  }
  pq_add_integer(data, -1, 2);
  return send_piece(connection, error) &&
         kdts_pq_flush(connection, PQputCopyEnd(connection->server, NULL), error);
}

bool kdts_pq_write_copy(pq_connection *connection, const pq_rows *rows, kdts_error *error) {
  const kdts_write_request *request = rows->request;
  pq_type *types = kdts_allocate(request->column_count, sizeof *types);
  for (size_t i = 0; i < request->column_count; i++)
    types[i] = *kdts_pq_type_by_name(request->columns[i].type);
  bool ok = kdts_pq_start_copy(connection, kdts_option_text(&request->options, "copy"), error) &&
            send_rows(connection, rows, types, error) &&
            kdts_pq_finish_write(connection, rows->count, error);
  free(types);
  return ok;
}
