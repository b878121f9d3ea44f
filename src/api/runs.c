/* /v1/runs. */
#include "api/routes.h"
#include "api/stream.h"
#include "run/record.h"
#include "run/request_json.h"
#include "run/result_json.h"

Reply runs_create(Exchange *exchange)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    Error err;

    request.tenant = exchange->tenant;
    if (request_parse(buffer_bytes(&exchange->body), &request, &err) < 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, err.message);
    if (request.stream)
        return stream_answer(exchange, &request);

    unsigned status = exchange_run(exchange, &request, &result, &err);
    if (status != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);
    return exchange_send_json(exchange, MHD_HTTP_OK, result_to_json(&result));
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
