#include "http/request.h"

#include <fcntl.h>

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

/* Whatever a reply holds, a browser must not run it, guess at it, keep it or lend it to a page. */
static const char *const standing_headers[][2] = {
    { "Cache-Control", "no-store" },
    { "Content-Security-Policy", "default-src 'none'; sandbox" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
};

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

bool exchange_argument(const Exchange *exchange, const char *name, Buffer *out)
{
    const char *value =
        MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
    AUTO_FREE char *text = value ? alloc_string(value) : NULL;

    if (text)
        buffer_append(out, (Bytes){ text, MHD_http_unescape(text) });
    return text != NULL;
}

typedef struct ArgumentCheck {
    const char *const *known;
    const char *stranger;
} ArgumentCheck;

static enum MHD_Result find_stranger(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    ArgumentCheck *check = context;

    (void)kind;
    (void)value;
    if (!bytes_equal_any(bytes_of(name), check->known))
        check->stranger = name;
    return MHD_YES;
}

int exchange_check_arguments(const Exchange *exchange, const char *const *known, Error *err)
{
    ArgumentCheck check = { known, NULL };

    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, find_stranger, &check);
    return check.stranger ? error_set(err, ERROR_INVALID, "%.100s is not an argument of this route",
                                      check.stranger)
                          : 0;
}

void exchange_claim(const Exchange *exchange, RunRequest *request)
{
    request_set_tenant(request, exchange->tenant);
    request->key_id = exchange->caller.id;
}

int exchange_copy_socket(const Exchange *exchange)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD);

    return info ? fcntl(info->connect_fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int exchange_check_open(const Exchange *exchange, Error *err)
{
    return exchange->draining ? error_set(err, ERROR_FAILED, "the service is shutting down") : 0;
}

unsigned exchange_status_of(const Error *err)
{
    switch (err->kind) {
    case ERROR_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_BAD_REFERENCE:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_QUOTA:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_BUSY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    default:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
}

unsigned exchange_admit(const Exchange *exchange, const RunRequest *request, Run **ret_run,
                        Error *err)
{
    if (exchange_check_open(exchange, err) < 0 ||
        step_admit(exchange->sessions, request, ret_run, err) < 0)
        return exchange_status_of(err);
    body_claim_end_parsing(exchange->claim);
    return MHD_HTTP_OK;
}

unsigned exchange_run(Exchange *exchange, const RunRequest *request, RunResult *result, Error *err)
{
    Run *run = NULL;

    buffer_free(&exchange->body);
    unsigned status = exchange_admit(exchange, request, &run, err);
    if (status != MHD_HTTP_OK)
        return status;

    AUTO_CLOSE int caller_fd = exchange_copy_socket(exchange);
    if (run_perform(run, &(Attendant){ .cancel = { -1, caller_fd }, .stdin_fd = -1 }, result))
        return MHD_HTTP_OK;
    error_format(err, ERROR_FAILED, 0, "%s", result->message);
    return MHD_HTTP_SERVICE_UNAVAILABLE;
}

Reply exchange_send(Exchange *exchange, unsigned status, struct MHD_Response *response,
                    const char *media_type)
{
    if (!response)
        return MHD_NO;

    exchange->metrics.count_reply(exchange->metrics.context, exchange->tenant, status);
    if (media_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    for (size_t i = 0; i < ARRAY_SIZE(standing_headers); i++)
        if (!MHD_get_response_header(response, standing_headers[i][0]))
            MHD_add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    if (status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");

    Reply reply = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return reply;
}

struct MHD_Response *exchange_json_response(json_t *body)
{
    Buffer text = { 0 };

    json_write(&text, body);
    json_decref(body);
    return MHD_create_response_from_buffer_with_free_callback(text.size, text.data,
                                                              alloc_blocks->free);
}

Reply exchange_send_json(Exchange *exchange, unsigned status, json_t *body)
{
    return exchange_send(exchange, status, exchange_json_response(body), "application/json");
}

Reply exchange_send_nothing(Exchange *exchange)
{
    return exchange_send(exchange, MHD_HTTP_NO_CONTENT,
                         MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT), NULL);
}

json_t *exchange_error(unsigned status, const char *message)
{
    const char *code = "internal_error";

    for (size_t i = 0; i < ARRAY_SIZE(error_codes); i++)
        if (error_codes[i].status == status)
            code = error_codes[i].code;
    return json_pack("{s{ss so}}", "error", "code", code, "message", json_from_text(message));
}

Reply exchange_refuse(Exchange *exchange, unsigned status, const char *message)
{
    return exchange_send_json(exchange, status, exchange->word_refusal(status, message));
}

Reply exchange_refuse_lookup(Exchange *exchange, const Error *err)
{
    return exchange_refuse(exchange,
                           err->kind == ERROR_NOT_FOUND ? MHD_HTTP_NOT_FOUND
                                                        : MHD_HTTP_INTERNAL_SERVER_ERROR,
                           err->message);
}
