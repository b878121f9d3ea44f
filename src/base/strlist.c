#include "base/strlist.h"

#include <string.h>

#include "base/alloc.h"

void strlist_adopt(StrList *list, char *text)
{
    if (!list->items)
        list->items = alloc_grow(NULL, 0, sizeof(char *));
    list->items = alloc_grow(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = text;
}

void strlist_add(StrList *list, const char *text)
{
    strlist_adopt(list, alloc_string(text));
}

void strlist_extend(StrList *list, const StrList *more)
{
    for (size_t i = 0; i < more->count; i++)
        strlist_add(list, more->items[i]);
}

void strlist_add_pair(StrList *list, const char *key, const char *value)
{
    if (value) {
        strlist_add(list, key);
        strlist_add(list, value);
    }
}

void strlist_add_pairs(StrList *list, const char *key, const StrList *values)
{
    for (size_t i = 0; i < values->count; i++)
        strlist_add_pair(list, key, values->items[i]);
}

bool strlist_has(const StrList *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(StrList *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare_items);
}

char *strlist_join(const StrList *list, const char *separator)
{
    Buffer text = { 0 };

    for (size_t i = 0; i < list->count; i++) {
        buffer_append(&text, bytes_of(i ? separator : ""));
        buffer_append(&text, bytes_of(list->items[i]));
    }
    return buffer_take(&text);
}

void strlist_free(StrList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StrList){ 0 };
}

static char **find_variable(const StrList *list, const char *name, size_t length)
{
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i], name, length) == 0 && list->items[i][length] == '=')
            return &list->items[i];
    return NULL;
}

void strlist_put_variable(StrList *list, const char *assignment)
{
    char **slot = find_variable(list, assignment, strcspn(assignment, "="));

    if (!slot) {
        strlist_add(list, assignment);
        return;
    }
    free(*slot);
    *slot = alloc_string(assignment);
}

const char *strlist_variable(const StrList *list, const char *name)
{
    char **slot = find_variable(list, name, strlen(name));

    return slot ? *slot + strlen(name) + 1 : NULL;
}

void strlist_pack(const StrList *list, Buffer *out)
{
    buffer_printf(out, "%zu%c", list->count, '\0');
    for (size_t i = 0; i < list->count; i++)
        buffer_append(out, (Bytes){ list->items[i], strlen(list->items[i]) + 1 });
}

bool strlist_unpack(Bytes *rest, StrList *list)
{
    if (rest->size == 0 || rest->data[rest->size - 1] != '\0')
        return false;

    char *end;
    unsigned long count = strtoul(bytes_split(rest, '\0').data, &end, 10);
    if (*end != '\0')
        return false;
    for (; count > 0 && rest->size > 0; count--)
        strlist_add(list, bytes_split(rest, '\0').data);
    return count == 0;
}

size_t strlist_bytes(const StrList *list)
{
    size_t bytes = 0;

    for (size_t i = 0; i < list->count; i++)
        bytes += strlen(list->items[i]);
    return bytes;
}
