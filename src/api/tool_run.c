#include "api/tool_run.h"

#include <sys/eventfd.h>

#include "base/alloc.h"

typedef struct ToolRun {
    ToolExchange *exchange; /* the thread's reference */
    RunRequest request;
    ToolRunData data;
    Run *run;
    Id id;

    /* The thread posts calls or the end, and the request that is being answered takes them. */
    int posted_fd;
    pthread_mutex_t mutex;
    json_t *calls;
    bool has_ended;
    RunResult result;
    bool has_started;
} ToolRun;

static void release(void *context)
{
    AUTO_FREE ToolRun *job = context;

    if (job->data.free)
        job->data.free(job->data.data);
    request_free(&job->request);
    result_free(&job->result);
    json_decref(job->calls);
    fd_close(&job->posted_fd);
}

/* NULL is the end. Calls that nobody has taken by then are of no use. */
static void post(void *context, json_t *calls)
{
    ToolRun *job = context;
    LOCK_GUARD(&job->mutex);

    json_decref(job->calls);
    job->calls = calls;
    job->has_ended = !calls;
    eventfd_write(job->posted_fd, 1);
}

static void *perform(void *context)
{
    ToolRun *job = context;
    AUTO(tool_exchange_unref) ToolExchange *exchange = job->exchange;

    job->has_started =
        run_perform(job->run, &(ExecIO){ .cancel = *CANCEL_NEVER, .stdin_fd = -1 }, &job->result);
    post(job, NULL);
    return NULL;
}

/* Returns whether there was anything. The end stays for all to see. */
static bool take(ToolRun *job, ToolRunReply *reply)
{
    LOCK_GUARD(&job->mutex);

    reply->calls = TAKE_PTR(job->calls);
    reply->result = job->has_ended ? &job->result : NULL;
    if (reply->calls)
        eventfd_read(job->posted_fd, &(eventfd_t){ 0 });
    return reply->calls || reply->result;
}

static int await_reply(const HttpRequest *http, ToolRun *job, ToolRunReply *reply, Error *err)
{
    AUTO_CLOSE int caller_fd = http_copy_socket(http);

    reply->run_id = job->id;
    reply->data = job->data.data;
    reply->request = &job->request;
    while (!take(job, reply)) {
        if (cancel_wait(&(Cancel){ -1, caller_fd }, job->posted_fd, -1) == 0)
            continue;
        runner_cancel(http->runner, job->request.tenant, &job->id);
        fd_close(&caller_fd);
    }
    if (reply->result && !job->has_started)
        return error_set(err, ERROR_FAILED, "%s", job->result.message);
    return 0;
}

static int admit(HttpRequest *http, ToolRun *job, Error *err)
{
    if (job->posted_fd < 0)
        return error_errno(err, "make a descriptor");
    buffer_free(&http->body);
    if (http_admit_with_tools(http, &job->request, &job->run, &job->exchange, err) < 0)
        return error_return(err);
    job->id = *run_id(job->run);
    return 0;
}

int tool_run_start(HttpRequest *http, RunRequest *request, ToolRunData data, ToolRunReply *reply,
                   Error *err)
{
    ToolRun *job = alloc_zeroed(sizeof(*job));
    pthread_t thread;

    *job = (ToolRun){ .request = *request,
                      .data = data,
                      .posted_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                      .mutex = PTHREAD_MUTEX_INITIALIZER };
    *request = request_new();
    if (admit(http, job, err) < 0) {
        release(job);
        return error_return(err);
    }
    tool_exchange_attach(job->exchange, job->run, (ToolListener){ post, release, job, data.realm });
    tool_exchange_ref(reply->exchange = job->exchange);
    if (pthread_create(&thread, NULL, perform, job) != 0) {
        run_abandon(job->run);
        tool_exchange_unref(&job->exchange);
        return error_set(err, ERROR_FAILED, "no thread can be started");
    }
    pthread_detach(thread);
    return await_reply(http, job, reply, err);
}

int tool_run_continue(HttpRequest *http, const ToolResults *results, ToolRunReply *reply,
                      Error *err)
{
    if (tool_exchanges_submit(http->tool_exchanges, results, &reply->exchange, err) < 0)
        return error_return(err);
    body_claim_end_parsing(http->claim);

    const ToolListener *listener = tool_exchange_listener(reply->exchange);
    return listener->on_calls == post ? await_reply(http, listener->context, reply, err) : 0;
}

void tool_run_reply_free(ToolRunReply *reply)
{
    json_decref(reply->calls);
    tool_exchange_unref(&reply->exchange);
}

json_t *tool_run_calls_to_json(const Id *run_id, json_t *calls)
{
    return json_pack("{ss ss ss so}", "run_id", run_id->text, "outcome", "tool_calls", "next",
                     "call_tools", "tool_calls", calls);
}
