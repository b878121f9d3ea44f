#include "http/request.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json_write.h"

static const struct {
    unsigned status;
    const char *code;
} error_codes[] = {
    { 400, "invalid_request" },
    { 401, "unauthorized" },
    { 403, "forbidden" },
    { 404, "not_found" },
    { 405, "method_not_allowed" },
    { 409, "conflict" },
    { 413, "too_large" },
    { 415, "unsupported_media_type" },
    { 416, "range_not_satisfiable" },
    { 429, "queue_full" },
    { 503, "unavailable" },
    { 504, "unavailable" },
};

/* Whatever a reply holds, a browser must not run it, sniff it, cache it or give it to a page. */
static const char *const default_headers[][2] = {
    { "Cache-Control", "no-store" },
    { "Content-Security-Policy", "default-src 'none'; sandbox" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
};

const char *http_header(const HttpRequest *http, const char *name)
{
    return MHD_lookup_connection_value(http->connection, MHD_HEADER_KIND, name);
}

Bytes http_argument(HttpRequest *http, const char *name)
{
    const char *value = MHD_lookup_connection_value(http->connection, MHD_GET_ARGUMENT_KIND, name);
    char *text = alloc_string(value ? value : "");

    strlist_adopt(&http->arguments, text);
    return (Bytes){ text, MHD_http_unescape(text) };
}

bool http_has_argument(const HttpRequest *http, const char *name)
{
    return MHD_lookup_connection_value(http->connection, MHD_GET_ARGUMENT_KIND, name) != NULL;
}

Id http_id_after(const HttpRequest *http, const char *mark)
{
    Bytes rest = bytes_of(http->path);
    Id id = { "" };

    bytes_seek(&rest, mark);
    AUTO_FREE char *text = bytes_to_string(bytes_split(&rest, '/'));
    id_parse(text, &id);
    return id;
}

typedef struct ArgumentCheck {
    const char *const *known;
    const char *unknown;
} ArgumentCheck;

static enum MHD_Result find_unknown(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    ArgumentCheck *check = context;

    (void)kind;
    (void)value;
    if (!bytes_equal_any(bytes_of(name), check->known))
        check->unknown = name;
    return MHD_YES;
}

int http_check_arguments(const HttpRequest *http, const char *const *known, Error *err)
{
    ArgumentCheck check = { known, NULL };

    MHD_get_connection_values(http->connection, MHD_GET_ARGUMENT_KIND, find_unknown, &check);
    return check.unknown ? error_set(err, ERROR_INVALID, "%.100s is not an argument of this route",
                                     check.unknown)
                         : 0;
}

void http_set_caller(const HttpRequest *http, RunRequest *request)
{
    request_set_tenant(request, http->tenant);
    request->key_id = http->caller.id;
}

SessionRef http_session(const HttpRequest *http, const Id *id)
{
    return (SessionRef){ http->sessions, http->tenant, *id };
}

int http_copy_socket(const HttpRequest *http)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(http->connection, MHD_CONNECTION_INFO_CONNECTION_FD);

    return info ? fcntl(info->connect_fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int http_check_open(const HttpRequest *http, Error *err)
{
    return http->draining ? error_set(err, ERROR_FAILED, "the service is shutting down") : 0;
}

int http_read_fields(const HttpRequest *http, const Field *fields, void *target, Error *err)
{
    json_auto_t *body = NULL;

    if (json_parse_request(buffer_bytes(&http->body), &body, err) < 0 ||
        field_object("", body, fields, target, err) < 0)
        return error_return(err);
    body_claim_end_parsing(http->claim);
    return http_check_open(http, err);
}

unsigned http_status_of(const Error *err)
{
    switch (err->kind) {
    case ERROR_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_UNAUTHENTICATED:
        return MHD_HTTP_UNAUTHORIZED;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_NOT_FOUND:
    case ERROR_BAD_REFERENCE:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_CONFLICT:
        return MHD_HTTP_CONFLICT;
    case ERROR_QUOTA:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_MEDIA_TYPE:
        return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    case ERROR_BUSY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    default:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
}

int http_admit(const HttpRequest *http, const RunRequest *request, Run **ret_run, Error *err)
{
    if (http_check_open(http, err) < 0 || step_admit(http->sessions, request, ret_run, err) < 0)
        return error_return(err);
    body_claim_end_parsing(http->claim);
    return 0;
}

int http_admit_with_tools(const HttpRequest *http, const RunRequest *request, Run **ret_run,
                          ToolExchange **ret_exchange, Error *err)
{
    AUTO(tool_exchange_unref) ToolExchange *exchange = NULL;

    if (tool_exchange_new(http->tool_exchanges, request, &exchange, err) < 0 ||
        http_admit(http, request, ret_run, err) < 0)
        return error_return(err);
    *ret_exchange = TAKE_PTR(exchange);
    return 0;
}

int http_run(HttpRequest *http, const RunRequest *request, RunResult *result, Error *err)
{
    Run *run = NULL;

    buffer_free(&http->body);
    if (http_admit(http, request, &run, err) < 0)
        return error_return(err);

    AUTO_CLOSE int caller_fd = http_copy_socket(http);
    if (!run_perform(run, &(ExecIO){ .cancel = { -1, caller_fd }, .stdin_fd = -1 }, result))
        return error_set(err, ERROR_FAILED, "%s", result->message);
    return 0;
}

Reply http_send(HttpRequest *http, unsigned status, struct MHD_Response *response,
                const char *media_type)
{
    if (!response)
        return MHD_NO;

    http->metrics.count_reply(http->metrics.context, http->tenant, status);
    if (media_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    for (size_t i = 0; i < ARRAY_SIZE(default_headers); i++)
        if (!MHD_get_response_header(response, default_headers[i][0]))
            MHD_add_response_header(response, default_headers[i][0], default_headers[i][1]);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");

    Reply reply = MHD_queue_response(http->connection, status, response);
    MHD_destroy_response(response);
    return reply;
}

Reply http_send_json_with(HttpRequest *http, unsigned status, json_t *body, const char *header,
                          const char *value)
{
    Buffer text = { 0 };

    json_write(&text, body);
    json_decref(body);

    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        text.size, text.data, alloc_blocks->free);
    if (response && value)
        MHD_add_response_header(response, header, value);
    return http_send(http, status, response, "application/json");
}

Reply http_send_json(HttpRequest *http, unsigned status, json_t *body)
{
    return http_send_json_with(http, status, body, NULL, NULL);
}

/* A plain stand-in for old clients, then the real name as RFC 8187 encodes it. */
void http_mark_as_attachment(struct MHD_Response *response, const char *name)
{
    AUTO(buffer_free) Buffer plain = { 0 };
    AUTO(buffer_free) Buffer encoded = { 0 };

    buffer_printf(&plain, "attachment; filename=\"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        bool safe = isalnum(*c) || strchr("-._", *c);
        buffer_printf(&plain, "%c", safe ? *c : '_');
        buffer_printf(&encoded, safe ? "%c" : "%%%02X", *c);
    }
    buffer_printf(&plain, "\"; filename*=UTF-8''%s", buffer_bytes(&encoded).data);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, plain.data);
}

Reply http_send_bytes(HttpRequest *http, unsigned status, Bytes body, const char *media_type)
{
    return http_send(
        http, status,
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY),
        media_type);
}

Reply http_send_nothing(HttpRequest *http)
{
    return http_send_bytes(http, MHD_HTTP_NO_CONTENT, bytes_of(""), NULL);
}

json_t *http_error(unsigned status, const char *message)
{
    const char *code = "internal_error";

    for (size_t i = 0; i < ARRAY_SIZE(error_codes); i++)
        if (error_codes[i].status == status)
            code = error_codes[i].code;
    return json_pack("{s{ss so}}", "error", "code", code, "message", json_from_text(message));
}

Reply http_refuse(HttpRequest *http, unsigned status, const char *message)
{
    return http_send_json(http, status, http->errors.body_of(status, message));
}

Reply http_fail(HttpRequest *http, const Error *err)
{
    return http_refuse(http, http->errors.status_of(err), err->message);
}

Reply http_refuse_lookup(HttpRequest *http, const Error *err)
{
    return http_refuse(
        http, err->kind == ERROR_NOT_FOUND ? MHD_HTTP_NOT_FOUND : MHD_HTTP_INTERNAL_SERVER_ERROR,
        err->message);
}
