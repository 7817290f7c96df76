/* Rows from the JSON replies of time-series servers. parse.c fills cells from the tokens, join.c
 * regroups them where a reply is by metric, and row.c makes values of them. */
#ifndef KDTSLUA_SERIES_H
#define KDTSLUA_SERIES_H

#include "kdtslua/driver.h"

#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

typedef enum {
  SERIES_NULL,
  SERIES_BOOL,
  SERIES_NUMBER,
  SERIES_STRING,
  SERIES_DAMAGED, /* a string in which the server replaced bytes */
} series_token;

/* One item of a row's array, or one tag of its series, as the server spelt it. */
typedef struct {
  char *name;
  char *label; /* in the reply's header, or NULL */
  series_token token;
  kdts_buffer text; /* a zero byte follows it */
  int64_t seen;     /* values other than null */
  int64_t least;    /* that the server counted */
} series_cell;

enum { SERIES_MOST_CHOICES = 5 };

/* Tells a value that the server may have changed on the way. `size` is the slot's last cell. */
typedef struct {
  const char *name;
  bool (*fails)(const series_cell *cell, const series_cell *size);
  const char *reason;
} series_check;

typedef struct {
  bool (*read)(const series_cell *cell, int epoch_digits, kdts_batch *batch, kdts_value *value);
  const char *reading;
  const series_check *check; /* or NULL */
  size_t cells[SERIES_MOST_CHOICES];
  size_t cell_count;
} series_slot;

typedef struct {
  series_cell *cells; /* the row's items, and then the tags */
  size_t item_count;
  size_t cell_count;
  series_slot *slots;
  size_t slot_count;
  int epoch_digits;
  int64_t last_time;
  kdts_buffer stray_tag; /* one of the series that no cell is for */
} series_row;

/* False if the request is malformed. The row is to be freed either way. */
bool kdts_series_row_init(series_row *row, const kdts_options *request);
void kdts_series_row_free(series_row *row);
void kdts_series_set(series_cell *cell, series_token token, const char *text, size_t size);
/* The cell of that name from `first` up to `end`, or NULL. */
series_cell *kdts_series_find(series_row *row, size_t first, size_t end, const kdts_buffer *name);
void kdts_series_add_row(series_row *row, kdts_batch *batch);

/* Points, held until the reply ends. All zeros is empty. */
typedef struct {
  kdts_buffer points;
  kdts_buffer texts;
  size_t tags; /* where in `texts` those of the current series are */
  size_t tags_size;
  size_t next; /* the point to give out */
} series_join;

void kdts_series_join_start_series(series_join *join, const series_row *row);
/* Takes the point from the row's first two cells, unless it is past `last_time`. False if its time
 * is none. */
bool kdts_series_join_add(series_join *join, const series_row *row, size_t metric_cell);
void kdts_series_join_sort(series_join *join);
/* Fills the cells with the points of the next time and tags. False at the end. */
bool kdts_series_join_next(series_join *join, series_row *row);

/* Where a system's reply keeps what. A depth counts the open objects and arrays. */
typedef struct {
  const char *name;
  const char *rows_key;
  const char *error_key;
  const char *header_key; /* of the list that names a row's values, or NULL */
  int series_depth;       /* of the object that has the rows and the tags */
  bool by_metric;         /* each series has one metric's [time, value] pairs */
  bool marks_damage;      /* the escape \ufffd stands only for bytes that were no UTF-8 */
  bool many_documents;
  bool raw_controls; /* strings hold control characters unescaped, and nothing else holds any */
} series_format;

typedef struct {
  const series_format *format;
  yajl_handle parser;
  yajl_gen nested; /* spells an item that is an object or an array */
  series_row row;
  series_join join;
  kdts_batch *batch;
  kdts_buffer key;
  kdts_buffer unchecked; /* the reply since its last closing bracket */
  enum { SERIES_OUTSIDE, SERIES_IN_TAGS, SERIES_IN_HEADER, SERIES_IN_ROWS } place;
  int depth;
  size_t item;
  size_t *order; /* the cell of each of a row's values, as the header names them */
  size_t metric_cell;
  int escape_matched; /* bytes of \ufffd */
  bool damaged;       /* the string that is being read */
  bool complete;      /* a document has ended, and did not promise more */
  bool partial;
  kdts_buffer complaint; /* the server's own */
  char code[16];         /* of the complaint */
  const char *fault;     /* of the reply's form */
} series_reply;

bool kdts_series_reply_init(series_reply *reply, const kdts_options *request);
void kdts_series_reply_free(series_reply *reply);
/* Parses up to the end of one row at most, and tells how many bytes that was. */
size_t kdts_series_parse(series_reply *reply, const char *bytes, size_t size);

#endif
