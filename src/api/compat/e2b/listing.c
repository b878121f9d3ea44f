/* The list of a tenant's E2B sandboxes, with its filters and pages. */
#include <string.h>

#include "api/compat/e2b/registry.h"
#include "api/compat/e2b/routes.h"
#include "base/alloc.h"
#include "base/lock.h"

enum { USUAL_PAGE = 100 };

typedef enum Argument {
    METADATA,
    STATE,
    TEMPLATE,
    ORDER,
    LIMIT,
    NEXT_TOKEN,
    ARGUMENT_COUNT
} Argument;

static const char *const names[] = { "metadata", "state",     "template", "order",
                                     "limit",    "nextToken", NULL };

typedef struct Sieve {
    Buffer values[ARGUMENT_COUNT];
} Sieve;

static void sieve_free(Sieve *sieve)
{
    for (Argument argument = 0; argument < ARGUMENT_COUNT; argument++)
        buffer_free(&sieve->values[argument]);
}

static Bytes value_of(const Sieve *sieve, Argument argument)
{
    return buffer_bytes(&sieve->values[argument]);
}

/* Clients escape each key and value, and then again as they join them. */
static char *unescape_twice(Bytes escaped)
{
    char *text = bytes_to_string(escaped);

    MHD_http_unescape(text);
    MHD_http_unescape(text);
    return text;
}

static bool has_metadata(const E2bSandbox *e2b, Bytes pairs)
{
    while (pairs.size) {
        Bytes pair = bytes_split(&pairs, '&');
        AUTO_FREE char *key = unescape_twice(bytes_split(&pair, '='));
        AUTO_FREE char *wanted = unescape_twice(pair);
        const char *value = json_text_at(e2b->metadata, key);
        if (!value || strcmp(value, wanted) != 0)
            return false;
    }
    return true;
}

static bool is_wanted(const HttpRequest *http, const Sieve *sieve, const E2bSandbox *e2b)
{
    return strcmp(e2b->owner.tenant, http->tenant) == 0 &&
           has_metadata(e2b, value_of(sieve, METADATA)) &&
           (!sieve->values[STATE].size || bytes_contains(value_of(sieve, STATE), "running")) &&
           (!sieve->values[TEMPLATE].size || bytes_equal(value_of(sieve, TEMPLATE), e2b->template));
}

static json_t *list_all(const HttpRequest *http, const Sieve *sieve)
{
    bool is_rising = bytes_equal(value_of(sieve, ORDER), "asc");
    json_t *list = json_array();
    LOCK_GUARD(&http->e2b_registry->mutex);

    for (const E2bSandbox *e2b = TAILQ_FIRST(&http->e2b_registry->list); e2b;
         e2b = TAILQ_NEXT(e2b, link))
        if (is_wanted(http, sieve, e2b))
            json_array_insert_new(list, is_rising ? 0 : json_array_size(list),
                                  e2b_describe_sandbox(http, e2b, false));
    return list;
}

/* A token is the time and the id of the last one given, so a page holds if others end meanwhile. */
static char *token_of(const json_t *sandbox)
{
    return alloc_printf("%s%s", json_text_at(sandbox, "startedAt"),
                        json_text_at(sandbox, "clientID"));
}

static size_t find_start(const json_t *list, const Sieve *sieve)
{
    bool is_rising = bytes_equal(value_of(sieve, ORDER), "asc");
    Bytes token = value_of(sieve, NEXT_TOKEN);
    size_t start = 0;

    for (size_t i = 0; token.size && i < json_array_size(list); i++) {
        const json_t *sandbox = json_array_get(list, i);
        const char *time = json_text_at(sandbox, "startedAt");
        AUTO_FREE char *own = token_of(sandbox);
        int order = strncmp(time, token.data, strlen(time));
        if (bytes_equal(token, own) || (is_rising ? order < 0 : order > 0))
            start = i + 1;
    }
    return start;
}

Reply e2b_list(HttpRequest *http)
{
    AUTO(sieve_free) Sieve sieve = { 0 };
    uint64_t limit = USUAL_PAGE;
    Error err;

    for (Argument argument = 0; argument < ARGUMENT_COUNT; argument++)
        http_argument(http, names[argument], &sieve.values[argument]);
    if (http_check_arguments(http, names, &err) < 0)
        return http_refuse(http, MHD_HTTP_NOT_IMPLEMENTED, err.message);
    if (sieve.values[LIMIT].size &&
        (!quantity_parse(sieve.values[LIMIT].data, UNIT_COUNT, &limit) || limit == 0))
        return http_refuse(http, MHD_HTTP_BAD_REQUEST, "limit must be a positive number");

    READING_RECORDS(http);
    json_auto_t *all = list_all(http, &sieve);
    json_t *page = json_array();
    size_t next = find_start(all, &sieve);
    while (next < json_array_size(all) && json_array_size(page) < limit)
        json_array_append(page, json_array_get(all, next++));

    AUTO_FREE char *token =
        next < json_array_size(all) ? token_of(json_array_get(all, next - 1)) : NULL;
    return http_send_json_with(http, MHD_HTTP_OK, page, "X-Next-Token", token);
}
