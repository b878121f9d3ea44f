#include "egress/helper/fetch.h"

#include <curl/curl.h>

#include "base/alloc.h"
#include "base/file.h"

enum { MAX_REDIRECTS = 10 };

/* One request. A redirect is another, and is judged from the start. */
typedef struct Transfer {
    EgressPolicy *policy;
    ResolvedTarget resolved;
    CURL *curl;
    int socket_fd;
    int out_fd;
    Error *err;
    bool failed; /* in a callback, which has filled in the error */
} Transfer;

static void transfer_free(Transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    fd_close(&transfer->socket_fd);
    resolved_target_free(&transfer->resolved);
}

static void url_free(CURLU **url)
{
    curl_url_cleanup(*url);
}

static void list_free(struct curl_slist **list)
{
    curl_slist_free_all(*list);
}

static curl_socket_t hand_over_socket(void *context, curlsocktype purpose,
                                      struct curl_sockaddr *address)
{
    Transfer *transfer = context;

    (void)purpose;
    (void)address;
    return transfer->socket_fd < 0 ? CURL_SOCKET_BAD : TAKE_FD(transfer->socket_fd);
}

static int already_connected(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context;
    (void)fd;
    (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static long status_of(CURL *curl)
{
    long status = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* Bytes are counted as they are stored, so a compressed reply can't get past the cap. */
static size_t take_body(char *data, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    int status = policy_charge(transfer->policy, transfer->resolved.connection, 0, size * one,
                               transfer->err);

    if (status == 0 && status_of(transfer->curl) / 100 == 2 &&
        file_write_fd(transfer->out_fd, (Bytes){ data, size * one }) < 0)
        status = error_errno(transfer->err, "store it");
    transfer->failed = status < 0;
    return transfer->failed ? 0 : size * one;
}

static char *part_of(CURLU *url, CURLUPart which)
{
    char *part = NULL;

    curl_url_get(url, which, &part, CURLU_DEFAULT_PORT);
    char *copy = alloc_string(part ? part : "");
    curl_free(part);
    return copy;
}

static int connect_for(Transfer *transfer, CURLU *url, Error *err)
{
    AUTO_FREE char *scheme = part_of(url, CURLUPART_SCHEME);
    AUTO_FREE char *host = part_of(url, CURLUPART_HOST);
    AUTO_FREE char *port = part_of(url, CURLUPART_PORT);
    AUTO_FREE char *authority = alloc_printf("%s:%s", host, port);
    HostRule target;

    if ((strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) ||
        !host_rule_parse(authority, &target))
        return error_set(err, ERROR_PROTOCOL,
                         "it leads to something other than an http or https host");
    if (policy_admit(transfer->policy, &target, &transfer->resolved, err) < 0)
        return error_return(err);
    return policy_connect(transfer->policy, &transfer->resolved, &transfer->socket_fd, err);
}

static int perform(Transfer *transfer, CURLU *url, const char *ca_path, Error *err)
{
    /* Any literal address keeps libcurl from looking the name up again. It is never used. */
    AUTO(list_free) struct curl_slist *anywhere = curl_slist_append(NULL, "::127.0.0.1:");
    char detail[CURL_ERROR_SIZE] = "";
    CURL *curl = transfer->curl = curl_easy_init();

    if (!curl || !anywhere)
        return error_set(err, ERROR_FAILED, "out of memory");
    curl_easy_setopt(curl, CURLOPT_CURLU, url);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, anywhere);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, hand_over_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, already_connected);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cloche/" CLOCHE_VERSION);
    if (ca_path) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_path);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }

    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    long sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    if (transfer->failed ||
        policy_charge(transfer->policy, transfer->resolved.connection, (size_t)sent, 0, err) < 0)
        return error_return(err);
    if (code != CURLE_OK)
        return error_set(err, ERROR_PROTOCOL, "%s", *detail ? detail : curl_easy_strerror(code));
    return 0;
}

int fetch_init(Error *err)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    return code == CURLE_OK ? 0
                            : error_set(err, ERROR_FAILED, "libcurl: %s", curl_easy_strerror(code));
}

int fetch_url(EgressPolicy *policy, const char *url, const char *ca_path, int out_fd, Error *err)
{
    AUTO_FREE char *location = alloc_string(url);

    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        AUTO(url_free) CURLU *parsed = curl_url();
        AUTO(transfer_free)
        Transfer transfer = { policy, .socket_fd = -1, .out_fd = out_fd, .err = err };
        const char *next = NULL;

        if (!parsed || curl_url_set(parsed, CURLUPART_URL, location, 0) != CURLUE_OK)
            return error_set(err, ERROR_PROTOCOL, "%s is not valid",
                             redirects ? "a redirect" : "the URL");
        if (connect_for(&transfer, parsed, err) < 0 || perform(&transfer, parsed, ca_path, err) < 0)
            return error_return(err);
        if (status_of(transfer.curl) / 100 == 2)
            return 0;

        curl_easy_getinfo(transfer.curl, CURLINFO_REDIRECT_URL, &next);
        if (!next)
            return error_set(err, ERROR_PROTOCOL, "the server answered %ld",
                             status_of(transfer.curl));
        free(location);
        location = alloc_string(next);
    }
    return error_set(err, ERROR_FAILED, "more than %d redirects", MAX_REDIRECTS);
}
