#include "engine/input_retention.h"

#include <string.h>
#include <sys/stat.h>

#include "artifact/filetype.h"
#include "base/alloc.h"
#include "base/file.h"
#include "store/file_pins.h"

/* Of one run's inputs, for a replay. As much as a request can bring. */
#define MAX_KEPT_BYTES MAX_REQUEST_BYTES

int input_pin(const Store *store, Input *input, Error *err)
{
    if (!input->pin && store_pin_file(store, &input->file_id, &input->pin, err) < 0)
        return error_wrap(err, "keep the input %.200s", input->name);
    return 0;
}

static int resolve(Store *store, const char *tenant, const char *user, Input *input, Error *err)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_CLOSE int fd = -1;

    if (input_pin(store, input, err) < 0)
        return error_return(err);

    int status = store_open_file(store, tenant, &input->file_id, &file, &fd, err);
    if (status == -ERROR_NOT_FOUND || (status == 0 && *file.user && strcmp(file.user, user) != 0))
        return error_set(err, ERROR_BAD_REFERENCE,
                         "the input %.200s: there is no file with this id, for this user",
                         input->name);
    if (status < 0)
        return status;

    input->file.path = store_file_path(store, &file.id);
    input->bytes = file.bytes;
    input->sha256 = file.sha256;
    return 0;
}

int inputs_resolve(Store *store, const char *tenant, const char *user, Input *inputs, size_t count,
                   Error *err)
{
    for (size_t i = 0; i < count; i++)
        if (inputs[i].kind == INPUT_STORED && !inputs[i].file.path &&
            resolve(store, tenant, user ? user : "", &inputs[i], err) < 0)
            return error_return(err);
    return 0;
}

static int measure(Input *input, Error *err)
{
    AUTO_CLOSE int fd = input_path(input) ? input_open(input) : -1;
    struct stat st;

    if (!input_path(input)) {
        input->sha256 = sha256_of(input->memory.content);
        return 0;
    }
    if (fd < 0 || fstat(fd, &st) < 0 || sha256_of_file(fd, &input->sha256) < 0)
        return error_errno(err, "read the input %s", input->name);
    input->bytes = (uint64_t)st.st_size;
    return 0;
}

void input_describe(const Input *input, StoredFiles *kept)
{
    const FileType *type = filetype_by_name(input->name);

    *ARRAY_PUSH(kept->items, kept->count) = (StoredFile){
        .id = input->file_id,
        .name = alloc_string(input->name),
        .media_type = alloc_string(type ? type->media_type : "application/octet-stream"),
        .bytes = input->bytes,
        .sha256 = input->sha256,
    };
}

static int copy(Store *store, const Input *input, Id *ret_id, Error *err)
{
    AUTO_CLOSE int from_fd = input_is_file(input) ? input_open(input) : -1;
    AUTO_CLOSE int to_fd = -1;

    if (input_is_file(input) && from_fd < 0)
        return error_errno(err, "read the input %s", input->name);
    if (store_create_file(store, ret_id, &to_fd, err) < 0)
        return error_return(err);
    if ((from_fd >= 0 ? file_copy_fd(from_fd, to_fd)
                      : file_write_fd(to_fd, input->memory.content)) == 0)
        return 0;

    error_format(err, ERROR_FAILED, errno, "store the input %s", input->name);
    store_discard_file(store, ret_id);
    return error_return(err);
}

/* The copy then stands for a user's file, so that the hash is of the bytes that were run. */
int input_store(Store *store, Input *input, StoredFiles *kept, Error *err)
{
    Id id = input->file_id;

    if (input->kind != INPUT_URL && copy(store, input, &id, err) < 0)
        return error_return(err);
    input->file_id = id;
    if (input->kind != INPUT_INLINE)
        input_set_file(input, INPUT_STORED, store_file_path(store, &id));

    int status = measure(input, err);
    input_describe(input, kept);
    return status == 0 && input_is_file(input) ? input_pin(store, input, err) : status;
}

int input_reserve(Store *store, Input *input, Error *err)
{
    if (store_create_file(store, &input->file_id, NULL, err) < 0)
        return error_return(err);
    input->download.copy_path = store_file_path(store, &input->file_id);
    return 0;
}

static bool may_hold_secret(const Redactor *secrets, const Input *input)
{
    AUTO(buffer_free) Buffer file = { 0 };

    if (secrets->values->count == 0)
        return false;
    if (secrets->values->count * input->bytes > MAX_SEARCHED_BYTES)
        return true;
    if (!input_path(input))
        return redactor_finds(secrets, input->memory.content);

    AUTO_CLOSE int fd = input_open(input);
    return fd < 0 || file_read_fd(fd, MAX_KEPT_BYTES, &file) < 0 ||
           redactor_finds(secrets, buffer_bytes(&file));
}

static bool reserve_copy(const InputRetention *retention, const Input *input)
{
    return retention->reservation &&
           retention->reservation->bytes + input->bytes <= MAX_KEPT_BYTES &&
           !may_hold_secret(retention->secrets, input) &&
           store_reserve(retention->store, retention->reservation, input->bytes);
}

static int keep(const InputRetention *retention, Input *input, StoredFiles *kept, Error *err)
{
    if (input->kind == INPUT_URL)
        return input_reserve(retention->store, input, err);
    return reserve_copy(retention, input) ? input_store(retention->store, input, kept, err)
                                          : measure(input, err);
}

int inputs_keep(const InputRetention *retention, ExecSpec *spec, StoredFiles *kept, Error *err)
{
    for (size_t i = 0; i < spec->input_count; i++)
        if (!*spec->inputs[i].file_id.text && keep(retention, &spec->inputs[i], kept, err) < 0)
            return error_return(err);
    return 0;
}

void inputs_keep_fetched(const InputRetention *retention, ExecSpec *spec, StoredFiles *kept)
{
    for (size_t i = 0; i < spec->input_count; i++) {
        Input *input = &spec->inputs[i];
        Error never_fetched;

        if (input->kind != INPUT_URL || !*input->file_id.text)
            continue;

        bool was_fetched = measure(input, &never_fetched) == 0;
        if (input->download.is_wanted_back)
            continue;
        if (was_fetched && reserve_copy(retention, input)) {
            input_describe(input, kept);
        } else {
            store_discard_file(retention->store, &input->file_id);
            input->file_id = (Id){ "" };
        }
    }
}
