/* /v1/runs. */
#include <string.h>

#include "api/routes.h"
#include "api/stream.h"
#include "base/alloc.h"
#include "run/history.h"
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

Reply runs_answer(Exchange *exchange, RunRequest *request)
{
    AUTO(result_free) RunResult result = { 0 };
    Error err;

    exchange_claim(exchange, request);
    if (request_parse(buffer_bytes(&exchange->body), request, &err) < 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, err.message);
    if (request->stream)
        return answer_streamed(exchange, request);

    unsigned status = exchange_run(exchange, request, &result, &err);
    if (status != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);
    return exchange_send_json(exchange, MHD_HTTP_OK, result_to_json(&result));
}

Reply runs_create(Exchange *exchange)
{
    AUTO(request_free) RunRequest request = request_new();

    return runs_answer(exchange, &request);
}

Reply runs_list(Exchange *exchange)
{
    const char *const *names = WORDS("outcome", "user", "task_id", "cursor", "limit");
    RunFilter filter = { .tenant = exchange->tenant, .limit = HISTORY_USUAL_PAGE };
    const char *limit = NULL;
    const char **places[] = { &filter.outcome, &filter.user, &filter.task_id, &filter.before_id,
                              &limit };
    AUTO(strlist_free) StrList values = { 0 };
    json_t *page;
    Error err;

    int status = exchange_check_arguments(exchange, names, &err);
    for (size_t i = 0; status == 0 && i < ARRAY_SIZE(places); i++) {
        AUTO(buffer_free) Buffer value = { 0 };
        if (!exchange_argument(exchange, names[i], &value))
            continue;
        status = request_check_label(names[i], buffer_bytes(&value), &err);
        strlist_adopt(&values, buffer_take(&value));
        *places[i] = values.items[values.count - 1];
    }
    if (limit && !quantity_parse(limit, UNIT_COUNT, &filter.limit))
        filter.limit = 0;
    if (status < 0 || history_list(runner_store(exchange->runner), &filter, &page, &err) < 0)
        return exchange_refuse(exchange, exchange_status_of(&err), err.message);
    return exchange_send_json(exchange, MHD_HTTP_OK, page);
}

Reply runs_read(Exchange *exchange)
{
    json_t *record;
    Error err;

    if (history_read(runner_store(exchange->runner), exchange->tenant, &exchange->id, &record,
                     &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_OK, record);
}

Reply runs_cancel(Exchange *exchange)
{
    AUTO(stored_run_free) StoredRun row = { 0 };
    Error err;

    if (runner_cancel(exchange->runner, exchange->tenant, &exchange->id))
        return exchange->caller.run_only
                   ? exchange_send_json(
                         exchange, MHD_HTTP_OK,
                         json_pack("{ss ss}", "run_id", exchange->id.text, "status", "finished"))
                   : runs_read(exchange);
    if (store_find_run(runner_store(exchange->runner), exchange->tenant, &exchange->id, &row,
                       &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return exchange_refuse(exchange, MHD_HTTP_CONFLICT,
                           row.outcome ? "the run has already ended"
                                       : "the run belongs to another Cloche process");
}
