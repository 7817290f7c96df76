/* The server's errors as kdts_error. */
#include "pq.h"

/* The first prefix that matches decides. */
static const struct {
  const char *prefix;
  kdts_error_kind kind;
} KINDS[] = {
    {"08P01", KDTS_ERROR_FAILED},     /* protocol violation */
    {"08", KDTS_ERROR_CONNECTION},    /* connection exception */
    {"21000", KDTS_ERROR_DATA},       /* an upsert met one key twice; the rows pass one by one */
    {"22P03", KDTS_ERROR_FAILED},     /* malformed binary value: no row is to blame */
    {"22P04", KDTS_ERROR_FAILED},     /* malformed COPY: likewise */
    {"22", KDTS_ERROR_DATA},          /* a value does not fit */
    {"23", KDTS_ERROR_DATA},          /* a constraint is violated */
    {"25P03", KDTS_ERROR_CONNECTION}, /* idle for too long */
    {"40001", KDTS_ERROR_CONFLICT},   /* serialization failure */
    {"40003", KDTS_ERROR_CONNECTION}, /* a commit's outcome is unknown, as after a cut */
    {"40P01", KDTS_ERROR_CONFLICT},   /* deadlock */
    {"53300", KDTS_ERROR_CONNECTION}, /* too many connections */
    {"54000", KDTS_ERROR_DATA},       /* a row or an index entry is too large */
    {"57P", KDTS_ERROR_CONNECTION},   /* stopping or starting */
    {"58C0", KDTS_ERROR_CONNECTION},  /* KaiwuDB: a range or another node is out of reach */
};

/* KaiwuDB passes on a failure between its nodes as text, under no code of its own. */
static const char *const BETWEEN_NODES[] = {
    "failed to send RPC", "unable to dial n",    "rpc error: code = ",           "breaker open",
    "node unavailable",   "result is ambiguous", "no inbound stream connection", "[NotLeaseHolder",
};

static bool is_between_nodes(const char *message) {
  for (size_t i = 0; i < sizeof BETWEEN_NODES / sizeof *BETWEEN_NODES; i++)
    if (strstr(message, BETWEEN_NODES[i]))
      return true;
  return false;
}

kdts_error_kind kdts_pq_classify(const char *sqlstate) {
  for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
    if (strncmp(sqlstate, KINDS[i].prefix, strlen(KINDS[i].prefix)) == 0)
      return KINDS[i].kind;
  return KDTS_ERROR_FAILED;
}

bool kdts_pq_fail_connection(const PGconn *server, kdts_error *error) {
  const char *message = PQerrorMessage(server);
  return kdts_fail(error, KDTS_ERROR_CONNECTION, NULL, "%.*s", (int)strcspn(message, "\n"),
                   message);
}

static const char *field(const PGresult *result, int code) {
  const char *text = PQresultErrorField(result, code);
  return text ? text : "";
}

/* Takes the column from between `before` and the first of the `ends`, or the end of the text. */
static bool take_column(const char *text, const char *before, const char *ends, kdts_error *error) {
  const char *found = strstr(text, before);
  if (!found)
    return false;
  const char *name = found + strlen(before);
  size_t size = strcspn(name, ends);
  if (size == 0 || size >= sizeof error->column)
    return false;
  memcpy(error->column, name, size);
  error->column[size] = '\0';
  return true;
}

/* PostgreSQL has a field for it, or names it in COPY's context; KaiwuDB, in the message. */
static bool name_column(const PGresult *result, kdts_error *error) {
  const char *message = field(result, PG_DIAG_MESSAGE_PRIMARY);
  return take_column(field(result, PG_DIAG_COLUMN_NAME), "", "", error) ||
         take_column(field(result, PG_DIAG_CONTEXT), ", column ", "\n", error) ||
         take_column(message, "column \"", "\"", error) ||
         take_column(message, "(column ", ")", error);
}

bool kdts_pq_fail_result(pq_connection *connection, const PGresult *result, kdts_error *error) {
  const char *sqlstate = field(result, PG_DIAG_SQLSTATE);
  if (!*sqlstate)
    return kdts_pq_fail_connection(connection->server, error);
  const char *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
  kdts_fail(error, kdts_pq_classify(sqlstate), sqlstate, "%s%s%s",
            field(result, PG_DIAG_MESSAGE_PRIMARY), *detail ? ": " : "", detail);
  if (error->kind == KDTS_ERROR_FAILED && is_between_nodes(field(result, PG_DIAG_MESSAGE_PRIMARY)))
    error->kind = KDTS_ERROR_CONNECTION;
  if (error->kind == KDTS_ERROR_DATA)
    name_column(result, error);
  return false;
}
