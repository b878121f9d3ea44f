/* Every route, and the handlers behind them. openapi.yaml describes the same. */
#pragma once

#include "api/access.h"
#include "api/exchange.h"

/* Each message of the Connect protocol has a byte of flags and four of length before it. */
enum { FRAME_BYTES = 5 };

typedef enum Body {
    BODY_NONE,
    BODY_JSON,
    BODY_FRAMED_JSON, /* after FRAME_BYTES of its protocol's own */
    BODY_BYTES,
    BODY_FILE,
} Body;

typedef struct Route {
    const char *method; /* "*" stands for any */
    const char *path;   /* "ID" stands for an id, "NAME" for any part, and "REST" for any more */
    Reply (*handle)(Exchange *exchange);
    Body body;
    Access access;
} Route;

typedef struct RouteTable {
    const Route *rows;
    size_t count;
    json_t *(*word_refusal)(unsigned status, const char *message);
} RouteTable;

/* The one that a request belongs to. */
const RouteTable *routes_choose(const Exchange *exchange, const char *path);

/* Gives the route and any id in the path, or else the status and the reason for a refusal. */
unsigned routes_find(const RouteTable *table, const char *method, const char *path,
                     const Route **ret_route, Id *ret_id, Error *err);

/* 429, unless its clients would not try again after that. */
unsigned routes_busy_status(const Route *route);

/* The methods that `path` has, for an Allow header, in a new string. */
char *routes_methods(const RouteTable *table, const char *path);

/* Fills a new request from the body, and sees it through. */
Reply runs_answer(Exchange *exchange, RunRequest *request);

Reply runs_create(Exchange *exchange);
Reply runs_list(Exchange *exchange);
Reply runs_read(Exchange *exchange);
Reply runs_cancel(Exchange *exchange);
Reply session_routes_create(Exchange *exchange);
Reply session_routes_list(Exchange *exchange);
Reply session_routes_read(Exchange *exchange);
Reply session_routes_list_files(Exchange *exchange);
Reply session_routes_step(Exchange *exchange);
Reply session_routes_delete(Exchange *exchange);
Reply tasks_create(Exchange *exchange);
Reply tasks_read(Exchange *exchange);
Reply tasks_cancel(Exchange *exchange);
Reply files_upload(Exchange *exchange);
Reply files_download(Exchange *exchange);
Reply files_delete(Exchange *exchange);
Reply files_inspect(Exchange *exchange);
Reply host_describe(Exchange *exchange);
Reply console_page(Exchange *exchange);
Reply console_asset(Exchange *exchange);
Reply mcp_post(Exchange *exchange);
Reply echo_execute(Exchange *exchange);
Reply flyto_execute(Exchange *exchange);
Reply flyto_list_modules(Exchange *exchange);
Reply flyto_describe_module(Exchange *exchange);
Reply dify_run(Exchange *exchange);
Reply dify_list_dependencies(Exchange *exchange);
Reply fusion_run_code(Exchange *exchange);
Reply fusion_ping(Exchange *exchange);
