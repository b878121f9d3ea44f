#include "mcp/resources.h"

#include <string.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/utf8.h"

#define MAX_READ_BYTES MIB(16)
#define FIRST_VERSION_WITH_LINKS "2025-06-18"

/* Images go to a model, whose service refuses large ones and charges for each. */
#define MAX_IMAGE_BYTES MIB(3)
enum { MAX_IMAGES = 8 };

static bool is_text(const StoredFile *file, Bytes content)
{
    Bytes type = bytes_of(file->media_type);

    return (bytes_starts_with(type, "text/") || bytes_contains(type, "json") ||
            bytes_equal(type, "application/xml") || bytes_contains(type, "+xml")) &&
           utf8_is_valid(content);
}

json_t *mcp_read_resource(const McpCaller *caller, const char *uri, Error *err)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO(buffer_free) Buffer content = { 0 };
    AUTO_CLOSE int fd = -1;
    Id id;

    if (!bytes_starts_with(bytes_of(uri), MCP_FILES) || !id_parse(uri + strlen(MCP_FILES), &id)) {
        error_format(err, ERROR_NOT_FOUND, 0, "a resource's uri is " MCP_FILES " and a file_id");
        return NULL;
    }
    if (store_open_file(runner_store(caller->runner), caller->tenant, &id, &file, &fd, err) < 0)
        return NULL;
    if (file.bytes > MAX_READ_BYTES) {
        error_format(err, ERROR_INVALID, 0,
                     "it is over 16 MiB: give its file_id to a run, or get /v1/files/%s", id.text);
        return NULL;
    }
    if (file_read_fd(fd, MAX_READ_BYTES, &content) < 0) {
        error_format(err, ERROR_FAILED, errno, "read the stored file");
        return NULL;
    }

    Bytes bytes = buffer_bytes(&content);
    bool as_text = is_text(&file, bytes);
    return json_pack("{s[{ss ss so}]}", "contents", "uri", uri, "mimeType", file.media_type,
                     as_text ? "text" : "blob",
                     as_text ? json_from_bytes(bytes) : base64_to_json(bytes));
}

static void add_images(Store *store, const StoredFiles *files, json_t *content)
{
    for (size_t i = 0, added = 0; i < files->count && added < MAX_IMAGES; i++) {
        const StoredFile *file = &files->items[i];
        AUTO(buffer_free) Buffer image = { 0 };

        if ((strcmp(file->media_type, "image/png") != 0 &&
             strcmp(file->media_type, "image/jpeg") != 0) ||
            file->bytes > MAX_IMAGE_BYTES || !store_read_bytes(store, file, &image))
            continue;
        json_array_append_new(content,
                              json_pack("{ss ss so}", "type", "image", "mimeType", file->media_type,
                                        "data", base64_to_json(buffer_bytes(&image))));
        added++;
    }
}

void mcp_add_files(const McpCaller *caller, const Outputs *outputs, json_t *content)
{
    /* A chart that was both shown and saved comes once. */
    add_images(runner_store(caller->runner),
               outputs->displays.count ? &outputs->displays : &outputs->artifacts, content);
    if (strcmp(caller->version, FIRST_VERSION_WITH_LINKS) < 0 || outputs->unkept_in)
        return;

    for (size_t i = 0; i < outputs->artifacts.count; i++) {
        const StoredFile *file = &outputs->artifacts.items[i];
        json_array_append_new(content,
                              json_pack("{ss ss+ ss ss sI}", "type", "resource_link", "uri",
                                        MCP_FILES, file->id.text, "name", file->name, "mimeType",
                                        file->media_type, "size", (json_int_t)file->bytes));
    }
}
