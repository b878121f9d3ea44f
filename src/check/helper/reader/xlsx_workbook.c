/* The outline of an .xlsx file: its sheets, styles and shared strings. */
#include "check/helper/reader/xlsx_workbook.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"

typedef struct Relationship {
    char *id;
    char *type; /* the last word of its URL */
    char *part;
} Relationship;

typedef struct Outline {
    Workbook *workbook;
    char *folder; /* of the part whose relations these are */
    Relationship *relations;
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

static int on_relation(void *context, const char *name, const char **attributes)
{
    Outline *outline = context;

    if (strcmp(name, "Relationship") != 0)
        return 0;

    AUTO_FREE char *target = alloc_string(xml_attribute(attributes, "Target"));
    for (char *slash = target; (slash = strchr(slash, '\\'));)
        *slash = '/';

    AUTO_FREE char *path = path_resolve(outline->folder, target);
    *ARRAY_PUSH(outline->relations, outline->relation_count) = (Relationship){
        alloc_string(xml_attribute(attributes, "Id")),
        alloc_string(path_base(xml_attribute(attributes, "Type"))),
        alloc_string(path + 1),
    };
    return 0;
}

/* `id` may be NULL. */
static const char *find_part(const Outline *outline, const char *type, const char *id)
{
    for (size_t i = 0; i < outline->relation_count; i++) {
        const Relationship *relation = &outline->relations[i];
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
    return xlsx_zip_read(&outline->workbook->zip, listing, &(PartHandlers){ on_relation, NULL },
                         outline, err);
}

static int on_workbook_entry(void *context, const char *name, const char **attributes)
{
    Outline *outline = context;
    Workbook *workbook = outline->workbook;
    const char *title = xml_attribute(attributes, "name");
    const char *part = find_part(outline, "worksheet", xml_attribute(attributes, "id"));

    workbook->styles.from_1904 |= xml_flag(attributes, "date1904");
    workbook->awaits_calculation |= xml_flag(attributes, "fullCalcOnLoad");
    if (strcmp(name, "sheet") != 0 || !part)
        return 0;

    ARRAY_PUSH(workbook->sheets, workbook->sheet_count)->part = alloc_string(part);
    strlist_add(&workbook->source.sheets, title);
    if (strcasestr(xml_attribute(attributes, "state"), "hidden"))
        strlist_adopt(&workbook->source.warnings, alloc_printf("the sheet %s is hidden", title));
    return 0;
}

static int on_string_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    rich_text_start(&((Outline *)context)->string, name);
    return 0;
}

static int on_string_end(void *context, const char *name, Bytes text)
{
    Outline *outline = context;
    Workbook *workbook = outline->workbook;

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
    const XlsxZip *zip = &workbook->zip;

    if (xlsx_zip_open(&workbook->zip, workbook->source.range, err) < 0 ||
        read_relations(&outline, "", err) < 0)
        return error_return(err);

    const char *main_part = find_part(&outline, "officeDocument", NULL);
    if (main_part && (read_relations(&outline, main_part, err) < 0 ||
                      xlsx_zip_read(zip, main_part, &entries, &outline, err) < 0))
        return error_return(err);
    if (workbook->sheet_count == 0)
        return error_set(err, ERROR_MALFORMED, "it has no sheets, so is not an .xlsx workbook");

    const char *styles_part = find_part(&outline, "styles", NULL);
    const char *strings_part = find_part(&outline, "sharedStrings", NULL);
    if ((styles_part && styles_read(&workbook->styles, zip, styles_part, err) < 0) ||
        (strings_part && xlsx_zip_read(zip, strings_part, &strings, &outline, err) < 0))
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
    xlsx_zip_close(&workbook->zip);
}

int xlsx_workbook_open(const SourceFile *file, Source **ret_source, Error *err)
{
    Workbook *workbook = source_new(file, "xlsx", sizeof(Workbook), ret_source);

    workbook->source.scan = worksheet_scan;
    workbook->source.release = workbook_release;
    return read_outline(workbook, err);
}
