/* /v1/sessions. A step is answered as any run is. */
#include "api/routes.h"

Reply session_routes_create(HttpRequest *http)
{
    AUTO(session_options_free) SessionOptions options = session_options_new();
    json_t *session;
    Error err;

    http_set_caller(http, &options.request);
    if (session_options_parse(buffer_bytes(&http->body), &options, &err) < 0 ||
        http_check_open(http, &err) < 0 ||
        sessions_create(http->sessions, &options, &session, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_CREATED, session);
}

Reply session_routes_list(HttpRequest *http)
{
    Error err;

    if (http_check_arguments(http, (const char *const[]){ NULL }, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, sessions_list(http->sessions, http->tenant));
}

static Reply describe(HttpRequest *http, json_t *(*to_json)(const Session *))
{
    json_t *body;
    Error err;

    if (sessions_describe(http->sessions, http->tenant, &http->id, to_json, &body, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, body);
}

Reply session_routes_read(HttpRequest *http)
{
    return describe(http, session_to_json);
}

Reply session_routes_list_files(HttpRequest *http)
{
    return describe(http, session_files_to_json);
}

Reply session_routes_step(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new_step(&http->id);

    return runs_answer(http, &request);
}

Reply session_routes_delete(HttpRequest *http)
{
    Error err;

    if (sessions_delete(http->sessions, http->tenant, &http->id, &err) < 0)
        return http_fail(http, &err);
    return http_send_nothing(http);
}
