/* Sending commands and awaiting their results, without ever blocking inside libpq. */
#include "pq.h"

#include <poll.h>
#include <stdlib.h>

enum { POLL_MS = 100, POLLS_PER_SECOND = 1000 / POLL_MS };

/* Ctrl-C ends only a real wait, so that the quick statements of an orderly stop still run. */
bool kdts_pq_poll(const PGconn *server, short events, int timeout_s, kdts_error *error) {
  struct pollfd socket = {.fd = PQsocket(server), .events = events};
  if (socket.fd < 0)
    return kdts_pq_fail_connection(server, error);
  for (int64_t polls = 1; poll(&socket, 1, POLL_MS) <= 0; polls++) {
    if (kdts_interrupted())
      return kdts_fail(error, KDTS_ERROR_INTERRUPTED, NULL, "interrupted");
    if (polls == (int64_t)timeout_s * POLLS_PER_SECOND)
      return kdts_fail(error, KDTS_ERROR_CONNECTION, NULL, "%s port %s did not answer in %d s",
                       PQhost(server), PQport(server), timeout_s);
  }
  return true;
}

/* Closing is the one way to stop a command that works on both servers: KaiwuDB ignores cancels. */
void kdts_pq_abandon(pq_connection *connection) {
  PQfinish(connection->server);
  connection->server = NULL;
  connection->reading = PQ_NOT_READING;
}

bool kdts_pq_ready(const pq_connection *connection, kdts_error *error) {
  if (PQstatus(connection->server) != CONNECTION_OK)
    return kdts_fail(error, KDTS_ERROR_CONNECTION, NULL, "the connection was lost");
  if (connection->reading != PQ_NOT_READING)
    return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "the connection is in the middle of a read");
  return true;
}

static bool give_up(pq_connection *connection, const kdts_error *error) {
  if (error->kind == KDTS_ERROR_CONNECTION)
    kdts_pq_watch_lose(connection);
  kdts_pq_abandon(connection);
  return false;
}

/* A slow statement and a dead link sound alike, so the server is asked which it is. */
static bool await_socket(pq_connection *connection, short events, kdts_error *error) {
  while (!kdts_pq_poll(connection->server, events, connection->silence_s, error)) {
    if (error->kind != KDTS_ERROR_CONNECTION || PQsocket(connection->server) < 0)
      return false;
    kdts_error later;
    if (!kdts_pq_is_working(connection)) /* the statement may have ended just now */
      return kdts_pq_poll(connection->server, events, 1, &later);
  }
  return true;
}

static bool wait_for(pq_connection *connection, short events, kdts_error *error) {
  return (await_socket(connection, events, error) &&
          (PQconsumeInput(connection->server) ||
           kdts_pq_fail_connection(connection->server, error))) ||
         give_up(connection, error);
}

bool kdts_pq_receive(pq_connection *connection, kdts_error *error) {
  return wait_for(connection, POLLIN, error);
}

/* `accepted` is what the PQsend or PQput call returned. */
bool kdts_pq_flush(pq_connection *connection, int accepted, kdts_error *error) {
  int unsent = accepted == 1 ? PQflush(connection->server) : -1;
  for (; unsent == 1; unsent = PQflush(connection->server))
    if (!wait_for(connection, POLLIN | POLLOUT, error))
      return false;
  if (unsent == 0)
    return true;
  kdts_pq_fail_connection(connection->server, error);
  return give_up(connection, error);
}

static bool await_result(pq_connection *connection, PGresult **result, kdts_error *error) {
  *result = NULL;
  while (PQisBusy(connection->server))
    if (!kdts_pq_receive(connection, error))
      return false;
  *result = PQgetResult(connection->server);
  return true;
}

/* Gives the command's next result, or NULL after its last. A failure ends the command. */
bool kdts_pq_next_result(pq_connection *connection, PGresult **result, kdts_error *error) {
  if (!await_result(connection, result, error))
    return false;
  if (!*result || PQresultStatus(*result) != PGRES_FATAL_ERROR)
    return true;
  kdts_pq_fail_result(connection, *result, error);
  connection->reading = PQ_NOT_READING;
  kdts_error later;
  do
    PQclear(*result);
  while (await_result(connection, result, &later) && *result);
  if (PQstatus(connection->server) != CONNECTION_OK && error->kind == KDTS_ERROR_DATA)
    error->kind = KDTS_ERROR_CONNECTION;
  return false;
}

static bool is_copy(const PGresult *result) {
  return PQresultStatus(result) == PGRES_COPY_IN || PQresultStatus(result) == PGRES_COPY_OUT;
}

/* Awaits the end of the command. On success `*last`, if asked for, is the caller's to clear. */
bool kdts_pq_finish(pq_connection *connection, PGresult **last, kdts_error *error) {
  PGresult *kept = NULL;
  PGresult *result = NULL;
  bool ok = true;
  while (ok && (ok = kdts_pq_next_result(connection, &result, error)) && result) {
    PQclear(kept);
    kept = result;
    if (is_copy(result)) {
      kdts_pq_abandon(connection);
      ok = kdts_fail(error, KDTS_ERROR_FAILED, NULL, "COPY cannot use STDIN or STDOUT here");
    }
  }
  if (ok && last)
    *last = kept;
  else
    PQclear(kept);
  return ok;
}

/* A trigger, a rule or a server setting can skip rows without an error. */
bool kdts_pq_finish_write(pq_connection *connection, size_t rows, kdts_error *error) {
  PGresult *result = NULL;
  if (!kdts_pq_finish(connection, &result, error))
    return false;
  /* PQcmdTuples cannot read the tag of a time-series INSERT, which has no OID. */
  const char *count = result ? strrchr(PQcmdStatus(result), ' ') : NULL;
  size_t stored = count ? strtoull(count, NULL, 10) : 0;
  PQclear(result);
  return stored == rows || kdts_fail(error, KDTS_ERROR_FAILED, NULL,
                                     "the server took only %zu of %zu rows, and gave no reason; "
                                     "look for a trigger or rule on the table",
                                     stored, rows);
}

bool kdts_pq_start_copy(pq_connection *connection, const char *sql, kdts_error *error) {
  PGresult *result = NULL;
  if (!kdts_pq_flush(connection, PQsendQuery(connection->server, sql), error) ||
      !kdts_pq_next_result(connection, &result, error))
    return false;
  bool started = is_copy(result);
  PQclear(result);
  if (started)
    return true;
  kdts_pq_abandon(connection);
  return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "the server did not start the COPY");
}

bool kdts_pq_execute(void *handle, const char *sql, kdts_error *error) {
  pq_connection *connection = handle;
  if (!kdts_pq_ready(connection, error))
    return false;
  /* The server answers the COMMIT of a failed transaction by rolling back, with no error. */
  bool doomed =
      PQtransactionStatus(connection->server) == PQTRANS_INERROR && strcmp(sql, "COMMIT") == 0;
  if (!kdts_pq_flush(connection, PQsendQuery(connection->server, sql), error) ||
      !kdts_pq_finish(connection, NULL, error))
    return false;
  return !doomed || kdts_fail(error, KDTS_ERROR_FAILED, "25P02",
                              "the transaction was rolled back, since a statement in it failed");
}
