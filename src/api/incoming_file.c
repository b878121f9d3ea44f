#include "api/incoming_file.h"

#include "artifact/scan.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"

enum { HEAD_BYTES = 4096 };

static int reserve_quota(IncomingFile *incoming, uint64_t bytes, Error *err)
{
    QuotaReservation *reservation = &incoming->reservation;

    if (bytes > MAX_UPLOAD_BYTES)
        return error_set(err, ERROR_QUOTA, "the file is over the limit of 1 GiB");
    if (bytes <= reservation->bytes ||
        store_reserve(incoming->store, reservation, bytes - reservation->bytes))
        return 0;
    return error_set(err, ERROR_QUOTA,
                     "the file would go over the tenant's storage quota of %s, of which %s is left",
                     quantity_format(reservation->quota_bytes, UNIT_BYTES).text,
                     quantity_format(store_room(incoming->store, reservation), UNIT_BYTES).text);
}

int incoming_file_begin(IncomingFile *incoming, const HttpRequest *http, uint64_t least_bytes,
                        Error *err)
{
    Store *store = runner_store(http->runner);

    *incoming = (IncomingFile){ http, store, .fd = -1 };
    incoming->reservation.tenant = http->tenant;
    incoming->reservation.quota_bytes =
        tenants_find(&http->config->tenants, http->tenant)->storage_bytes;
    sha256_begin(&incoming->hash);
    if (store_retention(store)->files_ms == 0)
        return error_set(err, ERROR_FORBIDDEN,
                         "this service keeps no files (keep-files is 0); send inputs with the run");
    if (reserve_quota(incoming, least_bytes, err) < 0 || store_check(store, err) < 0)
        return error_return(err);
    return store_create_file(store, &incoming->file.id, &incoming->fd, err);
}

int incoming_file_add(IncomingFile *incoming, Bytes bytes, Error *err)
{
    if (reserve_quota(incoming, incoming->file.bytes + bytes.size, err) < 0)
        return error_return(err);
    if (bytes.size == 0)
        return 0;
    if (file_write_fd(incoming->fd, bytes) < 0)
        return error_errno(err, "store the file");
    buffer_append(&incoming->head, bytes_head(bytes, HEAD_BYTES - incoming->head.size));
    sha256_add(&incoming->hash, bytes);
    incoming->file.bytes += bytes.size;
    return 0;
}

int incoming_file_check_name(const char *name, Error *err)
{
    const char *problem = path_name_problem(name);

    return problem ? error_set(err, ERROR_INVALID, "the name \"%.200s\" %s", name, problem) : 0;
}

int incoming_file_end(IncomingFile *incoming, const char *name, Error *err)
{
    const char *media_type;

    if (incoming_file_check_name(name, err) < 0)
        return error_return(err);

    Rejection rejection = scan_upload(&incoming->http->config->scan, name,
                                      buffer_bytes(&incoming->head), &media_type);
    if (rejection.code != REJECT_NOTHING)
        return error_set(err, ERROR_MEDIA_TYPE, "%.200s is refused (%s: %s)", name,
                         rejection_names[rejection.code], rejection.reason);
    incoming_file_end_as(incoming, name, media_type);
    return 0;
}

void incoming_file_end_as(IncomingFile *incoming, const char *name, const char *media_type)
{
    fd_close(&incoming->fd);
    incoming->file.name = alloc_string(name);
    incoming->file.media_type = alloc_string(media_type);
    incoming->file.sha256 = sha256_end(&incoming->hash);
}

int incoming_files_store(IncomingFile *files, size_t count, const char *user, Error *err)
{
    const HttpRequest *http = files->http;
    FileOwner owner = { .tenant = http->tenant, .user = user, .key_id = http->caller.id.text };
    AUTO_FREE StoredFile *borrowed = alloc_zeroed(count * sizeof(*borrowed));

    for (size_t i = 0; i < count; i++)
        borrowed[i] = files[i].file;
    if (store_add_files(files->store, &owner, &(StoredFiles){ borrowed, count },
                        files->reservation.quota_bytes, err) < 0)
        return error_wrap(err, "store the file");
    for (size_t i = 0; i < count; i++) {
        store_release(files->store, &files[i].reservation);
        files[i].is_stored = true;
    }
    return 0;
}

void incoming_file_free(IncomingFile *incoming)
{
    if (!incoming->store)
        return;
    if (*incoming->file.id.text && !incoming->is_stored)
        store_discard_file(incoming->store, &incoming->file.id);
    store_release(incoming->store, &incoming->reservation);
    fd_close(&incoming->fd);
    stored_file_free(&incoming->file);
    buffer_free(&incoming->head);
    *incoming = (IncomingFile){ 0 };
}
