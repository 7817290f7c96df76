/* RowBinary: passing a value and decoding it take the same bytes. Input: a type, then values. */
#include "fuzz.h"

#include "drivers/clickhouse/row_binary.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static const char *const types[] = {
      "text 0 0 nullable",  "bytes 16 0",         "bool 1 0",
      "int 1 0 signed",     "int 4 0 nullable",   "int 8 0 signed",
      "float 4 0",          "float 8 0",          "decimal 8 0",
      "decimal 32 0",       "decimal 4 9 signed", "decimal 32 76 signed",
      "date 2 0",           "date 4 0 signed",    "instant 4 0",
      "instant 8 0 signed", "instant 8 3 signed", "instant 8 9 signed nullable"};
  input from = {bytes, size};
  kdts_wire_type type;
  assert(kdts_wire_type_read(CHOOSE(&from, types), &type));
  const unsigned char *start = (const unsigned char *)from.bytes;
  kdts_wire_input passing = {start, start + from.size}, decoding = passing;
  kdts_batch batch;
  kdts_batch_init(&batch, 1, SIZE_MAX, SIZE_MAX);
  while (kdts_wire_take(&passing, &type, NULL, NULL)) {
    assert(kdts_wire_take(&decoding, &type, &batch, kdts_batch_add_row(&batch)));
    assert(decoding.at == passing.at);
  }
  kdts_buffer text = {0};
  spell_rows(&text, &batch);
  kdts_buffer_free(&text);
  kdts_batch_free(&batch);
  return 0;
}
