/* An owned list of strings that is also a valid argv or envp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"

/* All zeroes is empty. `items` is otherwise followed by a NULL. */
typedef struct StrList {
    char **items;
    size_t count;
} StrList;

void strlist_add(StrList *list, const char *text);
void strlist_adopt(StrList *list, char *text);
void strlist_extend(StrList *list, const StrList *more);
bool strlist_has(const StrList *list, const char *text);
void strlist_sort(StrList *list);
char *strlist_join(const StrList *list, const char *separator);
void strlist_free(StrList *list);

/* For an argv: the key and then the value, unless that is NULL; or the same for each value. */
void strlist_add_pair(StrList *list, const char *key, const char *value);
void strlist_add_pairs(StrList *list, const char *key, const StrList *values);

/* For lists of NAME=VALUE. Putting a name again replaces its value. */
void strlist_put_variable(StrList *list, const char *assignment);
const char *strlist_variable(const StrList *list, const char *name);

/* The wire form: the count in decimal and then each item, all ended by NUL. */
void strlist_pack(const StrList *list, Buffer *out);
bool strlist_unpack(Bytes *rest, StrList *list);

/* The sum of their lengths. */
size_t strlist_bytes(const StrList *list);
