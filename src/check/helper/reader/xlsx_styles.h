/* A workbook's number formats, which make a number a date, a time, money or a padded id. */
#pragma once

#include "check/helper/reader/row.h"
#include "check/helper/reader/xlsx_zip.h"

typedef struct Style {
    bool is_date;
    bool is_time;
    bool is_percent;
    bool is_duration;
    int padded_digits;
    const Currency *currency;
} Style;

typedef struct Styles {
    Style *items;
    size_t count;
    bool from_1904;
} Styles;

int styles_read(Styles *styles, const XlsxZip *zip, const char *part, Error *err);

/* The cell for a stored number with the style at `index`. Its text may lie in `room`. */
Cell styles_apply(const Styles *styles, size_t index, Bytes number, Buffer *room);
