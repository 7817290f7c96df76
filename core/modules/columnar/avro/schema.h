/* An Avro schema with its logical types, which libavro drops, and its names as written. */
#ifndef KDTSLUA_AVRO_SCHEMA_H
#define KDTSLUA_AVRO_SCHEMA_H

#include "columnar/rows.h"

#include <avro.h>

enum { KDTS_AVRO_MAX_PRECISION = 1000 };

/* Of a schema and of a record, which bounds every walk of either. A union counts as a level. */
enum { KDTS_AVRO_MAX_DEPTH = 1000 };

typedef enum {
  KDTS_AVRO_PLAIN,
  KDTS_AVRO_DECIMAL,
  KDTS_AVRO_UUID,
  KDTS_AVRO_DATE,
  KDTS_AVRO_TIME,
  KDTS_AVRO_DURATION,
} kdts_avro_meaning;

/* Nodes last as long as the program. A recursive schema makes a cycle of them. */
typedef struct kdts_avro_node {
  avro_schema_t schema;
  avro_schema_t decoded; /* of the root or a record: each map is an array of pairs */
  char type[40];         /* as a column */
  kdts_avro_meaning meaning;
  kdts_kind time_kind;
  int digits;         /* of a second, or after a decimal's point */
  bool optional;      /* a union of one type, or of one and null */
  bool has_links;     /* of the root: a type is used by name, so records may be deeper than it */
  const char *name;   /* of the type */
  const char **names; /* of a record's fields, or an enum's symbols */
  size_t name_count;
  size_t child_count;
  struct kdts_avro_node **children; /* fields, branches, or the one type of the items */
  struct kdts_avro_node *previous;
} kdts_avro_node;

const kdts_avro_node *kdts_avro_parse_schema(kdts_rows *rows, const char *text);

#endif
