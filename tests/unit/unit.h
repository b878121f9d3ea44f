/* What every unit test includes: cmocka, and assertions about Bytes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "base/cleanup.h"

#define UNUSED __attribute__((unused))
#define FFFD "\xEF\xBF\xBD"

/* A failure in a table is of little use without its row. */
#define assert_row(row, condition)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("row %zu: %s", (size_t)(row), #condition);                                    \
    } while (0)

static inline bool same_bytes(Bytes a, Bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Either may be NULL. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}
