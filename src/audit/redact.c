#include "audit/redact.h"

#include <string.h>

#include "audit/secret_search.h"
#include "base/alloc.h"

/* Only a session's replaced values can come to this. Beyond it, all text counts as secret. */
#define MAX_INDEXED_BYTES MIB(4)

static void add_secret(StrList *secrets, const char *value)
{
    if (value && strlen(value) >= MIN_SECRET_BYTES && !strlist_has(secrets, value))
        strlist_add(secrets, value);
}

void secrets_add(StrList *secrets, const StrList *env)
{
    for (size_t i = 0; i < env->count; i++)
        add_secret(secrets, strchr(env->items[i], '=') + 1);
}

StrList secrets_of(const StrList *env, const StrList *passed)
{
    StrList secrets = { 0 };

    secrets_add(&secrets, env);
    for (size_t i = 0; i < passed->count; i++)
        add_secret(&secrets, getenv(passed->items[i]));
    return secrets;
}

Redactor redactor_new(const StrList *secrets)
{
    Redactor redactor = { .values = secrets };
    size_t bytes = strlist_bytes(secrets);

    if (bytes && bytes <= MAX_INDEXED_BYTES)
        secret_search_prepare(secrets, &redactor.fragments);
    return redactor;
}

void redactor_free(Redactor *redactor)
{
    fragments_free(&redactor->fragments);
}

bool redactor_finds(const Redactor *redactor, Bytes text)
{
    return redactor->fragments.slots ? secret_search(&redactor->fragments, text, EXTENT_WHOLE, NULL)
                                     : redactor->values->count > 0;
}

/* All are marked before any is handed over, since one secret may overlap or contain another. */
static void split(const Redactor *redactor, Bytes text, Extent extent, PartHandler handle,
                  void *context)
{
    if (!redactor->fragments.slots) {
        handle(context, text, redactor->values->count && text.size);
        return;
    }

    AUTO_FREE char *marks = alloc_zeroed(text.size);
    secret_search(&redactor->fragments, text, extent, marks);
    for (size_t at = 0; at < text.size;) {
        const char *change = memchr(marks + at, !marks[at], text.size - at);
        size_t end = change ? (size_t)(change - marks) : text.size;

        handle(context, (Bytes){ text.data + at, end - at }, marks[at]);
        at = end;
    }
}

void redactor_split(const Redactor *redactor, Bytes text, PartHandler handle, void *context)
{
    split(redactor, text, EXTENT_ANY_PART, handle, context);
}

static void append_output(void *out, Bytes part, bool is_secret)
{
    buffer_append(out, is_secret ? bytes_of(SECRET_PLACEHOLDER) : part);
}

void redact_output(const Redactor *redactor, Bytes text, Buffer *out)
{
    buffer_reserve(out, 0);
    redactor_split(redactor, text, append_output, out);
}

typedef struct RequestText {
    const StrList *secrets;
    Buffer *out;
} RequestText;

static void append_request(void *context, Bytes part, bool is_secret)
{
    const RequestText *text = context;
    AUTO_FREE char *found = is_secret ? bytes_to_string(part) : NULL;

    if (found)
        part = bytes_of(strlen(found) == part.size && strlist_has(text->secrets, found)
                            ? SECRET_PLACEHOLDER
                            : SECRET_PART_PLACEHOLDER);
    buffer_append(text->out, part);
}

void redact_request(const Redactor *redactor, Bytes text, Buffer *out)
{
    buffer_reserve(out, 0);
    split(redactor, text, EXTENT_BEGINNING, append_request,
          &(RequestText){ redactor->values, out });
}

static json_t *redact_within(const Redactor *redactor, json_t *value,
                             void (*redact)(const Redactor *, Bytes, Buffer *))
{
    const char *key;
    json_t *member;

    if (json_is_string(value) && redactor->values->count) {
        AUTO(buffer_free) Buffer clean = { 0 };
        redact(redactor, json_to_bytes(value), &clean);

        json_auto_t *text = json_from_bytes(buffer_bytes(&clean));
        json_string_setn_nocheck(value, json_string_value(text), json_string_length(text));
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        redact_within(redactor, json_array_get(value, i), redact);
    json_object_foreach (value, key, member)
        redact_within(redactor, member, redact);
    return value;
}

json_t *redact_output_within(const Redactor *redactor, json_t *value)
{
    return redact_within(redactor, value, redact_output);
}

json_t *redact_request_within(const Redactor *redactor, json_t *value)
{
    return redact_within(redactor, value, redact_request);
}
