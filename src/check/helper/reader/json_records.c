/*
 * JSON and JSON Lines, through YAJL, which streams and gives numbers as they are written.
 *
 * The records are the items of the outermost array, or else the outermost values themselves. If the
 * file is one object, each of its members that is an array of objects is a table, as a sheet is.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/alloc.h"
#include "check/helper/reader/source.h"

enum { MAX_DEPTH = 256 };

typedef enum Pass {
    PASS_OUTLINE,
    PASS_NAMES,
    PASS_ROWS,
} Pass;

/* The records of one table. */
typedef struct RecordList {
    ByteRange text;
    uint64_t line;
    StrList names;
    bool has_names;
} RecordList;

typedef struct Records {
    Source source;
    size_t depth; /* how many containers of its list a record is within */
    RecordList *lists;
    size_t list_count;
} Records;

typedef struct Walk {
    Records *file;
    Pass pass;
    yajl_handle parser;
    off_t offset; /* of what the parser was given last */
    StrList *names;
    RowBuilder *builder;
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
    RecordList member; /* the outer object's, which the outline is within */
    bool member_has_records;
    Buffer path;       /* of the value at hand, within its record: address.city */
    Buffer list;       /* a list within a record, as the text of one cell */
    size_t list_depth; /* where that began, or 0 */
    uint64_t record_line;
    size_t next_column;
} Walk;

static void walk_free(Walk *walk)
{
    buffer_free(&walk->outer_key);
    buffer_free(&walk->path);
    buffer_free(&walk->list);
}

static bool is_among_records(const Walk *walk)
{
    return walk->pass != PASS_OUTLINE && walk->depth >= walk->file->depth;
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
        walk->status = row_builder_put(walk->builder, column, cell);
    return walk->status == 0;
}

static int end_record(Walk *walk)
{
    if (walk->pass == PASS_ROWS)
        walk->status = row_builder_end(walk->builder, walk->record_line, walk->names->count > 0);
    walk->path.size = walk->next_column = 0;
    return walk->status == 0;
}

static int add_to_list(Walk *walk, Bytes text)
{
    Bytes last = bytes_tail(buffer_bytes(&walk->list), 1);

    if (last.size && !strchr("[{ ", last.data[0]) && !bytes_equal(text, "]") &&
        !bytes_equal(text, "}"))
        buffer_append(&walk->list, bytes_of(", "));
    buffer_append(&walk->list, text);
    return true;
}

static int on_scalar(Walk *walk, Bytes text, CellKind kind)
{
    walk->roots += walk->depth == 0;
    if (!is_among_records(walk))
        return true;
    if (walk->list_depth)
        return add_to_list(walk, text);
    if (walk->depth > walk->file->depth)
        return put(walk, (Cell){ text, .kind = kind });

    walk->record_line = walk->line;
    return put(walk, (Cell){ text, .kind = kind }) && end_record(walk);
}

/* Just past the token at hand. */
static off_t position(const Walk *walk)
{
    return walk->offset + (off_t)yajl_get_bytes_consumed(walk->parser);
}

static void note_outline(Walk *walk, char container)
{
    if (walk->depth == 0 && walk->roots++ == 0)
        walk->first_root = container;
    walk->is_nested |= walk->depth > 0;
    if (walk->depth == 1)
        walk->member = (RecordList){ { walk->file->source.range.fd, position(walk) - 1, 0 },
                                     .line = walk->line };
    walk->member_has_records |= walk->pass == PASS_OUTLINE && walk->roots == 1 &&
                                walk->depth == 2 && container == '{' &&
                                memcmp(walk->containers, "{[", 2) == 0;
}

static void end_member(Walk *walk)
{
    Records *file = walk->file;

    walk->member.text.size = position(walk) - walk->member.text.start;
    walk->member_has_records = false;
    *ARRAY_PUSH(file->lists, file->list_count) = walk->member;
    strlist_adopt(&file->source.sheets, bytes_to_string(buffer_bytes(&walk->outer_key)));
}

static int on_start(Walk *walk, char container)
{
    if (walk->depth == MAX_DEPTH) {
        walk->status = error_set(walk->err, ERROR_MALFORMED,
                                 "line %" PRIu64 " is nested too deeply", walk->line);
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
            add_to_list(walk, (Bytes){ &container, 1 });
    }
    walk->path_sizes[walk->depth] = walk->path.size;
    walk->containers[walk->depth++] = container;
    return true;
}

static int on_end(void *context)
{
    Walk *walk = context;

    walk->path.size = walk->path_sizes[--walk->depth];
    if (walk->depth == 1 && walk->member_has_records)
        end_member(walk);
    if (!is_among_records(walk))
        return true;
    if (!walk->list_depth)
        return walk->depth > walk->file->depth || end_record(walk);

    add_to_list(walk, bytes_of(walk->containers[walk->depth] == '[' ? "]" : "}"));
    if (walk->depth > walk->list_depth)
        return true;

    Cell cell = { .text = buffer_bytes(&walk->list) };
    walk->list_depth = walk->list.size = 0;
    return put(walk, cell);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    Walk *walk = context;
    Bytes key = { (const char *)text, strnlen((const char *)text, size) };

    if (walk->pass == PASS_OUTLINE && walk->depth == 1) {
        walk->outer_key.size = 0;
        buffer_append(&walk->outer_key, key);
    }
    if (walk->list_depth) {
        add_to_list(walk, key);
        buffer_append(&walk->list, bytes_of(": "));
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

static int not_json(const Walk *walk)
{
    if (walk->status != 0)
        return walk->status;

    unsigned char *problem = yajl_get_error(walk->parser, false, NULL, 0);
    Bytes text = bytes_trim(bytes_of((const char *)problem));
    error_format(walk->err, ERROR_MALFORMED, 0, "line %" PRIu64 " is not valid JSON: %.*s",
                 walk->line, (int)text.size, text.data);
    yajl_free_error(walk->parser, problem);
    return error_return(walk->err);
}

/* A line at a time, since YAJL does not count them. */
static int walk_list(Walk *walk, const RecordList *list)
{
    static const yajl_callbacks callbacks = {
        on_null,   on_boolean, NULL,   NULL,     on_number, on_string,
        on_object, on_key,     on_end, on_array, on_end,
    };
    AUTO(parser_free) yajl_handle parser = yajl_alloc(&callbacks, NULL, walk);
    AUTO(stream_close) FILE *stream = byte_range_open(list->text);
    char room[CHUNK_BYTES];
    Bytes rest = { 0 };

    walk->parser = parser;
    walk->offset = list->text.start;
    walk->line = list->line;
    yajl_config(parser, yajl_allow_multiple_values, 1);
    for (bool after_break = false;;) {
        if (rest.size == 0)
            rest = (Bytes){ room, fread(room, 1, sizeof(room), stream) };
        if (rest.size == 0)
            return yajl_complete_parse(parser) == yajl_status_ok ? 0 : not_json(walk);

        Bytes line = bytes_split(&rest, '\n');
        size_t size = (size_t)(rest.data - line.data);
        walk->line += after_break;
        after_break = size > line.size;
        if (yajl_parse(parser, (const unsigned char *)line.data, size) != yajl_status_ok)
            return not_json(walk);
        walk->offset += (off_t)size;
    }
}

/* Arrays as records have no names: the first of them is then the header. */
static int records_scan(Source *source, size_t sheet, RowBuilder *builder)
{
    RecordList *list = &((Records *)source)->lists[sheet];
    AUTO(walk_free)
    Walk naming = { (Records *)source, PASS_NAMES, .names = &list->names, .err = builder->err };
    AUTO(walk_free) Walk reading = naming;

    if (!list->has_names && walk_list(&naming, list) < 0)
        return error_return(builder->err);
    list->has_names = true;

    reading.pass = PASS_ROWS;
    reading.builder = builder;
    source->names_first = list->names.count > 0;
    for (size_t i = 0; i < list->names.count; i++)
        row_builder_put(builder, i, (Cell){ .text = bytes_of(list->names.items[i]) });
    if (source->names_first)
        row_builder_end(builder, 0, true);
    return builder->status != 0 ? builder->status : walk_list(&reading, list);
}

static void records_release(Source *source)
{
    Records *file = (Records *)source;

    for (size_t i = 0; i < file->list_count; i++)
        strlist_free(&file->lists[i].names);
    free(TAKE_PTR(file->lists));
    file->list_count = 0;
    strlist_free(&source->sheets);
}

static int read_outline(Records *file, bool as_lines, Error *err)
{
    AUTO(walk_free) Walk walk = { file, PASS_OUTLINE, .err = err };
    Source *source = &file->source;
    RecordList whole = { source->range, .line = 1 };

    records_release(source);
    if (walk_list(&walk, &whole) < 0)
        return error_return(err);

    as_lines |= walk.roots > 1;
    source->format = as_lines ? "jsonl" : "json";
    if (as_lines)
        records_release(source);
    file->depth = file->list_count || (walk.roots == 1 && walk.first_root == '[');
    if (!as_lines && file->depth == 0 && walk.is_nested)
        strlist_add(&source->warnings, "it is one object, and so one row; a table is a list of "
                                       "objects, as pandas writes with orient=\"records\"");
    if (file->list_count == 0) {
        strlist_add(&source->sheets, "");
        *ARRAY_PUSH(file->lists, file->list_count) = whole;
    }
    return 0;
}

/* Python writes NaN and Infinity, which JSON lacks. This copies the text with those in quotes. */
static int quote_non_numbers(ByteRange *text, Scratch *scratch, Error *err)
{
    AUTO(stream_close) FILE *stream = byte_range_open(*text);
    AUTO(buffer_free) Buffer out = { 0 };
    bool in_string = false;
    bool is_escaped = false;
    char word[16];
    size_t size = 0;

    *text = scratch_begin(scratch);
    for (int c = 0; c != EOF;) {
        c = getc_unlocked(stream);
        if (!in_string && (isalpha(c) || c == '-') && size < sizeof(word)) {
            word[size++] = (char)c;
            continue;
        }

        bool is_quoted =
            bytes_equal_any((Bytes){ word, size }, WORDS("NaN", "Infinity", "-Infinity"));
        if (size)
            buffer_printf(&out, is_quoted ? "\"%.*s\"" : "%.*s", (int)size, word);
        buffer_append(&out, (Bytes){ &(char){ (char)c }, c != EOF });
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        size = 0;
        if (c != EOF && out.size < CHUNK_BYTES)
            continue;
        if (scratch_append(scratch, text, buffer_bytes(&out), err) < 0)
            return error_return(err);
        out.size = 0;
    }
    return 0;
}

int json_records_open(const SourceFile *file, bool as_lines, Source **ret_source, Error *err)
{
    Records *records = source_new(file, "json", sizeof(Records), ret_source);

    records->source.scan = records_scan;
    records->source.release = records_release;
    if (read_outline(records, as_lines, err) == 0)
        return 0;
    if (quote_non_numbers(&records->source.range, file->tools->scratch, err) < 0)
        return error_return(err);
    return read_outline(records, as_lines, err);
}
