/* Finds the forms that all of a column's values have. Lua chooses among them. */
#include "drivers/files/reader.h"

#include "values/utf8.h"

enum {
  MOST_WORDS = 100,
  ALL_FORMS = (1U << KDTS_FORM_TEXT) - 1,
  NUMBERS_AND_BOOL = (1U << KDTS_FORM_DATE) - 1,
  LITERALS = (1U << KDTS_FORM_POINT) - 1,
  BEYOND_DOUBT = 1U << KDTS_FORM_INTEGER | 1U << KDTS_FORM_DATE,
};

static unsigned forms_of(kdts_file_reader *reader, const kdts_name *column, kdts_cell cell,
                         unsigned forms) {
  kdts_span text = kdts_cell_trimmed(cell);
  forms &= cell.kind == KDTS_CELL_STRING    ? ~(unsigned)NUMBERS_AND_BOOL
           : cell.kind == KDTS_CELL_LITERAL ? LITERALS
                                            : ~0U;
  if (!column->pattern)
    forms &= ~(1U << KDTS_FORM_PATTERN);
  for (kdts_form form = 0; form < KDTS_FORM_TEXT; form++) {
    kdts_value value;
    bool like_code = false;
    if (forms >> form & 1 &&
        (text.at == text.end || !kdts_cell_read(reader, column, form, text, &value, &like_code) ||
         (like_code && (cell.kind != KDTS_CELL_LITERAL || form == KDTS_FORM_BOOL))))
      forms &= ~(1U << form);
  }
  return forms;
}

static void keep_example(const kdts_file_reader *reader, kdts_name *column, kdts_span text) {
  size_t size = (size_t)(text.end - text.at), characters;
  size = kdts_utf8_prefix(text.at, size < KDTS_EXAMPLE_BYTES ? size : KDTS_EXAMPLE_BYTES - 1,
                          &characters);
  memcpy(column->example, text.at, size);
  column->example[size] = 0;
  column->example_line = reader->line;
}

void kdts_survey_cell(kdts_file_reader *reader, kdts_name *column, kdts_cell cell) {
  size_t characters;
  if (!reader->undecodable_line && kdts_utf8_prefix(cell.bytes, cell.size, &characters) < cell.size)
    reader->undecodable_line = reader->line;
  kdts_span text = kdts_cell_trimmed(cell);
  if (text.at == text.end && cell.kind == KDTS_CELL_TEXT)
    return;
  column->count++;
  if (column->words == MOST_WORDS)
    return;
  column->fits = column->fits ? forms_of(reader, column, cell, column->fits) : 0;
  column->has_comma |= memchr(cell.bytes, ',', cell.size) != NULL;
  bool is_word = !column->fits && !forms_of(reader, column, cell, ALL_FORMS);
  if (is_word && column->words++ == 0) {
    column->word_record = reader->records;
    keep_example(reader, column, text);
  } else if (!column->example_line && !(column->fits & BEYOND_DOUBT)) {
    keep_example(reader, column, text);
  }
}

static kdts_value integer(int64_t number) {
  return (kdts_value){.kind = KDTS_INT, .integer = number};
}

static kdts_value *report(kdts_file_reader *reader, const char *what, const char *name,
                          int64_t count) {
  kdts_value *row = kdts_file_add_row(reader);
  row[0] = kdts_batch_copy(reader->row_batch, KDTS_TEXT, what, strlen(what));
  row[1] = kdts_batch_copy(reader->row_batch, KDTS_TEXT, name, strlen(name));
  row[2] = integer(count);
  return row;
}

static void report_names(kdts_file_reader *reader, const char *what, const kdts_names *names) {
  for (size_t i = 0; i < names->count; i++) {
    const kdts_name *item = names->items[i];
    kdts_value *row = report(reader, what, item->name, item->count);
    row[3] = integer(item->fits);
    row[4] = integer(item->has_comma);
    row[5] = integer(item->example_line);
    row[6] = kdts_batch_copy(reader->row_batch, KDTS_TEXT, item->example, strlen(item->example));
    row[7] = integer(item->words == MOST_WORDS ? item->count : item->words);
    row[8] = integer(item->word_record);
  }
}

void kdts_survey_report(kdts_file_reader *reader, bool is_whole) {
  report_names(reader, "columns", &reader->columns);
  report_names(reader, "outside", &reader->outside);
  report_names(reader, "nests", &reader->nests);
  report(reader, "fact", "records", reader->records);
  report(reader, "fact", "empty_records", reader->empty_records);
  report(reader, "fact", "undecodable_line", reader->undecodable_line);
  report(reader, "fact", "bytes", reader->offset);
  report(reader, "fact", "whole", is_whole);
}
