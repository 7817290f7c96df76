/* What a reader program writes: kdts_values, each followed by its bytes if it has any. There are
 * two lists of rows: the name and type of each column, and then the data. A true comes before each
 * row and a false ends the list; text in place of either says why the file cannot be read. */
#ifndef KDTSLUA_COLUMNAR_WIRE_H
#define KDTSLUA_COLUMNAR_WIRE_H

#include "kdtslua/value.h"

static inline bool kdts_wire_has_bytes(kdts_kind kind) {
  return kind == KDTS_DECIMAL || kind == KDTS_TEXT || kind == KDTS_BYTES || kind == KDTS_INVALID;
}

#endif
