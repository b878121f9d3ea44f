/* The outline of an .xlsx file: its sheets, styles and shared strings. */
#include "table/reader/workbook.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/path.h"

typedef struct Relation {
    char *id;
    char *type; /* the last word of its URL */
    char *part;
} Relation;

typedef struct Outline {
    Workbook *workbook;
    char *folder; /* of the part whose relations these are */
    Relation *relations;
    size_t relation_count;
    RichText string;
} Outline;

static void outline_free(Outline *outline)
{
    for (size_t i = 0; i < outline->relation_count; i++) {
        free(outline->relations[i].id);
        free(outline->relations[i].type);
        free(outline->relations[i].part);
    }
    free(outline->relations);
    free(outline->folder);
    buffer_free(&outline->string.text);
}

void rich_text_start(RichText *rich, const char *element)
{
    rich->in_reading_aid |= strcmp(element, "rPh") == 0;
}

/* XML can't hold control characters, so a UTF-16 unit may stand as _x000D_. -1 if none does. */
static long take_escape(Bytes *text)
{
    char digits[5] = "";

    if (text->size < 7 || !bytes_starts_with(*text, "_x") || text->data[6] != '_')
        return -1;
    memcpy(digits, text->data + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        return -1;
    *text = bytes_skip(*text, 7);
    return strtol(digits, NULL, 16);
}

/* A break is a line feed, as in delimited text. */
static void append_escaped(Buffer *out, long unit, Bytes *rest)
{
    Bytes after = *rest;
    long low = unit >> 10 == 0xD800 >> 10 ? take_escape(&after) : -1;
    char encoded[MB_LEN_MAX];

    if (low >> 10 == 0xDC00 >> 10) {
        unit = 0x10000 + (unit % 1024 << 10) + low % 1024;
        *rest = after;
    }
    if (unit == 0 || (unit == '\r' && bytes_starts_with(*rest, "\n")))
        return;

    size_t size = wcrtomb(encoded, unit == '\r' ? L'\n' : (wchar_t)unit, &(mbstate_t){ 0 });
    buffer_append(out, size > MB_LEN_MAX ? bytes_of("\uFFFD") : (Bytes){ encoded, size });
}

void rich_text_end(RichText *rich, const char *element, Bytes text)
{
    if (strcmp(element, "rPh") == 0)
        rich->in_reading_aid = false;
    if (rich->in_reading_aid || strcmp(element, "t") != 0)
        return;

    for (const char *mark; (mark = memchr(text.data, '_', text.size));) {
        buffer_append(&rich->text, bytes_head(text, (size_t)(mark - text.data)));
        text = bytes_skip(text, (size_t)(mark - text.data));

        long unit = take_escape(&text);
        if (unit < 0)
            text = bytes_skip(text, 1);
        append_escaped(&rich->text, unit < 0 ? '_' : unit, &text);
    }
    buffer_append(&rich->text, text);
}

static int on_relation(void *context, const char *name, const char **attributes, Error *err)
{
    Outline *outline = context;

    (void)err;
    if (strcmp(name, "Relationship") != 0)
        return 0;

    AUTO_FREE char *target = alloc_string(package_attribute(attributes, "Target"));
    for (char *slash = target; (slash = strchr(slash, '\\'));)
        *slash = '/';

    AUTO_FREE char *path = path_resolve(outline->folder, target);
    *ARRAY_PUSH(outline->relations, outline->relation_count) = (Relation){
        alloc_string(package_attribute(attributes, "Id")),
        alloc_string(path_base(package_attribute(attributes, "Type"))),
        alloc_string(path + 1),
    };
    return 0;
}

/* `id` may be NULL. */
static const char *find_part(const Outline *outline, const char *type, const char *id)
{
    for (size_t i = 0; i < outline->relation_count; i++) {
        const Relation *relation = &outline->relations[i];
        if (strcmp(relation->type, type) == 0 && (!id || strcmp(relation->id, id) == 0))
            return relation->part;
    }
    return NULL;
}

static int read_relations(Outline *outline, const char *part, Error *err)
{
    AUTO_FREE char *absolute = alloc_printf("/%s", part);
    AUTO_FREE char *listing =
        alloc_printf("%.*s_rels/%s.rels", (int)(path_base(part) - part), part, path_base(part));

    free(outline->folder);
    outline->folder = path_parent(absolute);
    return package_read(&outline->workbook->package, listing, &(PartHandlers){ on_relation, NULL },
                        outline, err);
}

static int on_workbook_entry(void *context, const char *name, const char **attributes, Error *err)
{
    Outline *outline = context;
    Workbook *workbook = outline->workbook;
    const char *title = package_attribute(attributes, "name");
    const char *part = find_part(outline, "worksheet", package_attribute(attributes, "id"));

    (void)err;
    workbook->styles.from_1904 |= package_switch(attributes, "date1904");
    workbook->awaits_calculation |= package_switch(attributes, "fullCalcOnLoad");
    if (strcmp(name, "sheet") != 0 || !part)
        return 0;

    ARRAY_PUSH(workbook->sheets, workbook->sheet_count)->part = alloc_string(part);
    strlist_add(&workbook->source.sheets, title);
    if (strcasestr(package_attribute(attributes, "state"), "hidden"))
        strlist_adopt(&workbook->source.warnings, alloc_printf("the sheet %s is hidden", title));
    return 0;
}

static int on_string_start(void *context, const char *name, const char **attributes, Error *err)
{
    (void)attributes;
    (void)err;
    rich_text_start(&((Outline *)context)->string, name);
    return 0;
}

static int on_string_end(void *context, const char *name, Bytes text, Error *err)
{
    Outline *outline = context;
    Workbook *workbook = outline->workbook;

    (void)err;
    rich_text_end(&outline->string, name, text);
    if (strcmp(name, "si") == 0)
        *ARRAY_PUSH(workbook->string_ends, workbook->string_count) = outline->string.text.size;
    return 0;
}

static int read_outline(Workbook *workbook, Error *err)
{
    static const PartHandlers entries = { on_workbook_entry, NULL };
    static const PartHandlers strings = { on_string_start, on_string_end };
    AUTO(outline_free) Outline outline = { .workbook = workbook };
    const Package *package = &workbook->package;

    if (package_open(&workbook->package, workbook->source.extent, err) < 0 ||
        read_relations(&outline, "", err) < 0)
        return error_return(err);

    const char *main_part = find_part(&outline, "officeDocument", NULL);
    if (main_part && (read_relations(&outline, main_part, err) < 0 ||
                      package_read(package, main_part, &entries, &outline, err) < 0))
        return error_return(err);
    if (workbook->sheet_count == 0)
        return error_set(err, ERROR_MALFORMED, "it has no sheets, so is not an .xlsx workbook");

    const char *styles_part = find_part(&outline, "styles", NULL);
    const char *strings_part = find_part(&outline, "sharedStrings", NULL);
    if ((styles_part && styles_read(&workbook->styles, package, styles_part, err) < 0) ||
        (strings_part && package_read(package, strings_part, &strings, &outline, err) < 0))
        return error_return(err);
    workbook->strings = outline.string.text;
    outline.string.text = (Buffer){ 0 };
    return 0;
}

static void workbook_release(Source *source)
{
    Workbook *workbook = (Workbook *)source;

    for (size_t i = 0; i < workbook->sheet_count; i++) {
        free(workbook->sheets[i].part);
        free(workbook->sheets[i].merges);
    }
    free(workbook->sheets);
    free(workbook->styles.items);
    free(workbook->string_ends);
    buffer_free(&workbook->strings);
    package_close(&workbook->package);
}

int workbook_open(const SourceFile *file, Source **ret_source, Error *err)
{
    Workbook *workbook = source_new(file, "xlsx", sizeof(Workbook), ret_source);

    workbook->source.scan = sheet_scan;
    workbook->source.release = workbook_release;
    return read_outline(workbook, err);
}
