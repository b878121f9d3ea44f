/*
 * JSON and JSON Lines, through YAJL, which streams and gives numbers as they are written.
 *
 * The records are the items of the outermost array, or else the outermost values themselves. If the
 * file is one object, each of its members that is an array of objects is a table, as a sheet is.
 */
#include <inttypes.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/alloc.h"
#include "table/reader/source.h"
#include "table/reader/text.h"

enum { MAX_DEPTH = 256 };

typedef enum Pass {
    PASS_OUTLINE,
    PASS_NAMES,
    PASS_ROWS,
} Pass;

typedef struct Records {
    Source source;
    size_t depth; /* how many containers a record is within */
} Records;

typedef struct Walk {
    Records *file;
    Pass pass;
    const char *member; /* the one that holds the records, if they are that deep */
    StrList *names;
    RowBuilder builder;
    uint64_t line;
    int status;
    Error *err;

    char containers[MAX_DEPTH]; /* '{' or '[' */
    size_t path_sizes[MAX_DEPTH];
    size_t depth;
    size_t roots;
    char first_root;
    bool is_nested;
    Buffer outer_key;
    Buffer path;       /* of the value at hand, within its record: address.city */
    Buffer listing;    /* a list within a record, as the text of one cell */
    size_t list_depth; /* where that began, or 0 */
    uint64_t record_line;
    size_t next_column;
} Walk;

static void walk_free(Walk *walk)
{
    row_builder_free(&walk->builder);
    buffer_free(&walk->outer_key);
    buffer_free(&walk->path);
    buffer_free(&walk->listing);
}

static bool is_among_records(const Walk *walk)
{
    size_t depth = walk->file->depth;

    return walk->pass != PASS_OUTLINE && walk->depth >= depth &&
           (depth < 2 || (walk->containers[1] == '[' &&
                          bytes_equal(buffer_bytes(&walk->outer_key), walk->member)));
}

/* Records mostly list their keys in one order, so the search starts where the last one ended. */
static size_t find_column(Walk *walk)
{
    const StrList *names = walk->names;
    Bytes name = walk->path.size ? buffer_bytes(&walk->path) : bytes_of("value");

    for (size_t i = 0; i < names->count; i++) {
        size_t column = (walk->next_column + i) % names->count;
        if (bytes_equal(name, names->items[column]))
            return column;
    }
    if (names->count <= MAX_COLUMNS)
        strlist_adopt(walk->names, bytes_to_string(name));
    return names->count - 1;
}

static int put(Walk *walk, Cell cell)
{
    size_t depth = walk->file->depth;
    bool by_position = walk->depth > depth && walk->containers[depth] == '[';
    size_t column = by_position ? walk->next_column : find_column(walk);

    walk->next_column = column + 1;
    if (walk->pass == PASS_ROWS)
        walk->status = row_builder_put(&walk->builder, column, cell, walk->err);
    return walk->status == 0;
}

static int end_record(Walk *walk)
{
    if (walk->pass == PASS_ROWS)
        walk->status = row_builder_end(&walk->builder, walk->record_line, walk->err);
    walk->path.size = walk->next_column = 0;
    return walk->status == 0;
}

static int add_to_listing(Walk *walk, Bytes text)
{
    Bytes last = bytes_tail(buffer_bytes(&walk->listing), 1);

    if (last.size && !strchr("[{ ", last.data[0]) && !bytes_equal(text, "]") &&
        !bytes_equal(text, "}"))
        buffer_append(&walk->listing, bytes_of(", "));
    buffer_append(&walk->listing, text);
    return true;
}

static int on_scalar(Walk *walk, Bytes text, CellKind kind)
{
    walk->roots += walk->depth == 0;
    if (!is_among_records(walk))
        return true;
    if (walk->list_depth)
        return add_to_listing(walk, text);
    if (walk->depth > walk->file->depth)
        return put(walk, (Cell){ text, kind });

    walk->record_line = walk->line;
    return put(walk, (Cell){ text, kind }) && end_record(walk);
}

static void note_outline(Walk *walk, char container)
{
    StrList *sheets = &walk->file->source.sheets;
    const char *key = buffer_bytes(&walk->outer_key).data;

    if (walk->depth == 0 && walk->roots++ == 0)
        walk->first_root = container;
    walk->is_nested |= walk->depth > 0;
    if (walk->pass == PASS_OUTLINE && walk->roots == 1 && walk->depth == 2 && container == '{' &&
        memcmp(walk->containers, "{[", 2) == 0 && !strlist_has(sheets, key))
        strlist_add(sheets, key);
}

static int on_start(Walk *walk, char container)
{
    if (walk->depth == MAX_DEPTH) {
        walk->status =
            error_set(walk->err, EBADMSG, "line %" PRIu64 " is nested too deeply", walk->line);
        return false;
    }

    note_outline(walk, container);
    if (is_among_records(walk)) {
        size_t depth = walk->file->depth;
        if (walk->depth == depth)
            walk->record_line = walk->line;
        else if (!walk->list_depth && (container == '[' || walk->containers[depth] == '['))
            walk->list_depth = walk->depth;
        if (walk->list_depth)
            add_to_listing(walk, (Bytes){ &container, 1 });
    }
    walk->path_sizes[walk->depth] = walk->path.size;
    walk->containers[walk->depth++] = container;
    return true;
}

static int on_end(void *context)
{
    Walk *walk = context;

    walk->path.size = walk->path_sizes[--walk->depth];
    if (!is_among_records(walk))
        return true;
    if (!walk->list_depth)
        return walk->depth > walk->file->depth || end_record(walk);

    add_to_listing(walk, bytes_of(walk->containers[walk->depth] == '[' ? "]" : "}"));
    if (walk->depth > walk->list_depth)
        return true;

    Cell cell = { buffer_bytes(&walk->listing), CELL_TEXT };
    walk->list_depth = walk->listing.size = 0;
    return put(walk, cell);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    Walk *walk = context;
    Bytes key = { (const char *)text, strnlen((const char *)text, size) };

    if (walk->depth == 1) {
        walk->outer_key.size = 0;
        buffer_append(&walk->outer_key, key);
    }
    if (walk->list_depth) {
        add_to_listing(walk, key);
        buffer_append(&walk->listing, bytes_of(": "));
    } else if (is_among_records(walk)) {
        walk->path.size = walk->path_sizes[walk->depth - 1];
        buffer_append(&walk->path, bytes_of(walk->path.size ? "." : ""));
        buffer_append(&walk->path, key);
    }
    return true;
}

static int on_null(void *context)
{
    return on_scalar(context, bytes_of(""), CELL_TEXT);
}

static int on_boolean(void *context, int value)
{
    return on_scalar(context, bytes_of(value ? "true" : "false"), CELL_TEXT);
}

static int on_number(void *context, const char *text, size_t size)
{
    return on_scalar(context, (Bytes){ text, size }, CELL_NUMBER);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    return on_scalar(context, (Bytes){ (const char *)text, size }, CELL_TEXT);
}

static int on_object(void *context)
{
    return on_start(context, '{');
}

static int on_array(void *context)
{
    return on_start(context, '[');
}

static void parser_free(yajl_handle *parser)
{
    yajl_free(*parser);
}

static int not_json(const Walk *walk, yajl_handle parser)
{
    if (walk->status != 0)
        return walk->status;

    unsigned char *problem = yajl_get_error(parser, false, NULL, 0);
    Bytes text = bytes_trim(bytes_of((const char *)problem));
    error_format(walk->err, EBADMSG, 0, "line %" PRIu64 " is not valid JSON: %.*s", walk->line,
                 (int)text.size, text.data);
    yajl_free_error(parser, problem);
    return error_return(walk->err);
}

/* A line at a time, since YAJL does not count them. */
static int walk_file(Walk *walk)
{
    static const yajl_callbacks callbacks = {
        on_null,   on_boolean, NULL,   NULL,     on_number, on_string,
        on_object, on_key,     on_end, on_array, on_end,
    };
    AUTO(parser_free) yajl_handle parser = yajl_alloc(&callbacks, NULL, walk);
    AUTO(text_close) TextReader reader = { 0 };
    Bytes rest = { 0 };

    walk->line = 1;
    yajl_config(parser, yajl_allow_multiple_values, 1);
    if (text_open(&reader, walk->file->source.fd, walk->file->source.encoding, walk->err) < 0)
        return error_return(walk->err);
    for (bool after_break = false;;) {
        if (rest.size == 0 && text_next(&reader, &rest, walk->err) < 0)
            return error_wrap(walk->err, "line %" PRIu64, walk->line + after_break);
        if (rest.size == 0)
            return yajl_complete_parse(parser) == yajl_status_ok ? 0 : not_json(walk, parser);

        Bytes line = bytes_split(&rest, '\n');
        size_t size = (size_t)(rest.data - line.data);
        walk->line += after_break;
        after_break = size > line.size;
        if (yajl_parse(parser, (const unsigned char *)line.data, size) != yajl_status_ok)
            return not_json(walk, parser);
    }
}

/* Arrays as records have no names: the first of them is then the header. */
static int records_scan(Source *source, size_t sheet, RowSink sink, void *context, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    Walk plan = { (Records *)source, PASS_NAMES, source->sheets.items[sheet], &names, .err = err };
    AUTO(walk_free) Walk naming = plan;
    AUTO(walk_free) Walk reading = plan;

    if (walk_file(&naming) < 0)
        return error_return(err);

    reading.pass = PASS_ROWS;
    reading.builder = row_builder_new(sink, context);
    source->names_first = names.count > 0;
    for (size_t i = 0; i < names.count; i++)
        if (row_builder_put(&reading.builder, i, (Cell){ bytes_of(names.items[i]), CELL_TEXT },
                            err) < 0)
            return error_return(err);

    int status = row_builder_end(&reading.builder, 0, err);
    return status != 0 ? status : walk_file(&reading);
}

Source *records_open(const Source *base, bool as_lines, Error *err)
{
    Records *file = alloc_zeroed(sizeof(*file));
    Source *source = &file->source;
    AUTO(walk_free) Walk walk = { file, PASS_OUTLINE, .err = err };

    *source = *base;
    source->scan = records_scan;
    if (walk_file(&walk) < 0) {
        source_free(source);
        return NULL;
    }

    source->format = as_lines || walk.roots > 1 ? FORMAT_JSONL : FORMAT_JSON;
    if (source->format == FORMAT_JSONL)
        strlist_free(&source->sheets);
    file->depth = source->sheets.count ? 2 : walk.roots == 1 && walk.first_root == '[';
    if (source->format == FORMAT_JSON && file->depth == 0 && walk.is_nested)
        strlist_add(&source->warnings, "it is one object, and so one row; a table is a list of "
                                       "objects, as pandas writes with orient=\"records\"");
    if (source->sheets.count == 0)
        strlist_add(&source->sheets, "");
    return source;
}
