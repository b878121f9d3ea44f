/* /v1/tasks: has a model answer a question, and lists and reads the records. */
#include "agent/record.h"
#include "agent/task_history.h"
#include "api/routes.h"
#include "api/v1/listing.h"
#include "http/event_stream.h"

static void emit_step(void *stream, const Task *task, Step step)
{
    if (step == STEP_ASKING) {
        const Call *call = &task->calls[task->call_count - 1];
        event_stream_emit(stream, "asking",
                          json_pack("{ss so}", "purpose", call->purpose, "messages",
                                    messages_to_json(&call->messages)));
    } else if (step == STEP_LOOKED) {
        event_stream_emit(stream, "look", task_look_to_json(task, task->look_count - 1));
    } else if (step == STEP_EXPECTED) {
        event_stream_emit(stream, "expectations",
                          json_pack("{so so}", "expect", task_expect_to_json(task),
                                    "unverified_because",
                                    json_from_text_or_null(task->unverified)));
    } else {
        json_t *data = task_round_to_json(task, task->round_count - 1);
        json_object_set_new(data, "round", json_integer((json_int_t)task->round_count));
        event_stream_emit(stream, step == STEP_CODE ? "code" : "round", data);
    }
}

static json_t *perform(Task *task, int caller_fd, TaskListener listener)
{
    task_manager_perform(task, &(Cancel){ -1, caller_fd }, listener);
    return task_to_json(task);
}

static json_t *perform_streamed(void *task, EventStream *stream, int caller_fd)
{
    return perform(task, caller_fd, (TaskListener){ emit_step, stream });
}

static void cancel_streamed(void *job)
{
    const Task *task = job;

    task_manager_cancel(task->task_manager, task->queue_entry.tenant, &task->queue_entry.id);
}

static void abandon_streamed(void *task)
{
    task_manager_abandon(task);
}

static void free_streamed(void *task)
{
    task_free(task);
}

Reply tasks_create(HttpRequest *http)
{
    static const Producer producer = { perform_streamed, cancel_streamed, abandon_streamed,
                                       .free = free_streamed };
    AUTO(task_request_free) TaskRequest request = task_request_new();
    Task *task;
    Error err;

    http_set_caller(http, &request.run);
    if (task_request_parse(buffer_bytes(&http->body), &request, &err) < 0)
        return http_fail(http, &err);
    buffer_free(&http->body);
    if (http_check_open(http, &err) < 0 ||
        task_manager_admit(http->task_manager, &request, &task, &err) < 0)
        return http_fail(http, &err);
    body_claim_end_parsing(http->claim);
    if (task->request.run.stream)
        return event_stream_answer(http, &event_stream_sse, &producer, task,
                                   json_pack("{ss}", "task_id", task->queue_entry.id.text));

    AUTO_CLOSE int caller_fd = http_copy_socket(http);
    json_t *reply = perform(task, caller_fd, (TaskListener){ 0 });
    task_free(task);
    return http_send_json(http, MHD_HTTP_OK, reply);
}

Reply tasks_list(HttpRequest *http)
{
    TaskFilter filter = { 0 };
    const ListingFilter filters[] = {
        { "status", &filter.status },
        { "user", &filter.user },
        { "parent_task_id", &filter.parent_id },
    };
    json_t *page;
    Error err;

    READING_RECORDS(http);
    if (listing_read_arguments(http, filters, ARRAY_SIZE(filters), &filter.page, &err) < 0 ||
        task_history_list(runner_store(http->runner), &filter, &page, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, page);
}

Reply tasks_read(HttpRequest *http)
{
    READING_RECORDS(http);
    json_t *record;
    Error err;

    if (task_record_read(runner_store(http->runner), http->tenant, &http->id, &record, &err) < 0)
        return http_refuse_lookup(http, &err);
    return http_send_json(http, MHD_HTTP_OK, record);
}
