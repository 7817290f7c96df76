/* The values of ClickHouse's RowBinary format. */
#ifndef KDTSLUA_CLICKHOUSE_ROW_BINARY_H
#define KDTSLUA_CLICKHOUSE_ROW_BINARY_H

#include "kdtslua/batch.h"

typedef struct {
  kdts_kind kind;
  size_t size; /* 0: the size comes before the value */
  int scale;   /* digits after the point, of a decimal or of an instant's seconds */
  bool is_signed;
  bool nullable;
} kdts_wire_type;

typedef struct {
  const unsigned char *at;
  const unsigned char *end;
} kdts_wire_input;

/* Reads "KIND SIZE SCALE", then "signed" and "nullable" where they hold. */
bool kdts_wire_type_read(const char *text, kdts_wire_type *type);

/* Passes one value, and decodes it unless `batch` is NULL. False if it has not all arrived. */
bool kdts_wire_take(kdts_wire_input *input, const kdts_wire_type *type, kdts_batch *batch,
                    kdts_value *value);

#endif
