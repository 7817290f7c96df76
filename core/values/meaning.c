#include "values/meaning.h"

#include "values/json_strict.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The tag keeps apart equal bytes of different things, such as "1" and 1. */
static kdts_hash hash_of(uint64_t tag, const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, tag);
  return (kdts_hash){hash.low64, hash.high64};
}

static kdts_hash hash_pair(kdts_hash first, kdts_hash second) {
  const kdts_hash pair[] = {first, second};
  return hash_of(',', pair, sizeof pair);
}

/* An open object or array. The document is an array of its one value. */
typedef struct {
  kdts_hash so_far, key;
  bool is_object;
} json_level;

typedef struct {
  json_level level;
  kdts_buffer outer_levels, digits;
} json_hasher;

/* A sum does not depend on the order of keys. A key that is there twice counts twice, so the loss
 * of one of its values shows. */
static int add_value(json_hasher *hasher, kdts_hash value) {
  json_level *level = &hasher->level;
  if (level->is_object) {
    kdts_hash member = hash_pair(level->key, value);
    level->so_far.low += member.low;
    level->so_far.high += member.high;
  } else {
    level->so_far = hash_pair(level->so_far, value);
  }
  return 1;
}

static int on_null(void *hasher) {
  return add_value(hasher, hash_of('n', "", 0));
}

static int on_boolean(void *hasher, int value) {
  return add_value(hasher, hash_of(value ? 't' : 'f', "", 0));
}

static int on_string(void *hasher, const unsigned char *text, size_t size) {
  return add_value(hasher, hash_of('"', text, size));
}

static int on_key(void *context, const unsigned char *text, size_t size) {
  json_hasher *hasher = context;
  hasher->level.key = hash_of('"', text, size);
  return 1;
}

static const int64_t MOST_EXPONENT = INT64_C(1) << 48;

/* `at` follows the E. */
static bool read_exponent(const char *at, const char *end, int64_t *exponent) {
  bool is_negative = *at == '-';
  for (at += *at == '-' || *at == '+'; at < end; at++) {
    *exponent = *exponent * 10 + (*at - '0');
    if (*exponent > MOST_EXPONENT)
      return false;
  }
  *exponent = is_negative ? -*exponent : *exponent;
  return true;
}

/* As its sign, its significant digits, and the power of ten of the last one. */
static int on_number(void *context, const char *text, size_t size) {
  json_hasher *hasher = context;
  kdts_buffer *digits = &hasher->digits;
  const char *at = text + (*text == '-'), *end = text + size;
  int64_t exponent = 0, fraction_digits = 0;
  digits->size = 0;
  for (bool in_fraction = false; at < end && *at != 'e' && *at != 'E'; at++) {
    fraction_digits += in_fraction;
    if (*at == '.')
      in_fraction = true;
    else if (*at != '0' || digits->size)
      kdts_buffer_add_char(digits, *at);
  }
  if (!digits->size)
    return add_value(hasher, hash_of('0', "", 0));
  if (at < end && !read_exponent(at + 1, end, &exponent))
    return 0;
  for (exponent -= fraction_digits; digits->bytes[digits->size - 1] == '0'; exponent++)
    digits->size--;
  kdts_buffer_add(digits, &exponent, sizeof exponent);
  return add_value(hasher, hash_of(*text == '-' ? '-' : '+', digits->bytes, digits->size));
}

static int open_level(json_hasher *hasher, bool is_object) {
  kdts_buffer_add(&hasher->outer_levels, &hasher->level, sizeof hasher->level);
  hasher->level = (json_level){.is_object = is_object};
  return 1;
}

static int on_object(void *hasher) {
  return open_level(hasher, true);
}
static int on_array(void *hasher) {
  return open_level(hasher, false);
}

static int on_end(void *context) {
  json_hasher *hasher = context;
  json_level *level = &hasher->level;
  kdts_hash whole = hash_of(level->is_object ? '{' : '[', &level->so_far, sizeof level->so_far);
  hasher->outer_levels.size -= sizeof *level;
  memcpy(level, hasher->outer_levels.bytes + hasher->outer_levels.size, sizeof *level);
  return add_value(hasher, whole);
}

static bool hash_json(const char *text, size_t size, kdts_hash *hash) {
  static const yajl_callbacks callbacks = {
      .yajl_null = on_null,
      .yajl_boolean = on_boolean,
      .yajl_number = on_number,
      .yajl_string = on_string,
      .yajl_start_map = on_object,
      .yajl_map_key = on_key,
      .yajl_end_map = on_end,
      .yajl_start_array = on_array,
      .yajl_end_array = on_end,
  };
  json_hasher hasher = {0};
  yajl_handle parser = yajl_alloc(&callbacks, NULL, &hasher);
  bool is_valid = yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok &&
                  kdts_json_ends_well(parser) && !kdts_json_find_half_pair(text, size);
  *hash = hasher.level.so_far;
  yajl_free(parser);
  kdts_buffer_free(&hasher.outer_levels);
  kdts_buffer_free(&hasher.digits);
  return is_valid;
}

enum { UUID_DIGITS = 32 };

static bool hash_uuid(const char *text, size_t size, kdts_hash *hash) {
  static const char URN[] = "urn:uuid:";
  char digits[UUID_DIGITS];
  size_t count = 0, start = sizeof URN - 1;
  for (size_t i = size > start && !strncasecmp(text, URN, start) ? start : 0; i < size; i++) {
    if (isxdigit((unsigned char)text[i]) && count < UUID_DIGITS)
      digits[count++] = (char)tolower((unsigned char)text[i]);
    else if (text[i] != '-' && text[i] != '{' && text[i] != '}')
      return false;
  }
  *hash = hash_of('u', digits, count);
  return count == UUID_DIGITS;
}

enum { IPV4_BITS = 32, IPV6_BITS = 128 };

/* An address with no prefix length has the longest. */
static bool hash_inet(const char *text, size_t size, kdts_hash *hash) {
  char spelt[INET6_ADDRSTRLEN] = {0};
  unsigned char address[IPV6_BITS / 8];
  const char *end = text + size, *slash = memchr(text, '/', size);
  size_t length = slash ? (size_t)(slash - text) : size;
  if (length >= sizeof spelt || memchr(text, '\0', size))
    return false;
  memcpy(spelt, text, length);
  unsigned bits = strchr(spelt, ':') ? IPV6_BITS : IPV4_BITS, prefix = slash ? 0 : bits;
  for (const char *at = slash ? slash + 1 : end; at < end; at++) {
    if (!isdigit((unsigned char)*at) || prefix > bits)
      return false;
    prefix = prefix * 10 + (unsigned)(*at - '0');
  }
  if (inet_pton(bits == IPV6_BITS ? AF_INET6 : AF_INET, spelt, address) != 1)
    return false;
  *hash = hash_pair(hash_of('a', address, bits / 8), hash_of('/', &prefix, sizeof prefix));
  return true;
}

kdts_hash kdts_hash_meaning(kdts_meaning meaning, const char *text, size_t size) {
  kdts_hash hash = {0};
  bool has_meaning = size > 0 && (meaning == KDTS_AS_JSON   ? hash_json(text, size, &hash)
                                  : meaning == KDTS_AS_UUID ? hash_uuid(text, size, &hash)
                                                            : hash_inet(text, size, &hash));
  return has_meaning ? hash : hash_of('?', size ? text : "", size);
}
