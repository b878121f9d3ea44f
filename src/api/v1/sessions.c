/* /v1/sessions. A step is answered as any run is. */
#include "api/routes.h"

static Reply refuse(Exchange *exchange, const Error *err)
{
    return exchange_refuse(exchange, exchange_status_of(err), err->message);
}

Reply session_routes_create(Exchange *exchange)
{
    AUTO(session_terms_free) SessionTerms terms = session_terms_new();
    json_t *session;
    Error err;

    exchange_claim(exchange, &terms.request);
    if (session_terms_parse(buffer_bytes(&exchange->body), &terms, &err) < 0 ||
        exchange_check_open(exchange, &err) < 0 ||
        sessions_create(exchange->sessions, &terms, &session, &err) < 0)
        return refuse(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_CREATED, session);
}

Reply session_routes_list(Exchange *exchange)
{
    Error err;

    if (exchange_check_arguments(exchange, (const char *const[]){ NULL }, &err) < 0)
        return refuse(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_OK,
                              sessions_list(exchange->sessions, exchange->tenant));
}

static Reply describe(Exchange *exchange, json_t *(*to_json)(const Session *))
{
    json_t *body;
    Error err;

    if (sessions_describe(exchange->sessions, exchange->tenant, &exchange->id, to_json, &body,
                          &err) < 0)
        return refuse(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_OK, body);
}

Reply session_routes_read(Exchange *exchange)
{
    return describe(exchange, session_to_json);
}

Reply session_routes_list_files(Exchange *exchange)
{
    return describe(exchange, session_files_to_json);
}

Reply session_routes_step(Exchange *exchange)
{
    AUTO(request_free) RunRequest request = request_new_step(&exchange->id);

    return runs_answer(exchange, &request);
}

Reply session_routes_delete(Exchange *exchange)
{
    Error err;

    if (sessions_delete(exchange->sessions, exchange->tenant, &exchange->id, &err) < 0)
        return refuse(exchange, &err);
    return exchange_send_nothing(exchange);
}
