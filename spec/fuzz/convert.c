/* The converter keeps a number unless it says that it rounded, has nothing more to change in its
 * own result, and agrees with its short cut. Input: a kind, a rule of 7 bytes, a zone, a value. */
#include "fuzz.h"

#include "values/fits.h"

static void take_limits(input *from, kdts_rule *rule) {
  static const int64_t ranges[][2] = {{INT64_MIN, INT64_MAX},
                                      {INT16_MIN, INT16_MAX},
                                      {0, UINT32_MAX},
                                      {-62135596800, 253402300799}};
  static const int64_t decimals[][2] = {{INT64_MAX, -1}, {1, 0},  {2, 2},        {5, 2},
                                        {38, 10},        {20, 0}, {INT64_MAX, 3}};
  static const int64_t lengths[] = {INT64_MAX, 1, 8, 20};
  const int64_t *range = CHOOSE(from, ranges), *decimal = CHOOSE(from, decimals);
  unsigned sizes = take_byte(from), time = take_byte(from);
  rule->min = range[0];
  rule->max = range[1];
  rule->precision = decimal[0];
  rule->scale = decimal[1];
  rule->max_bytes = lengths[sizes & 3];
  rule->max_chars = lengths[sizes >> 2 & 3];
  rule->bits = sizes & 64 ? 32 : 64;
  rule->oldest = sizes & 128 ? 1000000000 : INT64_MIN;
  rule->digits = time % 10;
  rule->epoch_digits = (int64_t)(time / 10 % 11) - 1;
}

static kdts_rule take_rule(input *from) {
  kdts_rule rule = {.kind = KDTS_BOOL + take_byte(from) % KDTS_DURATION};
  take_limits(from, &rule);
  bool *flags[] = {&rule.may_round,     &rule.nullable,           &rule.no_zero_bytes,
                   &rule.no_nan,        &rule.no_infinity,        &rule.no_negative_infinity,
                   &rule.no_codes,      &rule.no_negative_zero,   &rule.no_empty,
                   &rule.no_illegal,    &rule.no_damage,          &rule.bytes_as_hex,
                   &rule.endless_times, &rule.no_impossible_date, &rule.is_address,
                   &rule.is_interval};
  unsigned bits = take_byte(from);
  bits |= take_byte(from) << 8;
  for (size_t i = 0; i < COUNT(flags); i++)
    *flags[i] = bits >> i & 1;
  rule.endless_times &= rule.kind != KDTS_DURATION;
  rule.may_fault_plain_text = kdts_may_fault_plain_text(&rule);
  return rule;
}

static bool read_value(kdts_kind kind, input text, kdts_value *value) {
  *value = (kdts_value){.kind = kind, .bytes = text.bytes, .size = (uint32_t)text.size};
  return kind == KDTS_NULL || (kind >= KDTS_DECIMAL && kind <= KDTS_BYTES) ||
         kdts_parse_value(kind, text.bytes, text.size, value);
}

static void check_number_kept(const kdts_value *given, const kdts_value *result) {
  kdts_buffer before = {0}, after = {0};
  kdts_format_value(&before, given);
  kdts_format_value(&after, result);
  kdts_decimal number;
  if (kdts_decimal_read(after.bytes, after.size, &number))
    assert(same_number((input){before.bytes, before.size}, (input){after.bytes, after.size}));
  kdts_buffer_free(&before);
  kdts_buffer_free(&after);
}

static void check(kdts_conversion *conversion, const kdts_rule *rule, kdts_value given) {
  kdts_value result = given;
  bool accepted = kdts_convert(conversion, rule, &result), rounded = conversion->rounded;
  if (kdts_fits(rule, &given))
    assert(accepted && !rounded && same_value(&given, &result));
  assert(accepted || conversion->reason[0]);
  if (!accepted || given.kind == KDTS_NULL)
    return;
  assert(result.kind == rule->kind && (!rounded || rule->may_round));
  if (!rounded && given.kind != KDTS_BOOL && (rule->kind == KDTS_INT || rule->kind == KDTS_DECIMAL))
    check_number_kept(&given, &result);
  kdts_value again = result;
  conversion->rounded = false;
  assert(kdts_convert(conversion, rule, &again));
  assert(!conversion->rounded && same_value(&result, &again));
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static const char *const names[] = {"UTC", "+08:00", "Europe/Berlin"};
  static kdts_zone *zones[COUNT(names)];
  input from = {bytes, size};
  kdts_kind kind = take_byte(&from) % KDTS_INVALID;
  kdts_rule rule = take_rule(&from);
  size_t zone = take_byte(&from) % COUNT(names);
  zones[zone] = zones[zone] ? zones[zone] : kdts_zone_open(names[zone]);
  kdts_batch batch = {0};
  kdts_conversion conversion = {.batch = &batch, .zone = zones[zone]};
  kdts_value given;
  if (read_value(kind, from, &given))
    check(&conversion, &rule, given);
  kdts_buffer_free(&conversion.scratch);
  kdts_batch_free(&batch);
  return 0;
}
