/* What the files of the ODBC driver share. */
#ifndef KDTSLUA_ODBC_H
#define KDTSLUA_ODBC_H

#include "kdtslua/driver.h"

#include <iconv.h>
#include <pthread.h>
#include <sql.h>
#include <sqlext.h>

/* How a field is fetched, and what it becomes. */
typedef struct {
  const char *name;
  kdts_kind kind;
  SQLSMALLINT c_type;
} kdts_odbc_form;

typedef struct {
  const kdts_odbc_form *form;
  size_t width; /* of a cell in bytes, with its terminator; 0 if the field has no bound */
  char *cells;  /* one for each row of a block */
  SQLLEN *sizes;
} kdts_odbc_column;

typedef struct {
  size_t count;
  kdts_odbc_column *columns;
  kdts_field *fields;
  SQLUSMALLINT *statuses; /* of a block's rows; NULL when rows are fetched one by one */
  SQLULEN fetched;
  SQLULEN taken;
} kdts_odbc_result;

typedef struct {
  SQLHENV environment;
  SQLHDBC link;
  SQLHSTMT statement;
  bool connected;
  iconv_t to_utf8;
  iconv_t to_utf16;
  kdts_odbc_result result;
  kdts_buffer pieces; /* of a long value */
  kdts_buffer text;
} kdts_odbc;

/* errors.c. Each passes a success on, and otherwise fills `error` from the diagnostics. */
bool kdts_odbc_check_link(kdts_odbc *self, SQLRETURN status, kdts_error *error);
bool kdts_odbc_check(kdts_odbc *self, SQLRETURN status, kdts_error *error);

/* Cancels a statement on Ctrl-C, since an ODBC call blocks until the server answers. */
typedef struct {
  SQLHSTMT statement;
  pthread_t thread;
  pthread_mutex_t busy;
  bool started;
} kdts_odbc_watch;

void kdts_odbc_watch_start(kdts_odbc_watch *watch, SQLHSTMT statement);
void kdts_odbc_watch_stop(kdts_odbc_watch *watch);

/* values.c. Replaces what `out` holds, and puts two zero bytes after it. False if ill-formed. */
bool kdts_odbc_recode(iconv_t recoder, const void *bytes, size_t size, kdts_buffer *out);
const kdts_odbc_form *kdts_odbc_form_named(const char *name); /* NULL if there is none */
kdts_value kdts_odbc_decode(kdts_odbc *self, const kdts_odbc_form *form, const char *bytes,
                            size_t size, kdts_batch *batch);

/* result.c and fetch.c */
bool kdts_odbc_open_result(kdts_odbc *self, const kdts_options *request, kdts_error *error);
void kdts_odbc_close_result(kdts_odbc *self);
bool kdts_odbc_fetch(kdts_odbc *self, kdts_batch *batch, bool *done, kdts_error *error);

static inline size_t kdts_odbc_terminator_size(SQLSMALLINT c_type) {
  return c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR;
}

/* ODBC passes a number where it declares a pointer. */
static inline SQLPOINTER kdts_odbc_number(uintptr_t number) {
  return (SQLPOINTER)number; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
