#include "check/helper/reader/file_format.h"

#include <string.h>

#include "artifact/filetype.h"
#include "check/helper/reader/encoding.h"
#include "model/table_extension.h"

static const struct {
    const char *start;
    const char *problem;
} unsupported_formats[] = {
    { "%PDF-", "it is a PDF, not a table" },         { "\x89PNG", "it is a picture, not a table" },
    { "<!doctype", "it is HTML, not a table file" }, { "<html", "it is HTML, not a table file" },
    { "<table", "it is HTML, not a table file" },    { "<div", "it is HTML, not a table file" },
    { "<style", "it is HTML, not a table file" },    { "<?xml", "it is XML, not a table file" },
};

static int open_text(SourceFile file, Source **ret_source, Error *err)
{
    const char *encoding = file.reading->encoding;
    bool as_lines = extension_is(file.extension, EXTENSION_JSON_LINES);
    char room[256];
    int status = 0;

    if (extension_is(file.extension, EXTENSION_WORKBOOK))
        return error_set(err, ERROR_MALFORMED, "it is named as a workbook, but is none");
    if (encoding_decode(&file.range, &encoding, file.tools->scratch, err) < 0)
        return error_return(err);

    Bytes head = cell_trim(byte_range_head(file.range, room, sizeof(room)));
    bool looks_like_json = bytes_starts_with(head, "{\"") || bytes_starts_with(head, "[{");
    if (as_lines || strcasecmp(file.extension, "json") == 0 ||
        (looks_like_json && !extension_is(file.extension, EXTENSION_DELIMITED)))
        status = json_records_open(&file, as_lines, ret_source, err);
    else
        delimited_open(&file, ret_source);
    (*ret_source)->encoding = encoding;
    return status;
}

int source_open(const SourceFile *file, Source **ret_source, Error *err)
{
    char room[4096];
    Bytes start = byte_range_head(file->range, room, sizeof(room));
    Signature signature = filetype_signature(start);

    *ret_source = NULL;
    if (start.size < sizeof(room) && cell_trim(start).size == 0)
        return error_set(err, ERROR_EMPTY, "it is empty");
    if (signature == SIGNATURE_ZIP)
        return archive_open_zip(file, source_open, ret_source, err);
    if (signature == SIGNATURE_GZIP)
        return archive_open_gzip(file, source_open, ret_source, err);
    if (signature == SIGNATURE_SQLITE)
        return sqlite_file_open(file, ret_source, err);
    if (signature == SIGNATURE_OLE)
        return python_format_open(file, "xls", ret_source, err);

    /* A table's first column may be called PAR1, so the byte after that signature counts too. */
    if (bytes_starts_with(start, "PAR1\x15") || strcasecmp(file->extension, "parquet") == 0)
        return python_format_open(file, "parquet", ret_source, err);
    for (size_t i = 0; i < ARRAY_SIZE(unsupported_formats); i++)
        if (bytes_starts_with_any_case(cell_trim(start), unsupported_formats[i].start))
            return error_set(err, ERROR_MALFORMED, "%s", unsupported_formats[i].problem);
    return open_text(*file, ret_source, err);
}
