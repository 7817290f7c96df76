/* Dates and numbers, and the spellings of them in files: what is read is read again as written. */
#include "fuzz.h"

#include "drivers/files/spelling.h"

static void check_decimal(input text) {
  kdts_decimal number;
  if (!kdts_decimal_read(text.bytes, text.size, &number) || llabs(number.point) > 1000 ||
      number.scale > 1000)
    return;
  kdts_buffer out = {0};
  kdts_decimal_format(&out, &number, number.scale);
  assert(same_number(text, (input){out.bytes, out.size}));
  kdts_buffer_free(&out);
}

static void check_spelt_number(kdts_form form, kdts_span text) {
  kdts_buffer scratch = {0};
  kdts_value value;
  kdts_decimal number;
  bool like_code;
  if (kdts_spelt_number(form, text, &scratch, &value, &like_code)) {
    check_text_round_trip(&value);
    assert(value.kind != KDTS_DECIMAL || kdts_decimal_read(value.bytes, value.size, &number));
  }
  kdts_buffer_free(&scratch);
}

static void check_spelt_times(kdts_span text) {
  static const char *const patterns[] = {"%Y%m%d%H%M%S", "%d-%b-%y %I.%M.%S.%f %p %z", "%H:%M%"};
  kdts_value value;
  for (kdts_form form = KDTS_FORM_DATE; form <= KDTS_FORM_MDY; form++)
    if (kdts_spelt_time(form, NULL, text, &value))
      check_text_round_trip(&value);
  kdts_spelt_time(KDTS_FORM_SHORT_YEAR, NULL, text, &value);
  for (size_t i = 0; i < COUNT(patterns); i++)
    if (kdts_spelt_time(KDTS_FORM_PATTERN, patterns[i], text, &value))
      check_text_round_trip(&value);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  kdts_value value;
  for (kdts_kind kind = KDTS_BOOL; kind <= KDTS_DURATION; kind++)
    if (kdts_parse_value(kind, bytes, size, &value))
      check_text_round_trip(&value);
  check_decimal((input){bytes, size});
  if (size == 0)
    return 0;
  kdts_span text = {bytes, bytes + size};
  for (kdts_form form = KDTS_FORM_INTEGER; form <= KDTS_FORM_COMMA; form++)
    check_spelt_number(form, text);
  check_spelt_times(text);
  return 0;
}
