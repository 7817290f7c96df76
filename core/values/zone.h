/* Wall clocks and instants in a named zone, by the system's zone files. */
#ifndef KDTSLUA_ZONE_H
#define KDTSLUA_ZONE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct kdts_zone kdts_zone;

/* Takes UTC, an IANA name or +HH:MM. NULL for any other name. */
kdts_zone *kdts_zone_open(const char *name);
void kdts_zone_close(kdts_zone *zone);

int64_t kdts_zone_wall(kdts_zone *zone, int64_t instant);

/* Returns NULL, or why the wall clock names no single instant. */
const char *kdts_zone_instant(kdts_zone *zone, int64_t wall, int64_t *instant);

#endif
