/* A file's content: as text for a model or the editor, as a download, or as a page in a frame. */
#include <string.h>

#include "api/compat/open_terminal/arguments.h"
#include "api/compat/open_terminal/routes.h"
#include "api/compat/open_terminal/script.h"
#include "api/session_file_transfer.h"
#include "artifact/filetype.h"
#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"

/* The editor saves what it was given, so a text is never cut short or mended. */
#define MAX_TEXT_BYTES MIB(8)
#define MAX_DOCUMENT_BYTES 262144
#define STRING_OF(number) #number
#define DIGITS_OF(macro) STRING_OF(macro)

/* It has an origin of its own, and loads nothing. Open WebUI passes this header on. */
#define PAGE_POLICY                                                                                \
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; "        \
    "style-src 'unsafe-inline'; img-src data: blob:; media-src data: blob:; font-src data:"

enum { DOCUMENT_TIMEOUT_MS = 60000 };

static const char *media_type_of(const char *path)
{
    const FileType *type = filetype_by_name(path);

    return type ? type->media_type : "application/octet-stream";
}

static Reply send_file(HttpRequest *http, const UserPath *target, bool is_page)
{
    struct MHD_Response *response;
    Error err;

    if (session_file_download(&target->session.ref, target->path, &response, &err) < 0)
        return http_fail(http, &err);
    if (is_page)
        MHD_add_response_header(response, "Content-Security-Policy", PAGE_POLICY);
    else
        http_mark_as_attachment(response, path_base(target->path));
    return http_send(http, MHD_HTTP_OK, response,
                     is_page ? "text/html; charset=utf-8" : media_type_of(target->path));
}

Reply open_terminal_view(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    Error err;

    if (user_path_from_query(http, "path", false, &target, &err) < 0)
        return http_fail(http, &err);
    return send_file(http, &target, false);
}

Reply open_terminal_serve(HttpRequest *http)
{
    Bytes rest = bytes_of(http->path);
    Error err;

    bytes_seek(&rest, "/files/serve");
    AUTO(user_path_free) UserPath target = { .path = bytes_to_string(rest) };
    size_t length = MHD_http_unescape(target.path);
    if (length != strlen(target.path))
        return http_refuse(http, MHD_HTTP_BAD_REQUEST, "the path has a NUL in it");
    if (user_path_open(http, &target, &err) < 0)
        return http_fail(http, &err);
    return send_file(http, &target, strcmp(media_type_of(target.path), "text/html") == 0);
}

/* Some lines of a text that comes in parts, and the count of all. */
typedef struct Excerpt {
    uint64_t first_line; /* from 1. Either may be 0, for no bound. */
    uint64_t last_line;
    uint64_t lines;
    bool is_within_line;
    Buffer text;
} Excerpt;

static void excerpt_free(Excerpt *excerpt)
{
    buffer_free(&excerpt->text);
}

static int refuse_as_binary(Error *err)
{
    return error_set(err, ERROR_MEDIA_TYPE,
                     "the file is not UTF-8 text, an image, PDF, DOCX or XLSX; use a command");
}

static int excerpt_add(Excerpt *excerpt, Bytes rest, Error *err)
{
    if (memchr(rest.data, '\0', rest.size))
        return refuse_as_binary(err);
    while (rest.size) {
        const char *end = memchr(rest.data, '\n', rest.size);
        Bytes line = end ? bytes_head(rest, (size_t)(end + 1 - rest.data)) : rest;

        excerpt->lines += !excerpt->is_within_line;
        excerpt->is_within_line = !end;
        if (excerpt->lines >= excerpt->first_line &&
            (!excerpt->last_line || excerpt->lines <= excerpt->last_line))
            buffer_append(&excerpt->text, line);
        rest = bytes_skip(rest, line.size);
    }
    if (excerpt->text.size > MAX_TEXT_BYTES)
        return error_set(err, ERROR_QUOTA,
                         "that is over 8 MiB of text; give a start_line and an end_line");
    return 0;
}

static int read_text(const UserPath *target, Excerpt *excerpt, Error *err)
{
    AUTO(buffer_free) Buffer chunk = { 0 };
    uint64_t offset = 0;
    FileStamp stamp;

    do {
        if (calls_read_chunk(&target->session.ref, target->path, offset, &chunk, &stamp, err) < 0 ||
            excerpt_add(excerpt, buffer_bytes(&chunk), err) < 0)
            return error_return(err);
        offset += chunk.size;
        if (stamp.bytes > MAX_UPLOAD_BYTES || offset > MAX_UPLOAD_BYTES)
            return error_set(err, ERROR_QUOTA,
                             "a file of over 1 GiB can only be read by a command");
    } while (chunk.size == CALL_CHUNK_BYTES);
    return utf8_is_valid(buffer_bytes(&excerpt->text)) ? 0 : refuse_as_binary(err);
}

static int read_document(HttpRequest *http, const UserPath *target, Excerpt *excerpt, Error *err)
{
    Script script = { "read_document.py",
                      WORDS(target->path, "utf-8", DIGITS_OF(MAX_DOCUMENT_BYTES)),
                      DOCUMENT_TIMEOUT_MS, MAX_DOCUMENT_BYTES };
    AUTO(buffer_free) Buffer room = { 0 };
    Bytes text;

    if (user_session_stat(&target->session, target->path, &(mode_t){ 0 }, err) < 0 ||
        script_run(http, &target->session, &script, err) < 0 ||
        large_body_read(&http->large_body, 0, MAX_DOCUMENT_BYTES, &room, &text, err) < 0)
        return error_return(err);
    return excerpt_add(excerpt, text, err);
}

static bool has_extension(const char *path, const char *const *extensions)
{
    while (*extensions && strcasecmp(path_extension(path), *extensions) != 0)
        extensions++;
    return *extensions;
}

Reply open_terminal_read(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    AUTO(excerpt_free) Excerpt excerpt = { 0 };
    Error err;

    if (arguments_count(http, "start_line", &excerpt.first_line, &err) < 0 ||
        arguments_count(http, "end_line", &excerpt.last_line, &err) < 0 ||
        user_path_from_query(http, "path", false, &target, &err) < 0)
        return http_fail(http, &err);
    if (has_extension(target.path, WORDS("png", "jpg", "jpeg", "gif", "webp", "bmp")))
        return send_file(http, &target, false);
    if ((has_extension(target.path, WORDS("pdf", "docx", "xlsx"))
             ? read_document(http, &target, &excerpt, &err)
             : read_text(&target, &excerpt, &err)) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{so sI so}", "path", json_from_text(target.path),
                                    "total_lines", (json_int_t)excerpt.lines, "content",
                                    json_from_bytes(buffer_bytes(&excerpt.text))));
}
