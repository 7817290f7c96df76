#include "schema.h"

#include <assert.h>
#include <yajl/yajl_tree.h>

static const struct {
  const char *name;
  avro_type_t stored_as;
  int size; /* of a fixed */
  const char *type;
  kdts_avro_meaning meaning;
  kdts_kind time_kind;
  int digits;
} LOGICAL_TYPES[] = {
    {"uuid", AVRO_STRING, 0, "uuid", KDTS_AVRO_PLAIN, KDTS_NULL, 0},
    {"uuid", AVRO_FIXED, 16, "uuid", KDTS_AVRO_UUID, KDTS_NULL, 0},
    {"duration", AVRO_FIXED, 12, "json", KDTS_AVRO_DURATION, KDTS_NULL, 0},
    {"date", AVRO_INT32, 0, "date", KDTS_AVRO_DATE, KDTS_NULL, 0},
    {"time-millis", AVRO_INT32, 0, "time(3)", KDTS_AVRO_TIME, KDTS_DURATION, 3},
    {"time-micros", AVRO_INT64, 0, "time(6)", KDTS_AVRO_TIME, KDTS_DURATION, 6},
    {"timestamp-millis", AVRO_INT64, 0, "instant(3)", KDTS_AVRO_TIME, KDTS_INSTANT, 3},
    {"timestamp-micros", AVRO_INT64, 0, "instant(6)", KDTS_AVRO_TIME, KDTS_INSTANT, 6},
    {"timestamp-nanos", AVRO_INT64, 0, "instant(9)", KDTS_AVRO_TIME, KDTS_INSTANT, 9},
    {"local-timestamp-millis", AVRO_INT64, 0, "timestamp(3)", KDTS_AVRO_TIME, KDTS_TIMESTAMP, 3},
    {"local-timestamp-micros", AVRO_INT64, 0, "timestamp(6)", KDTS_AVRO_TIME, KDTS_TIMESTAMP, 6},
    {"local-timestamp-nanos", AVRO_INT64, 0, "timestamp(9)", KDTS_AVRO_TIME, KDTS_TIMESTAMP, 9},
};

static const char *const PLAIN_TYPES[] = {
    [AVRO_STRING] = "text",  [AVRO_BYTES] = "bytes",   [AVRO_INT32] = "int32",
    [AVRO_INT64] = "int64",  [AVRO_FLOAT] = "float32", [AVRO_DOUBLE] = "float64",
    [AVRO_BOOLEAN] = "bool", [AVRO_NULL] = "text",     [AVRO_RECORD] = "json",
    [AVRO_ENUM] = "text",    [AVRO_FIXED] = "bytes",   [AVRO_MAP] = "json",
    [AVRO_ARRAY] = "json",   [AVRO_UNION] = "json",
};

static yajl_val member(yajl_val object, const char *key, yajl_type type) {
  return yajl_tree_get(object, (const char *[]){key, NULL}, type);
}

static long long integer_member(yajl_val object, const char *key) {
  yajl_val number = member(object, key, yajl_t_number);
  return YAJL_IS_INTEGER(number) ? YAJL_GET_INTEGER(number) : 0;
}

static void set_type(kdts_avro_node *node, const char *type) {
  (void)snprintf(node->type, sizeof node->type, "%s", type);
}

static void read_decimal(kdts_avro_node *node, yajl_val json) {
  long long precision = integer_member(json, "precision");
  long long scale = integer_member(json, "scale");
  if (precision < 1 || precision > KDTS_AVRO_MAX_PRECISION || scale < 0 || scale > precision)
    return;
  node->meaning = KDTS_AVRO_DECIMAL;
  node->digits = (int)scale;
  (void)snprintf(node->type, sizeof node->type, "decimal(%lld,%lld)", precision, scale);
}

/* Avro's rule: a logical type that is unknown or does not fit is ignored. */
static void read_logical_type(kdts_avro_node *node, yajl_val json) {
  yajl_val logical = member(json, "logicalType", yajl_t_string);
  if (!logical)
    return;
  avro_type_t stored_as = avro_typeof(node->schema);
  int64_t size = stored_as == AVRO_FIXED ? avro_schema_fixed_size(node->schema) : 0;
  if (strcmp(logical->u.string, "decimal") == 0 && (stored_as == AVRO_BYTES || size > 0))
    read_decimal(node, json);
  for (size_t i = 0; i < sizeof LOGICAL_TYPES / sizeof *LOGICAL_TYPES; i++) {
    if (strcmp(logical->u.string, LOGICAL_TYPES[i].name) != 0 ||
        LOGICAL_TYPES[i].stored_as != stored_as || LOGICAL_TYPES[i].size != size)
      continue;
    set_type(node, LOGICAL_TYPES[i].type);
    node->meaning = LOGICAL_TYPES[i].meaning;
    node->time_kind = LOGICAL_TYPES[i].time_kind;
    node->digits = LOGICAL_TYPES[i].digits;
  }
}

static void read_optional(kdts_avro_node *node) {
  size_t others = 0;
  const char *type = PLAIN_TYPES[AVRO_NULL];
  for (size_t i = 0; i < node->child_count; i++) {
    if (!is_avro_null(node->children[i]->schema)) {
      others++;
      type = node->children[i]->type;
    }
  }
  node->optional = others <= 1;
  if (node->optional)
    set_type(node, type);
}

static void read_names(kdts_avro_node *node, yajl_val json) {
  bool is_named = is_avro_named_type(node->schema);
  node->name = is_named ? member(json, "name", yajl_t_string)->u.string
                        : avro_schema_type_name(node->schema);
  if (!is_named || is_avro_fixed(node->schema))
    return;
  bool is_enum = is_avro_enum(node->schema);
  yajl_val list = member(json, is_enum ? "symbols" : "fields", yajl_t_array);
  node->name_count = list->u.array.len;
  node->names = kdts_allocate(node->name_count + 1, sizeof(const char *));
  for (size_t i = 0; i < node->name_count; i++) {
    yajl_val item = list->u.array.values[i];
    node->names[i] = (is_enum ? item : member(item, "name", yajl_t_string))->u.string;
  }
}

static size_t count_children(avro_schema_t schema) {
  if (is_avro_record(schema))
    return avro_schema_record_size(schema);
  if (is_avro_union(schema))
    return avro_schema_union_size(schema);
  return is_avro_array(schema) || is_avro_map(schema);
}

typedef struct {
  kdts_rows *rows;
  kdts_avro_node *last; /* ends the chain of all nodes so far */
  int depth;
  bool has_links;
} walk;

static kdts_avro_node *make_node(avro_schema_t schema, yajl_val json, walk *state);

static kdts_avro_node *make_child(avro_schema_t schema, yajl_val json, int i, walk *state) {
  if (is_avro_union(schema))
    return make_node(avro_schema_union_branch(schema, i), json->u.array.values[i], state);
  if (is_avro_array(schema))
    return make_node(avro_schema_array_items(schema), member(json, "items", yajl_t_any), state);
  if (is_avro_map(schema))
    return make_node(avro_schema_map_values(schema), member(json, "values", yajl_t_any), state);
  yajl_val field = member(json, "fields", yajl_t_array)->u.array.values[i];
  return make_node(avro_schema_record_field_get_by_index(schema, i),
                   member(field, "type", yajl_t_any), state);
}

/* Walks libavro's schema and its JSON side by side. */
static kdts_avro_node *make_node(avro_schema_t schema, yajl_val json, walk *state) {
  if (is_avro_link(schema)) {
    kdts_avro_node *named = state->last;
    while (named && named->schema != avro_schema_link_target(schema))
      named = named->previous;
    assert(named); /* libavro refuses a name that is used before it is defined */
    state->has_links = true;
    return named;
  }
  if (++state->depth > KDTS_AVRO_MAX_DEPTH)
    kdts_rows_fail(state->rows, "its schema is nested more than %d levels deep",
                   KDTS_AVRO_MAX_DEPTH);
  kdts_avro_node *node = kdts_allocate(1, sizeof *node);
  *node = (kdts_avro_node){
      .schema = schema, .previous = state->last, .child_count = count_children(schema)};
  state->last = node;
  set_type(node, PLAIN_TYPES[avro_typeof(schema)]);
  read_logical_type(node, json);
  read_names(node, json);
  node->children = kdts_allocate(node->child_count + 1, sizeof(kdts_avro_node *));
  for (size_t i = 0; i < node->child_count; i++)
    node->children[i] = make_child(schema, json, (int)i, state);
  if (is_avro_union(schema))
    read_optional(node);
  state->depth--;
  return node;
}

static void add_field(avro_schema_t record, size_t position, avro_schema_t type) {
  char name[24];
  (void)snprintf(name, sizeof name, "f%zu", position);
  avro_schema_record_field_append(record, name, type);
}

/* libavro's own maps keep one value of a repeated key, and end a key at a zero byte.
 * This enters each record once, so it goes no deeper than make_node did. */
static avro_schema_t without_maps(kdts_avro_node *node) {
  if (node->decoded)
    return avro_schema_link(node->decoded);
  if (is_avro_record(node->schema)) {
    node->decoded = avro_schema_record(avro_schema_name(node->schema), NULL);
    for (size_t i = 0; i < node->child_count; i++)
      add_field(node->decoded, i, without_maps(node->children[i]));
    return node->decoded;
  }
  if (is_avro_union(node->schema)) {
    avro_schema_t branches = avro_schema_union();
    for (size_t i = 0; i < node->child_count; i++)
      avro_schema_union_append(branches, without_maps(node->children[i]));
    return branches;
  }
  if (is_avro_map(node->schema)) {
    avro_schema_t pair = avro_schema_record("pair", NULL);
    add_field(pair, 0, avro_schema_string());
    add_field(pair, 1, without_maps(node->children[0]));
    return avro_schema_array(pair);
  }
  return is_avro_array(node->schema) ? avro_schema_array(without_maps(node->children[0]))
                                     : node->schema;
}

/* Java and Python write names in any alphabet, but libavro takes only ASCII. */
static kdts_buffer spell_in_ascii(const char *text) {
  kdts_buffer ascii = {0};
  for (bool escaped = false; *text; escaped = !escaped && *text == '\\', text++) {
    if ((unsigned char)*text >= 0x80) {
      kdts_buffer_add_char(&ascii, '_');
      kdts_format_hex(&ascii, text, 1);
    } else if (!escaped && text[0] == '\\' && text[1] == 'u') {
      kdts_buffer_add_char(&ascii, '_');
    } else {
      kdts_buffer_add_char(&ascii, *text);
    }
  }
  return ascii;
}

const kdts_avro_node *kdts_avro_parse_schema(kdts_rows *rows, const char *text) {
  avro_schema_t schema;
  kdts_buffer ascii = spell_in_ascii(text);
  int status = avro_schema_from_json_length(ascii.bytes, ascii.size, &schema);
  kdts_buffer_free(&ascii);
  if (status != 0)
    kdts_rows_fail(rows, "its schema is not valid: %s", avro_strerror());
  yajl_val json = yajl_tree_parse(text, NULL, 0);
  if (!json)
    kdts_rows_fail(rows, "its schema is not JSON");
  walk state = {.rows = rows};
  kdts_avro_node *root = make_node(schema, json, &state);
  root->has_links = state.has_links;
  root->decoded = without_maps(root);
  return root;
}
