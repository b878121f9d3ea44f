#include "model/security_event.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"

enum { MAX_EVENTS = 32 };

void event_add(EventList *list, EventKind kind, EventSource source, const char *format, ...)
{
    char raw[512];
    va_list args;

    if (list->count == MAX_EVENTS)
        return;
    va_start(args, format);
    vsnprintf(raw, sizeof(raw), format, args);
    va_end(args);

    AUTO_FREE char *detail = utf8_printable(utf8_complete(bytes_of(raw)));
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].detail, detail) == 0)
            return;
    *ARRAY_PUSH(list->items, list->count) = (Event){ kind, source, TAKE_PTR(detail) };
}

void event_list_free(EventList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].detail);
    free(list->items);
    *list = (EventList){ 0 };
}
