#include "model/table_extension.h"

#include <strings.h>

#include "base/bytes.h"

static const struct {
    const char *const *extensions;
    unsigned traits;
} rows[] = {
    { WORDS("csv", "tsv"), EXTENSION_TABLE | EXTENSION_DELIMITED },
    { WORDS("tab", "json"), EXTENSION_TABLE },
    { WORDS("jsonl", "ndjson"), EXTENSION_TABLE | EXTENSION_JSON_LINES },
    { WORDS("xlsx", "xlsm"), EXTENSION_TABLE | EXTENSION_WORKBOOK | EXTENSION_PACKED },
    { WORDS("xlsb", "ods"), EXTENSION_CONTAINER | EXTENSION_WORKBOOK | EXTENSION_PACKED },
    { WORDS("parquet", "zip"), EXTENSION_CONTAINER | EXTENSION_PACKED },
    { WORDS("xls", "sqlite", "sqlite3", "db"), EXTENSION_CONTAINER },
    { WORDS("gz"), EXTENSION_PACKED },
};

bool extension_is(const char *extension, unsigned traits)
{
    for (size_t i = 0; extension && i < ARRAY_SIZE(rows); i++)
        for (const char *const *known = rows[i].extensions; *known; known++)
            if (strcasecmp(extension, *known) == 0)
                return rows[i].traits & traits;
    return false;
}
