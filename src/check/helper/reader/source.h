/* An open table file of any format, which gives its rows as often as it is asked. */
#pragma once

#include "check/helper/reader/byte_range.h"
#include "check/helper/reader/row.h"
#include "model/read_settings.h"

typedef struct Source Source;

/* A table file within a zip file. */
typedef struct Member {
    char *name;
    Source *source; /* or NULL, and why */
    char *problem;
} Member;

/* Each format's own struct starts with this. */
struct Source {
    int (*scan)(Source *source, size_t sheet, RowBuilder *builder);
    void (*release)(Source *source);

    ByteRange range;
    const char *format;
    const char *encoding; /* NULL unless it is text */
    char delimiter;       /* or 0 */
    char delimiters[2];   /* the likeliest, and one that may be meant instead, or 0 */
    StrList sheets;       /* one with no name, if the format has none */
    Member *members;
    size_t member_count;
    StrList warnings;
    bool names_first; /* the first row is the header, whatever it looks like */
    bool revised;     /* the last whole scan learned something by which the next will differ */
};

/* What opening a file may need. */
typedef struct SourceTools {
    Scratch *scratch;
    const char *python; /* the environment's, or NULL */
    const char *converter;
} SourceTools;

typedef struct SourceFile {
    ByteRange range;
    const char *path; /* NULL if it was unpacked */
    const char *extension;
    const char *inner_extension; /* csv, of sales.csv.gz */
    const ReadSettings *reading;
    const SourceTools *tools;
} SourceFile;

/* Gives the rows of one sheet to `sink`. That it stops early is no failure. */
int source_scan(Source *source, size_t sheet, RowSink sink, void *context, Error *err);
void source_free(Source *source);

/* Takes up the likeliest of its delimiters, or the other if there is one. */
void source_choose_delimiter(Source *source, bool takes_other);

/* For the formats: a struct of `size` bytes that starts with a Source. */
void *source_new(const SourceFile *file, const char *format, size_t size, Source **ret_source);

/* What an archive holds is opened with `open_inner`. */
typedef int (*SourceOpener)(const SourceFile *file, Source **ret_source, Error *err);
int archive_open_gzip(const SourceFile *file, SourceOpener open_inner, Source **ret_source,
                      Error *err);
int archive_open_zip(const SourceFile *file, SourceOpener open_inner, Source **ret_source,
                     Error *err);

int python_format_open(const SourceFile *file, const char *format, Source **ret_source, Error *err);
int sqlite_file_open(const SourceFile *file, Source **ret_source, Error *err);
int xlsx_workbook_open(const SourceFile *file, Source **ret_source, Error *err);

/* These take decoded text. */
void delimited_open(const SourceFile *file, Source **ret_source);
int json_records_open(const SourceFile *file, bool as_lines, Source **ret_source, Error *err);
