/* /v1/runs: performs a run, and lists and reads the records. */
#include "api/routes.h"
#include "api/streamed_run.h"
#include "api/tool_run.h"
#include "api/v1/listing.h"
#include "audit/history.h"
#include "base/alloc.h"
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

static Reply send_tool_reply(HttpRequest *http, ToolRunReply *reply)
{
    if (reply->calls)
        return http_send_json(http, MHD_HTTP_OK,
                              tool_run_calls_to_json(&reply->run_id, TAKE_PTR(reply->calls)));
    return reply->result ? http_send_json(http, MHD_HTTP_OK, result_to_json(reply->result))
                         : http_send_nothing(http);
}

static Reply answer_with_tools(HttpRequest *http, RunRequest *request)
{
    AUTO(tool_run_reply_free) ToolRunReply reply = { 0 };
    Error err;

    if (tool_run_start(http, request, (ToolRunData){ 0 }, &reply, &err) < 0)
        return http_fail(http, &err);
    return send_tool_reply(http, &reply);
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
    if (request->tools.json.size)
        return answer_with_tools(http, request);

    if (http_run(http, request, &result, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, result_to_json(&result));
}

Reply runs_create(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();

    return runs_answer(http, &request);
}

static Reply refuse_results(HttpRequest *http)
{
    READING_RECORDS(http);
    AUTO(stored_run_free) StoredRun row = { 0 };
    Error err;

    if (store_find_run(runner_store(http->runner), http->tenant, &http->id, &row, &err) < 0)
        return http_refuse_lookup(http, &err);

    AUTO_FREE char *ended =
        row.outcome ? alloc_printf("the run has already ended, with the outcome %s", row.outcome)
                    : NULL;
    return http_refuse(http, MHD_HTTP_CONFLICT,
                       ended ? ended : "the run is not waiting for tool results");
}

Reply runs_take_tool_results(HttpRequest *http)
{
    AUTO(tool_run_reply_free) ToolRunReply reply = { 0 };
    json_auto_t *body = NULL;
    Error err;

    if (json_parse_request(buffer_bytes(&http->body), &body, &err) < 0)
        return http_fail(http, &err);

    ToolResults results = { http->tenant, NULL, http->id,
                            .results = json_object_get(body, "results") };
    if (!results.results || json_object_size(body) != 1)
        return http_refuse(http, MHD_HTTP_BAD_REQUEST,
                           "the request must have results, and no more");
    if (tool_run_continue(http, &results, &reply, &err) == 0)
        return send_tool_reply(http, &reply);
    return err.kind == ERROR_NOT_FOUND || err.kind == ERROR_CONFLICT ? refuse_results(http)
                                                                     : http_fail(http, &err);
}

Reply runs_list(HttpRequest *http)
{
    RunFilter filter = { 0 };
    const ListingFilter filters[] = {
        { "outcome", &filter.outcome },
        { "user", &filter.user },
        { "task_id", &filter.task_id },
    };
    json_t *page;
    Error err;

    READING_RECORDS(http);
    if (listing_read_arguments(http, filters, ARRAY_SIZE(filters), &filter.page, &err) < 0 ||
        history_list(runner_store(http->runner), &filter, &page, &err) < 0)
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
