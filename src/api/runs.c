/* /v1/runs. */
#include "api/routes.h"
#include "api/stream.h"
#include "run/record.h"
#include "run/request_json.h"
#include "run/result_json.h"

static unsigned status_of_refusal(const Error *err)
{
    if (err->code == EINVAL)
        return MHD_HTTP_BAD_REQUEST;
    return err->code == EAGAIN ? MHD_HTTP_TOO_MANY_REQUESTS : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static Reply run_and_answer(Exchange *exchange, RunRequest *request, Error *err)
{
    AUTO(result_free) RunResult result = { 0 };
    Run *run;

    if (runner_admit(exchange->runner, request, &run, err) < 0)
        return exchange_refuse(exchange, status_of_refusal(err), err->message);

    AUTO_CLOSE int caller_fd = exchange_copy_socket(exchange);
    Attendant attendant = { .cancel = { -1, caller_fd }, .stdin_fd = -1 };
    if (!run_perform(run, &attendant, &result))
        return exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, result.message);
    return exchange_send_json(exchange, MHD_HTTP_OK, result_to_json(&result));
}

Reply runs_create(Exchange *exchange)
{
    AUTO(request_free) RunRequest request = request_new();
    struct MHD_Response *events;
    Error err;

    if (exchange->draining)
        return exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                               "the service is shutting down");

    request.tenant = exchange->tenant;
    if (request_parse(buffer_bytes(&exchange->body), &request, &err) < 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, err.message);
    buffer_free(&exchange->body);

    if (!request.stream)
        return run_and_answer(exchange, &request, &err);
    if (stream_start(exchange, &request, &events, &err) < 0)
        return exchange_refuse(exchange, status_of_refusal(&err), err.message);
    return exchange_send(exchange, MHD_HTTP_OK, events, "text/event-stream");
}

Reply runs_read(Exchange *exchange)
{
    json_t *record;
    Error err;

    if (record_read(runner_store(exchange->runner), exchange->tenant, &exchange->id, &record,
                    &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_OK, record);
}

Reply runs_cancel(Exchange *exchange)
{
    AUTO(stored_run_free) StoredRun row = { 0 };
    Error err;

    if (runner_cancel(exchange->runner, exchange->tenant, &exchange->id))
        return runs_read(exchange);
    if (store_find_run(runner_store(exchange->runner), exchange->tenant, &exchange->id, &row,
                       &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return exchange_refuse(exchange, MHD_HTTP_CONFLICT,
                           row.outcome ? "the run has already ended"
                                       : "the run belongs to another Cloche process");
}
