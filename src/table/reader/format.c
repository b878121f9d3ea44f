#include "table/reader/format.h"

#include <string.h>

#include "table/reader/text.h"

static const struct {
    const char *start;
    const char *problem;
} unsupported_formats[] = {
    { "%PDF-", "it is a PDF, not a table" },         { "\x89PNG", "it is a picture, not a table" },
    { "<!doctype", "it is HTML, not a table file" }, { "<html", "it is HTML, not a table file" },
    { "<table", "it is HTML, not a table file" },    { "<div", "it is HTML, not a table file" },
    { "<style", "it is HTML, not a table file" },    { "<?xml", "it is XML, not a table file" },
};

static bool is_any(const char *extension, const char *const *names)
{
    for (; *names; names++)
        if (strcasecmp(extension, *names) == 0)
            return true;
    return false;
}

static Bytes head_of(Extent extent, char *room, size_t size)
{
    AUTO(stream_close) FILE *stream = extent_open(extent);

    return (Bytes){ room, fread(room, 1, size, stream) };
}

static int open_text(SourceFile file, Source **ret_source, Error *err)
{
    const char *encoding = file.reading->encoding;
    bool as_lines = is_any(file.extension, WORDS("jsonl", "ndjson"));
    char room[256];
    int status = 0;

    if (is_any(file.extension, WORDS("xlsx", "xlsm", "xlsb", "ods")))
        return error_set(err, ERROR_MALFORMED, "it is named as a workbook, but is none");
    if (text_decode(&file.extent, &encoding, file.tools->spool, err) < 0)
        return error_return(err);

    Bytes head = cell_trim(head_of(file.extent, room, sizeof(room)));
    bool looks_like_json = bytes_starts_with(head, "{\"") || bytes_starts_with(head, "[{");
    if (as_lines || strcasecmp(file.extension, "json") == 0 ||
        (looks_like_json && !is_any(file.extension, WORDS("csv", "tsv"))))
        status = records_open(&file, as_lines, ret_source, err);
    else
        delimited_open(&file, ret_source);
    (*ret_source)->encoding = encoding;
    return status;
}

int source_open(const SourceFile *file, Source **ret_source, Error *err)
{
    char room[4096];
    Bytes start = head_of(file->extent, room, sizeof(room));

    *ret_source = NULL;
    if (start.size < sizeof(room) && cell_trim(start).size == 0)
        return error_set(err, ERROR_EMPTY, "it is empty");
    if (bytes_starts_with(start, "PK\3\4") || bytes_starts_with(start, "PK\5\6"))
        return archive_open_zip(file, source_open, ret_source, err);
    if (bytes_starts_with(start, "\x1F\x8B"))
        return archive_open_gzip(file, source_open, ret_source, err);
    if (bytes_starts_with(start, "SQLite format 3"))
        return database_open_source(file, ret_source, err);
    if (bytes_starts_with(start, "\xD0\xCF\x11\xE0"))
        return converted_open(file, "xls", ret_source, err);
    if (bytes_starts_with(start, "PAR1\x15") || strcasecmp(file->extension, "parquet") == 0)
        return converted_open(file, "parquet", ret_source, err);
    for (size_t i = 0; i < ARRAY_SIZE(unsupported_formats); i++)
        if (bytes_starts_with_any_case(cell_trim(start), unsupported_formats[i].start))
            return error_set(err, ERROR_MALFORMED, "%s", unsupported_formats[i].problem);
    return open_text(*file, ret_source, err);
}
