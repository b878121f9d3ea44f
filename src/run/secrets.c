#include "run/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

enum { TELLING_BYTES = 12 };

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

/* A message may have been cut in the middle of a secret, so a long beginning of one counts too. */
static void mark(const char *secret, Bytes text, char *marks)
{
    AUTO_FREE char *beginning = alloc_substring(secret, TELLING_BYTES);

    for (Bytes rest = text; bytes_seek(&rest, beginning);) {
        size_t size = strlen(beginning);
        for (; secret[size] && rest.size && rest.data[0] == secret[size]; size++)
            rest = bytes_skip(rest, 1);
        memset(marks + (text.size - rest.size - size), 1, size);
    }
}

/* All are marked before any is replaced, since one secret may overlap or contain another. */
void secrets_remove(const StrList *secrets, Bytes text, Buffer *out)
{
    AUTO_FREE char *marks = alloc_zeroed(text.size);

    for (size_t i = 0; i < secrets->count; i++)
        mark(secrets->items[i], text, marks);

    buffer_reserve(out, 0);
    for (size_t at = 0; at < text.size;) {
        const char *change = memchr(marks + at, !marks[at], text.size - at);
        size_t end = change ? (size_t)(change - marks) : text.size;

        buffer_append(out,
                      marks[at] ? bytes_of(SECRET_STAND_IN) : (Bytes){ text.data + at, end - at });
        at = end;
    }
}

bool secrets_survive_escaping(const StrList *secrets)
{
    for (size_t i = 0; i < secrets->count; i++)
        for (const char *c = secrets->items[i]; *c; c++)
            if (!isalnum((unsigned char)*c) && !strchr("-_.,:+=@", *c))
                return false;
    return true;
}

json_t *secrets_remove_within(const StrList *secrets, json_t *value)
{
    const char *key;
    json_t *member;

    if (json_is_string(value) && secrets->count) {
        AUTO(buffer_free) Buffer clean = { 0 };
        secrets_remove(secrets, json_to_bytes(value), &clean);

        json_auto_t *text = json_from_bytes(buffer_bytes(&clean));
        json_string_setn_nocheck(value, json_string_value(text), json_string_length(text));
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        secrets_remove_within(secrets, json_array_get(value, i));
    json_object_foreach (value, key, member)
        secrets_remove_within(secrets, member);
    return value;
}
