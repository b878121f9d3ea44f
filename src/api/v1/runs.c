/* /v1/runs. */

#include "api/routes.h"
#include "api/streamed_run.h"
#include "audit/history.h"
#include "model/request_json.h"
#include "model/result_json.h"

static json_t *render(Store *store, const RunResult *result)
{
    (void)store;
    return result_to_json(result);
}

static Reply answer_streamed(Exchange *exchange, RunRequest *request)
{
    StreamedRun *job;
    Error err;

    unsigned status = streamed_run_admit(exchange, request, &job, &err);
    if (status != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);
    return streamed_run_answer(exchange, job, &stream_server_sent_events, render,
                               json_pack("{ss}", "run_id", job->id.text));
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

    READING_RECORDS(exchange);
    if (status < 0 || history_list(runner_store(exchange->runner), &filter, &page, &err) < 0)
        return exchange_refuse(exchange, exchange_status_of(&err), err.message);
    return exchange_send_json(exchange, MHD_HTTP_OK, page);
}

Reply runs_read(Exchange *exchange)
{
    READING_RECORDS(exchange);
    json_t *record;
    Error err;

    if (history_read(runner_store(exchange->runner), exchange->tenant, &exchange->id, &record,
                     &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return exchange_send_json(exchange, MHD_HTTP_OK, record);
}
