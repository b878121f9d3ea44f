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

/* All zeroes leaves everything to the reader. */
typedef struct Reading {
    char *sheet;
    char *encoding;
    uint64_t header_line;
    bool no_header;
    char delimiter;
    char decimal_mark;
    DateOrder date_order;
    bool keep_totals;
    bool pad_rows;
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
    { "pad_rows", field_switch, (offset) + offsetof(Reading, pad_rows), false }
// clang-format on

int reading_encoding(const char *place, json_t *value, void *reading, Error *err);
int reading_header_line(const char *place, json_t *value, void *reading, Error *err);
int reading_delimiter(const char *place, json_t *value, void *reading, Error *err);
int reading_decimal_mark(const char *place, json_t *value, void *reading, Error *err);
int reading_date_order(const char *place, json_t *value, void *reading, Error *err);

/* iconv's name for an encoding that may be spelled as Python spells it, in a new string. */
char *reading_iconv_name(const char *encoding);

void reading_free(Reading *reading);
