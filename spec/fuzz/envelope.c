/* A reply of KDTS gives either data that is JSON, or a failure with a cause. */
#include "fuzz.h"

#include "client/call.h"

static bool accept_any(kdts_json_text *data, kdts_reply *reply) {
  kdts_json_is_string_list(*data);
  free(kdts_json_describe(*data));
  return data->size > 0 || kdts_reply_unexpected(reply, "there");
}

static void check_is_one_value(const char *data) {
  kdts_buffer object = {0};
  kdts_buffer_add_string(&object, "{\"again\":");
  kdts_buffer_add_string(&object, data);
  kdts_buffer_add_char(&object, '}');
  kdts_json_text again = kdts_json_member((kdts_json_text){object.bytes, object.size}, "again");
  assert(kdts_json_equals(again, data));
  kdts_buffer_free(&object);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  char *text = terminated((input){bytes, size});
  kdts_reply reply = {.http_status = 200};
  if (kdts_read_envelope(&(kdts_call){.accept = accept_any}, (kdts_json_text){text, size}, &reply))
    check_is_one_value(reply.data);
  else
    assert(reply.cause && reply.error.message[0] && !reply.data);
  free(reply.data);
  free(text);
  return 0;
}
