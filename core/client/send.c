/* Attempts, and when another is allowed. */
#include "client/call.h"
#include "http/http.h"

#include <poll.h>
#include <stdlib.h>

enum {
  FIRST_WAIT_MS = 250,
  MAX_DOUBLINGS = 6,
  BUSY_WAIT_MS = 10000,
  MAX_RETRY_AFTER_S = 600,
  POLL_MS = 100,
  NO_RETRY = -1,
  CODE_LAUNCH_FAILED = 4002,
  CODE_BUSY = 5001,
  CODE_NO_PYTHON = 5002,
};

/* For a program that has no Ctrl-C handling of its own. */
__attribute__((weak)) bool kdts_interrupted(void) {
  return false;
}

/* Scripts start one by one, so a failure at or after launching may follow some successes. */
static bool may_have_acted(const kdts_reply *reply, long code) {
  if (reply->busy || code == CODE_NO_PYTHON)
    return false;
  if (code)
    return code >= CODE_LAUNCH_FAILED;
  return reply->http_status / 100 != 4;
}

/* Returns the seconds that Retry-After asks for, or -1. */
static int64_t attempt(const kdts_client *client, const kdts_call *call, const char *url,
                       kdts_buffer *response, kdts_reply *reply) {
  const char *headers[] = {"Content-Type: application/json", "Accept: application/json",
                           client->header, NULL};
  kdts_http_request request = {.url = url,
                               .headers = call->body ? headers : headers + 1,
                               .body = call->body,
                               .body_size = call->body ? strlen(call->body) : 0,
                               .ca_file = client->ca_file,
                               .connect_timeout_ms = client->connect_timeout_ms,
                               .idle_timeout_ms = client->timeout_ms,
                               .timeout_ms = client->timeout_ms};
  kdts_http *transfer;
  response->size = 0;
  bool whole = kdts_http_open(&transfer, &request) &&
               kdts_http_read_all(transfer, response, client->max_reply_bytes);
  *kdts_buffer_reserve(response, 1) = '\0';
  const kdts_http_state *state = kdts_http_state_of(transfer);
  *reply = (kdts_reply){.error = state->error, .cause = state->cause, .http_status = state->status};
  if (!whole ||
      !kdts_read_envelope(call, (kdts_json_text){response->bytes, response->size}, reply)) {
    long code = strtol(reply->error.code, NULL, 10);
    reply->busy = code ? code == CODE_BUSY : state->status == 503;
    reply->maybe_received = call->once && state->sent && may_have_acted(reply, code);
  }
  int64_t retry_after_s = kdts_http_retry_after_s(transfer);
  kdts_http_close(transfer);
  return retry_after_s;
}

static int64_t retry_wait_ms(const kdts_call *call, const kdts_reply *reply, int attempts,
                             int64_t retry_after_s) {
  bool repeatable = !call->once || (!reply->maybe_received && !reply->http_status);
  bool transient = reply->busy || (repeatable && reply->error.kind == KDTS_ERROR_CONNECTION);
  if (reply->data || !transient || retry_after_s > MAX_RETRY_AFTER_S)
    return NO_RETRY;
  if (retry_after_s >= 0)
    return retry_after_s * 1000;
  if (reply->busy)
    return BUSY_WAIT_MS;
  return (int64_t)FIRST_WAIT_MS << (attempts > MAX_DOUBLINGS ? MAX_DOUBLINGS : attempts - 1);
}

static bool wait_unless_interrupted(int64_t wait_ms, kdts_reply *reply) {
  int64_t deadline = kdts_http_now_ms() + wait_ms;
  for (int64_t left = wait_ms; left > 0 && !kdts_interrupted();
       left = deadline - kdts_http_now_ms())
    poll(NULL, 0, left < POLL_MS ? (int)left : POLL_MS);
  if (!kdts_interrupted())
    return true;
  *reply = (kdts_reply){.cause = "interrupted"};
  return kdts_fail(&reply->error, KDTS_ERROR_INTERRUPTED, NULL, "stopped by a signal");
}

bool kdts_client_send(const kdts_client *client, kdts_call call, kdts_reply *reply) {
  kdts_buffer url = {0}, response = {0};
  kdts_buffer_add_string(&url, client->url);
  kdts_buffer_add_string(&url, client->prefix);
  kdts_buffer_add(&url, call.path, strlen(call.path) + 1);
  kdts_client_event event = {
      .method = call.body ? "POST" : "GET", .url = url.bytes, .request = call.body, .reply = reply};
  do {
    int64_t started_ms = kdts_http_now_ms();
    int64_t retry_after_s = attempt(client, &call, url.bytes, &response, reply);
    event.elapsed_ms = kdts_http_now_ms() - started_ms;
    event.response = response.bytes;
    event.retry_in_ms = ++event.attempt > client->retries
                            ? NO_RETRY
                            : retry_wait_ms(&call, reply, event.attempt, retry_after_s);
    if (client->trace)
      client->trace(client->trace_context, &event);
  } while (event.retry_in_ms != NO_RETRY && wait_unless_interrupted(event.retry_in_ms, reply));
  kdts_buffer_free(&url);
  kdts_buffer_free(&response);
  return reply->data != NULL;
}
