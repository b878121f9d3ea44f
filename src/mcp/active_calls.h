/*
 * The requests that are being answered, so that a client's notification can cancel one. Each has a
 * socket whose hanging up its run watches for, and cancelling shuts that socket.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "mcp/message.h"

typedef struct McpCall {
    const char *client; /* the scope within which its id is unique */
    const json_t *id;
    int socket_fd;
    bool is_cancelled;
    LIST_ENTRY(McpCall) link;
} McpCall;

/* All zeroes, with the mutex initialized, has none. */
typedef struct McpCalls {
    pthread_mutex_t mutex;
    LIST_HEAD(, McpCall) list;
} McpCalls;

/* The call stays where it is, and its fields as they are, until it is removed. */
void mcp_calls_add(McpCalls *calls, McpCall *call);
void mcp_calls_remove(McpCalls *calls, McpCall *call);

/* Acts on a notification if it cancels a request of that client's, and ignores any other. */
void mcp_calls_notify(McpCalls *calls, const char *client, const McpMessage *notification);

void mcp_calls_cancel_all(McpCalls *calls);
