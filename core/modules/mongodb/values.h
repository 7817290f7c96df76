/* BSON values as kdtslua's. */
#ifndef KDTSLUA_MONGODB_VALUES_H
#define KDTSLUA_MONGODB_VALUES_H

#include "kdtslua/batch.h"

#include <bson/bson.h>

/* The value in its own kind; as kdts_bson_json where there is none. */
kdts_value kdts_bson_value(kdts_batch *batch, const bson_iter_t *field);

/* Canonical Extended JSON, which keeps every type. INVALID, with no reason yet, if it has none. */
kdts_value kdts_bson_json(kdts_batch *batch, const bson_iter_t *field);
kdts_value kdts_bson_document_json(kdts_batch *batch, const bson_t *document);

/* As lua/kdts/connectors/mongodb/types.lua knows it. */
const char *kdts_bson_type_name(const bson_iter_t *field);

#endif
