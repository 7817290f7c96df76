/* The types whose values have a kind or a binary form of their own. */
#include "pq.h"

static const pq_type TYPES[] = {
    {"bool", 16, KDTS_BOOL, PQ_BOOL, 1},
    {"bytea", 17, KDTS_BYTES, PQ_RAW, 0},
    {"int8", 20, KDTS_INT, PQ_INT, 8},
    {"int2", 21, KDTS_INT, PQ_INT, 2},
    {"int4", 23, KDTS_INT, PQ_INT, 4},
    {"text", 25, KDTS_TEXT, PQ_RAW, 0},
    {"oid", 26, KDTS_INT, PQ_UNKNOWN, 0},
    {"json", 114, KDTS_TEXT, PQ_RAW, 0},
    {"float4", 700, KDTS_FLOAT, PQ_FLOAT, 4},
    {"float8", 701, KDTS_FLOAT, PQ_FLOAT, 8},
    {"bpchar", 1042, KDTS_TEXT, PQ_RAW, 0},
    {"varchar", 1043, KDTS_TEXT, PQ_RAW, 0},
    {"date", 1082, KDTS_DATE, PQ_DATE, 4},
    {"time", 1083, KDTS_DURATION, PQ_TIME, 8},
    {"timestamp", 1114, KDTS_TIMESTAMP, PQ_TIMESTAMP, 8},
    {"timestamptz", 1184, KDTS_INSTANT, PQ_TIMESTAMP, 8},
    {"interval", 1186, KDTS_DURATION, PQ_INTERVAL, 16},
    {"numeric", 1700, KDTS_DECIMAL, PQ_NUMERIC, 0},
    {"jsonb", 3802, KDTS_TEXT, PQ_JSONB, 0},
    /* KaiwuDB's own. On PostgreSQL these numbers can belong to a user's types. */
    {"tinyint", 91000, KDTS_INT, PQ_UNKNOWN, 0},
    {"varbytes", 91006, KDTS_BYTES, PQ_UNKNOWN, 0},
    {"blob", 91012, KDTS_BYTES, PQ_UNKNOWN, 0},
};

enum { TYPE_COUNT = sizeof TYPES / sizeof *TYPES, FIRST_USER_OID = 16384 };

static const pq_type OTHER = {"", 0, KDTS_TEXT, PQ_UNKNOWN, 0};

const pq_type *kdts_pq_type_by_oid(const PGconn *server, Oid oid) {
  if (oid >= FIRST_USER_OID && !PQparameterStatus(server, "kwdb_version"))
    return &OTHER;
  for (size_t i = 0; i < TYPE_COUNT; i++)
    if (TYPES[i].oid == oid)
      return &TYPES[i];
  return &OTHER;
}

const pq_type *kdts_pq_type_by_name(const char *name) {
  for (size_t i = 0; i < TYPE_COUNT; i++)
    if (strcmp(TYPES[i].name, name) == 0)
      return &TYPES[i];
  return &OTHER;
}
