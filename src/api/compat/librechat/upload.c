/* /upload and /upload/batch: a form of files, which become one storage session. */
#include <string.h>
#include <sys/param.h>

#include "api/compat/librechat/routes.h"
#include "api/compat/librechat/storage.h"
#include "api/incoming_file.h"
#include "base/alloc.h"
#include "http/form_files.h"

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
    HttpRequest *http;
    bool is_batch; /* a file that is refused then leaves the others alone */
    Buffer fields[FIELD_COUNT];
    FormFiles parts;
    IncomingFile *files; /* those that have been accepted, and then the one that is being read */
    size_t accepted;
    json_t *entries; /* of the reply, one for each part */
} Form;

static void form_free(Form *form)
{
    form_files_free(&form->parts);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_free(&form->fields[i]);
    for (size_t i = 0; i <= form->accepted; i++)
        incoming_file_free(&form->files[i]);
    free(form->files);
    json_decref(form->entries);
}

static int add_to_field(void *context, const MultipartChunk *chunk, Error *err)
{
    Form *form = context;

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

static int copy_part(const Form *form, const FormFile *part, IncomingFile *incoming, Error *err)
{
    AUTO(buffer_free) Buffer room = { 0 };
    Bytes bytes = { 0 };

    if (incoming_file_begin(incoming, form->http, part->bytes, err) < 0)
        return error_return(err);
    for (uint64_t done = 0; done < part->bytes; done += bytes.size)
        if (large_body_read(&form->parts.content, part->offset + done,
                            MIN(part->bytes - done, BLOCK_BYTES), &room, &bytes, err) < 0 ||
            incoming_file_add(incoming, bytes, err) < 0)
            return error_return(err);
    return 0;
}

static int take_part(Form *form, const FormFile *part, Error *err)
{
    IncomingFile *incoming = &form->files[form->accepted];

    if (copy_part(form, part, incoming, err) < 0)
        return error_return(err);

    bool is_accepted = incoming_file_end(incoming, part->name, err) == 0;
    const char *status = is_accepted ? "success" : "error";
    if (!is_accepted && !form->is_batch)
        return error_return(err);
    json_array_append_new(
        form->entries,
        json_pack("{ss* so so}", "status", form->is_batch ? status : NULL, "filename",
                  json_from_text(part->name), is_accepted ? "fileId" : "error",
                  json_from_text(is_accepted ? incoming->file.id.text : err->message)));
    if (is_accepted)
        form->accepted++;
    else
        incoming_file_free(incoming);
    return 0;
}

static int read_form(Form *form, Error *err)
{
    form->parts =
        (FormFiles){ large_body_beside(&form->http->large_body), add_to_field, .context = form };
    if (!multipart_is_form(form->http))
        return error_set(err, ERROR_MEDIA_TYPE, "the Content-Type must be multipart/form-data");
    if (form_files_read(&form->parts, form->http, err) < 0)
        return error_return(err);
    if (form->parts.count > MAX_FILES)
        return error_set(err, ERROR_QUOTA, "the form has more than %d files", MAX_FILES);
    for (size_t i = 0; i < form->parts.count; i++)
        if (take_part(form, &form->parts.items[i], err) < 0)
            return error_return(err);
    return 0;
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
