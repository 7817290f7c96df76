#include "values/calendar.h"

/* Counting years from 1 March puts the leap day last, where it shifts no month. */
enum { DAYS_IN_400_YEARS = 146097, DAYS_FROM_MARCH_0000_TO_1970 = 719468 };

static int64_t days_before_year(int64_t march_year) {
  return march_year * 365 + kdts_floor_divide(march_year, 4) - kdts_floor_divide(march_year, 100) +
         kdts_floor_divide(march_year, 400);
}

static int days_before_month(int months_since_march) {
  return (153 * months_since_march + 2) / 5;
}

static int days_in_month(int64_t year, int month) {
  static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  return days[month - 1] + (month == 2 && leap);
}

bool kdts_date_seconds(int64_t year, int month, int day, int64_t *seconds) {
  if (month < 1 || month > 12 || day < 1 || day > days_in_month(year, month))
    return false;
  int64_t days = days_before_year(year - (month < 3)) + days_before_month((month + 9) % 12) + day;
  *seconds = (days - 1 - DAYS_FROM_MARCH_0000_TO_1970) * KDTS_SECONDS_PER_DAY;
  return true;
}

kdts_date kdts_date_of_day(int64_t days_since_1970) {
  int64_t days = days_since_1970 + DAYS_FROM_MARCH_0000_TO_1970;
  int64_t year = kdts_floor_divide(days * 400, DAYS_IN_400_YEARS) + 1;
  while (days_before_year(year) > days)
    year--;
  int day_of_year = (int)(days - days_before_year(year));
  int months = (5 * day_of_year + 2) / 153;
  return (kdts_date){.year = year + (months >= 10),
                     .month = (months + 2) % 12 + 1,
                     .day = day_of_year - days_before_month(months) + 1};
}

uint32_t kdts_nanos_per_unit(int digits) {
  static const uint32_t nanos[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                   10000,      1000,      100,      10,      1};
  return nanos[digits];
}

int64_t kdts_epoch_count(const kdts_value *time, int digits) {
  /* Unsigned, because the earliest 64-bit count passes INT64_MIN before its fraction is added. */
  uint64_t whole = (uint64_t)time->seconds * kdts_nanos_per_unit(9 - digits);
  return (int64_t)(whole + time->nanos / kdts_nanos_per_unit(digits));
}

kdts_value kdts_time_of_epoch_count(kdts_kind kind, int64_t count, int digits) {
  int64_t per_second = kdts_nanos_per_unit(9 - digits);
  int64_t fraction = (count % per_second + per_second) % per_second;
  return (kdts_value){.kind = kind,
                      .seconds = kdts_floor_divide(count, per_second),
                      .nanos = (uint32_t)fraction * kdts_nanos_per_unit(digits)};
}
