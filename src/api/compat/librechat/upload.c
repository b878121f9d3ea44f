/* /upload and /upload/batch: a form of files, which become one storage session. */
#include <string.h>

#include "api/compat/librechat/routes.h"
#include "api/compat/librechat/storage.h"
#include "api/incoming_file.h"
#include "base/alloc.h"
#include "http/multipart.h"

enum {
    MAX_FILES = 200,
    MAX_FIELD_BYTES = 256,
    BLOCK_BYTES = 65536,
};

typedef enum FormField {
    FIELD_KIND,
    FIELD_ID,
    FIELD_VERSION,
    FIELD_READ_ONLY,
    FIELD_COUNT
} FormField;

static const char *const field_names[FIELD_COUNT] = { "kind", "id", "version", "read_only" };

typedef struct Form {
    const HttpRequest *http;
    bool is_batch; /* a file that is refused then leaves the others alone */
    Buffer fields[FIELD_COUNT];
    IncomingFile *files; /* those that have been accepted, and then the one that is being read */
    size_t accepted;
    char *filename;  /* of that one, or NULL */
    json_t *entries; /* of the reply, one for each file that has ended */
    Error failure;
} Form;

static void form_free(Form *form)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_free(&form->fields[i]);
    for (size_t i = 0; i <= form->accepted; i++)
        incoming_file_free(&form->files[i]);
    free(form->files);
    free(form->filename);
    json_decref(form->entries);
}

static int end_file(Form *form, Error *err)
{
    AUTO_FREE char *filename = TAKE_PTR(form->filename);
    IncomingFile *incoming = &form->files[form->accepted];
    Error refusal;

    if (!filename)
        return 0;

    bool is_accepted = incoming_file_end(incoming, filename, &refusal) == 0;
    if (!is_accepted && !form->is_batch) {
        *err = refusal;
        return error_return(err);
    }
    json_array_append_new(
        form->entries,
        json_pack("{ss* so so}", "status",
                  !form->is_batch ? NULL
                  : is_accepted   ? "success"
                                  : "error",
                  "filename", json_from_text(filename), is_accepted ? "fileId" : "error",
                  json_from_text(is_accepted ? incoming->file.id.text : refusal.message)));
    if (is_accepted)
        form->accepted++;
    else
        incoming_file_free(incoming);
    return 0;
}

static int begin_file(Form *form, const char *filename, Error *err)
{
    if (end_file(form, err) < 0)
        return error_return(err);
    if (json_array_size(form->entries) == MAX_FILES)
        return error_set(err, ERROR_QUOTA, "the form has more than %d files", MAX_FILES);
    form->filename = alloc_string(filename);
    return incoming_file_begin(&form->files[form->accepted], form->http, 0, err);
}

static int add_to_file(Form *form, const MultipartChunk *chunk, Error *err)
{
    bool is_new = !form->filename || strcmp(form->filename, chunk->filename) != 0 ||
                  chunk->offset != form->files[form->accepted].file.bytes;

    if (is_new && begin_file(form, chunk->filename, err) < 0)
        return error_return(err);
    return incoming_file_add(&form->files[form->accepted], chunk->bytes, err);
}

static int add_to_field(Form *form, const MultipartChunk *chunk, Error *err)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (strcmp(chunk->name, field_names[i]) != 0)
            continue;
        if (chunk->offset != form->fields[i].size ||
            chunk->offset + chunk->bytes.size > MAX_FIELD_BYTES)
            return error_set(err, ERROR_INVALID, "%s must be given once, in at most %d bytes",
                             field_names[i], MAX_FIELD_BYTES);
        buffer_append(&form->fields[i], chunk->bytes);
    }
    return 0;
}

static bool on_chunk(void *context, const MultipartChunk *chunk)
{
    Form *form = context;

    return !form->failure.kind && multipart_check_encoding(chunk, &form->failure) == 0 &&
           (chunk->filename ? add_to_file : add_to_field)(form, chunk, &form->failure) == 0;
}

static int read_form(Form *form, Error *err)
{
    const LargeBody *body = &form->http->large_body;
    AUTO(buffer_free) Buffer room = { 0 };
    Multipart reader = { on_chunk, form, NULL };
    Bytes bytes = { 0 };

    if (!multipart_is_form(form->http))
        return error_set(err, ERROR_MEDIA_TYPE, "the Content-Type must be multipart/form-data");

    bool is_whole = multipart_begin(&reader, form->http);
    for (uint64_t offset = 0; is_whole && offset < body->size; offset += bytes.size)
        is_whole = large_body_read(body, offset, BLOCK_BYTES, &room, &bytes, &form->failure) == 0 &&
                   multipart_add(&reader, bytes);
    is_whole &= multipart_end(&reader);

    *err = form->failure;
    if (err->kind)
        return error_return(err);
    if (!is_whole || !form->filename)
        return error_set(err, ERROR_INVALID, "the form is malformed or cut off, or has no file");
    return end_file(form, err);
}

static int store_form(Form *form, StorageSession *session, Error *err)
{
    StorageOwner owner = { buffer_bytes(&form->fields[FIELD_KIND]),
                           buffer_bytes(&form->fields[FIELD_ID]),
                           buffer_bytes(&form->fields[FIELD_VERSION]) };
    const char *user = storage_user(form->http, &owner);

    if (storage_check_owner(&owner, err) < 0)
        return error_return(err);
    if (form->accepted == 0)
        return 0;
    if (incoming_files_store(form->files, form->accepted, user, err) < 0)
        return error_return(err);

    session->is_read_only =
        strcasecmp(buffer_bytes(&form->fields[FIELD_READ_ONLY]).data, "true") == 0;
    for (size_t i = 0; i < form->accepted; i++)
        json_array_append_new(session->file_ids, json_string(form->files[i].file.id.text));
    return storage_create(form->http, &owner, session, err);
}

static Reply upload(HttpRequest *http, bool is_batch)
{
    AUTO(form_free)
    Form form = { http, is_batch, .files = alloc_zeroed((MAX_FILES + 1) * sizeof(IncomingFile)),
                  .entries = json_array() };
    AUTO(storage_session_free) StorageSession session = { id_new(), .file_ids = json_array() };
    Error err;

    if (read_form(&form, &err) < 0 || store_form(&form, &session, &err) < 0)
        return http_fail(http, &err);

    size_t refused = json_array_size(form.entries) - form.accepted;
    const char *message = !refused ? "success" : form.accepted ? "partial_success" : "error";
    return http_send_json(http, form.accepted ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST,
                          json_pack("{ss ss sO sI sI}", "message", message, "storage_session_id",
                                    session.id.text, "files", form.entries, "succeeded",
                                    (json_int_t)form.accepted, "failed", (json_int_t)refused));
}

Reply librechat_upload(HttpRequest *http)
{
    return upload(http, false);
}

Reply librechat_upload_batch(HttpRequest *http)
{
    return upload(http, true);
}
