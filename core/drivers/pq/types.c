/* The types whose values have a kind or a binary form of their own. */
#include "pq.h"

static const pq_type TYPES[] = {
    {16, "bool", KDTS_BOOL, PQ_BOOL, 1},
    {17, "bytea", KDTS_BYTES, PQ_RAW, 0},
    {20, "int8", KDTS_INT, PQ_INT, 8},
    {21, "int2", KDTS_INT, PQ_INT, 2},
    {23, "int4", KDTS_INT, PQ_INT, 4},
    {25, "text", KDTS_TEXT, PQ_RAW, 0},
    {26, "oid", KDTS_INT, PQ_UNKNOWN, 0},
    {114, "json", KDTS_TEXT, PQ_RAW, 0},
    {700, "float4", KDTS_FLOAT, PQ_FLOAT, 4},
    {701, "float8", KDTS_FLOAT, PQ_FLOAT, 8},
    {1042, "bpchar", KDTS_TEXT, PQ_RAW, 0},
    {1043, "varchar", KDTS_TEXT, PQ_RAW, 0},
    {1082, "date", KDTS_DATE, PQ_DATE, 4},
    {1083, "time", KDTS_DURATION, PQ_TIME, 8},
    {1114, "timestamp", KDTS_TIMESTAMP, PQ_TIMESTAMP, 8},
    {1184, "timestamptz", KDTS_INSTANT, PQ_TIMESTAMP, 8},
    {1186, "interval", KDTS_DURATION, PQ_INTERVAL, 16},
    {1700, "numeric", KDTS_DECIMAL, PQ_NUMERIC, 0},
    {3802, "jsonb", KDTS_TEXT, PQ_JSONB, 0},
    /* KaiwuDB's own. On PostgreSQL these numbers can belong to a user's types. */
    {91000, "tinyint", KDTS_INT, PQ_UNKNOWN, 0},
    {91006, "varbytes", KDTS_BYTES, PQ_UNKNOWN, 0},
    {91012, "blob", KDTS_BYTES, PQ_UNKNOWN, 0},
};

enum { TYPE_COUNT = sizeof TYPES / sizeof *TYPES, FIRST_USER_OID = 16384 };

static const pq_type OTHER = {0, "", KDTS_TEXT, PQ_UNKNOWN, 0};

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
