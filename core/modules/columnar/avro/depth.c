#include "depth.h"
#include "zigzag.h"

typedef struct {
  kdts_rows *rows;
  const char *at;
  size_t left;
} cursor;

static void skip_bytes(cursor *from, int64_t size) {
  if (size < 0 || (uint64_t)size > from->left)
    kdts_rows_fail(from->rows, "a record is corrupt: it goes past the end of its block");
  from->at += size;
  from->left -= (size_t)size;
}

static unsigned char take_byte(void *context) {
  cursor *from = context;
  skip_bytes(from, 1);
  return (unsigned char)from->at[-1];
}

static int64_t take_long(cursor *from) {
  return kdts_avro_read_long(from->rows, take_byte, from);
}

static void skip(cursor *from, const kdts_avro_node *node, int depth);

static void skip_items(cursor *from, const kdts_avro_node *node, int depth) {
  for (int64_t count; (count = take_long(from)) != 0;) {
    if (count < 0) /* a size in bytes follows */
      take_long(from);
    for (; count != 0; count += count < 0 ? 1 : -1) {
      if (is_avro_map(node->schema))
        skip_bytes(from, take_long(from));
      skip(from, node->children[0], depth + 1);
    }
  }
}

static void skip_branch(cursor *from, const kdts_avro_node *node, int depth) {
  uint64_t branch = (uint64_t)take_long(from);
  if (branch >= node->child_count)
    kdts_rows_fail(from->rows, "a record is corrupt: a union has no such branch");
  skip(from, node->children[branch], depth + 1);
}

static void skip(cursor *from, const kdts_avro_node *node, int depth) {
  static const int SIZES[] = {
      [AVRO_NULL] = 0, [AVRO_BOOLEAN] = 1, [AVRO_FLOAT] = 4, [AVRO_DOUBLE] = 8};
  if (depth > KDTS_AVRO_MAX_DEPTH)
    kdts_rows_fail(from->rows, "a record is nested more than %d levels deep", KDTS_AVRO_MAX_DEPTH);
  switch (avro_typeof(node->schema)) {
  case AVRO_INT32:
  case AVRO_INT64:
  case AVRO_ENUM:
    take_long(from);
    break;
  case AVRO_STRING:
  case AVRO_BYTES:
    skip_bytes(from, take_long(from));
    break;
  case AVRO_FIXED:
    skip_bytes(from, avro_schema_fixed_size(node->schema));
    break;
  case AVRO_UNION:
    skip_branch(from, node, depth);
    break;
  case AVRO_ARRAY:
  case AVRO_MAP:
    skip_items(from, node, depth);
    break;
  case AVRO_RECORD:
    for (size_t i = 0; i < node->child_count; i++)
      skip(from, node->children[i], depth + 1);
    break;
  default:
    skip_bytes(from, SIZES[avro_typeof(node->schema)]);
  }
}

void kdts_avro_check_depth(kdts_rows *rows, const kdts_avro_node *root, const kdts_buffer *block,
                           int64_t count) {
  cursor from = {.rows = rows, .at = block->bytes, .left = block->size};
  for (; count > 0; count--)
    skip(&from, root, 0);
}
