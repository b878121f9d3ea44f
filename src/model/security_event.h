/* Security events: what a run tried that it is not allowed to do. */
#pragma once

#include <stddef.h>

typedef enum EventKind {
    EVENT_NETWORK,
    EVENT_FILESYSTEM,
    EVENT_SYSCALL,
} EventKind;

typedef enum EventSource {
    SOURCE_KERNEL,
    SOURCE_PROXY,
    SOURCE_PROGRAM, /* its own report of why it failed */
} EventSource;

typedef struct Event {
    EventKind kind;
    EventSource source;
    char *detail; /* one printable line */
} Event;

typedef struct EventList {
    Event *items;
    size_t count;
} EventList;

/* A repeat is dropped, and so is everything after the first few dozen. */
void event_add(EventList *list, EventKind kind, EventSource source, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void event_list_free(EventList *list);
