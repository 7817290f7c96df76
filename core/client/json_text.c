#include "client/json_text.h"

#include "values/json_strict.h"

#include <stdlib.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>
#include <yajl/yajl_tree.h>

typedef struct {
  yajl_handle parser;
  const char *key; /* may be NULL */
  size_t depth;
  bool in_member;
  size_t start, end;  /* of the member, from just after its key */
  size_t non_strings; /* values at any depth, the outermost one included */
} scanner;

static int on_value_end(scanner *self) {
  if (self->depth == 1 && self->in_member) {
    self->end = yajl_get_bytes_consumed(self->parser);
    self->in_member = false;
  }
  return 1;
}

static int on_null(void *context) {
  ((scanner *)context)->non_strings++;
  return on_value_end(context);
}

static int on_boolean(void *context, int value) {
  (void)value;
  return on_null(context);
}

static int on_number(void *context, const char *text, size_t size) {
  (void)text, (void)size;
  return on_null(context);
}

static int on_string(void *context, const unsigned char *text, size_t size) {
  (void)text, (void)size;
  return on_value_end(context);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
  scanner *self = context;
  kdts_json_text key = {(const char *)text, size};
  if (self->depth == 1 && self->key && kdts_json_equals(key, self->key)) {
    self->in_member = true;
    self->start = yajl_get_bytes_consumed(self->parser);
  }
  return 1;
}

static int on_open(void *context) {
  ((scanner *)context)->depth++;
  return 1;
}

static int on_close(void *context) {
  ((scanner *)context)->depth--;
  return on_null(context);
}

static bool scan(scanner *self, kdts_json_text json) {
  static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,    NULL,
                                           on_number, on_string,  on_open, on_key,
                                           on_close,  on_open,    on_close};
  self->parser = yajl_alloc(&callbacks, NULL, self);
  bool valid =
      yajl_parse(self->parser, (const unsigned char *)json.text, json.size) == yajl_status_ok &&
      kdts_json_ends_well(self->parser);
  yajl_free(self->parser);
  return valid;
}

kdts_json_text kdts_json_member(kdts_json_text object, const char *key) {
  scanner found = {.key = key};
  if (!scan(&found, object) || !found.end)
    return (kdts_json_text){"", 0};
  size_t start = found.start + strspn(object.text + found.start, ": \t\r\n\f\v");
  return (kdts_json_text){object.text + start, found.end - start};
}

bool kdts_json_is_string_list(kdts_json_text value) {
  scanner found = {0};
  return kdts_json_starts_with(value, '[') && scan(&found, value) && found.non_strings == 1;
}

char *kdts_json_describe(kdts_json_text value) {
  char *text = memcpy(kdts_allocate(value.size + 1, 1), value.text, value.size);
  yajl_val string = kdts_json_starts_with(value, '"') ? yajl_tree_parse(text, NULL, 0) : NULL;
  if (YAJL_IS_STRING(string)) {
    free(text);
    text = kdts_copy_string(string->u.string);
  }
  yajl_tree_free(string);
  return text;
}

static void add_generated(void *out, const char *text, size_t size) {
  kdts_buffer_add(out, text, size);
}

void kdts_json_add_string(kdts_buffer *out, const char *text) {
  yajl_gen generator = yajl_gen_alloc(NULL);
  yajl_gen_config(generator, yajl_gen_print_callback, add_generated, out);
  yajl_gen_string(generator, (const unsigned char *)text, strlen(text));
  yajl_gen_free(generator);
}
