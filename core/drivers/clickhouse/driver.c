/* ClickHouse over HTTP. A read posts `sql` to `url`; the reply is RowBinary with the types in the
 * list `wire`, and each row ends with ROW_END.
 *
 * A server that fails after its status line appends the exception's text to the rows, where it
 * could pass for values. Text never holds ROW_END. */
#include "kdtslua/driver.h"
#include "drivers/clickhouse/row_binary.h"
#include "http/http.h"

#include <stdio.h>
#include <stdlib.h>

enum { HTTP_OK = 200, MAX_ERROR_BYTES = 1 << 20, MAX_ROW_BYTES = 1 << 30 };

static const unsigned char ROW_END[] = {0xFF, 0xFE};

typedef struct {
  kdts_http *transfer;
  kdts_wire_type *types;
  kdts_field *fields;
  size_t width;
  kdts_buffer input;
  size_t used; /* of the input */
} connection;

static void end_read(connection *self) {
  kdts_http_close(self->transfer);
  free(self->types);
  free(self->fields);
  kdts_buffer_free(&self->input);
  *self = (connection){0};
}

static void *open_connection(const kdts_options *options, kdts_error *error) {
  (void)options, (void)error;
  return kdts_allocate(1, sizeof(connection));
}

static void close_connection(void *handle) {
  end_read(handle);
  free(handle);
}

static bool fail_in_transfer(const connection *self, kdts_error *error) {
  const kdts_http_state *state = kdts_http_state_of(self->transfer);
  *error = state->error;
  (void)snprintf(error->code, sizeof error->code, "%s", state->cause);
  return false;
}

/* Fills `error` if the unused input holds an exception. */
static bool find_exception(connection *self, kdts_error *error) {
  static const char MARK[] = "Code: ";
  *kdts_buffer_reserve(&self->input, 1) = '\0';
  const char *text =
      memmem(self->input.bytes + self->used, self->input.size - self->used, MARK, strlen(MARK));
  if (!text || !strstr(text, "Exception"))
    return false;
  char code[sizeof error->code];
  (void)snprintf(code, sizeof code, "%d", (int)strtol(text + strlen(MARK), NULL, 10));
  kdts_fail(error, KDTS_ERROR_FAILED, code, "%.*s", (int)strcspn(text, "\r\n"), text);
  return true;
}

static bool fail_with_status(connection *self, long status, kdts_error *error) {
  kdts_http_read_all(self->transfer, &self->input, MAX_ERROR_BYTES);
  if (find_exception(self, error))
    return false;
  bool passing = status >= 502 && status <= 504; /* a proxy's */
  return kdts_fail(error, passing ? KDTS_ERROR_CONNECTION : KDTS_ERROR_FAILED, "status",
                   "the server answered with HTTP status %ld", status);
}

static bool read_types(connection *self, const kdts_options *request, kdts_error *error) {
  self->types = kdts_allocate(request->count, sizeof *self->types);
  self->fields = kdts_allocate(request->count, sizeof *self->fields);
  for (const kdts_option *item = request->items; item < request->items + request->count; item++)
    if (strcmp(item->key, "wire") == 0 &&
        !kdts_wire_type_read(item->value, &self->types[self->width++]))
      return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "no such wire type: %s", item->value);
  return true;
}

static bool start_read(void *handle, const kdts_options *request, kdts_fields *fields,
                       kdts_error *error) {
  connection *self = handle;
  end_read(self);
  if (!read_types(self, request, error))
    return false;
  *fields = (kdts_fields){self->fields, self->width};
  const char *sql = kdts_option_text(request, "sql");
  kdts_http_request post = {
      .url = kdts_option_text(request, "url"),
      .body = sql,
      .body_size = strlen(sql),
      .user = kdts_option_text(request, "user"),
      .password = kdts_option_text(request, "password"),
      .ca_file = kdts_option_text(request, "ca_file"),
      .insecure = kdts_option_flag(request, "insecure"),
      .connect_timeout_ms = kdts_option_integer(request, "connect_timeout_ms", 0),
      .idle_timeout_ms = kdts_option_integer(request, "timeout_ms", 0),
  };
  if (!kdts_http_open(&self->transfer, &post))
    return fail_in_transfer(self, error);
  long status = kdts_http_state_of(self->transfer)->status;
  kdts_buffer_reserve(&self->input, 1);
  return status == HTTP_OK || fail_with_status(self, status, error);
}

/* The end of the next row's values, which are decoded if there is a `batch`. NULL unless they and
 * the room for a ROW_END have arrived. */
static const unsigned char *pass_row(const connection *self, kdts_batch *batch) {
  const unsigned char *bytes = (const unsigned char *)self->input.bytes;
  kdts_wire_input input = {bytes + self->used, bytes + self->input.size};
  kdts_value *row = batch ? kdts_batch_add_row(batch) : NULL;
  for (size_t slot = 0; slot < self->width; slot++)
    if (!kdts_wire_take(&input, &self->types[slot], batch, row ? row + slot : NULL))
      return NULL;
  return (size_t)(input.end - input.at) >= sizeof ROW_END ? input.at : NULL;
}

static bool receive(connection *self, bool *done, kdts_error *error) {
  kdts_buffer *input = &self->input;
  if (input->bytes && self->used) {
    input->size -= self->used;
    memmove(input->bytes, input->bytes + self->used, input->size);
    self->used = 0;
  }
  if (input->size > MAX_ROW_BYTES)
    return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "a row is over the limit of 1 GiB");
  const char *bytes;
  size_t size;
  if (!kdts_http_read(self->transfer, &bytes, &size))
    return !find_exception(self, error) && fail_in_transfer(self, error);
  if (size > 0)
    kdts_buffer_add(input, bytes, size);
  else if (input->size > 0)
    return !find_exception(self, error) &&
           kdts_fail(error, KDTS_ERROR_CONNECTION, "cut", "the reply ends in the middle of a row");
  *done = size == 0;
  return true;
}

static bool fail_at_stray_bytes(connection *self, kdts_error *error) {
  kdts_http_read_all(self->transfer, &self->input, self->input.size + MAX_ERROR_BYTES);
  return !find_exception(self, error) &&
         kdts_fail(error, KDTS_ERROR_FAILED, "protocol", "the reply is not ClickHouse's rows");
}

static bool read_rows(void *handle, kdts_batch *batch, bool *done, kdts_error *error) {
  connection *self = handle;
  while (!*done && !kdts_batch_full(batch)) {
    const unsigned char *end = pass_row(self, NULL);
    if (!end) {
      if (!receive(self, done, error))
        return false;
    } else if (memcmp(end, ROW_END, sizeof ROW_END) != 0) {
      return fail_at_stray_bytes(self, error);
    } else {
      pass_row(self, batch);
      self->used = (size_t)((const char *)end - self->input.bytes) + sizeof ROW_END;
    }
  }
  return true;
}

const kdts_driver kdts_driver_clickhouse = {
    .name = "clickhouse",
    .connect = open_connection,
    .close = close_connection,
    .start_read = start_read,
    .read = read_rows,
};
