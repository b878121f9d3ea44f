#include "session/calls.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/field.h"
#include "base/lock.h"
#include "base/path.h"
#include "model/file_info.h"
#include "sandbox/layout.h"
#include "session/lifecycle.h"

int calls_parse_path(const char *place, json_t *value, void *absolute, Error *err)
{
    AUTO_FREE char *path = NULL;

    if (field_text(place, value, &path, err) < 0)
        return error_return(err);
    *(char **)absolute = path_resolve(SANDBOX_WORKSPACE, path);
    return 0;
}

static ErrorKind kind_of(int cause)
{
    switch (cause) {
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case EEXIST:
    case ENOTEMPTY:
    case EPIPE:
        return ERROR_CONFLICT;
    case EACCES:
    case EPERM:
    case EROFS:
    case EBUSY:
        return ERROR_FORBIDDEN;
    case ENOSPC:
    case EFBIG:
    case E2BIG:
        return ERROR_QUOTA;
    case EAGAIN:
        return ERROR_BUSY;
    default:
        return ERROR_INVALID;
    }
}

static int call_acquired(Session *session, const SessionCall *call, CallReply *reply, Error *err)
{
    static const char *const verbs[CALL_OP_COUNT] = {
        [CALL_READ] = "read",        [CALL_WRITE] = "write", [CALL_LIST] = "look at",
        [CALL_MAKE_FOLDER] = "make", [CALL_MOVE] = "move",   [CALL_REMOVE] = "remove",
    };

    if (call->path.size >= PATH_MAX)
        return error_set(err, ERROR_INVALID, "the path is longer than %d bytes", PATH_MAX - 1);
    if (session_call(session, call, reply, err) < 0)
        return error_return(err);
    if (!(errno = reply->cause))
        return 0;
    if (!verbs[call->op])
        return error_errno_as(err, kind_of(errno), "the session refused the call");
    return error_errno_as(err, kind_of(errno), "%s %.*s", verbs[call->op],
                          (int)MIN(call->path.size, 800), call->path.data);
}

int calls_make(const SessionRef *ref, const SessionCall *call, CallReply *reply, Error *err)
{
    AUTO(sessions_unuse) SessionUse use = { 0 };

    if (sessions_use(ref, &use, err) < 0)
        return error_return(err);
    return call_acquired(use.session, call, reply, err);
}

/* Files take the session's memory, and the kernel would kill a process to make room. */
static int check_memory(Session *session, uint64_t bytes, Error *err)
{
    uint64_t limit = session->spec.limits.sandbox.memory_bytes;
    AUTO(call_reply_free) CallReply reply = { 0 };

    if (bytes > CALL_CHUNK_BYTES &&
        session_call(session, &(SessionCall){ .op = CALL_MEASURE }, &reply, err) < 0)
        return error_return(err);
    if (bytes > limit - MIN(limit, reply.report.ending.peak_memory_bytes))
        return error_set(err, ERROR_QUOTA,
                         "the file does not fit in what is left of the session's memory_bytes");
    return 0;
}

static int read_acquired(Session *session, const char *path, uint64_t offset, Buffer *out,
                         FileStamp *ret_stamp, Error *err)
{
    SessionCall call = { CALL_READ, { .offset = offset }, .path = bytes_of(path) };
    AUTO(call_reply_free) CallReply reply = { 0 };

    if (call_acquired(session, &call, &reply, err) < 0)
        return error_return(err);
    if (reply.data.size < sizeof(*ret_stamp))
        return error_set(err, ERROR_PROTOCOL, "the session's answer was cut short");
    reply.data.size -= sizeof(*ret_stamp);
    memcpy(ret_stamp, reply.data.data + reply.data.size, sizeof(*ret_stamp));
    reply.data.data[reply.data.size] = '\0';
    buffer_free(out);
    *out = reply.data;
    reply.data = (Buffer){ 0 };
    return 0;
}

int calls_read_chunk(const SessionRef *ref, const char *path, uint64_t offset, Buffer *out,
                     FileStamp *ret_stamp, Error *err)
{
    AUTO(sessions_unuse) SessionUse use = { 0 };

    if (sessions_use(ref, &use, err) < 0)
        return error_return(err);
    return read_acquired(use.session, path, offset, out, ret_stamp, err);
}

/* With the session's lock for writing held. */
static int write_acquired(Session *session, const char *path, uint64_t bytes, ContentSource source,
                          void *context, Error *err)
{
    SessionCall call = { CALL_WRITE, { .count = bytes }, .path = bytes_of(path) };

    if (check_memory(session, bytes, err) < 0)
        return error_return(err);
    do {
        AUTO(call_reply_free) CallReply reply = { 0 };
        size_t size = MIN(bytes - call.numbers.offset, CALL_CHUNK_BYTES);

        if (source(context, size, &call.data, err) < 0 ||
            call_acquired(session, &call, &reply, err) < 0)
            return error_return(err);
        call.numbers.offset += size;
    } while (call.numbers.offset < bytes);
    return 0;
}

/* No pause comes between its parts, and no part of another. */
int calls_write_file(const SessionRef *ref, const char *path, uint64_t bytes, ContentSource source,
                     void *context, Error *err)
{
    AUTO(sessions_unuse) SessionUse use = { 0 };

    if (sessions_use(ref, &use, err) < 0)
        return error_return(err);

    LOCK_GUARD(&use.session->writing);
    return write_acquired(use.session, path, bytes, source, context, err);
}

static int take_bytes(void *context, size_t bytes, Bytes *ret_content, Error *err)
{
    Bytes *rest = context;

    (void)err;
    *ret_content = bytes_head(*rest, bytes);
    *rest = bytes_skip(*rest, bytes);
    return 0;
}

int calls_write_bytes(const SessionRef *ref, const char *path, Bytes content, Error *err)
{
    return calls_write_file(ref, path, content.size, take_bytes, &content, err);
}

int calls_replace_text(const SessionRef *ref, const char *path, const Replacement *replacements,
                       size_t count, uint64_t *ret_bytes, Error *err)
{
    AUTO(sessions_unuse) SessionUse use = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };
    FileStamp stamp;

    if (sessions_use(ref, &use, err) < 0)
        return error_return(err);

    LOCK_GUARD(&use.session->writing);
    if (read_acquired(use.session, path, 0, &text, &stamp, err) < 0)
        return error_return(err);
    if (stamp.bytes > text.size)
        return error_set(err, ERROR_INVALID, "a file of over 1 MiB can only be changed by code");
    for (size_t i = 0; i < count; i++)
        if (replacement_apply(&replacements[i], &text, err) < 0)
            return count > 1 ? error_wrap(err, "replacement %zu", i + 1) : error_return(err);

    Bytes rest = buffer_bytes(&text);
    *ret_bytes = rest.size;
    return write_acquired(use.session, path, rest.size, take_bytes, &rest, err);
}

static json_t *file_to_json(const char *folder, const char *name, uint64_t bytes, const Id *id)
{
    AUTO_FREE char *path = alloc_printf("%s%s", folder, name);

    return json_pack("{so sI ss?}", "path", json_from_text(path), "bytes", (json_int_t)bytes,
                     "file_id", id && *id->text ? id->text : NULL);
}

/* One that was brought back has no time, until a step has looked at it. */
static const Id *find_stored_copy(const Session *session, const FileInfo *info)
{
    const FileEntry *held = snapshot_find(&session->snapshot, info->path);

    return held && held->bytes == info->bytes &&
                   (!held->changed.tv_sec ||
                    memcmp(&held->changed, &info->changed, sizeof(info->changed)) == 0)
               ? &held->artifact.id
               : NULL;
}

static bool is_listed(const Session *session, const FileInfo *info)
{
    return !S_ISDIR(info->mode) && !info->is_given && !path_is_within(info->path, STAGE_INPUT) &&
           !strstr(info->path, "__pycache__/") &&
           !(session->spec.allowed_packages.count && path_is_within(info->path, "node_modules"));
}

static json_t *listing_to_json(const Session *session, Bytes rest)
{
    LOCK_GUARD(session->mutex);
    json_t *files = json_array();

    for (size_t i = 0; i < session->spec.input_count; i++) {
        const Input *input = &session->spec.inputs[i];
        json_array_append_new(
            files, file_to_json(STAGE_INPUT "/", input->name, input->bytes, &input->file_id));
    }
    for (FileInfo info; file_info_take(&rest, &info);)
        if (is_listed(session, &info))
            json_array_append_new(
                files, file_to_json("", info.path, info.bytes, find_stored_copy(session, &info)));
    return json_pack("{so}", "files", files);
}

int calls_list_workspace(const SessionRef *ref, json_t **ret_listing, Error *err)
{
    SessionCall call = { CALL_LIST, { .count = INT_MAX }, .path = BYTES(SANDBOX_WORKSPACE) };
    AUTO(sessions_unuse) SessionUse use = { 0 };
    AUTO(call_reply_free) CallReply reply = { 0 };

    if (sessions_use(ref, &use, err) < 0 || call_acquired(use.session, &call, &reply, err) < 0)
        return error_return(err);
    *ret_listing = listing_to_json(use.session, buffer_bytes(&reply.data));
    return 0;
}
