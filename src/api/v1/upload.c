#include "api/v1/upload.h"

#include <string.h>
#include <sys/param.h>

#include "api/incoming_file.h"
#include "base/alloc.h"
#include "base/path.h"
#include "http/multipart.h"

enum {
    FORM_OVERHEAD_BYTES = 65536,
    MAX_FIELD_BYTES = 2048,
};

struct Upload {
    bool is_form;
    Multipart form;
    Buffer name;
    Buffer user;
    char *filename; /* as the form gave it */
    IncomingFile incoming;

    Error refusal; /* the first failure within the form, if it has a kind */
};

static int take_chunk(Upload *upload, const MultipartChunk *chunk, Error *err)
{
    const char *filename = bytes_of(chunk->filename).data;
    bool is_file = chunk->filename || strcmp(chunk->name, "file") == 0;
    Buffer *field = strcmp(chunk->name, "name") == 0   ? &upload->name
                    : strcmp(chunk->name, "user") == 0 ? &upload->user
                                                       : NULL;

    if (multipart_check_encoding(chunk, err) < 0)
        return error_return(err);
    if (is_file && upload->filename &&
        (chunk->offset != upload->incoming.file.bytes || strcmp(upload->filename, filename) != 0))
        return error_set(err, ERROR_INVALID,
                         "the form has more than one file; upload each by itself");
    if (is_file && !upload->filename)
        upload->filename = alloc_string(filename);
    if (is_file)
        return incoming_file_add(&upload->incoming, chunk->bytes, err);

    /* Clients of OpenAI's files send a purpose. A misspelt user would leave the file to all. */
    if (strcmp(chunk->name, "purpose") == 0)
        return 0;
    if (!field)
        return error_set(err, ERROR_INVALID, "a form may have only a file, a name and a user");
    field->size = chunk->offset ? field->size : 0;
    buffer_append(field, chunk->bytes);
    return field->size > MAX_FIELD_BYTES
               ? error_set(err, ERROR_INVALID, "a field of the form is too long")
               : 0;
}

static bool on_chunk(void *context, const MultipartChunk *chunk)
{
    Upload *upload = context;

    return !upload->refusal.kind && take_chunk(upload, chunk, &upload->refusal) == 0;
}

static int check_labels(const Upload *upload, const char *name, Error *err)
{
    if (!*name)
        return error_set(err, ERROR_INVALID, "name is required, as in /v1/files?name=orders.csv");
    if (incoming_file_check_name(name, err) < 0)
        return error_return(err);
    if (strlen(buffer_bytes(&upload->name).data) != upload->name.size)
        return error_set(err, ERROR_INVALID, "the name \"%.200s\" has a NUL in it", name);
    return request_check_label("user", buffer_bytes(&upload->user), err);
}

int upload_begin(HttpRequest *http, uint64_t announced_bytes, Error *err)
{
    bool is_form = multipart_is_form(http);
    Upload *upload = http->upload = alloc_zeroed(sizeof(*upload));

    *upload = (Upload){ is_form, .form = { on_chunk, upload, NULL } };
    buffer_append(&upload->name, http_argument(http, "name"));
    buffer_append(&upload->user, http_argument(http, "user"));
    if (http_check_arguments(http, WORDS("name", "user"), err) < 0)
        return error_return(err);

    /* A form may yet bring its name. */
    const char *name = is_form && !upload->name.size ? "file" : buffer_bytes(&upload->name).data;
    if (check_labels(upload, name, err) < 0)
        return error_return(err);
    if (is_form && !multipart_begin(&upload->form, http))
        return error_set(err, ERROR_INVALID,
                         "the form's Content-Type needs a boundary of two characters or more");

    uint64_t overhead = is_form ? MIN(announced_bytes, FORM_OVERHEAD_BYTES) : 0;
    return incoming_file_begin(&upload->incoming, http, announced_bytes - overhead, err);
}

static int refuse_form(const Upload *upload, Error *err)
{
    *err = upload->refusal;
    return err->kind ? error_return(err)
                     : error_set(err, ERROR_INVALID, "the form is malformed or cut off");
}

int upload_add(Upload *upload, Bytes chunk, Error *err)
{
    if (!upload->is_form)
        return incoming_file_add(&upload->incoming, chunk, err);
    return multipart_add(&upload->form, chunk) && !upload->refusal.kind ? 0
                                                                        : refuse_form(upload, err);
}

int upload_finish(Upload *upload, const StoredFile **ret_file, Error *err)
{
    if (!multipart_end(&upload->form))
        return refuse_form(upload, err);
    if (upload->is_form && !upload->filename)
        return error_set(
            err, ERROR_INVALID,
            "the form has no file, as a part with name=\"file\" or filename=\"...\", in quotes");

    /* Old browsers send the whole path. */
    const char *sent = bytes_of(upload->filename).data;
    const char *name = upload->name.size
                           ? upload->name.data
                           : path_base(strrchr(sent, '\\') ? strrchr(sent, '\\') + 1 : sent);
    if (check_labels(upload, name, err) < 0 ||
        incoming_file_end(&upload->incoming, name, err) < 0 ||
        incoming_files_store(&upload->incoming, 1, upload->user.data, err) < 0)
        return error_return(err);
    *ret_file = &upload->incoming.file;
    return 0;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    upload->refusal.kind = ERROR_CANCELLED; /* the form may yet hand over what it holds */
    multipart_end(&upload->form);
    incoming_file_free(&upload->incoming);
    buffer_free(&upload->name);
    buffer_free(&upload->user);
    free(upload->filename);
    free(upload);
}
