/* POST /files: one file as the body, or several as a form, and either perhaps compressed. */
#define ZLIB_CONST

#include <ctype.h>
#include <string.h>
#include <zlib.h>

#include "api/compat/e2b/file_calls.h"
#include "api/compat/e2b/routes.h"
#include "api/session_file_transfer.h"
#include "base/alloc.h"
#include "base/path.h"
#include "http/form_files.h"

#define LABEL_HEADER "X-Metadata-"

enum {
    MAX_LABELS_BYTES = 4096,
    BLOCK_BYTES = 65536,
    GZIP_WINDOW = MAX_WBITS + 16,
};

/* All of the body is unpacked before any file is touched, so a malformed one changes nothing. */
typedef struct Files {
    FormFiles parts; /* or the one file of a body that is no form */
    uint64_t unpacked_bytes;
    uint64_t max_bytes;
} Files;

static void files_free(Files *files)
{
    form_files_free(&files->parts);
}

static int add_plain(Files *files, Bytes bytes, Error *err)
{
    return files->parts.form.parser ? form_files_add(&files->parts, bytes, err)
                                    : large_body_add(&files->parts.content, bytes, err);
}

static int refuse_gzip(Error *err)
{
    return error_set(err, ERROR_INVALID, "the body is not whole, or is not gzip");
}

/* A body may have one stream after another. *is_whole says whether the last has ended. */
static int add_compressed(Files *files, z_stream *gzip, Bytes bytes, bool *is_whole, Error *err)
{
    char block[BLOCK_BYTES];

    gzip->next_in = (const Bytef *)bytes.data;
    gzip->avail_in = (uInt)bytes.size;
    do {
        if (*is_whole)
            inflateReset(gzip);
        gzip->next_out = (Bytef *)block;
        gzip->avail_out = sizeof(block);

        int code = inflate(gzip, Z_NO_FLUSH);
        Bytes plain = { block, sizeof(block) - gzip->avail_out };
        if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
            return refuse_gzip(err);
        *is_whole = code == Z_STREAM_END;
        if ((files->unpacked_bytes += plain.size) > files->max_bytes) {
            error_format(err, ERROR_QUOTA, EFBIG, "unpack the body");
            return error_return(err);
        }
        if (add_plain(files, plain, err) < 0)
            return error_return(err);
    } while (gzip->avail_in || (!gzip->avail_out && !*is_whole));
    return 0;
}

static int add_body(Files *files, const LargeBody *body, bool is_compressed, Error *err)
{
    AUTO(buffer_free) Buffer room = { 0 };
    AUTO(inflateEnd) z_stream gzip = { 0 };
    bool is_whole = false;
    Bytes bytes;

    if (is_compressed && inflateInit2(&gzip, GZIP_WINDOW) != Z_OK)
        return error_set(err, ERROR_FAILED, "start zlib");
    for (uint64_t offset = 0; offset < body->size; offset += bytes.size)
        if (large_body_read(body, offset, BLOCK_BYTES, &room, &bytes, err) < 0 ||
            (is_compressed ? add_compressed(files, &gzip, bytes, &is_whole, err)
                           : add_plain(files, bytes, err)) < 0)
            return error_return(err);
    return is_compressed && !is_whole ? refuse_gzip(err) : 0;
}

static int unpack(HttpRequest *http, Files *files, Error *err)
{
    const char *encoding = http_header(http, MHD_HTTP_HEADER_CONTENT_ENCODING);
    bool is_compressed = encoding && strcasecmp(encoding, "identity") != 0;
    bool is_form = multipart_is_form(http);
    FormFiles *parts = &files->parts;

    if (is_compressed && strcasecmp(encoding, "gzip") != 0)
        return error_set(err, ERROR_INVALID, "the Content-Encoding must be gzip or identity");
    if (is_form && form_files_begin(parts, http, err) < 0)
        return error_return(err);
    if (!is_form && !is_compressed) {
        parts->content = http->large_body;
        http->large_body = large_body_beside(&parts->content);
    } else if (add_body(files, &http->large_body, is_compressed, err) < 0) {
        return error_return(err);
    }
    large_body_free(&http->large_body);
    if (is_form)
        return form_files_end(parts, err);
    *ARRAY_PUSH(parts->items, parts->count) =
        (FormFile){ alloc_string(""), 0, parts->content.size };
    return 0;
}

static enum MHD_Result add_label(void *labels, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    (void)kind;
    if (!bytes_starts_with_any_case(bytes_of(name), LABEL_HEADER))
        return MHD_YES;

    AUTO_FREE char *label =
        alloc_printf("%s=%s", name + strlen(LABEL_HEADER), bytes_of(value).data);
    for (char *letter = label; *letter != '='; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    strlist_put_variable(labels, label);
    return MHD_YES;
}

/* A file that is written again loses its old labels. */
static int write_part(const HttpRequest *http, const Files *files, const FormFile *part,
                      const char *path, const StrList *labels, Error *err)
{
    SessionRef ref = http_session(http, &http->session_id);
    AUTO(call_reply_free) CallReply reply = { 0 };
    AUTO(buffer_free) Buffer packed = { 0 };

    if (session_file_upload(&ref, path, &files->parts.content, part->offset, part->bytes, err) < 0)
        return error_return(err);
    strlist_pack(labels, &packed);
    return calls_make(
        &ref, &(SessionCall){ CALL_LABEL, .path = bytes_of(path), .data = buffer_bytes(&packed) },
        &reply, err);
}

/* What no sandbox of the tenant could hold is not worth unpacking. */
static uint64_t max_unpacked_bytes(const HttpRequest *http)
{
    uint64_t disk_bytes =
        tenants_find(&http->config->tenants, http->tenant)->limits.ceilings.sandbox.disk_bytes;

    return disk_bytes < MAX_UPLOAD_BYTES ? disk_bytes : MAX_UPLOAD_BYTES;
}

Reply e2b_write_files(HttpRequest *http)
{
    AUTO(files_free)
    Files files = { .parts.content = large_body_beside(&http->large_body),
                    .max_bytes = max_unpacked_bytes(http) };
    AUTO(strlist_free) StrList labels = { 0 };
    json_auto_t *written = json_array();
    Error err;

    MHD_get_connection_values(http->connection, MHD_HEADER_KIND, add_label, &labels);
    if (strlist_bytes(&labels) > MAX_LABELS_BYTES)
        return http_refuse(http, MHD_HTTP_BAD_REQUEST, "a file's metadata may have 4096 bytes");
    if (http_check_open(http, &err) < 0 || unpack(http, &files, &err) < 0)
        return e2b_fail_on_file(http, "the body", &err);

    bool is_named = http_has_argument(http, "path") && files.parts.count == 1;
    for (size_t i = 0; i < files.parts.count; i++) {
        const FormFile *part = &files.parts.items[i];
        Bytes name = is_named ? http_argument(http, "path") : bytes_of(part->name);
        AUTO_FREE char *path = NULL;

        if (e2b_read_path(name, &path, &err) < 0)
            return http_fail(http, &err);
        if (write_part(http, &files, part, path, &labels, &err) < 0)
            return e2b_fail_on_file(http, path, &err);
        json_array_append_new(written,
                              json_pack("{so ss so so*}", "name", json_from_text(path_base(path)),
                                        "type", "file", "path", json_from_text(path), "metadata",
                                        e2b_labels_to_json(&labels)));
    }
    return http_send_json(http, MHD_HTTP_OK, json_incref(written));
}
