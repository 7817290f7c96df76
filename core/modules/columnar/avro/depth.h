/* libavro decodes by recursion with no limit, so a record's depth is checked before it is read. */
#ifndef KDTSLUA_AVRO_DEPTH_H
#define KDTSLUA_AVRO_DEPTH_H

#include "schema.h"

/* Fails the file if any of a block's records is deeper than KDTS_AVRO_MAX_DEPTH. */
void kdts_avro_check_depth(kdts_rows *rows, const kdts_avro_node *root, const kdts_buffer *block,
                           int64_t count);

#endif
