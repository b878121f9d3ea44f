#include "api/compat/librechat/storage.h"

#include <string.h>

#include "api/compat/librechat/access.h"
#include "api/incoming_file.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"

/* No upload and no artifact is ever given this type, so none can pass for a storage session. */
#define MEDIA_TYPE "application/vnd.cloche.storage-session+json"

static bool is_shared(const StorageOwner *owner)
{
    return bytes_equal_any(owner->kind, WORDS("agent", "skill"));
}

int storage_check_owner(const StorageOwner *owner, Error *err)
{
    if (!is_shared(owner) && !bytes_equal_any(owner->kind, WORDS("", "user")))
        return error_set(err, ERROR_INVALID, "kind must be user, agent or skill");
    if (is_shared(owner) && owner->id.size == 0)
        return error_set(err, ERROR_INVALID, "the kinds agent and skill need an id");
    if (bytes_equal(owner->kind, "skill") != (owner->version.size > 0))
        return error_set(err, ERROR_INVALID, "a skill needs a version, and no other kind has one");
    if (request_check_label("id", owner->id, err) < 0)
        return error_return(err);
    return request_check_label("version", owner->version, err);
}

const char *storage_user(const HttpRequest *http, const StorageOwner *owner)
{
    return is_shared(owner) ? NULL : librechat_user(http);
}

static json_t *owner_to_json(const HttpRequest *http, const StorageOwner *owner)
{
    if (!is_shared(owner))
        return json_pack("[s s s?]", librechat_tenant_id(http), "user", librechat_user(http));
    return json_pack("[s o o o]", librechat_tenant_id(http), json_from_bytes(owner->kind),
                     json_from_bytes(owner->id), json_from_bytes(owner->version));
}

int storage_create(const HttpRequest *http, const StorageOwner *owner, StorageSession *session,
                   Error *err)
{
    AUTO(incoming_file_free) IncomingFile incoming = { 0 };

    session->created_ms = clock_unix_ms();

    AUTO_FREE char *text =
        json_to_line(json_pack("{so sI sb sO}", "owner", owner_to_json(http, owner), "created_ms",
                               (json_int_t)session->created_ms, "read_only", session->is_read_only,
                               "files", session->file_ids));
    if (incoming_file_begin(&incoming, http, 0, err) < 0 ||
        incoming_file_add(&incoming, bytes_of(text), err) < 0)
        return error_return(err);
    incoming_file_end_as(&incoming, "storage-session.json", MEDIA_TYPE);
    session->id = incoming.file.id;
    return incoming_files_store(&incoming, 1, storage_user(http, owner), err);
}

static int refuse_as_missing(Error *err)
{
    return error_set(err, ERROR_NOT_FOUND,
                     "there is no such file for this user, agent or skill: it may have expired");
}

static int open_file(const HttpRequest *http, const char *text, StoredFile *ret_file, int *ret_fd,
                     Error *err)
{
    Id id;
    int status = id_parse(text, &id) ? store_open_file(runner_store(http->runner), http->tenant,
                                                       &id, ret_file, ret_fd, err)
                                     : -ERROR_NOT_FOUND;

    return status == -ERROR_NOT_FOUND ? refuse_as_missing(err) : status;
}

int storage_find(const HttpRequest *http, const StorageOwner *owner, const char *id,
                 StorageSession *ret_session, Error *err)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };
    AUTO_CLOSE int fd = -1;

    if (storage_check_owner(owner, err) < 0 || open_file(http, id, &file, &fd, err) < 0)
        return error_return(err);
    if (strcmp(file.media_type, MEDIA_TYPE) != 0)
        return refuse_as_missing(err);
    if (file_read_fd(fd, file.bytes, &text) < 0)
        return error_errno(err, "read the storage session");

    json_auto_t *stored = json_loadb(buffer_bytes(&text).data, text.size, 0, NULL);
    json_auto_t *wanted = owner_to_json(http, owner);
    if (!json_equal(json_object_get(stored, "owner"), wanted))
        return refuse_as_missing(err);
    *ret_session = (StorageSession){
        .id = file.id,
        .created_ms = (uint64_t)json_integer_value(json_object_get(stored, "created_ms")),
        .is_read_only = json_is_true(json_object_get(stored, "read_only")),
        .file_ids = json_incref(json_object_get(stored, "files")),
    };
    return 0;
}

int storage_open_file(const HttpRequest *http, const StorageSession *session, const char *id,
                      StoredFile *ret_file, int *ret_fd, Error *err)
{
    for (size_t i = 0; i < json_array_size(session->file_ids); i++)
        if (bytes_equal(json_to_bytes(json_array_get(session->file_ids, i)), id))
            return open_file(http, id, ret_file, ret_fd, err);
    return refuse_as_missing(err);
}

void storage_session_free(StorageSession *session)
{
    json_decref(session->file_ids);
    *session = (StorageSession){ 0 };
}
