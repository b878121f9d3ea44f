/*
 * Parquet and the older or open workbooks, for which there are libraries only in the environment's
 * Python. runtime/python/tables.py appends their cells to the scratch file, and has the format.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/process.h"
#include "check/helper/reader/source.h"

typedef struct Converted {
    Source source;
    ByteRange *sheets; /* each from its first row to the end of all */
    size_t sheet_count;
} Converted;

typedef struct Items {
    FILE *stream;
    char *item; /* a tag and its text */
    size_t capacity;
} Items;

static void items_close(Items *items)
{
    fclose(items->stream);
    free(items->item);
}

static bool next_item(Items *items)
{
    return getdelim(&items->item, &items->capacity, '\0', items->stream) > 1;
}

static int converted_scan(Source *source, size_t sheet, RowBuilder *builder)
{
    AUTO(items_close)
    Items items = { .stream = byte_range_open(((Converted *)source)->sheets[sheet]) };
    uint64_t line = !source->names_first;

    for (size_t column = 0; builder->status == 0 && next_item(&items) && *items.item != 'S';) {
        char tag = *items.item;
        Cell cell = { bytes_of(items.item + 1), .kind = tag == 't' ? CELL_TEXT : CELL_NUMBER,
                      .is_duration = tag == 'd' };

        if (strchr("tnd", tag)) {
            row_builder_put(builder, column++, cell);
        } else if (tag == 'R') {
            row_builder_end(builder, line++, source->names_first);
            column = 0;
        }
    }
    return builder->status;
}

static void converted_release(Source *source)
{
    free(((Converted *)source)->sheets);
}

static int run_converter(const SourceFile *file, const char *format, ByteRange *ret_items,
                         Error *err)
{
    const SourceTools *tools = file->tools;
    AUTO_FREE char *place =
        alloc_printf("%lld+%lld", (long long)file->range.start, (long long)file->range.size);
    const char *argv[] = { tools->python, tools->converter, format, place, file->path, NULL };
    pid_t pid;

    *ret_items = scratch_begin(tools->scratch);
    if (!tools->python)
        return error_set(err, ERROR_NOT_FOUND,
                         "reading %s takes Python, which the environment lacks", format);
    lseek(tools->scratch->fd, tools->scratch->size, SEEK_SET);
    if (process_spawn((char *const *)argv, environ, tools->scratch->fd, STDOUT_FILENO, &pid, err) <
        0)
        return error_return(err);
    if (process_wait(pid) != 0)
        return error_set(err, ERROR_MALFORMED,
                         "it is damaged, or needs more than the limit of memory or disk");
    tools->scratch->size = lseek(tools->scratch->fd, 0, SEEK_CUR);
    ret_items->size = tools->scratch->size - ret_items->start;
    return 0;
}

int python_format_open(const SourceFile *file, const char *format, Source **ret_source, Error *err)
{
    Converted *converted = source_new(file, format, sizeof(Converted), ret_source);
    Source *source = &converted->source;

    source->scan = converted_scan;
    source->release = converted_release;
    source->names_first = strcmp(format, "parquet") == 0;
    if (run_converter(file, format, &source->range, err) < 0)
        return error_return(err);

    AUTO(items_close) Items items = { .stream = byte_range_open(source->range) };
    for (ByteRange rest = source->range; next_item(&items);) {
        rest = byte_range_skip(rest, strlen(items.item) + 1);
        if (*items.item == 'E')
            return error_set(err, ERROR_MALFORMED, "%.500s", items.item + 1);
        if (*items.item == 'W')
            strlist_add(&source->warnings, items.item + 1);
        if (*items.item != 'S')
            continue;
        strlist_add(&source->sheets, items.item + 1);
        *ARRAY_PUSH(converted->sheets, converted->sheet_count) = rest;
    }
    return source->sheets.count ? 0 : error_set(err, ERROR_EMPTY, "it has no sheets");
}
