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
typedef struct ReadSettings {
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
} ReadSettings;

/* For a table of fields whose struct has its ReadSettings at `offset`. */
// clang-format off
#define READ_SETTINGS_FIELDS(offset)                                                                     \
    { "sheet", field_text, (offset) + offsetof(ReadSettings, sheet), false },                           \
    { "encoding", setting_encoding, (offset), false },                                             \
    { "header_line", setting_header_line, (offset), false },                                       \
    { "delimiter", setting_delimiter, (offset), false },                                           \
    { "decimal_mark", setting_decimal_mark, (offset), false },                                     \
    { "date_order", setting_date_order, (offset), false },                                         \
    { "keep_totals", field_switch, (offset) + offsetof(ReadSettings, keep_totals), false },             \
    { "pivot_year", setting_pivot_year, (offset) + offsetof(ReadSettings, pivot_year), false },         \
    { "keep_lines", setting_lines, (offset) + offsetof(ReadSettings, keep_lines), false },              \
    { "skip_lines", setting_lines, (offset) + offsetof(ReadSettings, skip_lines), false },              \
    { "row_names", setting_row_names, (offset), false },                                           \
    { "text_columns", field_list, (offset) + offsetof(ReadSettings, text_columns), false },             \
    { "na_values", setting_na_values, (offset), false },                                           \
    { "pad_rows", field_switch, (offset) + offsetof(ReadSettings, pad_rows), false }
// clang-format on

int setting_encoding(const char *place, json_t *value, void *reading, Error *err);
int setting_header_line(const char *place, json_t *value, void *reading, Error *err);
int setting_delimiter(const char *place, json_t *value, void *reading, Error *err);
int setting_decimal_mark(const char *place, json_t *value, void *reading, Error *err);
int setting_date_order(const char *place, json_t *value, void *reading, Error *err);
int setting_pivot_year(const char *place, json_t *value, void *year, Error *err);
int setting_lines(const char *place, json_t *value, void *target, Error *err);
int setting_row_names(const char *place, json_t *value, void *reading, Error *err);
int setting_na_values(const char *place, json_t *value, void *reading, Error *err);

bool read_settings_lists_line(const Lines *lines, uint64_t line);

/* iconv's name for an encoding that may be spelled as Python spells it, in a new string. */
char *read_settings_iconv_name(const char *encoding);

void read_settings_free(ReadSettings *reading);
