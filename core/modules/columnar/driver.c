/* The driver of the Parquet, ORC and Avro modules. NAME.so runs the program NAME that lies beside
 * it: Arrow needs newer system libraries than kdtslua has loaded, and a library that a corrupt file
 * crashes must not take the run with it. */
#include "kdtslua/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  pid_t program;
  FILE *output;
  char *label; /* the file, as messages name it */
  kdts_field *columns;
  size_t column_count;
  kdts_value *row; /* by the file's columns */
  size_t *picks;   /* the column of each slot */
  kdts_field *fields;
  size_t field_count;
  kdts_value stated_rows;
  bool is_counting;
} reader;

static bool receive(reader *self, void *bytes, size_t size, kdts_error *error) {
  if (fread(bytes, 1, size, self->output) == size)
    return true;
  if (kdts_interrupted())
    return kdts_fail(error, KDTS_ERROR_INTERRUPTED, NULL, "stopped by a signal");
  return kdts_fail(error, KDTS_ERROR_FAILED, NULL,
                   "cannot read %s: its reader ended early, so the file may be corrupt",
                   self->label);
}

static bool receive_value(reader *self, kdts_batch *batch, kdts_value *value, kdts_error *error) {
  if (!receive(self, value, sizeof *value, error))
    return false;
  if (!kdts_has_bytes(value->kind))
    return true;
  char *room = kdts_batch_reserve(batch, value->size);
  value->bytes = room;
  return receive(self, room, value->size, error);
}

/* `batch` gets the values' bytes. */
static bool receive_row(reader *self, kdts_batch *batch, kdts_value *row, size_t width, bool *done,
                        kdts_error *error) {
  kdts_value mark;
  if (!receive_value(self, batch, &mark, error))
    return false;
  if (mark.kind == KDTS_TEXT)
    return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "cannot read %s: %.*s", self->label,
                     (int)mark.size, mark.bytes);
  *done = !mark.integer;
  for (size_t i = 0; i < width && !*done; i++)
    if (!receive_value(self, batch, &row[i], error))
      return false;
  return true;
}

static void add_column(reader *self, kdts_value name, kdts_value type) {
  self->columns = kdts_reallocate(self->columns, self->column_count + 1, sizeof *self->columns);
  kdts_field *column = &self->columns[self->column_count++];
  column->name = memcpy(kdts_allocate(name.size + 1, 1), name.bytes, name.size);
  (void)snprintf(column->type, sizeof column->type, "%.*s", (int)type.size, type.bytes);
}

static bool receive_columns(reader *self, kdts_error *error) {
  kdts_batch texts;
  kdts_batch_init(&texts, 1, 1, 1);
  kdts_value pair[2] = {0};
  bool done = false;
  while (receive_row(self, &texts, pair, 2, &done, error) && !done)
    add_column(self, pair[0], pair[1]);
  kdts_batch_free(&texts);
  self->row = kdts_allocate(self->column_count + 1, sizeof *self->row);
  return done && receive(self, &self->stated_rows, sizeof self->stated_rows, error);
}

/* Returns an errno value. The file is its standard input, so no library sees a path of the user. */
static int start_program(reader *self, int file) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return errno;
  Dl_info module;
  dladdr((void *)start_program, &module);
  char *program = kdts_copy_string(module.dli_fname);
  program[strlen(program) - strlen(".so")] = '\0';
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  char *arguments[] = {program, NULL};
  int failure = posix_spawn(&self->program, program, &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  free(program);
  close(ends[1]);
  self->output = fdopen(ends[0], "r");
  return failure;
}

static void close_reader(void *connection) {
  reader *self = connection;
  if (self->program > 0) {
    kill(self->program, SIGKILL);
    waitpid(self->program, NULL, 0);
  }
  if (self->output)
    (void)fclose(self->output);
  for (size_t i = 0; i < self->column_count; i++)
    free((char *)self->columns[i].name);
  free(self->columns);
  free(self->row);
  free(self->picks);
  free(self->fields);
  free(self->label);
  free(self);
}

/* Options: `path` of a local file, and its `label`. */
static void *open_reader(const kdts_options *options, kdts_error *error) {
  const char *path = kdts_option_text(options, "path");
  const char *label = kdts_option_text(options, "label");
  if (!path || !label) {
    kdts_fail(error, KDTS_ERROR_FAILED, NULL, "a path and a label are needed");
    return NULL;
  }
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    kdts_fail(error, KDTS_ERROR_FAILED, NULL, "cannot read %s: %s", label, strerror(errno));
    return NULL;
  }
  reader *self = kdts_allocate(1, sizeof *self);
  self->label = kdts_copy_string(label);
  int failure = start_program(self, file);
  close(file);
  if (failure)
    kdts_fail(error, KDTS_ERROR_FAILED, NULL, "cannot start the reader of %s: %s", label,
              strerror(failure));
  else if (receive_columns(self, error))
    return self;
  close_reader(self);
  return NULL;
}

static bool pick_columns(reader *self, const kdts_options *request, kdts_error *error) {
  self->picks = kdts_reallocate(self->picks, request->count + 1, sizeof *self->picks);
  self->fields = kdts_reallocate(self->fields, request->count + 1, sizeof *self->fields);
  self->field_count = 0;
  for (size_t i = 0; i < request->count; i++) {
    size_t column = strtoull(request->items[i].value, NULL, 10) - 1;
    if (column >= self->column_count)
      return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "%s has no column %s", self->label,
                       request->items[i].value);
    self->picks[self->field_count] = column;
    self->fields[self->field_count++] = self->columns[column];
  }
  return true;
}

/* The request lists the `column` of each slot, from 1. An empty one only describes the file, and
 * `count` asks for one value: the number of rows that the file states. */
static bool start_read(void *connection, const kdts_options *request, kdts_fields *fields,
                       kdts_error *error) {
  reader *self = connection;
  self->is_counting = kdts_option_flag(request, "count");
  if (self->is_counting)
    return true;
  if (!pick_columns(self, request, error))
    return false;
  *fields = request->count > 0 ? (kdts_fields){self->fields, self->field_count}
                               : (kdts_fields){self->columns, self->column_count};
  return true;
}

static bool read_rows(void *connection, kdts_batch *batch, bool *done, kdts_error *error) {
  reader *self = connection;
  if (self->is_counting) {
    *kdts_batch_add_row(batch) = self->stated_rows;
    *done = true;
    return true;
  }
  while (!kdts_batch_full(batch)) {
    if (!receive_row(self, batch, self->row, self->column_count, done, error))
      return false;
    if (*done)
      break;
    kdts_value *row = kdts_batch_add_row(batch);
    for (size_t slot = 0; slot < self->field_count; slot++)
      row[slot] = self->row[self->picks[slot]];
  }
  return true;
}

const kdts_driver kdts_columnar_driver = {
    .name = "columnar",
    .connect = open_reader,
    .close = close_reader,
    .start_read = start_read,
    .read = read_rows,
};
