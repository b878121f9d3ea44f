/*
 * A question about the content of files, for the table helper. It answers with findings: JSON
 * objects that hold cells as they are, and that each file of helper/look/ describes for its kind.
 *
 * The service masks them: agent/listing.c and agent/masking_label.c decide which may be sent.
 */
#pragma once

#include "base/field.h"

typedef enum LookKind {
    LOOK_SELECT,  /* the rows of the query in `text` */
    LOOK_SURVEY,  /* a short profile of each column, and the outline of each irregular sheet */
    LOOK_OUTLINE, /* what each line of a sheet is taken for */
    LOOK_COLUMN,  /* a profile with many values */
    LOOK_FIND,    /* where `text` occurs */
    LOOK_HEADER,  /* the header under the encoding in `text` */
    LOOK_NUMBERS, /* which of the keys in `text`, one a line, no number in the inputs has */
} LookKind;

typedef struct TableLook {
    LookKind kind;
    const char *file; /* NULL for all */
    const char *sheet;
    uint64_t part;
    const char *column;
    const char *text;
    uint64_t from_line;
    uint64_t max_rows;
} TableLook;

/* `table` is the file's name in SQL, or NULL if it is no table file. */
bool table_look_concerns(const TableLook *look, const char *file, const char *table);

json_t *table_look_to_json(const TableLook *look);

/* Only what these two give owns its strings. The second is a FieldReader. */
TableLook table_look_copy(const TableLook *look);
int table_look_read(const char *place, json_t *value, void *look, Error *err);
void table_look_free(TableLook *look);
