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
void strlist_free(StrList *list);

/* For lists of NAME=VALUE. Putting a name again replaces its value. */
void strlist_put_variable(StrList *list, const char *assignment);
const char *strlist_variable(const StrList *list, const char *name);

/* The wire form: the count in decimal and then each item, all ended by NUL. */
void strlist_pack(const StrList *list, Buffer *out);
bool strlist_unpack(Bytes *rest, StrList *list);
