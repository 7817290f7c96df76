/* Documents as rows. A path is field names joined by dots; a name's own dots and backslashes are
 * escaped with a backslash. */
#ifndef KDTSLUA_MONGODB_LAYOUT_H
#define KDTSLUA_MONGODB_LAYOUT_H

#include "kdtslua/driver.h"
#include "values/hash_counts.h"

#include <bson/bson.h>

enum { KDTS_CENSUS_WIDTH = 3 };

typedef struct kdts_path_rule kdts_path_rule;

/* All zeros is an empty layout. */
typedef struct {
  kdts_path_rule *rules; /* sorted by path */
  size_t rule_count;
  size_t width;
  bool strict;  /* a value with no rule spoils its row */
  bool *filled; /* by slot, in the current row */
  kdts_buffer path;
  kdts_buffer fault;
  kdts_hash_counts reported; /* the rows that a census has given */
} kdts_layout;

/* Takes `strict`, and the list `rule`: a letter and then a path. `v` fills the next slot with the
 * value and `j` with its Extended JSON; `d` descends into it, and `i` ignores it. */
void kdts_layout_init(kdts_layout *layout, const kdts_options *request);
void kdts_layout_free(kdts_layout *layout);

void kdts_layout_add_row(kdts_layout *layout, kdts_batch *batch, const bson_t *document);

/* Adds a row for each field, a parent before its children: the path, the type's name, and whether
 * it is an integer that a double might not hold. A row that was given before is left out, but for
 * those of `_id`, which count the documents. */
void kdts_layout_add_census(kdts_layout *layout, kdts_batch *batch, const bson_t *document);

#endif
