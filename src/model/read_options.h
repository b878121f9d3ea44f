/* The settings that say how a table file is read, where the file itself can't tell. */
#pragma once

#include <stdint.h>

#include "base/field.h"

typedef enum DateOrder {
    ORDER_UNKNOWN,
    ORDER_DMY,
    ORDER_MDY,
    ORDER_YMD,
} DateOrder;

extern const char *const date_order_names[]; /* from ORDER_DMY on; ends with NULL */

typedef struct Lines {
    uint64_t *items; /* in order */
    size_t count;
} Lines;

/* All zeroes leaves everything to the reader. */
typedef struct Reading {
    char *sheet;
    char *encoding;
    uint64_t header_line;
    bool no_header;
    char delimiter;
    char decimal_mark;
    DateOrder date_order;
    uint64_t pivot_year;
    bool keep_totals;
    Lines keep_lines;
    Lines skip_lines;
    bool pad_rows;
    bool row_names;
    bool has_row_names; /* whether that was given */
    StrList text_columns;
    StrList *na_values; /* NULL unless it was given */
} Reading;

/* For a table of fields whose struct has its Reading at `offset`. */
// clang-format off
#define READING_FIELDS(offset)                                                                     \
    { "sheet", field_text, (offset) + offsetof(Reading, sheet), false },                           \
    { "encoding", reading_encoding, (offset), false },                                             \
    { "header_line", reading_header_line, (offset), false },                                       \
    { "delimiter", reading_delimiter, (offset), false },                                           \
    { "decimal_mark", reading_decimal_mark, (offset), false },                                     \
    { "date_order", reading_date_order, (offset), false },                                         \
    { "keep_totals", field_switch, (offset) + offsetof(Reading, keep_totals), false },             \
    { "pivot_year", reading_pivot_year, (offset) + offsetof(Reading, pivot_year), false },         \
    { "keep_lines", reading_lines, (offset) + offsetof(Reading, keep_lines), false },              \
    { "skip_lines", reading_lines, (offset) + offsetof(Reading, skip_lines), false },              \
    { "row_names", reading_row_names, (offset), false },                                           \
    { "text_columns", field_list, (offset) + offsetof(Reading, text_columns), false },             \
    { "na_values", reading_na_values, (offset), false },                                           \
    { "pad_rows", field_switch, (offset) + offsetof(Reading, pad_rows), false }
// clang-format on

int reading_encoding(const char *place, json_t *value, void *reading, Error *err);
int reading_header_line(const char *place, json_t *value, void *reading, Error *err);
int reading_delimiter(const char *place, json_t *value, void *reading, Error *err);
int reading_decimal_mark(const char *place, json_t *value, void *reading, Error *err);
int reading_date_order(const char *place, json_t *value, void *reading, Error *err);
int reading_pivot_year(const char *place, json_t *value, void *year, Error *err);
int reading_lines(const char *place, json_t *value, void *target, Error *err);
int reading_row_names(const char *place, json_t *value, void *reading, Error *err);
int reading_na_values(const char *place, json_t *value, void *reading, Error *err);

bool reading_lists_line(const Lines *lines, uint64_t line);

/* iconv's name for an encoding that may be spelled as Python spells it, in a new string. */
char *reading_iconv_name(const char *encoding);

void reading_free(Reading *reading);
