/* The files of a storage session: downloading, describing, listing and deleting them. */
#include "api/compat/librechat/routes.h"
#include "api/compat/librechat/storage.h"
#include "api/routes.h"
#include "base/alloc.h"
#include "base/field.h"
#include "base/path.h"

typedef enum Detail { DETAIL_SIMPLE, DETAIL_SUMMARY, DETAIL_FULL, DETAIL_NORMALIZED } Detail;

static const char *const detail_names[] = { "simple", "summary", "full", "normalized", NULL };

typedef struct Found {
    StorageSession session;
    StoredFile file;
} Found;

static void found_free(Found *found)
{
    storage_session_free(&found->session);
    stored_file_free(&found->file);
}

static int find_session(HttpRequest *http, StorageSession *ret_session, Error *err)
{
    StorageOwner owner = { http_argument(http, "kind"), http_argument(http, "id"),
                           http_argument(http, "version") };

    return storage_find(http, &owner, http->id.text, ret_session, err);
}

static int find_file(HttpRequest *http, Found *found, Error *err)
{
    AUTO_CLOSE int fd = -1;

    if (find_session(http, &found->session, err) < 0)
        return error_return(err);
    return storage_open_file(http, &found->session, path_base(http->path), &found->file, &fd, err);
}

/* LibreChat takes the ids out of this name, and the file's own name from elsewhere. */
static json_t *object_name(const StorageSession *session, const StoredFile *file)
{
    const char *extension = path_extension(file->name);
    AUTO_FREE char *name = alloc_printf("%s/%s%s%s", session->id.text, file->id.text,
                                        *extension ? "." : "", extension);

    return json_from_text(name);
}

/* One object has all that any level of detail, or the route for metadata, is read for. */
static json_t *describe(const StorageSession *session, const StoredFile *file, Detail detail)
{
    if (detail == DETAIL_SIMPLE)
        return object_name(session, file);
    return json_pack("{ss ss so so s{so} sI ss ss so sb}", "id", file->id.text,
                     "storage_session_id", session->id.text, "name",
                     detail == DETAIL_NORMALIZED ? json_from_text(file->name)
                                                 : object_name(session, file),
                     "originalFilename", json_from_text(file->name), "metadata",
                     "original-filename", json_from_text(file->name), "size",
                     (json_int_t)file->bytes, "contentType", file->media_type, "etag",
                     file->sha256.text, "lastModified", json_from_time(session->created_ms),
                     detail == DETAIL_NORMALIZED ? "read_only" : "readOnly", session->is_read_only);
}

Reply librechat_download(HttpRequest *http)
{
    AUTO(found_free) Found found = { 0 };
    Error err;

    return find_file(http, &found, &err) < 0 ? http_fail(http, &err)
                                             : files_send(http, &found.file.id);
}

Reply librechat_describe_file(HttpRequest *http)
{
    AUTO(found_free) Found found = { 0 };
    Error err;

    if (find_file(http, &found, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, describe(&found.session, &found.file, DETAIL_FULL));
}

Reply librechat_list_files(HttpRequest *http)
{
    AUTO(storage_session_free) StorageSession session = { 0 };
    json_auto_t *listing = json_array();
    Bytes wanted = http_argument(http, "detail");
    Error err;

    int detail =
        wanted.size ? field_choose("detail", detail_names, wanted.data, &err) : DETAIL_SIMPLE;
    if (detail < 0 || find_session(http, &session, &err) < 0)
        return http_fail(http, &err);

    for (size_t i = 0; i < json_array_size(session.file_ids); i++) {
        const char *id = json_string_value(json_array_get(session.file_ids, i));
        AUTO(stored_file_free) StoredFile file = { 0 };
        AUTO_CLOSE int fd = -1;

        if (storage_open_file(http, &session, id, &file, &fd, &err) == 0)
            json_array_append_new(listing, describe(&session, &file, (Detail)detail));
        else if (err.kind != ERROR_NOT_FOUND)
            return http_fail(http, &err);
    }
    return http_send_json(http, MHD_HTTP_OK, json_incref(listing));
}

Reply librechat_delete_file(HttpRequest *http)
{
    AUTO(found_free) Found found = { 0 };
    Error err;

    if (find_file(http, &found, &err) < 0 || files_remove(http, &found.file.id, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{ss ss ss}", "message", "success", "session_id",
                                    found.session.id.text, "fileId", found.file.id.text));
}
