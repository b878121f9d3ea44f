/* Runs a Python script of runtime/ in a user's sandbox, for what would be unsafe in the service. */
#pragma once

#include "api/compat/open_terminal/user_session.h"

typedef struct Script {
    const char *name;
    const char *const *arguments; /* NULL ends them */
    uint64_t timeout_ms;
    uint64_t max_bytes; /* of its stdout */
} Script;

/*
 * Its stdout becomes the request's `large_body`, and may be a sandbox's lie. A script refuses with
 * a line on stderr, and exits with 2 for a bad request or 3 for what is not there.
 */
int script_run(HttpRequest *http, const UserSession *session, const Script *script, Error *err);

/* A response with that output, or NULL. */
struct MHD_Response *script_response(HttpRequest *http);
