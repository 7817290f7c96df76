/* Describes a result, and gives it room for a block of rows if every field has a bound. */
#include "odbc.h"

#include <stdio.h>
#include <stdlib.h>

enum {
  NAME_UNITS = 256,
  PARSED_BYTES = 96,     /* a number or a time, as text */
  MAX_BOUND_SIZE = 8000, /* in characters or bytes */
  BLOCK_BYTES = 4 * 1024 * 1024,
  MAX_BLOCK_ROWS = 1000,
};

static size_t cell_width(SQLSMALLINT c_type, SQLSMALLINT sql_type, SQLULEN size) {
  if (c_type == SQL_C_CHAR)
    return PARSED_BYTES;
  if (c_type == SQL_C_FLOAT || c_type == SQL_C_DOUBLE)
    return c_type == SQL_C_FLOAT ? sizeof(float) : sizeof(double);
  if (sql_type == SQL_LONGVARCHAR || sql_type == SQL_WLONGVARCHAR ||
      sql_type == SQL_LONGVARBINARY || size == 0 || size > MAX_BOUND_SIZE)
    return 0;
  /* A character may take two units. */
  return c_type == SQL_C_BINARY ? size : (2 * size + 1) * sizeof(SQLWCHAR);
}

static const char *attribute(kdts_odbc *self, SQLUSMALLINT number, SQLUSMALLINT which) {
  SQLWCHAR text[NAME_UNITS] = {0};
  SQLSMALLINT size = 0;
  SQLColAttributeW(self->statement, number, which, text, sizeof text - sizeof *text, &size, NULL);
  kdts_odbc_recode(self->to_utf8, text, sizeof text, &self->text);
  return self->text.bytes;
}

static bool describe(kdts_odbc *self, size_t index, kdts_error *error) {
  SQLUSMALLINT number = (SQLUSMALLINT)(index + 1);
  SQLWCHAR name[NAME_UNITS] = {0};
  SQLSMALLINT name_units, sql_type, digits, nullable;
  SQLULEN size = 0;
  if (!kdts_odbc_check(self,
                       SQLDescribeColW(self->statement, number, name, NAME_UNITS, &name_units,
                                       &sql_type, &size, &digits, &nullable),
                       error))
    return false;
  kdts_field *field = &self->result.fields[index];
  kdts_odbc_recode(self->to_utf8, name, sizeof name, &self->text);
  field->name = kdts_copy_string(self->text.bytes);
  (void)snprintf(field->type, sizeof field->type, "%.36s(%llu,%d)",
                 attribute(self, number, SQL_DESC_TYPE_NAME), (unsigned long long)size, digits);
  kdts_odbc_column *column = &self->result.columns[index];
  /* A field that was given no form may be of any type, so its size says little about its text. */
  column->width = column->form ? cell_width(column->form->c_type, sql_type, size) : 0;
  column->form = column->form ? column->form : kdts_odbc_form_named("text");
  return true;
}

static bool take_forms(kdts_odbc_result *result, const kdts_options *request, kdts_error *error) {
  size_t index = 0;
  for (size_t i = 0; i < request->count; i++) {
    const kdts_option *option = &request->items[i];
    if (strcmp(option->key, "forms") != 0)
      continue;
    const kdts_odbc_form *form = kdts_odbc_form_named(option->value);
    if (!form || index == result->count)
      return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "field %zu cannot be read as %s", index + 1,
                       option->value);
    result->columns[index++].form = form;
  }
  return true;
}

/* 0 if a field has no bound: few drivers give pieces of a value from within a block. */
static size_t block_rows(const kdts_odbc_result *result) {
  size_t row_bytes = 0;
  for (size_t i = 0; i < result->count; i++) {
    if (!result->columns[i].width)
      return 0;
    row_bytes += result->columns[i].width;
  }
  size_t rows = row_bytes ? BLOCK_BYTES / row_bytes + 1 : 0;
  return rows < MAX_BLOCK_ROWS ? rows : MAX_BLOCK_ROWS;
}

static bool set(kdts_odbc *self, SQLINTEGER name, SQLPOINTER value, kdts_error *error) {
  return kdts_odbc_check(self, SQLSetStmtAttrW(self->statement, name, value, 0), error);
}

static bool bind_block(kdts_odbc *self, size_t rows, kdts_error *error) {
  kdts_odbc_result *result = &self->result;
  for (size_t i = 0; i < result->count; i++) {
    kdts_odbc_column *column = &result->columns[i];
    column->cells = kdts_allocate(rows, column->width);
    column->sizes = kdts_allocate(rows, sizeof *column->sizes);
    SQLRETURN status = SQLBindCol(self->statement, (SQLUSMALLINT)(i + 1), column->form->c_type,
                                  column->cells, (SQLLEN)column->width, column->sizes);
    if (!kdts_odbc_check(self, status, error))
      return false;
  }
  result->statuses = kdts_allocate(rows, sizeof *result->statuses);
  return set(self, SQL_ATTR_ROW_ARRAY_SIZE, kdts_odbc_number(rows), error) &&
         set(self, SQL_ATTR_ROW_STATUS_PTR, result->statuses, error) &&
         set(self, SQL_ATTR_ROWS_FETCHED_PTR, &result->fetched, error);
}

bool kdts_odbc_open_result(kdts_odbc *self, const kdts_options *request, kdts_error *error) {
  kdts_odbc_result *result = &self->result;
  SQLSMALLINT count = 0;
  if (!kdts_odbc_check(self, SQLNumResultCols(self->statement, &count), error))
    return false;
  result->count = (size_t)count;
  result->columns = kdts_allocate(result->count + 1, sizeof *result->columns);
  result->fields = kdts_allocate(result->count + 1, sizeof *result->fields);
  if (!take_forms(result, request, error))
    return false;
  for (size_t i = 0; i < result->count; i++) {
    if (!describe(self, i, error))
      return false;
  }
  size_t rows = block_rows(result);
  return rows == 0 || bind_block(self, rows, error);
}

void kdts_odbc_close_result(kdts_odbc *self) {
  if (self->statement) {
    SQLCancel(self->statement); /* or a driver may read what is left of the result */
    SQLFreeHandle(SQL_HANDLE_STMT, self->statement);
    self->statement = NULL;
  }
  kdts_odbc_result *result = &self->result;
  for (size_t i = 0; i < result->count; i++) {
    free(result->columns[i].cells);
    free(result->columns[i].sizes);
    free((char *)result->fields[i].name);
  }
  free(result->columns);
  free(result->fields);
  free(result->statuses);
  *result = (kdts_odbc_result){0};
}
