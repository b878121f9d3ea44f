/* What the extension of a table file says of it. */
#pragma once

#include <stdbool.h>

enum {
    EXTENSION_TABLE = 1 << 0,
    EXTENSION_CONTAINER = 1 << 1, /* often only passed on, so read only when a table is asked for */
    EXTENSION_PACKED = 1 << 2,    /* many times as large once it is read */
    EXTENSION_WORKBOOK = 1 << 3,  /* a zip file, and never text */
    EXTENSION_DELIMITED = 1 << 4, /* even if it begins as JSON does */
    EXTENSION_JSON_LINES = 1 << 5,
};

/* Whether it has any of these traits, in either case. `extension` may be NULL. */
bool extension_is(const char *extension, unsigned traits);
