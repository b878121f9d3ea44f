/* /v1/files: uploads, downloads, deletions and the inspection of tables. */
#include <inttypes.h>
#include <string.h>

#include "api/routes.h"
#include "api/v1/upload.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "http/range.h"
#include "runner/inspect_table.h"

enum { MAX_SAMPLE_ROWS = 1000 };

Reply files_upload(HttpRequest *http)
{
    uint64_t period_ms = store_periods(runner_store(http->runner)).files_ms;
    uint64_t expires_ms = period_ms >= FOREVER ? 0 : clock_unix_ms() + period_ms;
    const StoredFile *file;
    Error err;

    if (upload_finish(http->upload, &file, &err) < 0) {
        upload_free(TAKE_PTR(http->upload));
        return http_fail(http, &err);
    }
    return http_send_json(http, MHD_HTTP_CREATED,
                          json_pack("{ss so sI ss ss so}", "file_id", file->id.text, "name",
                                    json_from_text(file->name), "bytes", (json_int_t)file->bytes,
                                    "media_type", file->media_type, "sha256", file->sha256.text,
                                    "expires_at", json_from_time(expires_ms)));
}

static Reply refuse_range(HttpRequest *http, const StoredFile *file)
{
    AUTO_FREE char *whole = alloc_printf("bytes */%" PRIu64, file->bytes);
    json_t *body = http_error(MHD_HTTP_RANGE_NOT_SATISFIABLE, "the range is past the file's end");

    return http_send_json_with(http, MHD_HTTP_RANGE_NOT_SATISFIABLE, body,
                               MHD_HTTP_HEADER_CONTENT_RANGE, whole);
}

Reply files_send(HttpRequest *http, const Id *id)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_CLOSE int fd = -1;
    Error err;

    if (store_open_file(runner_store(http->runner), http->tenant, id, &file, &fd, &err) < 0)
        return http_refuse_lookup(http, &err);

    AUTO_FREE char *tag = alloc_printf("\"%s\"", file.sha256.text);
    const char *condition = http_header(http, MHD_HTTP_HEADER_IF_RANGE);
    Range range = range_parse(
        condition && strcmp(condition, tag) != 0 ? NULL : http_header(http, MHD_HTTP_HEADER_RANGE),
        file.bytes);
    if (range.kind == RANGE_UNSATISFIABLE)
        return refuse_range(http, &file);

    struct MHD_Response *response =
        MHD_create_response_from_fd_at_offset64(range.size, fd, range.start);
    if (!response)
        return MHD_NO;
    TAKE_FD(fd);

    AUTO_FREE char *part = alloc_printf("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.start,
                                        range.start + range.size - 1, file.bytes);
    http_mark_as_attachment(response, path_base(file.name));
    MHD_add_response_header(response, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ETAG, tag);
    if (range.kind == RANGE_PART)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_RANGE, part);
    return http_send(http, range.kind == RANGE_PART ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK,
                     response, file.media_type);
}

Reply files_download(HttpRequest *http)
{
    return files_send(http, &http->id);
}

static int read_sample(HttpRequest *http, Sample *sample, Error *err)
{
    Bytes text = http_argument(http, "rows");
    Bytes view = http_argument(http, "view");

    if (http_has_argument(http, "rows") &&
        (strlen(text.data) != text.size || !quantity_parse(text.data, UNIT_COUNT, &sample->rows) ||
         sample->rows > MAX_SAMPLE_ROWS))
        return error_set(err, ERROR_INVALID, "rows must be a whole number up to %d",
                         MAX_SAMPLE_ROWS);
    if (http_has_argument(http, "view") && !bytes_equal_any(view, WORDS("typed", "raw")))
        return error_set(err, ERROR_INVALID, "view must be typed or raw");
    sample->is_raw = bytes_equal(view, "raw");
    return 0;
}

/* Whoever may download a file may look at it, whichever user it is for. */
Reply files_inspect(HttpRequest *http)
{
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO(request_free) RunRequest request = request_new();
    AUTO(table_report_free) TableReport report = { 0 };
    AUTO_CLOSE int caller_fd = http_copy_socket(http);
    AUTO_CLOSE int fd = -1;
    Sample sample = { .rows = DEFAULT_SAMPLE_ROWS };
    Error err;

    if (http_check_arguments(http, WORDS("rows", "view"), &err) < 0 ||
        read_sample(http, &sample, &err) < 0)
        return http_fail(http, &err);
    if (store_open_file(runner_store(http->runner), http->tenant, &http->id, &file, &fd, &err) < 0)
        return http_refuse_lookup(http, &err);

    http_set_caller(http, &request);
    request.language = LANGUAGE_SHELL;
    request.user = TAKE_PTR(file.user);
    *ARRAY_PUSH(request.inputs, request.input_count) =
        (Input){ alloc_string(path_base(file.name)), INPUT_STORED, .file_id = file.id };
    if (http_check_open(http, &err) < 0 ||
        inspect_table_run(http->runner, &request, sample, &(Cancel){ -1, caller_fd }, &report,
                          &err) < 0)
        return http_fail(http, &err);

    json_t *table = inspect_table_to_json(&report, &request, &err);
    return table ? http_send_json(http, MHD_HTTP_OK, table)
                 : http_refuse(http, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, err.message);
}

int files_remove(const HttpRequest *http, const Id *id, Error *err)
{
    const Key *caller = &http->caller;

    return store_delete_file(runner_store(http->runner), http->tenant,
                             caller->run_only ? &caller->id : NULL, id, err);
}

Reply files_delete(HttpRequest *http)
{
    Error err;

    if (files_remove(http, &http->id, &err) < 0)
        return err.kind == ERROR_FORBIDDEN ? http_fail(http, &err) : http_refuse_lookup(http, &err);
    return http_send_nothing(http);
}
