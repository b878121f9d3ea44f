#include "table/reader/source.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "table/reader/encoding.h"

const char *const format_names[] = { "csv", "xlsx", "json", "jsonl" };

static const struct {
    const char *start;
    const char *problem;
} strangers[] = {
    { "\xD0\xCF\x11\xE0",
      "it is an old .xls workbook, or one with a password; save it as .xlsx or CSV" },
    { "%PDF-", "it is a PDF, not a table" },
    { "\x1F\x8B", "it is compressed with gzip; unpack it" },
    { "\x89PNG", "it is a picture, not a table" },
    { "SQLite format 3", "it is an SQLite database; export the table as CSV" },
    { "<!doctype", "it is HTML, not a table file" },
    { "<html", "it is HTML, not a table file" },
    { "<table", "it is HTML, not a table file" },
    { "<div", "it is HTML, not a table file" },
    { "<style", "it is HTML, not a table file" },
    { "<?xml", "it is XML, not a table file" },
};

static bool is_any(const char *extension, const char *const *names)
{
    for (; *names; names++)
        if (strcasecmp(extension, *names) == 0)
            return true;
    return false;
}

static int refuse_strangers(Bytes head, const char *extension, Error *err)
{
    if (head.size == 0)
        return error_set(err, ENODATA, "it is empty");
    for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
        if (bytes_starts_with_any_case(head, strangers[i].start))
            return error_set(err, EBADMSG, "%s", strangers[i].problem);
    if (is_any(extension, WORDS("xlsx", "xlsm")))
        return error_set(err, EBADMSG, "it is named as a workbook, but is none");
    if (strcasecmp(extension, "parquet") == 0)
        return error_set(err, EBADMSG, "Parquet can't be read here; export the table as CSV");
    return 0;
}

static int settle_encoding(Source *base, const Reading *reading, Error *err)
{
    Encoding found = { reading->encoding, false };

    if (!found.name && encoding_detect(base->fd, &found, err) < 0)
        return error_return(err);
    base->encoding = found.name;
    if (found.guessed)
        strlist_adopt(&base->warnings,
                      alloc_printf("it is not UTF-8, and %s is a guess; if the text looks wrong, "
                                   "set encoding",
                                   found.name));
    return 0;
}

Source *source_open(const char *path, const char *extension, const Reading *reading, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[4096];
    ssize_t got = fd < 0 ? -1 : pread(fd, start, sizeof(start), 0);
    Source base = { .fd = fd };

    if (got < 0) {
        error_format(err, errno, errno, "read it");
        return NULL;
    }

    Bytes head = cell_trim((Bytes){ start, (size_t)got });
    if (bytes_starts_with(head, "PK\3\4")) {
        TAKE_FD(fd);
        return workbook_open(&base, err);
    }
    if ((got < (ssize_t)sizeof(start) || head.size) && refuse_strangers(head, extension, err) < 0)
        return NULL;
    if (settle_encoding(&base, reading, err) < 0)
        return NULL;

    TAKE_FD(fd);
    bool as_lines = is_any(extension, WORDS("jsonl", "ndjson"));
    bool looks_like_json = bytes_starts_with(head, "{\"") || bytes_starts_with(head, "[{");
    if (as_lines || strcasecmp(extension, "json") == 0 ||
        (looks_like_json && !is_any(extension, WORDS("csv", "tsv"))))
        return records_open(&base, as_lines, err);
    return delimited_open(&base, extension, reading);
}

void source_free(Source *source)
{
    if (!source)
        return;
    if (source->release)
        source->release(source);
    fd_close(&source->fd);
    strlist_free(&source->sheets);
    strlist_free(&source->warnings);
    free(source);
}
