/* Replies of time-series servers give the same rows however the network cuts them. Input: a
 * format, the size of a piece, then the reply. */
#include "fuzz.h"

#include "drivers/series/series.h"

static bool read_reply(const char *format, input text, size_t piece, kdts_buffer *rows) {
  const kdts_option items[] = {{"format", format},
                               {"items", "time"},
                               {"items", "a"},
                               {"items", "b"},
                               {"tags", "host"},
                               {"epoch_digits", "3"},
                               {"slots", "instant 1"},
                               {"slots", "number 2 3"},
                               {"slots", "int 2"},
                               {"slots", "single 2"},
                               {"slots", "bool 3"},
                               {"slots", "bytes 3"},
                               {"slots", "text 3"},
                               {"slots", "text 4"},
                               {"slots", "text:chars 2 3"},
                               {"slots", "number:unrounded 2"},
                               {"labels", "time"},
                               {"labels", "a"},
                               {"labels", "b"}};
  kdts_batch batch;
  series_reply reply = {.batch = &batch};
  assert(kdts_series_reply_init(&reply, &(kdts_options){items, COUNT(items)}));
  kdts_batch_init(&batch, reply.row.slot_count, SIZE_MAX, SIZE_MAX);
  for (size_t at = 0; at < text.size && !reply.fault;)
    at +=
        kdts_series_parse(&reply, text.bytes + at, text.size - at < piece ? text.size - at : piece);
  kdts_series_join_sort(&reply.join);
  while (kdts_series_join_next(&reply.join, &reply.row))
    kdts_series_add_row(&reply.row, &batch);
  spell_rows(rows, &batch);
  bool whole = reply.complete && !reply.fault;
  kdts_series_reply_free(&reply);
  kdts_batch_free(&batch);
  return whole;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static const char *const formats[] = {"influxdb", "tdengine", "opentsdb", "tdengine-httpd"};
  input from = {bytes, size};
  const char *format = CHOOSE(&from, formats);
  size_t piece = take_byte(&from) % 16 + 1;
  kdts_buffer at_once = {0}, in_pieces = {0};
  bool whole = read_reply(format, from, SIZE_MAX, &at_once);
  if (read_reply(format, from, piece, &in_pieces) && whole)
    assert(same_bytes(&at_once, &in_pieces));
  kdts_buffer_free(&at_once);
  kdts_buffer_free(&in_pieces);
  return 0;
}
