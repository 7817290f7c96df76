/* The benchmark's peer for KaiwuDB's time-series engine. It shares no code with kdtslua.
 *
 *     prepared CONNINFO ROWS_FILE GROUP_ROWS
 *
 * It makes every statement, prints "ready", and waits for SIGUSR1. Then it sends each series' tags
 * once, and the rows as prepared binary statements on two connections, and prints the seconds that
 * took. The rows keep the file's order if GROUP_ROWS is 1; otherwise each GROUP_ROWS of them are
 * grouped by series. The file has the tab-separated FIELDS below, and then the tag `site`. */
#include <libpq-fe.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CONNECTIONS = 2, STATEMENT_ROWS = 5000, FIELDS = 10, DEVICE = 9 };
enum { PARAMETERS = STATEMENT_ROWS * FIELDS };
enum { INT8 = 20, INT4 = 23, FLOAT8 = 701, VARCHAR = 1043 };

static const char COLUMNS[] = "ts, id, status, temp, hum, press, volt, energy, note, device";
static const Oid TYPES[FIELDS] = {INT8,   INT8,   INT4,   FLOAT8,  FLOAT8,
                                  FLOAT8, FLOAT8, FLOAT8, VARCHAR, VARCHAR};

typedef struct {
  size_t position;
  const char *values[FIELDS], *site;
  int sizes[FIELDS];
  char numbers[FIELDS][8];
} row;

typedef struct {
  const char *values[PARAMETERS];
  int sizes[PARAMETERS];
} statement;

typedef struct {
  PGconn *server;
  const statement *statements;
  size_t first, count;
} sender;

static int formats[PARAMETERS];

static void require(int holds, const char *message) {
  if (holds)
    return;
  fprintf(stderr, "prepared: %s\n", message);
  exit(1);
}

static void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  require(memory != NULL, "out of memory");
  return memory;
}

static void finish(PGconn *server, PGresult *result) {
  require(PQresultStatus(result) == PGRES_COMMAND_OK, PQerrorMessage(server));
  PQclear(result);
}

static void set_field(row *into, int field, const char *text) {
  if (TYPES[field] == VARCHAR) {
    into->values[field] = strcmp(text, "NULL") == 0 ? NULL : text;
    into->sizes[field] = (int)strlen(text);
    return;
  }
  uint64_t bits = (uint64_t)strtoll(text, NULL, 10);
  if (TYPES[field] == FLOAT8) {
    double number = strtod(text, NULL);
    memcpy(&bits, &number, sizeof bits);
  }
  into->values[field] = into->numbers[field];
  into->sizes[field] = TYPES[field] == INT4 ? 4 : 8;
  for (int i = into->sizes[field] - 1; i >= 0; i--, bits >>= 8)
    into->numbers[field][i] = (char)bits;
}

static row **read_rows(const char *path, size_t *count) {
  FILE *file = fopen(path, "r");
  char *text = NULL;
  size_t room = 0;
  require(file && getdelim(&text, &room, '\0', file) > 0, "cannot read the rows");
  fclose(file);
  *count = 0;
  for (const char *at = text; (at = strchr(at, '\n')); at++)
    ++*count;
  require(*count > 0 && *count % STATEMENT_ROWS == 0, "the rows do not fill whole statements");
  row **rows = (row **)allocate(*count, sizeof *rows);
  for (size_t i = 0; i < *count; i++) {
    rows[i] = allocate(1, sizeof(row));
    rows[i]->position = i;
    for (int field = 0; field < FIELDS; field++)
      set_field(rows[i], field, strsep(&text, "\t"));
    rows[i]->site = strsep(&text, "\n");
  }
  return rows;
}

static int by_series(const void *left, const void *right) {
  const row *one = *(row *const *)left, *other = *(row *const *)right;
  int order = strcmp(one->values[DEVICE], other->values[DEVICE]);
  return order ? order : (one->position > other->position) - (one->position < other->position);
}

static statement *make_statements(row **rows, size_t count, size_t group) {
  for (size_t i = 0; i < count; i += group)
    qsort((void *)(rows + i), count - i < group ? count - i : group, sizeof *rows, by_series);
  statement *all = allocate(count / STATEMENT_ROWS, sizeof *all);
  for (size_t i = 0; i < count; i++) {
    statement *into = &all[i / STATEMENT_ROWS];
    size_t at = i % STATEMENT_ROWS * FIELDS;
    memcpy((void *)(into->values + at), (void *)rows[i]->values, sizeof rows[i]->values);
    memcpy(into->sizes + at, rows[i]->sizes, sizeof rows[i]->sizes);
  }
  return all;
}

static char *tags_sql(row **rows, size_t count) {
  char *sql = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&sql, &size);
  qsort((void *)rows, count, sizeof *rows, by_series);
  fputs("INSERT INTO sensor (device, site) VALUES ", out);
  for (size_t i = 0; i < count; i++)
    if (i == 0 || strcmp(rows[i]->values[DEVICE], rows[i - 1]->values[DEVICE]) != 0)
      fprintf(out, "%s('%s','%s')", i ? "," : "", rows[i]->values[DEVICE], rows[i]->site);
  fclose(out);
  return sql;
}

static PGconn *connect_and_prepare(const char *conninfo) {
  static Oid types[PARAMETERS];
  char *sql = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&sql, &size);
  fprintf(out, "INSERT INTO sensor (%s) VALUES (", COLUMNS);
  for (int i = 0; i < PARAMETERS; i++) {
    fprintf(out, "%s$%d", i == 0 ? "" : i % FIELDS ? "," : "),(", i + 1);
    types[i] = TYPES[i % FIELDS];
    formats[i] = 1;
  }
  fputc(')', out);
  fclose(out);
  PGconn *server = PQconnectdb(conninfo);
  finish(server, PQprepare(server, "rows", sql, PARAMETERS, types));
  free(sql);
  return server;
}

static void *send_statements(void *argument) {
  const sender *self = argument;
  for (size_t i = self->first; i < self->count; i += CONNECTIONS)
    finish(self->server,
           PQexecPrepared(self->server, "rows", PARAMETERS, self->statements[i].values,
                          self->statements[i].sizes, formats, 0));
  return NULL;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void await_signal(void) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  puts("ready");
  fflush(stdout);
  sigwaitinfo(&awaited, NULL);
}

int main(int argc, char **argv) {
  size_t count = 0, group = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
  require(group > 0, "usage: prepared CONNINFO ROWS_FILE GROUP_ROWS");
  row **rows = read_rows(argv[2], &count);
  const statement *statements = make_statements(rows, count, group);
  const char *tags = tags_sql(rows, count);
  sender senders[CONNECTIONS];
  for (size_t i = 0; i < CONNECTIONS; i++)
    senders[i] = (sender){connect_and_prepare(argv[1]), statements, i, count / STATEMENT_ROWS};
  await_signal();

  double started = now();
  finish(senders[0].server, PQexec(senders[0].server, tags));
  pthread_t threads[CONNECTIONS];
  for (size_t i = 0; i < CONNECTIONS; i++)
    require(!pthread_create(&threads[i], NULL, send_statements, &senders[i]), "no thread");
  for (size_t i = 0; i < CONNECTIONS; i++)
    pthread_join(threads[i], NULL);
  printf("%.3f\n", now() - started);
  return 0;
}
