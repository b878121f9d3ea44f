/* An open table file of any format, which gives its rows as often as it is asked. */
#pragma once

#include "table/reader/row.h"
#include "table/reading.h"

typedef enum Format {
    FORMAT_CSV,
    FORMAT_XLSX,
    FORMAT_JSON,
    FORMAT_JSONL,
} Format;

extern const char *const format_names[];

typedef struct Source Source;

/* Each format's own struct starts with this. */
struct Source {
    int (*scan)(Source *source, size_t sheet, RowSink sink, void *context, Error *err);
    void (*release)(Source *source);

    int fd;
    Format format;
    const char *encoding; /* NULL for a workbook */
    char delimiter;       /* or 0 */
    StrList sheets;       /* one with no name, if the format has none */
    StrList warnings;
    bool names_first; /* the first row is the header, whatever it looks like */
    bool revised;     /* the last whole scan learned something by which the next will differ */
};

/*
 * The content decides the format, and where it can't, `extension` does. `reading` must outlast the
 * source. Returns NULL on failure.
 */
Source *source_open(const char *path, const char *extension, const Reading *reading, Error *err);
void source_free(Source *source);

/* For source_open(): each takes over what `base` holds. */
Source *delimited_open(const Source *base, const char *extension, const Reading *reading);
Source *records_open(const Source *base, bool as_lines, Error *err);
Source *workbook_open(const Source *base, Error *err);
