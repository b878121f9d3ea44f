/* E2B's sandboxes, from their making to their end. */
#include <string.h>
#include <sys/param.h>

#include "api/compat/e2b/registry.h"
#include "api/compat/e2b/routes.h"
#include "base/alloc.h"
#include "base/field.h"
#include "base/lock.h"
#include "model/request_json.h"

/* Clients switch features on by this. From here on, they can send a file as a plain body. */
#define ENVD_VERSION "0.5.7"

enum {
    USUAL_TIMEOUT_MS = 300000,
    MAX_METADATA_BYTES = 65536,
    MAX_METADATA_KEYS = 256,
};

/* These stand for the default environment. Any other is the name of one. */
static const char *const plain_templates[] = { "code-interpreter-v1", "base", NULL };

/* Refused, unless they ask for nothing. */
static const char *const unsupported_fields[] = { "autoPause", "mcp",          "network",
                                                  "iam",       "volumeMounts", NULL };

static Reply refuse(Exchange *exchange, const Error *err)
{
    return exchange_refuse(exchange,
                           err->kind == ERROR_UNSUPPORTED ? MHD_HTTP_NOT_IMPLEMENTED
                                                          : exchange_status_of(err),
                           err->message);
}

static int read_count(const json_t *body, const char *name, uint64_t unit, uint64_t *amount,
                      Error *err)
{
    json_t *value = json_object_get(body, name);
    uint64_t count;

    if (json_is_absent(value))
        return 0;
    if (field_count(name, value, &count, err) < 0)
        return error_return(err);
    *amount = MIN(count, UINT32_MAX) * unit;
    return 0;
}

static int check_features(const json_t *body, Error *err)
{
    for (const char *const *name = unsupported_fields; *name; name++) {
        const json_t *value = json_object_get(body, *name);
        if (json_is_true(value) || json_object_size(value) || json_array_size(value))
            return error_set(err, ERROR_UNSUPPORTED, "Cloche does not support a sandbox's %s",
                             *name);
    }
    return 0;
}

static int check_metadata(json_t *metadata, Error *err)
{
    size_t bytes = 0;
    const char *key;
    json_t *value;

    json_object_foreach (metadata, key, value)
        bytes += json_is_string(value) ? strlen(key) + json_string_length(value) + 1
                                       : MAX_METADATA_BYTES + 1;
    if ((!json_is_absent(metadata) && !json_is_object(metadata)) || bytes > MAX_METADATA_BYTES ||
        json_object_size(metadata) > MAX_METADATA_KEYS)
        return field_refuse("metadata", "an object of up to 256 strings, of 64 KiB at most", err);
    return 0;
}

static int read_terms(const Exchange *exchange, json_t *body, const char *template,
                      SessionTerms *terms, Error *err)
{
    RunRequest *request = &terms->request;
    json_t *variables = json_object_get(body, "envVars");

    exchange_claim(exchange, request);
    terms->lifetime_ms = MIN(USUAL_TIMEOUT_MS, exchange->config->session_lifetime_ms);
    request->limits.sandbox.wall_ms = request->limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    if (!bytes_equal_any(bytes_of(template), plain_templates))
        request->environment = alloc_string(template);
    if (!json_is_false(json_object_get(body, "allow_internet_access")))
        runner_add_default_hosts(exchange->runner, request);

    if (check_features(body, err) < 0 ||
        check_metadata(json_object_get(body, "metadata"), err) < 0 ||
        read_count(body, "timeout", 1000, &terms->lifetime_ms, err) < 0 ||
        read_count(body, "memoryMB", MIB(1), &request->limits.sandbox.memory_bytes, err) < 0)
        return error_return(err);
    if (terms->lifetime_ms == 0 || terms->lifetime_ms > exchange->config->session_lifetime_ms)
        return error_set(err, ERROR_INVALID,
                         "timeout must be from 1 second to %s (the setting session-lifetime)",
                         quantity_format(exchange->config->session_lifetime_ms, UNIT_MS).text);
    return json_is_absent(variables) ? 0 : request_parse_field("env", variables, request, err);
}

static json_int_t megabytes_of(const json_t *session, const char *limit)
{
    return json_integer_value(json_object_get(json_object_get(session, "limits"), limit)) >> 20;
}

/* The id of its session takes the place of that of E2B's machine. */
json_t *e2b_describe_box(const Exchange *exchange, const Box *box, bool with_token)
{
    json_auto_t *session = boxes_describe_session(exchange, box);

    if (!session)
        return NULL;
    return json_pack(
        "{ss ss ss ss ss* ss sO sO sI sI sI so sn sn}", "sandboxID", box->id.text, "templateID",
        box->template, "clientID", box->session_id.text, "envdVersion", ENVD_VERSION,
        "envdAccessToken", with_token ? box->token.text : NULL, "state", "running", "startedAt",
        json_object_get(session, "created_at"), "endAt", json_object_get(session, "expires_at"),
        "cpuCount", (json_int_t)exchange->config->threads, "memoryMB",
        megabytes_of(session, "memory_bytes"), "diskSizeMB", megabytes_of(session, "disk_bytes"),
        "metadata", json_deep_copy(box->metadata), "pausedRetentionSeconds", "expiresAt");
}

static Reply send_description(Exchange *exchange, unsigned status, json_t *description)
{
    return description ? exchange_send_json(exchange, status, description)
                       : exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, "there is no such sandbox");
}

Reply e2b_create(Exchange *exchange)
{
    AUTO(session_terms_free) SessionTerms terms = session_terms_new();
    json_auto_t *session = NULL;
    json_auto_t *body = NULL;
    Error err;
    Id session_id;

    if (e2b_parse_body(exchange, &body, &err) < 0)
        return refuse(exchange, &err);

    const char *named = json_text_at(body, "templateID");
    const char *template = named ? named : plain_templates[0];
    if (read_terms(exchange, body, template, &terms, &err) < 0 ||
        exchange_check_open(exchange, &err) < 0 ||
        sessions_create(exchange->sessions, &terms, &session, &err) < 0)
        return refuse(exchange, &err);

    json_t *metadata = json_object_get(body, "metadata");
    id_parse(json_text_at(session, "session_id"), &session_id);
    LOCK_GUARD(&exchange->boxes->mutex);
    Box *box = boxes_add(exchange, &session_id, template,
                         json_is_object(metadata) ? json_deep_copy(metadata) : json_object());
    return send_description(exchange, MHD_HTTP_CREATED, e2b_describe_box(exchange, box, true));
}

/* The one in the path, if it is the caller's. */
static Box *find_own(const Exchange *exchange)
{
    Bytes rest = bytes_of(exchange->path);

    bytes_seek(&rest, "/sandboxes/");
    AUTO_FREE char *id = bytes_to_string(bytes_split(&rest, '/'));
    Box *box = boxes_find(exchange, id);
    return box && strcmp(box->owner.tenant, exchange->tenant) == 0 ? box : NULL;
}

static int find_session(const Exchange *exchange, Id *ret_id, Error *err)
{
    LOCK_GUARD(&exchange->boxes->mutex);
    const Box *box = find_own(exchange);

    if (!box)
        return error_set(err, ERROR_BAD_REFERENCE, "there is no such sandbox");
    *ret_id = box->session_id;
    return 0;
}

Reply e2b_describe(Exchange *exchange)
{
    LOCK_GUARD(&exchange->boxes->mutex);
    Box *box = find_own(exchange);

    if (box)
        boxes_renew(exchange, box);
    return send_description(exchange, MHD_HTTP_OK,
                            box ? e2b_describe_box(exchange, box, true) : NULL);
}

static int set_timeout(const Exchange *exchange, bool may_shorten, Error *err)
{
    uint64_t ms = may_shorten ? LIMIT_UNSET : 0;
    json_auto_t *body = NULL;
    Id session_id;

    if (e2b_parse_body(exchange, &body, err) < 0 ||
        read_count(body, "timeout", 1000, &ms, err) < 0 ||
        find_session(exchange, &session_id, err) < 0)
        return error_return(err);
    if (ms == LIMIT_UNSET)
        return field_refuse("timeout", "a number of seconds", err);
    return sessions_set_time_left(exchange->sessions, exchange->tenant, &session_id, ms,
                                  may_shorten, err);
}

Reply e2b_connect(Exchange *exchange)
{
    Error err;

    return set_timeout(exchange, false, &err) < 0 ? refuse(exchange, &err) : e2b_describe(exchange);
}

Reply e2b_set_timeout(Exchange *exchange)
{
    Error err;

    return set_timeout(exchange, true, &err) < 0 ? refuse(exchange, &err)
                                                 : exchange_send_nothing(exchange);
}

Reply e2b_kill(Exchange *exchange)
{
    Id session_id;
    Error err;

    if (find_session(exchange, &session_id, &err) < 0 ||
        sessions_delete(exchange->sessions, exchange->tenant, &session_id, &err) < 0)
        return refuse(exchange, &err);
    return exchange_send_nothing(exchange);
}
