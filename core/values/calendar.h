/* Days and seconds, on the proleptic Gregorian calendar. */
#ifndef KDTSLUA_CALENDAR_H
#define KDTSLUA_CALENDAR_H

#include "kdtslua/value.h"

typedef struct {
  int64_t year;
  int month;
  int day;
} kdts_date;

kdts_date kdts_date_of_day(int64_t days_since_1970);

/* Nanoseconds in one unit of a time that keeps `digits` of a second. */
uint32_t kdts_nanos_per_unit(int digits);

/* The inverse of kdts_epoch_count. */
kdts_value kdts_time_of_epoch_count(kdts_kind kind, int64_t count, int digits);

static inline int64_t kdts_floor_divide(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0);
}

#endif
