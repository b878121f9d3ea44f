/* /v1/runs. */
#include "api/routes.h"
#include "api/stream.h"
#include "base/alloc.h"
#include "run/record.h"
#include "run/request_json.h"
#include "run/result_json.h"

typedef struct StreamedRun {
    Runner *runner;
    RunRequest request;
    Run *run;
    Id id;
} StreamedRun;

static json_t *perform_streamed(void *job, EventStream *stream, int caller_fd)
{
    Attendant attendant = { { -1, caller_fd }, -1, stream_keep_output, stream, false };
    AUTO(result_free) RunResult result = { 0 };

    run_perform(((StreamedRun *)job)->run, &attendant, &result);
    return result_to_json(&result);
}

static void cancel_streamed(void *job)
{
    const StreamedRun *streamed = job;

    runner_cancel(streamed->runner, streamed->request.tenant, &streamed->id);
}

static void abandon_streamed(void *job)
{
    run_abandon(((StreamedRun *)job)->run);
}

static void free_streamed(void *job)
{
    request_free(&((StreamedRun *)job)->request);
    free(job);
}

static Reply answer_streamed(Exchange *exchange, RunRequest *request)
{
    static const Producer producer = { perform_streamed, cancel_streamed, abandon_streamed,
                                       free_streamed };
    StreamedRun *job = alloc_zeroed(sizeof(*job));
    Error err;

    *job = (StreamedRun){ .runner = exchange->runner, .request = *request };
    *request = request_new();
    buffer_free(&exchange->body);

    unsigned status = exchange_admit(exchange, &job->request, &job->run, &err);
    if (status != MHD_HTTP_OK) {
        free_streamed(job);
        return exchange_refuse(exchange, status, err.message);
    }
    job->id = *run_id(job->run);
    return stream_answer(exchange, &producer, job, json_pack("{ss}", "run_id", job->id.text));
}

Reply runs_create(Exchange *exchange)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    Error err;

    request.tenant = exchange->tenant;
    if (request_parse(buffer_bytes(&exchange->body), &request, &err) < 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, err.message);
    if (request.stream)
        return answer_streamed(exchange, &request);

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
