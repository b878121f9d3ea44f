/* What xlsx_workbook.c learns of an .xlsx file, and xlsx_sheet.c needs for reading its cells. */
#pragma once

#include "check/helper/reader/source.h"
#include "check/helper/reader/xlsx_rich_text.h"
#include "check/helper/reader/xlsx_styles.h"

/* A range of merged cells that spans rows. */
typedef struct Merge {
    uint64_t top;
    uint64_t bottom;
    size_t column;
} Merge;

typedef struct Worksheet {
    char *part;
    bool was_scanned; /* to its end, which is where its merges are listed */
    Merge *merges;
    size_t merge_count;
} Worksheet;

typedef struct Workbook {
    Source source;
    XlsxZip zip;
    Styles styles;
    Worksheet *sheets;
    size_t sheet_count;
    bool awaits_calculation; /* its writer has left the formulas to whatever opens it */
    Buffer strings;          /* the shared ones, end to end */
    size_t *string_ends;
    size_t string_count;
} Workbook;

int worksheet_scan(Source *source, size_t index, RowBuilder *builder);
