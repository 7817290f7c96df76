#include "values.h"

#include "values/calendar.h"
#include "values/uuid.h"

enum { OID_CHARS = 24, DATE_DIGITS = 3 };

static const char *const TYPE_NAMES[UINT8_MAX + 1] = {
    [BSON_TYPE_DOUBLE] = "double",       [BSON_TYPE_UTF8] = "string",
    [BSON_TYPE_DOCUMENT] = "object",     [BSON_TYPE_ARRAY] = "array",
    [BSON_TYPE_UNDEFINED] = "undefined", [BSON_TYPE_OID] = "objectid",
    [BSON_TYPE_BOOL] = "bool",           [BSON_TYPE_DATE_TIME] = "date",
    [BSON_TYPE_NULL] = "null",           [BSON_TYPE_REGEX] = "regex",
    [BSON_TYPE_DBPOINTER] = "dbpointer", [BSON_TYPE_CODE] = "javascript",
    [BSON_TYPE_SYMBOL] = "symbol",       [BSON_TYPE_CODEWSCOPE] = "javascript",
    [BSON_TYPE_INT32] = "int",           [BSON_TYPE_TIMESTAMP] = "timestamp",
    [BSON_TYPE_INT64] = "long",          [BSON_TYPE_DECIMAL128] = "decimal",
    [BSON_TYPE_MAXKEY] = "maxkey",       [BSON_TYPE_MINKEY] = "minkey",
};

typedef struct {
  bson_subtype_t subtype;
  uint32_t size;
  const uint8_t *bytes;
} binary;

static binary binary_of(const bson_iter_t *field) {
  binary data;
  bson_iter_binary(field, &data.subtype, &data.size, &data.bytes);
  return data;
}

static bool is_uuid(binary data) {
  return data.subtype == BSON_SUBTYPE_UUID && data.size == KDTS_UUID_BYTES;
}

const char *kdts_bson_type_name(const bson_iter_t *field) {
  if (!BSON_ITER_HOLDS_BINARY(field))
    return TYPE_NAMES[bson_iter_type(field)];
  binary data = binary_of(field);
  return data.subtype == BSON_SUBTYPE_BINARY ? "bindata" : is_uuid(data) ? "uuid" : "subtyped";
}

static kdts_value json_between(kdts_batch *batch, const bson_t *document, size_t head,
                               size_t tail) {
  size_t size;
  char *json = bson_as_canonical_extended_json(document, &size);
  if (!json)
    return (kdts_value){.kind = KDTS_INVALID};
  kdts_value text = kdts_batch_copy(batch, KDTS_TEXT, json + head, size - head - tail);
  bson_free(json);
  return text;
}

kdts_value kdts_bson_document_json(kdts_batch *batch, const bson_t *document) {
  return json_between(batch, document, 0, 0);
}

/* libbson spells only whole documents. */
kdts_value kdts_bson_json(kdts_batch *batch, const bson_iter_t *field) {
  bson_t wrapper = BSON_INITIALIZER;
  bson_append_iter(&wrapper, "v", 1, field);
  kdts_value text = json_between(batch, &wrapper, strlen("{ \"v\" : "), strlen(" }"));
  bson_destroy(&wrapper);
  return text;
}

static kdts_value uuid_value(kdts_batch *batch, const uint8_t *bytes) {
  char text[KDTS_UUID_CHARS];
  kdts_uuid_text(text, bytes);
  return kdts_batch_copy(batch, KDTS_TEXT, text, sizeof text);
}

static kdts_value binary_value(kdts_batch *batch, const bson_iter_t *field) {
  binary data = binary_of(field);
  if (data.subtype == BSON_SUBTYPE_BINARY)
    return kdts_batch_copy(batch, KDTS_BYTES, (const char *)data.bytes, data.size);
  return is_uuid(data) ? uuid_value(batch, data.bytes) : kdts_bson_json(batch, field);
}

static kdts_value decimal_value(kdts_batch *batch, const bson_iter_t *field) {
  bson_decimal128_t number;
  char text[BSON_DECIMAL128_STRING];
  bson_iter_decimal128(field, &number);
  bson_decimal128_to_string(&number, text);
  return kdts_batch_copy(batch, KDTS_DECIMAL, text, strlen(text));
}

kdts_value kdts_bson_value(kdts_batch *batch, const bson_iter_t *field) {
  switch (bson_iter_type(field)) {
  case BSON_TYPE_NULL:
    return (kdts_value){.kind = KDTS_NULL};
  case BSON_TYPE_BOOL:
    return (kdts_value){.kind = KDTS_BOOL, .integer = bson_iter_bool(field)};
  case BSON_TYPE_INT32:
  case BSON_TYPE_INT64:
    return (kdts_value){.kind = KDTS_INT, .integer = bson_iter_as_int64(field)};
  case BSON_TYPE_DOUBLE:
    return (kdts_value){.kind = KDTS_FLOAT, .real = bson_iter_double(field)};
  case BSON_TYPE_DECIMAL128:
    return decimal_value(batch, field);
  case BSON_TYPE_DATE_TIME:
    return kdts_time_of_epoch_count(KDTS_INSTANT, bson_iter_date_time(field), DATE_DIGITS);
  case BSON_TYPE_UTF8: {
    uint32_t size;
    const char *text = bson_iter_utf8(field, &size);
    return kdts_batch_copy(batch, KDTS_TEXT, text, size);
  }
  case BSON_TYPE_OID: {
    char text[OID_CHARS + 1];
    bson_oid_to_string(bson_iter_oid(field), text);
    return kdts_batch_copy(batch, KDTS_TEXT, text, OID_CHARS);
  }
  case BSON_TYPE_BINARY:
    return binary_value(batch, field);
  default:
    return kdts_bson_json(batch, field);
  }
}
