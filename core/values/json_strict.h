/* Faults of JSON text that yajl lets pass. */
#ifndef KDTSLUA_JSON_STRICT_H
#define KDTSLUA_JSON_STRICT_H

#include <stdbool.h>
#include <yajl/yajl_parse.h>

/* The escape of half a surrogate pair in valid JSON, or NULL. yajl would turn it into a question
 * mark or into bytes that are no UTF-8, or join it to its neighbour. */
const char *kdts_json_find_half_pair(const char *text, size_t size);

/* yajl overlooks a string that opens after the last value, until a line break falls in it. */
static inline bool kdts_json_ends_well(yajl_handle parser) {
  return yajl_complete_parse(parser) == yajl_status_ok &&
         yajl_parse(parser, (const unsigned char *)"\n", 1) == yajl_status_ok;
}

#endif
