/* Whom an MCP request is answered for, whichever transport brought it. */
#pragma once

#include "agent/task_manager.h"
#include "session/step.h"

/* Of one stream, file or process's output. */
#define MCP_EXCERPT_BYTES KIB(16)

typedef struct McpCaller {
    Runner *runner;
    Sessions *sessions;
    TaskManager *task_manager;
    const RunConfig *config;
    const char *tenant;
    Id key_id;
    const StrList *roots; /* real paths of the folders that inputs may come from; NULL over HTTP */
    int socket_fd;        /* whose hanging up cancels the request, or -1 */
    const char *closed;   /* why no code can be run any more, or NULL */
    Id *new_session_id;   /* receives that of a session which the call starts */

    /* Optional. Called when the call's arguments have been read, and it is about to wait. */
    void (*on_admitted)(void *context);
    void *context;
} McpCaller;

/* For a call whose reply is not sent: ends the session that it started, of which no one knows. */
void mcp_abandon_call(const McpCaller *caller);

/* A request as every call begins it. */
RunRequest mcp_new_request(const McpCaller *caller);

/* An id, or "new". A new one takes the language and environment of `request`, unless that is NULL.
 */
int mcp_choose_session(const McpCaller *caller, const char *session, const RunRequest *request,
                       Id *ret_id, Error *err);

/* For when a call has read its arguments and chosen its session, and is about to wait. */
void mcp_note_admission(const McpCaller *caller);
