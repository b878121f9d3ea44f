/* /v1/runs: performs a run, and lists and reads the records. */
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

static Reply answer_streamed(HttpRequest *http, RunRequest *request)
{
    StreamedRun *job;
    Error err;

    if (streamed_run_admit(http, request, &job, &err) < 0)
        return http_fail(http, &err);
    return streamed_run_answer(http, job, &event_stream_sse, render,
                               json_pack("{ss}", "run_id", job->id.text));
}

Reply runs_answer(HttpRequest *http, RunRequest *request)
{
    AUTO(result_free) RunResult result = { 0 };
    Error err;

    http_set_caller(http, request);
    if (request_parse(buffer_bytes(&http->body), request, &err) < 0)
        return http_fail(http, &err);
    if (request->stream)
        return answer_streamed(http, request);

    if (http_run(http, request, &result, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, result_to_json(&result));
}

Reply runs_create(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();

    return runs_answer(http, &request);
}

Reply runs_list(HttpRequest *http)
{
    const char *const *names = WORDS("outcome", "user", "task_id", "cursor", "limit");
    RunFilter filter = { .tenant = http->tenant, .limit = HISTORY_DEFAULT_PAGE };
    const char *limit = NULL;
    const char **places[] = { &filter.outcome, &filter.user, &filter.task_id, &filter.before_id,
                              &limit };
    json_t *page;
    Error err;

    int status = http_check_arguments(http, names, &err);
    for (size_t i = 0; status == 0 && i < ARRAY_SIZE(places); i++) {
        Bytes value = http_argument(http, names[i]);
        status = request_check_label(names[i], value, &err);
        *places[i] = http_has_argument(http, names[i]) ? value.data : NULL;
    }
    if (limit && !quantity_parse(limit, UNIT_COUNT, &filter.limit))
        filter.limit = 0;

    READING_RECORDS(http);
    if (status < 0 || history_list(runner_store(http->runner), &filter, &page, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, page);
}

Reply runs_read(HttpRequest *http)
{
    READING_RECORDS(http);
    json_t *record;
    Error err;

    if (history_read(runner_store(http->runner), http->tenant, &http->id, &record, &err) < 0)
        return http_refuse_lookup(http, &err);
    return http_send_json(http, MHD_HTTP_OK, record);
}
