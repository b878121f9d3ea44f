/* What a route is, and how a request finds its own in a table of them. */
#pragma once

#include "http/auth.h"
#include "http/request.h"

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
    Reply (*handle)(HttpRequest *http);
    Body body;
    Auth access;
} Route;

typedef struct RouteTable {
    const Route *rows;
    size_t count;
    json_t *(*word_refusal)(unsigned status, const char *message);
} RouteTable;

/* Gives the route and any id in the path, or else the status and the reason for a refusal. */
unsigned router_find(const RouteTable *table, const char *method, const char *path,
                     const Route **ret_route, Id *ret_id, Error *err);

/* The methods that `path` has, for an Allow header, in a new string. */
char *router_methods(const RouteTable *table, const char *path);
