/* XML. Elements and attributes become dotted paths; a repeated one is NAME, NAME.2 and so on.
 * No DTD is loaded, and a declared entity ends the read, so none is ever fetched or expanded. */
#include "drivers/files/tree.h"

#include <libxml/parser.h>
#include <stdlib.h>

enum { ATTRIBUTE_PARTS = 5 }; /* name, prefix, namespace, value, end of value */

static const char SCHEMA_INSTANCE[] = "http://www.w3.org/2001/XMLSchema-instance";

typedef struct {
  kdts_tree tree;
  xmlParserCtxtPtr xml;
  kdts_names seen; /* paths within records, to number repeats */
  kdts_buffer text, name;
  bool is_leaf, has_attributes, is_nil; /* of the innermost element */
} document;

static void go_to(document *self, const xmlChar *prefix, const xmlChar *local_name) {
  kdts_tree *tree = &self->tree;
  kdts_file_reader *reader = tree->reader;
  self->name.size = 0;
  if (prefix) {
    kdts_buffer_add_string(&self->name, (const char *)prefix);
    kdts_buffer_add_char(&self->name, ':');
  }
  kdts_buffer_add_string(&self->name, (const char *)local_name);
  kdts_tree_name(tree, self->name.bytes, self->name.size);
  kdts_name *seen =
      reader->in_record ? kdts_names_add(&self->seen, tree->path.bytes, tree->path.size) : NULL;
  if (!seen)
    return;
  seen->times = seen->record == reader->records ? seen->times + 1 : 1;
  seen->record = reader->records;
  if (seen->times > 1) {
    kdts_buffer_add_char(&tree->path, '.');
    kdts_format_integer(&tree->path, seen->times);
  }
}

static kdts_cell text_of(const document *self) {
  return (kdts_cell){KDTS_CELL_TEXT, self->text.size ? self->text.bytes : "", self->text.size};
}

static bool has_text(const document *self) {
  kdts_span text = kdts_cell_trimmed(text_of(self));
  return text.at < text.end;
}

static void pass_text_between_elements(document *self) {
  if (has_text(self) && self->tree.reader->in_record) {
    kdts_record_refuse(self->tree.reader, "mixes text with elements");
  } else if (has_text(self)) {
    self->tree.path.size = self->tree.sizes[self->tree.depth];
    kdts_tree_value(&self->tree, text_of(self));
  }
}

static void put_attribute(document *self, const xmlChar **parts) {
  kdts_cell value = {KDTS_CELL_TEXT, (const char *)parts[3], (size_t)(parts[4] - parts[3])};
  bool is_about_schema = xmlStrEqual(parts[2], BAD_CAST SCHEMA_INSTANCE);
  if (is_about_schema && !self->tree.reader->in_record)
    return;
  if (is_about_schema && xmlStrEqual(parts[0], BAD_CAST "nil")) {
    self->is_nil = value.size > 0 && (*value.bytes == 't' || *value.bytes == '1');
    return;
  }
  self->has_attributes = true;
  go_to(self, parts[1], parts[0]);
  kdts_tree_value(&self->tree, value);
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                     int namespace_count, const xmlChar **namespaces, int attribute_count,
                     int defaulted_count, const xmlChar **attributes) {
  (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted_count;
  document *self = context;
  if (self->tree.reader->failed)
    return;
  pass_text_between_elements(self);
  go_to(self, prefix, name);
  if (!kdts_tree_enter(&self->tree, 1))
    return;
  self->text.size = 0;
  self->is_leaf = true;
  self->has_attributes = self->is_nil = false;
  for (int i = 0; i < attribute_count; i++, attributes += ATTRIBUTE_PARTS)
    put_attribute(self, attributes);
}

static void put_leaf(document *self, const xmlChar *prefix, const xmlChar *name) {
  kdts_tree *tree = &self->tree;
  kdts_cell cell = text_of(self);
  bool is_record = tree->reader->in_record && tree->depth == tree->record_depth;
  if (!has_text(self) && (is_record || self->has_attributes || !tree->reader->in_record))
    return;
  if (self->is_nil && !has_text(self))
    cell.kind = KDTS_CELL_NULL;
  tree->path.size = tree->sizes[tree->depth];
  if (is_record)
    go_to(self, prefix, name);
  kdts_tree_value(tree, cell);
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri) {
  (void)uri;
  document *self = context;
  if (self->tree.reader->failed)
    return;
  if (self->is_leaf)
    put_leaf(self, prefix, name);
  else
    pass_text_between_elements(self);
  self->text.size = 0;
  self->is_leaf = false;
  if (kdts_tree_leave(&self->tree))
    kdts_record_end(self->tree.reader, "", 0);
}

static void on_text(void *context, const xmlChar *bytes, int size) {
  kdts_buffer_add(&((document *)context)->text, bytes, (size_t)size);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libxml2 sets the signature. */
static void on_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                      const xmlChar *system_id, xmlChar *content) {
  (void)type, (void)public_id, (void)system_id, (void)content;
  document *self = context;
  kdts_file_fail(self->tree.reader, self->tree.reader->line,
                 "it declares the entity \"%s\", and entities are never loaded or expanded; if "
                 "you trust the file, expand them with xmllint --noent --dropdtd",
                 (const char *)name);
  xmlStopParser(self->xml);
}

static void on_error(void *context, xmlErrorPtr error) {
  document *self = context;
  if (error->level >= XML_ERR_ERROR || error->code == XML_WAR_UNDECLARED_ENTITY)
    kdts_file_fail(self->tree.reader, self->tree.reader->line, "this is not XML (%.*s)",
                   (int)strcspn(error->message, "\n"), error->message);
}

static void *open_xml(kdts_file_reader *reader, const kdts_options *request) {
  xmlSAXHandler handler = {
      .initialized = XML_SAX2_MAGIC,
      .startElementNs = on_start,
      .endElementNs = on_end,
      .characters = on_text,
      .ignorableWhitespace = on_text,
      .cdataBlock = on_text,
      .entityDecl = on_entity,
      .serror = (xmlStructuredErrorFunc)on_error,
  };
  document *self = kdts_allocate(1, sizeof *self);
  kdts_tree_open(&self->tree, reader, request);
  self->xml = xmlCreatePushParserCtxt(&handler, self, NULL, 0, NULL);
  /* Without NOENT, an attribute's &amp; would stay escaped. The text is UTF-8 by now. */
  xmlCtxtUseOptions(self->xml, XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_IGNORE_ENC);
  return self;
}

/* A size of 0 ends the document. */
static void feed_xml(void *parser, const char *bytes, size_t size) {
  document *self = parser;
  if (xmlParseChunk(self->xml, bytes, (int)size, size == 0) != XML_ERR_OK && !self->xml->wellFormed)
    kdts_file_fail(self->tree.reader, self->tree.reader->line, "this is not XML");
}

static void finish_xml(void *parser) {
  document *self = parser;
  if (self->tree.depth > 0)
    kdts_file_fail(self->tree.reader, self->tree.reader->line,
                   "the file ends in the middle of its XML");
  else
    feed_xml(self, NULL, 0);
}

static void close_xml(void *parser) {
  document *self = parser;
  xmlFreeDoc(self->xml->myDoc);
  xmlFreeParserCtxt(self->xml);
  kdts_tree_close(&self->tree);
  kdts_names_free(&self->seen);
  kdts_buffer_free(&self->text);
  kdts_buffer_free(&self->name);
  free(self);
}

const kdts_file_format kdts_format_xml = {open_xml, feed_xml, finish_xml, close_xml};
