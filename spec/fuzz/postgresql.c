/* PostgreSQL's values, as binary and as text. Input: a type, then the value. */
#include "fuzz.h"

#include "drivers/pq/pq.h"

static void check_numeric(const kdts_value *value) {
  kdts_buffer wire = {0}, text = {0};
  kdts_decimal number;
  if (kdts_decimal_read(value->bytes, value->size, &number) &&
      kdts_pq_encode_numeric(&wire, value->bytes, value->size)) {
    assert(kdts_pq_decode_numeric(&text, wire.bytes, wire.size));
    assert(same_number((input){value->bytes, value->size}, (input){text.bytes, text.size}));
  }
  kdts_buffer_free(&wire);
  kdts_buffer_free(&text);
}

static kdts_value decode_text(const pq_type *type, input given, kdts_batch *batch,
                              kdts_buffer *scratch) {
  char *text = terminated(given);
  kdts_value value = kdts_pq_decode_text(type, text, given.size, batch, scratch);
  free(text);
  return value;
}

/* Verification may read one side as binary and the other as text. */
static void check_text_agrees(const pq_type *type, const kdts_value *value, kdts_batch *batch,
                              kdts_buffer *scratch) {
  kdts_buffer text = {0};
  kdts_format_value(&text, value);
  kdts_value again = decode_text(type, (input){text.bytes, text.size}, batch, scratch);
  assert(same_value(value, &again));
  kdts_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static const char *const names[] = {
      "numeric", "interval", "date", "time", "timestamp", "timestamptz", "float4", "float8",
      "int2",    "int4",     "int8", "oid",  "bytea",     "text",        "jsonb",  "bool"};
  input from = {bytes, size};
  const pq_type *type = kdts_pq_type_by_name(CHOOSE(&from, names));
  kdts_batch batch = {0};
  kdts_buffer scratch = {0}, text = {0};
  kdts_value value = decode_text(type, from, &batch, &scratch);
  kdts_format_value(&text, &value);
  if (kdts_pq_decode_binary(type, from.bytes, from.size, &batch, &scratch, &value)) {
    if (type->form == PQ_NUMERIC)
      check_numeric(&value);
    else if (type->form != PQ_BOOL)
      check_text_agrees(type, &value, &batch, &scratch);
  }
  kdts_buffer_free(&text);
  kdts_buffer_free(&scratch);
  kdts_batch_free(&batch);
  return 0;
}
