#include "run/secrets.h"

#include <string.h>

#include "base/alloc.h"

static void add_secret(StrList *secrets, const char *value)
{
    if (value && strlen(value) >= MIN_SECRET_BYTES)
        strlist_add(secrets, value);
}

StrList secrets_of(const StrList *env, const StrList *passed)
{
    StrList secrets = { 0 };

    for (size_t i = 0; i < env->count; i++)
        add_secret(&secrets, strchr(env->items[i], '=') + 1);
    for (size_t i = 0; i < passed->count; i++)
        add_secret(&secrets, getenv(passed->items[i]));
    return secrets;
}

/* All are marked before any is replaced, since one secret may overlap or contain another. */
void secrets_remove(const StrList *secrets, Bytes text, Buffer *out)
{
    AUTO_FREE char *marks = alloc_zeroed(text.size);

    for (size_t i = 0; i < secrets->count; i++) {
        size_t size = strlen(secrets->items[i]);
        for (Bytes rest = text; bytes_seek(&rest, secrets->items[i]);)
            memset(marks + (text.size - rest.size - size), 1, size);
    }

    buffer_reserve(out, 0);
    for (size_t at = 0; at < text.size;) {
        const char *change = memchr(marks + at, !marks[at], text.size - at);
        size_t end = change ? (size_t)(change - marks) : text.size;

        buffer_append(out,
                      marks[at] ? bytes_of(SECRET_STAND_IN) : (Bytes){ text.data + at, end - at });
        at = end;
    }
}
