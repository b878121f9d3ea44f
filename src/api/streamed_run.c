#include "api/streamed_run.h"

#include "api/tool_run.h"
#include "base/alloc.h"

static void emit_calls(void *context, json_t *calls)
{
    const StreamedRun *job = context;

    event_stream_emit(job->stream, "tool_calls", tool_run_calls_to_json(&job->id, calls));
}

static json_t *perform(void *context, EventStream *stream, int caller_fd)
{
    ExecIO io = { { -1, caller_fd }, -1, event_stream_add_output, .context = stream };
    AUTO(result_free) RunResult result = { 0 };
    StreamedRun *job = context;

    job->stream = stream;
    if (job->tool_exchange)
        tool_exchange_attach(job->tool_exchange, job->run,
                             (ToolListener){ emit_calls, .context = job });
    if (job->joins_lines)
        event_stream_join_lines(stream);
    run_perform(job->run, &io, &result);
    return job->render(runner_store(job->runner), &result);
}

static void cancel(void *context)
{
    const StreamedRun *job = context;

    runner_cancel(job->runner, job->request.tenant, &job->id);
}

static void abandon(void *job)
{
    run_abandon(((StreamedRun *)job)->run);
}

static void release(void *job)
{
    tool_exchange_unref(&((StreamedRun *)job)->tool_exchange);
    request_free(&((StreamedRun *)job)->request);
    free(job);
}

int streamed_run_admit(HttpRequest *http, RunRequest *request, StreamedRun **ret_job, Error *err)
{
    StreamedRun *job = alloc_zeroed(sizeof(*job));

    *job = (StreamedRun){ .runner = http->runner, .request = *request };
    *request = request_new();
    buffer_free(&http->body);

    if ((job->request.tools.json.size
             ? http_admit_with_tools(http, &job->request, &job->run, &job->tool_exchange, err)
             : http_admit(http, &job->request, &job->run, err)) < 0) {
        release(job);
        return error_return(err);
    }
    job->id = *run_id(job->run);
    job->step = run_spec(job->run)->step;
    *ret_job = job;
    return 0;
}

Reply streamed_run_answer(HttpRequest *http, StreamedRun *job, const Framing *framing,
                          Renderer render, json_t *start)
{
    static const Producer producer = { perform, cancel, abandon, .free = release };

    job->render = render;
    return event_stream_answer(http, framing, &producer, job, start);
}
