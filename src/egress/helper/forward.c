#include "egress/helper/forward.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "egress/helper/endpoint_url.h"
#include "egress/helper/request_body.h"
#include "egress/helper/secret_filter.h"
#include "egress/helper/transfer.h"

enum {
    STATUS_NO_CONTENT = 204,
    STATUS_NOT_MODIFIED = 304,
    STATUS_PROXY_AUTHENTICATION = 407,
    MAX_REPLY_HEAD_BYTES = 262144,
};

/* With these a key could be had back in pieces or in another alphabet, or be sent elsewhere. */
static const char *const not_for_endpoints[] = {
    "Accept-Charset",
    "Destination",
    "Forwarded",
    "If-Range",
    "Range",
    "Request-Range",
    "X-Forwarded-Host",
    "X-Forwarded-Prefix",
    "X-Forwarded-Server",
    "X-Forwarded-Uri",
    "X-Host",
    "X-HTTP-Host-Override",
    "X-HTTP-Method",
    "X-HTTP-Method-Override",
    "X-Method-Override",
    "X-Original-URI",
    "X-Original-URL",
    "X-Rewrite-URL",
};

typedef struct RequestLine {
    Bytes method;
    Bytes target;
    Bytes version;
    Bytes headers;
} RequestLine;

typedef struct Exchange {
    Forwarding *forwarding;
    Transfer transfer;
    RequestLine request;
    RequestBody body;
    StrList secrets;
    SecretFilter filter;
    Buffer reply_head;
    bool is_chunked; /* toward the client */
} Exchange;

static RequestLine split_request(Bytes head)
{
    RequestLine request = { .headers = head };

    request.version = bytes_trim(bytes_split(&request.headers, '\n'));
    request.method = bytes_split(&request.version, ' ');
    request.target = bytes_split(&request.version, ' ');
    return request;
}

static bool is_named(Bytes name, const char *text)
{
    return endpoint_is_same_header(name, bytes_of(text));
}

static bool is_echo(Bytes method)
{
    return is_named(method, "TRACE") || is_named(method, "TRACK") || is_named(method, "CONNECT");
}

static int admit_endpoint(EgressPolicy *policy, Forwarding *forwarding, RequestLine request,
                          Attempt *attempt, Error *err)
{
    AUTO_FREE char *name = bytes_to_string(endpoint_url_take_name(&request.target));
    WebUrl base;

    forwarding->endpoint = endpoints_find(&policy->settings.endpoints, name);
    if (!forwarding->endpoint || !web_url_parse(forwarding->endpoint->url, &base))
        return policy_refuse(policy, &(HostRule){ SANDBOX_PROXY, SANDBOX_PROXY_PORT },
                             EGRESS_NO_ENDPOINT, attempt, err);
    if (is_echo(request.method))
        return policy_refuse(policy, &base.target, EGRESS_METHOD, attempt, err);
    forwarding->url = endpoint_url_join(&base, request.target);
    if (!forwarding->url)
        return policy_refuse(policy, &base.target, EGRESS_OUTSIDE_ENDPOINT, attempt, err);
    return policy_admit_endpoint(policy, &base.target, attempt, err);
}

int forward_admit(EgressPolicy *policy, Forwarding *forwarding, bool is_for_proxy, Attempt *attempt,
                  Error *err)
{
    RequestLine request = split_request(forwarding->head);

    if (!endpoint_is_token(request.method))
        return error_set(err, ERROR_PROTOCOL, "the request's method is malformed");
    if (is_for_proxy)
        return admit_endpoint(policy, forwarding, request, attempt, err);
    if (is_echo(request.method))
        return policy_refuse(policy, &attempt->target, EGRESS_METHOD, attempt, err);

    AUTO_FREE char *authority = host_rule_to_string(&attempt->target);
    Bytes host = bytes_of(authority);
    forwarding->url = alloc_printf(
        "http://%.*s%.*s", (int)(host.size - (bytes_ends_with(host, ":80") ? strlen(":80") : 0)),
        authority, (int)request.target.size, request.target.data);
    return 0;
}

static bool is_kept_from(const Endpoint *endpoint, Bytes name)
{
    for (size_t i = 0; i < ARRAY_SIZE(not_for_endpoints); i++)
        if (is_named(name, not_for_endpoints[i]))
            return true;
    for (size_t i = 0; i < endpoint->headers.count; i++) {
        Bytes header = bytes_of(endpoint->headers.items[i]);
        if (endpoint_is_same_header(name, bytes_split(&header, ':')))
            return true;
    }
    return false;
}

/* To libcurl, "Name:" is a header to leave out, and "Name;" an empty one. */
static int take_headers(Exchange *exchange, Error *err)
{
    const Endpoint *endpoint = exchange->forwarding->endpoint;

    for (Bytes lines = bytes_trim(exchange->request.headers); lines.size;) {
        Bytes value = bytes_split(&lines, '\n');
        Bytes name = bytes_split(&value, ':');

        value = bytes_trim(value);
        if (!endpoint_is_token(name) || !request_body_note_header(&exchange->body, name, value))
            return error_set(err, ERROR_PROTOCOL,
                             "the request has a malformed or ambiguous header");
        if (is_named(name, "Expect") && bytes_equal(exchange->request.version, "HTTP/1.1"))
            file_write_fd(exchange->body.fd, bytes_of("HTTP/1.1 100 Continue\r\n\r\n"));
        if (endpoint_is_reserved_header(name) || (endpoint && is_kept_from(endpoint, name)))
            continue;

        AUTO_FREE char *line = alloc_printf("%.*s%s%.*s", (int)name.size, name.data,
                                            value.size ? ": " : ";", (int)value.size, value.data);
        transfer_add_header(&exchange->transfer, line);
    }
    for (size_t i = 0; endpoint && i < endpoint->headers.count; i++)
        transfer_add_header(&exchange->transfer, endpoint->headers.items[i]);
    transfer_add_header(&exchange->transfer, "Expect:");
    return 0;
}

static int charge(Exchange *exchange, size_t sent, size_t received)
{
    const Transfer *transfer = &exchange->transfer;

    return policy_charge(transfer->policy, transfer->attempt, sent, received, transfer->err);
}

static size_t give_body(char *room, size_t one, size_t size, void *context)
{
    Exchange *exchange = context;
    ssize_t got = request_body_read(&exchange->body, room, size * one);
    int status = got < 0 ? error_set(exchange->transfer.err, ERROR_PROTOCOL,
                                     "the request's body is malformed or cut short")
                         : charge(exchange, (size_t)got, 0);

    return transfer_goes_on(&exchange->transfer, status) ? (size_t)got : CURL_READFUNC_ABORT;
}

static int reply(Exchange *exchange, Bytes bytes)
{
    exchange->forwarding->has_replied = true;
    if (file_write_fd(exchange->forwarding->client_fd, bytes) < 0)
        return error_errno(exchange->transfer.err, "pass the reply on");
    return 0;
}

static int reply_chunk(Exchange *exchange, Bytes bytes)
{
    AUTO(buffer_free) Buffer chunk = { 0 };

    if (!exchange->is_chunked || bytes.size == 0)
        return reply(exchange, bytes);
    buffer_printf(&chunk, "%zx\r\n", bytes.size);
    buffer_append(&chunk, bytes);
    buffer_append(&chunk, bytes_of("\r\n"));
    return reply(exchange, buffer_bytes(&chunk));
}

static int end_reply_head(Exchange *exchange)
{
    AUTO(buffer_free) Buffer head = { 0 };
    long status = transfer_status(&exchange->transfer);

    if (status / 100 == 1) {
        buffer_free(&exchange->reply_head);
        return 0;
    }
    if (status == STATUS_PROXY_AUTHENTICATION && exchange->transfer.is_to_upstream)
        return error_set(exchange->transfer.err, ERROR_FAILED, "the upstream proxy answered %ld",
                         status);

    exchange->is_chunked = bytes_equal(exchange->request.version, "HTTP/1.1") &&
                           !bytes_equal(exchange->request.method, "HEAD") &&
                           status != STATUS_NO_CONTENT && status != STATUS_NOT_MODIFIED;
    secret_filter_whole(&exchange->secrets, buffer_bytes(&exchange->reply_head), &head);
    buffer_printf(&head, "%sConnection: close\r\n\r\n",
                  exchange->is_chunked ? "Transfer-Encoding: chunked\r\n" : "");
    return reply(exchange, buffer_bytes(&head));
}

/* Trailers and folded lines are dropped. libcurl undoes a Content-Encoding, or fails. */
static int take_reply_line(Exchange *exchange, Bytes raw)
{
    Buffer *head = &exchange->reply_head;
    Bytes line = bytes_trim(raw);
    Bytes value = line;
    Bytes name = bytes_split(&value, head->size ? ':' : ' ');
    bool is_harmless_length =
        is_named(name, "Content-Length") && bytes_equal(exchange->request.method, "HEAD");

    if (exchange->forwarding->has_replied)
        return 0;
    if (bytes_equal(raw, "\r\n") || bytes_equal(raw, "\n"))
        return end_reply_head(exchange);
    if (head->size + raw.size > MAX_REPLY_HEAD_BYTES)
        return error_set(exchange->transfer.err, ERROR_FAILED, "the reply's head is too long");
    if (is_named(name, "Transfer-Encoding") && !is_named(bytes_trim(value), "chunked"))
        return error_set(exchange->transfer.err, ERROR_FAILED,
                         "the reply has an unknown transfer encoding");

    if (head->size == 0)
        buffer_printf(head, "HTTP/1.1 %.*s%s\r\n", (int)value.size, value.data,
                      bytes_contains(value, " ") ? "" : " ");
    else if (line.data == raw.data && endpoint_is_token(name) &&
             !is_named(name, "Content-Encoding") &&
             (is_harmless_length || !endpoint_is_reserved_header(name)))
        buffer_printf(head, "%.*s\r\n", (int)line.size, line.data);
    return 0;
}

static size_t take_header(char *data, size_t one, size_t size, void *context)
{
    Exchange *exchange = context;
    int status = charge(exchange, 0, size * one);

    if (status == 0)
        status = take_reply_line(exchange, (Bytes){ data, size * one });
    return transfer_goes_on(&exchange->transfer, status) ? size * one : 0;
}

static size_t take_body(char *data, size_t one, size_t size, void *context)
{
    AUTO(buffer_free) Buffer clean = { 0 };
    Exchange *exchange = context;
    int status = exchange->forwarding->has_replied
                     ? charge(exchange, 0, size * one)
                     : error_set(exchange->transfer.err, ERROR_FAILED, "the reply has no head");

    if (status == 0) {
        secret_filter_feed(&exchange->filter, (Bytes){ data, size * one }, &clean);
        status = reply_chunk(exchange, buffer_bytes(&clean));
    }
    return transfer_goes_on(&exchange->transfer, status) ? size * one : 0;
}

static void set_options(Exchange *exchange)
{
    AUTO_FREE char *method = bytes_to_string(exchange->request.method);
    const RequestBody *body = &exchange->body;
    CURL *curl = exchange->transfer.curl;

    if (strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (body->is_present) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                         body->is_chunked ? (curl_off_t)-1 : (curl_off_t)body->left);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
}

/* What the filter holds of a reply that was cut short may be half a key, and is dropped. */
static int exchange_run(Exchange *exchange, Error *err)
{
    const Forwarding *forwarding = exchange->forwarding;
    AUTO(buffer_free) Buffer rest = { 0 };

    if (take_headers(exchange, err) < 0 ||
        transfer_open(&exchange->transfer, forwarding->url) < 0 ||
        charge(exchange, forwarding->head.size, 0) < 0)
        return error_return(err);
    if (forwarding->endpoint)
        secret_filter_add_keys(&exchange->secrets, &forwarding->endpoint->secrets);
    if (exchange->transfer.is_to_upstream)
        secret_filter_add_keys(&exchange->secrets,
                               &exchange->transfer.policy->settings.upstream.secrets);

    set_options(exchange);
    if (transfer_perform(&exchange->transfer) < 0)
        return error_return(err);
    if (!forwarding->has_replied)
        return error_set(err, ERROR_FAILED, "the reply was cut short");
    secret_filter_finish(&exchange->filter, &rest);
    if (reply_chunk(exchange, buffer_bytes(&rest)) < 0)
        return error_return(err);
    return exchange->is_chunked ? reply(exchange, bytes_of("0\r\n\r\n")) : 0;
}

static void exchange_free(Exchange *exchange)
{
    transfer_free(&exchange->transfer);
    strlist_free(&exchange->secrets);
    secret_filter_free(&exchange->filter);
    buffer_free(&exchange->reply_head);
}

int forward_request(EgressPolicy *policy, Forwarding *forwarding, Attempt *attempt, Error *err)
{
    AUTO(buffer_free) Buffer message = { 0 };
    AUTO(exchange_free)
    Exchange exchange = {
        .forwarding = forwarding,
        .transfer = transfer_new(policy, attempt, err),
        .request = split_request(forwarding->head),
        .body = { .fd = forwarding->client_fd, .received = forwarding->received },
    };

    exchange.filter.secrets = &exchange.secrets;
    if (exchange_run(&exchange, err) == 0)
        return 0;
    secret_filter_whole(&exchange.secrets, bytes_of(err->message), &message);
    snprintf(err->message, sizeof(err->message), "%s", buffer_bytes(&message).data);
    return error_return(err);
}

void forwarding_free(Forwarding *forwarding)
{
    free(forwarding->url);
}
