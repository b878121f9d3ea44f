#include "api/upload.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/utf8.h"
#include "store/quota.h"

enum {
    HEAD_BYTES = 4096,
    FORM_BUFFER_BYTES = 65536,
    FORM_OVERHEAD_BYTES = 65536,
    MAX_FIELD_BYTES = 2048,
};

struct Upload {
    const Exchange *exchange;
    Store *store;
    bool is_form;
    struct MHD_PostProcessor *form; /* until it has been read */
    Claim claim;

    Buffer name;
    Buffer user;
    char *filename; /* as the form gave it */
    StoredFile file;
    int fd;
    bool is_stored;
    Sha256Stream hash;
    Buffer head;

    unsigned status; /* of the first failure within the form */
    Error refusal;
};

static unsigned refuse(unsigned status, Error *err, const char *reason)
{
    error_format(err, ERROR_INVALID, 0, "%s", reason);
    return status;
}

static unsigned make_room(Upload *upload, uint64_t bytes, Error *err)
{
    Claim *claim = &upload->claim;

    if (bytes > MAX_UPLOAD_BYTES)
        return refuse(MHD_HTTP_CONTENT_TOO_LARGE, err, "the file is over the limit of 1 GiB");
    if (bytes <= claim->bytes || store_claim(upload->store, claim, bytes - claim->bytes))
        return MHD_HTTP_OK;
    error_format(err, ERROR_QUOTA, 0,
                 "the file would go over the tenant's storage quota of %s, of which %s is left",
                 quantity_format(claim->quota_bytes, UNIT_BYTES).text,
                 quantity_format(store_room(upload->store, claim), UNIT_BYTES).text);
    return MHD_HTTP_CONTENT_TOO_LARGE;
}

static unsigned write_bytes(Upload *upload, Bytes bytes, Error *err)
{
    unsigned status = make_room(upload, upload->file.bytes + bytes.size, err);

    if (status != MHD_HTTP_OK || bytes.size == 0)
        return status;
    if (file_write_fd(upload->fd, bytes) < 0) {
        error_format(err, ERROR_FAILED, errno, "store the file");
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    buffer_append(&upload->head, bytes_head(bytes, HEAD_BYTES - upload->head.size));
    sha256_add(&upload->hash, bytes);
    upload->file.bytes += bytes.size;
    return MHD_HTTP_OK;
}

static unsigned take_part(Upload *upload, const char *key, const char *filename, Bytes bytes,
                          uint64_t offset, Error *err)
{
    bool is_file = filename || strcmp(key, "file") == 0;
    Buffer *field = strcmp(key, "name") == 0   ? &upload->name
                    : strcmp(key, "user") == 0 ? &upload->user
                                               : NULL;

    if (is_file && upload->filename &&
        (offset != upload->file.bytes || strcmp(upload->filename, bytes_of(filename).data) != 0))
        return refuse(MHD_HTTP_BAD_REQUEST, err,
                      "the form has more than one file; upload each by itself");
    if (is_file && !upload->filename)
        upload->filename = bytes_to_string(bytes_of(filename));
    if (is_file)
        return write_bytes(upload, bytes, err);

    /* Clients of OpenAI's files send a purpose. A misspelt user would leave the file to all. */
    if (strcmp(key, "purpose") == 0)
        return MHD_HTTP_OK;
    if (!field)
        return refuse(MHD_HTTP_BAD_REQUEST, err, "a form may have only a file, a name and a user");
    field->size = offset ? field->size : 0;
    buffer_append(field, bytes);
    return field->size > MAX_FIELD_BYTES
               ? refuse(MHD_HTTP_BAD_REQUEST, err, "a field of the form is too long")
               : MHD_HTTP_OK;
}

static enum MHD_Result on_part(void *context, enum MHD_ValueKind kind, const char *key,
                               const char *filename, const char *media_type, const char *encoding,
                               const char *data, uint64_t offset, size_t size)
{
    Upload *upload = context;

    (void)kind;
    (void)media_type;
    if (upload->status == MHD_HTTP_OK && encoding && strcasecmp(encoding, "binary") != 0 &&
        !strstr(encoding, "bit"))
        upload->status = refuse(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, &upload->refusal,
                                "a part must have no Content-Transfer-Encoding");
    if (upload->status == MHD_HTTP_OK)
        upload->status = take_part(upload, bytes_of(key).data, filename, (Bytes){ data, size },
                                   offset, &upload->refusal);
    return upload->status == MHD_HTTP_OK ? MHD_YES : MHD_NO;
}

/*
 * libmicrohttpd knows "boundary=" in small letters only, and takes all that follows it, a charset
 * too. It reads the header for itself, so that is where this has to be put right.
 */
static void isolate_boundary(const char *media_type)
{
    static const char label[] = "boundary=";
    char *boundary = strcasestr(media_type, label);

    if (!boundary)
        return;
    boundary = mempcpy(boundary, label, sizeof(label) - 1);

    size_t size = strcspn(boundary, ";");
    while (size && strchr(" \t", boundary[size - 1]))
        size--;
    boundary[size] = '\0';
}

static unsigned open_form(Upload *upload, const char *media_type, Error *err)
{
    isolate_boundary(media_type);
    upload->form =
        MHD_create_post_processor(upload->exchange->connection, FORM_BUFFER_BYTES, on_part, upload);
    return upload->form
               ? MHD_HTTP_OK
               : refuse(MHD_HTTP_BAD_REQUEST, err,
                        "the form's Content-Type needs a boundary of two characters or more");
}

static unsigned check_labels(const Upload *upload, const char *name, Error *err)
{
    const char *problem = path_name_problem(name);

    if (!*name)
        return refuse(MHD_HTTP_BAD_REQUEST, err,
                      "name is required, as in /v1/files?name=orders.csv");
    if (problem || strlen(buffer_bytes(&upload->name).data) != upload->name.size) {
        error_format(err, ERROR_INVALID, 0, "the name \"%.200s\" %s", name,
                     problem ? problem : "has a NUL in it");
        return MHD_HTTP_BAD_REQUEST;
    }
    return request_check_label("user", buffer_bytes(&upload->user), err) < 0 ? MHD_HTTP_BAD_REQUEST
                                                                             : MHD_HTTP_OK;
}

unsigned upload_begin(Exchange *exchange, uint64_t announced_bytes, Error *err)
{
    const char *media_type = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    bool is_form = bytes_starts_with_any_case(bytes_of(media_type), "multipart/form-data");
    Upload *upload = exchange->upload = alloc_zeroed(sizeof(*upload));
    Store *store = runner_store(exchange->runner);

    *upload = (Upload){ exchange, store, is_form, .fd = -1, .status = MHD_HTTP_OK };
    upload->claim.tenant = exchange->tenant;
    upload->claim.quota_bytes =
        tenants_find(&exchange->config->tenants, exchange->tenant)->storage_bytes;
    sha256_begin(&upload->hash);
    exchange_argument(exchange, "name", &upload->name);
    exchange_argument(exchange, "user", &upload->user);
    if (exchange_check_arguments(exchange, WORDS("name", "user"), err) < 0)
        return MHD_HTTP_BAD_REQUEST;
    if (store_retention(store)->files_ms == 0)
        return refuse(MHD_HTTP_FORBIDDEN, err,
                      "this service keeps no files (keep-files is 0); send inputs with the run");

    /* A form may yet bring its name. */
    unsigned status = check_labels(
        upload, is_form && !upload->name.size ? "file" : buffer_bytes(&upload->name).data, err);
    if (status == MHD_HTTP_OK && is_form)
        status = open_form(upload, media_type, err);
    if (status == MHD_HTTP_OK)
        status = make_room(
            upload, announced_bytes - (is_form ? MIN(announced_bytes, FORM_OVERHEAD_BYTES) : 0),
            err);
    if (status == MHD_HTTP_OK && (store_check(store, err) < 0 ||
                                  store_create_file(store, &upload->file.id, &upload->fd, err) < 0))
        status = MHD_HTTP_SERVICE_UNAVAILABLE;
    return status;
}

static unsigned refuse_form(const Upload *upload, Error *err)
{
    *err = upload->refusal;
    return upload->status != MHD_HTTP_OK
               ? upload->status
               : refuse(MHD_HTTP_BAD_REQUEST, err, "the form is malformed or cut off");
}

unsigned upload_add(Upload *upload, Bytes chunk, Error *err)
{
    if (!upload->form)
        return write_bytes(upload, chunk, err);
    return MHD_post_process(upload->form, chunk.data, chunk.size) == MHD_YES &&
                   upload->status == MHD_HTTP_OK
               ? MHD_HTTP_OK
               : refuse_form(upload, err);
}

unsigned upload_finish(Upload *upload, const StoredFile **ret_file, Error *err)
{
    const Exchange *exchange = upload->exchange;
    StoredFile *file = &upload->file;
    const char *media_type;

    if (upload->form && MHD_destroy_post_processor(TAKE_PTR(upload->form)) != MHD_YES)
        return refuse_form(upload, err);
    if (upload->is_form && !upload->filename)
        return refuse(
            MHD_HTTP_BAD_REQUEST, err,
            "the form has no file, as a part with name=\"file\" or filename=\"...\", in quotes");

    /* Old browsers send the whole path. */
    const char *sent = bytes_of(upload->filename).data;
    file->name = alloc_string(
        upload->name.size ? upload->name.data
                          : path_base(strrchr(sent, '\\') ? strrchr(sent, '\\') + 1 : sent));
    unsigned status = check_labels(upload, file->name, err);
    if (status != MHD_HTTP_OK)
        return status;

    Rejection rejection = screen_upload(&exchange->config->screen, file->name,
                                        buffer_bytes(&upload->head), &media_type);
    if (rejection.code != REJECT_NOTHING) {
        error_format(err, ERROR_INVALID, 0, "%.200s is refused (%s: %s)", file->name,
                     rejection_names[rejection.code], rejection.reason);
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    }

    file->media_type = alloc_string(media_type);
    file->sha256 = sha256_end(&upload->hash);
    if (store_add_files(upload->store,
                        &(Holder){ .tenant = exchange->tenant,
                                   .user = upload->user.data,
                                   .key_id = exchange->caller.id.text },
                        &(StoredFiles){ file, 1 }, upload->claim.quota_bytes, err) < 0) {
        error_prefix(err, "store the file");
        return err->kind == ERROR_QUOTA ? MHD_HTTP_CONTENT_TOO_LARGE : MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    store_release(upload->store, &upload->claim);
    upload->is_stored = true;
    *ret_file = file;
    return MHD_HTTP_OK;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    upload->status = MHD_HTTP_BAD_REQUEST; /* the form may yet hand over what it holds */
    if (upload->form)
        MHD_destroy_post_processor(upload->form);
    if (upload->fd >= 0 && !upload->is_stored)
        store_discard_file(upload->store, &upload->file.id);
    store_release(upload->store, &upload->claim);
    fd_close(&upload->fd);
    stored_file_free(&upload->file);
    buffer_free(&upload->name);
    buffer_free(&upload->user);
    buffer_free(&upload->head);
    free(upload->filename);
    free(upload);
}
