/* One attempt to reach a host through the proxy, as its record has it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum Passage {
    PASSAGE_CONNECTED,
    PASSAGE_FAILED,
    PASSAGE_NOT_ALLOWED, /* from here on, refusals */
    PASSAGE_INNER_ADDRESS,
    PASSAGE_TOO_MUCH,
    PASSAGE_TOO_MANY,
    PASSAGE_COUNT,
} Passage;

typedef struct Connection {
    char host[256];
    char address[48]; /* empty if the name was not resolved */
    unsigned port;
    Passage passage;
    uint64_t sent_bytes;
    uint64_t received_bytes;
} Connection;

enum { MAX_CONNECTIONS = 2048 };

typedef struct ConnectionList {
    Connection *items;
    size_t count;
} ConnectionList;

/* "connected", "failed" or "refused". */
const char *passage_name(Passage passage);

/* Why it was refused, or NULL. */
const char *passage_reason(Passage passage);
