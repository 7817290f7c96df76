/* The reader and writer contract. A driver moves bytes to and from one kind of system; its Lua half
 * (kdts.connectors.*) decides what to ask for.
 *
 * A connection belongs to one process and does one thing at a time. A function that returns false
 * or NULL has filled `error`. */
#ifndef KDTSLUA_DRIVER_H
#define KDTSLUA_DRIVER_H

#include "kdtslua/batch.h"
#include "kdtslua/error.h"

/* A flat Lua table as text, valid during the call. A list gives its key once per item. Booleans
 * are "true" and "false". */
typedef struct {
  const char *key;
  const char *value;
} kdts_option;

typedef struct {
  const kdts_option *items;
  size_t count;
} kdts_options;

const char *kdts_option_text(const kdts_options *options, const char *key); /* NULL if absent */
int64_t kdts_option_integer(const kdts_options *options, const char *key, int64_t fallback);
bool kdts_option_flag(const kdts_options *options, const char *key); /* false unless "true" */

/* One field of a result. */
typedef struct {
  const char *name;
  char type[64]; /* in the source's own words, such as "decimal(12,3)"; may be empty */
} kdts_field;

typedef struct {
  const kdts_field *items; /* owned by the connection until its next start_read */
  size_t count;
} kdts_fields;

typedef struct {
  size_t slot;      /* where a row holds this column, from 0 */
  kdts_kind kind;   /* every value is of this kind or NULL, and fits the column */
  int epoch_digits; /* 3, 6 or 9: write times as epoch counts in that unit. 0: as times */
  const char *type; /* the column's type on the target, such as "INT4" */
} kdts_write_column;

typedef struct {
  kdts_options options; /* the driver's own: the statement's text, the method */
  const kdts_write_column *columns;
  size_t column_count;
} kdts_write_request;

typedef struct {
  const char *name;
  void *(*connect)(const kdts_options *options, kdts_error *error);
  void (*close)(void *connection); /* also in the middle of a read, without finishing it */

  /* Runs a statement and drops its result. NULL if the system has no statements. */
  bool (*execute)(void *connection, const char *sql, kdts_error *error);

  /* Starts a read. For SQL systems the request is `sql`. */
  bool (*start_read)(void *connection, const kdts_options *request, kdts_fields *fields,
                     kdts_error *error);
  /* Adds rows until the batch is full. `*done` is set only when the source has said that the
   * result is complete: a short read is an error. */
  bool (*read)(void *connection, kdts_batch *batch, bool *done, kdts_error *error);

  /* NULL if the system is only read. `request` is valid during the call. One write either stores
   * all of its rows or fails; a KDTS_ERROR_DATA leaves none stored once the caller has rolled back
   * to its savepoint. Where nothing rolls back, the caller must look which were stored. */
  bool (*write)(void *connection, const kdts_write_request *request, const kdts_batch *batch,
                size_t first_row, size_t row_count, kdts_error *error);
} kdts_driver;

#endif
