/* One HTTP request, read whole and authorized, and the ways to answer it. */
#pragma once

#include <microhttpd.h>

#include "agent/task_manager.h"
#include "base/field.h"
#include "base/lock.h"
#include "http/body_budget.h"
#include "http/jwt.h"
#include "http/large_body.h"
#include "http/tool_exchange.h"
#include "mcp/active_calls.h"
#include "session/step.h"
#include "store/keys.h"

#define MAX_UPLOAD_BYTES GIB(1)

typedef struct Upload Upload;

/* What counts the replies, and renders /metrics. */
typedef struct Metrics {
    /* `tenant` is empty if the caller is not known. */
    void (*count_reply)(void *context, const char *tenant, unsigned status);

    /* In Prometheus's text format, in a new string: one tenant's, or with NULL the service's. */
    char *(*render)(void *context, const char *tenant, RunnerLoad load, uint64_t workers);
    void *context;
} Metrics;

/* How a protocol reports a failure. */
typedef struct ErrorFormat {
    unsigned (*status_of)(const Error *err);
    json_t *(*body_of)(unsigned status, const char *message);
} ErrorFormat;

typedef struct HttpRequest {
    struct MHD_Connection *connection;
    Runner *runner;
    Sessions *sessions;
    TaskManager *task_manager;
    McpCalls *calls;
    ToolExchanges *tool_exchanges;
    const RunConfig *config;
    Metrics metrics;
    const JwtKeys *jwt_keys;
    json_t *jwt_claims; /* if the caller has sent one */
    Key caller;
    const char *tenant; /* the caller's */
    const char *path;
    bool draining;
    Id id;              /* from the path, if the route has one */
    Id session_id;      /* if it is a call into an E2B sandbox */
    Id new_session_id;  /* that only the reply names, and which ends if that can't be sent */
    ErrorFormat errors; /* those of the route's protocol */
    StrList arguments;  /* what http_argument() has decoded */
    Buffer body;
    BodyClaim *claim;
    LargeBody large_body; /* in its place, for BODY_LARGE */
    Upload *upload;       /* in place of the body, if the route takes a file */
} HttpRequest;

/* MHD_NO closes the connection. */
typedef enum MHD_Result Reply;

/* Until the end of the enclosing block, no other request reads a record. */
#define READING_RECORDS(http) LOCK_GUARD(&(http)->claim->budget->record_mutex)

const char *http_header(const HttpRequest *http, const char *name);

/* An argument of the query, decoded. A NUL follows it, and it lasts as long as the request. */
Bytes http_argument(HttpRequest *http, const char *name);
bool http_has_argument(const HttpRequest *http, const char *name);

/* The part of the path that follows `mark`, or an empty id if that is none. */
Id http_id_after(const HttpRequest *http, const char *mark);

/* Refuses, with ERROR_INVALID, an argument that is not among `known`. */
int http_check_arguments(const HttpRequest *http, const char *const *known, Error *err);

/* Gives a run request the caller's tenant and key. */
void http_set_caller(const HttpRequest *http, RunRequest *request);

SessionRef http_session(const HttpRequest *http, const Id *id);

/* A descriptor of the caller's socket that outlasts the connection, or -1. */
int http_copy_socket(const HttpRequest *http);

/* Fails once the service takes no more work. */
int http_check_open(const HttpRequest *http, Error *err);

/* Reads the body of a request for work, which is refused likewise. */
int http_read_fields(const HttpRequest *http, const Field *fields, void *target, Error *err);

/* The status for each kind of failure. Whatever is not the caller's doing is a 503. */
unsigned http_status_of(const Error *err);

int http_admit(const HttpRequest *http, const RunRequest *request, Run **ret_run, Error *err);

/* The same for a run that has tools. tool_exchange_attach() must follow. */
int http_admit_with_tools(const HttpRequest *http, const RunRequest *request, Run **ret_run,
                          ToolExchange **ret_exchange, Error *err);

/* Admits a run and performs it. It is cancelled if the caller hangs up. */
int http_run(HttpRequest *http, const RunRequest *request, RunResult *result, Error *err);

/* Adds the default headers that it lacks. A response or a JSON body is taken over. */
Reply http_send(HttpRequest *http, unsigned status, struct MHD_Response *response,
                const char *media_type);
Reply http_send_json(HttpRequest *http, unsigned status, json_t *body);

/* With one more header, unless its value is NULL. */
Reply http_send_json_with(HttpRequest *http, unsigned status, json_t *body, const char *header,
                          const char *value);

/* So that a browser saves it, under that name. */
void http_mark_as_attachment(struct MHD_Response *response, const char *name);

Reply http_send_bytes(HttpRequest *http, unsigned status, Bytes body, const char *media_type);
Reply http_send_nothing(HttpRequest *http);

/* These answer in the format of the route's protocol. The first chooses the status by the kind. */
Reply http_fail(HttpRequest *http, const Error *err);
Reply http_refuse(HttpRequest *http, unsigned status, const char *message);

/* The body of a refusal. */
json_t *http_error(unsigned status, const char *message);

/* For a failed look-up: 404 if there is no such thing, else 500. */
Reply http_refuse_lookup(HttpRequest *http, const Error *err);
