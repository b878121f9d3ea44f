/* Whom an MCP request is answered for, whichever transport brought it. */
#pragma once

#include "session/step.h"

typedef struct McpCaller {
    Runner *runner;
    Sessions *sessions;
    const RunConfig *config;
    const char *tenant;
    Id key_id;
    const StrList *roots; /* real paths of the folders that inputs may come from; NULL over HTTP */
    const char *version;  /* of the protocol, where a request does not name its own */
    int socket_fd;        /* whose hanging up cancels the request, or -1 */
    const char *closed;   /* why no code can be run any more, or NULL */
    Id *new_session_id;   /* receives that of a session which the call starts */

    /* Optional. Called when the call's arguments have been read, and it is about to wait. */
    void (*on_admitted)(void *context);
    void *context;
} McpCaller;
