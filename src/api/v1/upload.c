#include "api/v1/upload.h"

#include <string.h>
#include <sys/param.h>

#include "artifact/scan.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "http/multipart.h"
#include "store/quota.h"

enum {
    HEAD_BYTES = 4096,
    FORM_OVERHEAD_BYTES = 65536,
    MAX_FIELD_BYTES = 2048,
};

struct Upload {
    const HttpRequest *http;
    Store *store;
    bool is_form;
    Multipart form;
    QuotaReservation reservation;

    Buffer name;
    Buffer user;
    char *filename; /* as the form gave it */
    StoredFile file;
    int fd;
    bool is_stored;
    Sha256Stream hash;
    Buffer head;

    Error refusal; /* the first failure within the form, if it has a kind */
};

static int reserve_quota(Upload *upload, uint64_t bytes, Error *err)
{
    QuotaReservation *reservation = &upload->reservation;

    if (bytes > MAX_UPLOAD_BYTES)
        return error_set(err, ERROR_QUOTA, "the file is over the limit of 1 GiB");
    if (bytes <= reservation->bytes ||
        store_reserve(upload->store, reservation, bytes - reservation->bytes))
        return 0;
    return error_set(err, ERROR_QUOTA,
                     "the file would go over the tenant's storage quota of %s, of which %s is left",
                     quantity_format(reservation->quota_bytes, UNIT_BYTES).text,
                     quantity_format(store_room(upload->store, reservation), UNIT_BYTES).text);
}

static int write_bytes(Upload *upload, Bytes bytes, Error *err)
{
    if (reserve_quota(upload, upload->file.bytes + bytes.size, err) < 0)
        return error_return(err);
    if (bytes.size == 0)
        return 0;
    if (file_write_fd(upload->fd, bytes) < 0)
        return error_errno(err, "store the file");
    buffer_append(&upload->head, bytes_head(bytes, HEAD_BYTES - upload->head.size));
    sha256_add(&upload->hash, bytes);
    upload->file.bytes += bytes.size;
    return 0;
}

static int take_chunk(Upload *upload, const MultipartChunk *chunk, Error *err)
{
    const char *filename = bytes_of(chunk->filename).data;
    bool is_file = chunk->filename || strcmp(chunk->name, "file") == 0;
    Buffer *field = strcmp(chunk->name, "name") == 0   ? &upload->name
                    : strcmp(chunk->name, "user") == 0 ? &upload->user
                                                       : NULL;

    if (chunk->encoding && strcasecmp(chunk->encoding, "binary") != 0 &&
        !strstr(chunk->encoding, "bit"))
        return error_set(err, ERROR_MEDIA_TYPE, "a part must have no Content-Transfer-Encoding");
    if (is_file && upload->filename &&
        (chunk->offset != upload->file.bytes || strcmp(upload->filename, filename) != 0))
        return error_set(err, ERROR_INVALID,
                         "the form has more than one file; upload each by itself");
    if (is_file && !upload->filename)
        upload->filename = alloc_string(filename);
    if (is_file)
        return write_bytes(upload, chunk->bytes, err);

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
    const char *problem = path_name_problem(name);

    if (!*name)
        return error_set(err, ERROR_INVALID, "name is required, as in /v1/files?name=orders.csv");
    if (problem || strlen(buffer_bytes(&upload->name).data) != upload->name.size)
        return error_set(err, ERROR_INVALID, "the name \"%.200s\" %s", name,
                         problem ? problem : "has a NUL in it");
    return request_check_label("user", buffer_bytes(&upload->user), err);
}

int upload_begin(HttpRequest *http, uint64_t announced_bytes, Error *err)
{
    bool is_form = multipart_is_form(http);
    Upload *upload = http->upload = alloc_zeroed(sizeof(*upload));
    Store *store = runner_store(http->runner);

    *upload = (Upload){ http, store, is_form, .form = { on_chunk, upload, NULL }, .fd = -1 };
    upload->reservation.tenant = http->tenant;
    upload->reservation.quota_bytes =
        tenants_find(&http->config->tenants, http->tenant)->storage_bytes;
    sha256_begin(&upload->hash);
    buffer_append(&upload->name, http_argument(http, "name"));
    buffer_append(&upload->user, http_argument(http, "user"));
    if (http_check_arguments(http, WORDS("name", "user"), err) < 0)
        return error_return(err);
    if (store_retention(store)->files_ms == 0)
        return error_set(err, ERROR_FORBIDDEN,
                         "this service keeps no files (keep-files is 0); send inputs with the run");

    /* A form may yet bring its name. */
    const char *name = is_form && !upload->name.size ? "file" : buffer_bytes(&upload->name).data;
    if (check_labels(upload, name, err) < 0)
        return error_return(err);
    if (is_form && !multipart_begin(&upload->form, http))
        return error_set(err, ERROR_INVALID,
                         "the form's Content-Type needs a boundary of two characters or more");

    uint64_t overhead = is_form ? MIN(announced_bytes, FORM_OVERHEAD_BYTES) : 0;
    if (reserve_quota(upload, announced_bytes - overhead, err) < 0 || store_check(store, err) < 0)
        return error_return(err);
    return store_create_file(store, &upload->file.id, &upload->fd, err);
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
        return write_bytes(upload, chunk, err);
    return multipart_add(&upload->form, chunk) && !upload->refusal.kind ? 0
                                                                        : refuse_form(upload, err);
}

int upload_finish(Upload *upload, const StoredFile **ret_file, Error *err)
{
    const HttpRequest *http = upload->http;
    StoredFile *file = &upload->file;
    const char *media_type;

    if (!multipart_end(&upload->form))
        return refuse_form(upload, err);
    if (upload->is_form && !upload->filename)
        return error_set(
            err, ERROR_INVALID,
            "the form has no file, as a part with name=\"file\" or filename=\"...\", in quotes");

    /* Old browsers send the whole path. */
    const char *sent = bytes_of(upload->filename).data;
    file->name = alloc_string(
        upload->name.size ? upload->name.data
                          : path_base(strrchr(sent, '\\') ? strrchr(sent, '\\') + 1 : sent));
    if (check_labels(upload, file->name, err) < 0)
        return error_return(err);

    Rejection rejection =
        scan_upload(&http->config->scan, file->name, buffer_bytes(&upload->head), &media_type);
    if (rejection.code != REJECT_NOTHING)
        return error_set(err, ERROR_MEDIA_TYPE, "%.200s is refused (%s: %s)", file->name,
                         rejection_names[rejection.code], rejection.reason);

    file->media_type = alloc_string(media_type);
    file->sha256 = sha256_end(&upload->hash);
    if (store_add_files(upload->store,
                        &(FileOwner){ .tenant = http->tenant,
                                      .user = upload->user.data,
                                      .key_id = http->caller.id.text },
                        &(StoredFiles){ file, 1 }, upload->reservation.quota_bytes, err) < 0)
        return error_wrap(err, "store the file");
    store_release(upload->store, &upload->reservation);
    upload->is_stored = true;
    *ret_file = file;
    return 0;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    upload->refusal.kind = ERROR_CANCELLED; /* the form may yet hand over what it holds */
    multipart_end(&upload->form);
    if (upload->fd >= 0 && !upload->is_stored)
        store_discard_file(upload->store, &upload->file.id);
    store_release(upload->store, &upload->reservation);
    fd_close(&upload->fd);
    stored_file_free(&upload->file);
    buffer_free(&upload->name);
    buffer_free(&upload->user);
    buffer_free(&upload->head);
    free(upload->filename);
    free(upload);
}
