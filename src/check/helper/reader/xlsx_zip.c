#include "check/helper/reader/xlsx_zip.h"

#include <expat.h>
#include <string.h>

#include "base/alloc.h"
#include "base/quantity.h"

typedef struct Walk {
    XML_Parser parser;
    zip_file_t *file;
    const PartHandlers *handlers;
    void *context;
    Buffer text; /* since the last tag */
    int status;
    Error *err;
} Walk;

int package_open(Package *package, Extent extent, Error *err)
{
    FILE *stream = fdopen(dup(extent.fd), "re");
    zip_source_t *source =
        stream ? zip_source_filep_create(stream, (zip_uint64_t)extent.start, extent.size, NULL)
               : NULL;

    if (!source)
        return error_errno(err, "read it");
    package->most_bytes = (uint64_t)extent_unpacked_limit(extent);
    package->archive = zip_open_from_source(source, ZIP_RDONLY, NULL);
    if (package->archive)
        return 0;
    zip_source_free(source);
    return error_set(err, ERROR_MALFORMED,
                     "it starts as a workbook or a zip file does, but is damaged or cut off");
}

void package_close(Package *package)
{
    if (package->archive)
        zip_discard(package->archive);
}

/* Some writers on Windows put backslashes in the names. */
zip_int64_t package_find(const Package *package, const char *part)
{
    zip_int64_t index = zip_name_locate(package->archive, part, 0);
    AUTO_FREE char *name = alloc_string(part);

    if (index < 0)
        index = zip_name_locate(package->archive, part, ZIP_FL_NOCASE);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '\\';
    return index >= 0 ? index : zip_name_locate(package->archive, name, ZIP_FL_NOCASE);
}

static const char *local_name(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? colon + 1 : name;
}

const char *package_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(local_name(*attributes), name) == 0)
            return attributes[1];
    return "";
}

bool package_switch(const char **attributes, const char *name)
{
    return bytes_equal_any(bytes_of(package_attribute(attributes, name)), WORDS("1", "true"));
}

static void settle(Walk *walk, int status)
{
    walk->text.size = 0;
    walk->status = status;
    if (status != 0)
        XML_StopParser(walk->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    Walk *walk = context;

    if (walk->status == 0)
        settle(walk, walk->handlers->on_start(walk->context, local_name(name), attributes));
}

static void on_end(void *context, const char *name)
{
    Walk *walk = context;

    if (walk->status == 0 && walk->handlers->on_end)
        settle(walk,
               walk->handlers->on_end(walk->context, local_name(name), buffer_bytes(&walk->text)));
}

static void on_text(void *context, const char *text, int size)
{
    buffer_append(&((Walk *)context)->text, (Bytes){ text, (size_t)size });
}

static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    Walk *walk = context;

    (void)name;
    (void)system;
    (void)public;
    (void)has_subset;
    settle(walk, error_set(walk->err, ERROR_MALFORMED, "it has a DTD, as no real workbook does"));
}

static void walk_free(Walk *walk)
{
    if (walk->file)
        zip_fclose(walk->file);
    XML_ParserFree(walk->parser);
    buffer_free(&walk->text);
}

static int too_large(const Package *package, const char *part, Error *err)
{
    return error_set(err, ERROR_TOO_LARGE, "its part %s unpacks to more than the limit of %s", part,
                     quantity_format(package->most_bytes, UNIT_BYTES).text);
}

int package_read(const Package *package, const char *part, const PartHandlers *handlers,
                 void *context, Error *err)
{
    AUTO(walk_free) Walk walk = { XML_ParserCreate(NULL), NULL, handlers, context, .err = err };
    char chunk[CHUNK_BYTES];
    zip_int64_t index = package_find(package, part);
    zip_stat_t entry;

    if (index < 0 || zip_stat_index(package->archive, (zip_uint64_t)index, 0, &entry) < 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "it is a zip file with no %s, so not an .xlsx workbook", part);
    if (entry.size > package->most_bytes)
        return too_large(package, part, err);
    walk.file = zip_fopen_index(package->archive, entry.index, 0);
    if (!walk.file || !walk.parser)
        return error_set(err, ERROR_MALFORMED, "its part %s: %s", part,
                         zip_strerror(package->archive));

    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, on_start, on_end);
    XML_SetCharacterDataHandler(walk.parser, on_text);
    XML_SetStartDoctypeDeclHandler(walk.parser, on_doctype);

    /* The size that the archive claims is not to be believed. */
    for (uint64_t total = 0; total <= package->most_bytes;) {
        zip_int64_t got = zip_fread(walk.file, chunk, sizeof(chunk));
        if (got < 0)
            return error_set(err, ERROR_MALFORMED, "its part %s is damaged: %s", part,
                             zip_file_strerror(walk.file));
        if (XML_Parse(walk.parser, chunk, (int)got, got == 0) != XML_STATUS_OK && walk.status == 0)
            return error_set(err, ERROR_MALFORMED, "its part %s is damaged: %s", part,
                             XML_ErrorString(XML_GetErrorCode(walk.parser)));
        if (got == 0 || walk.status != 0)
            return walk.status;
        total += (uint64_t)got;
    }
    return too_large(package, part, err);
}
