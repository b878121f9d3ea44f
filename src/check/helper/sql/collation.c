#include "check/helper/sql/collation.h"

#include <string.h>

static int compare_bytes(int a_size, const void *a, int b_size, const void *b)
{
    return bytes_compare((Bytes){ a, (size_t)a_size }, (Bytes){ b, (size_t)b_size });
}

static int compare_reversed(void *dialect, int a_size, const void *a, int b_size, const void *b)
{
    (void)dialect;
    return compare_bytes(b_size, b, a_size, a);
}

static bool read_timestamp(int size, const char *text, DateText *ret_utc)
{
    WrittenDate date;

    if (size <= (int)strlen("2025-03-04 21:30:00") || text[4] != '-' ||
        !date_scan((Bytes){ text, (size_t)size }, ENGLISH, &date) || !date.zone.size)
        return false;
    date = date_in_utc(date);
    date.zone.size = 0;
    *ret_utc = date_format(&date, ORDER_YMD, true);
    return true;
}

static int compare_timestamps(void *dialect, int a_size, const void *a, int b_size, const void *b)
{
    DateText first;
    DateText second;

    (void)dialect;
    if (read_timestamp(a_size, a, &first) && read_timestamp(b_size, b, &second))
        return strcmp(first.text, second.text);
    return compare_bytes(a_size, a, b_size, b);
}

/* It takes the place of a column's own order, so it has to do for the other two. */
static int compare_blank_last(void *dialect, int a_size, const void *a, int b_size, const void *b)
{
    if (!a_size || !b_size)
        return !a_size - !b_size;
    return (((Dialect *)dialect)->is_reversed ? compare_reversed
                                              : compare_timestamps)(dialect, a_size, a, b_size, b);
}

int collation_register(sqlite3 *connection, Dialect *dialect)
{
    static const struct {
        const char *name;
        int (*compare)(void *, int, const void *, int, const void *);
    } collations[] = {
        { "blank_last", compare_blank_last },
        { "moments", compare_timestamps },
        { "reversed", compare_reversed },
    };
    int code = SQLITE_OK;

    for (size_t i = 0; code == SQLITE_OK && i < ARRAY_SIZE(collations); i++)
        code = sqlite3_create_collation(connection, collations[i].name, SQLITE_UTF8, dialect,
                                        collations[i].compare);
    return code;
}
