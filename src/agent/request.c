#include "agent/request.h"

#include <string.h>

#include "base/id.h"
#include "model/request_json.h"

enum {
    MAX_TEXT_BYTES = 65536,
    MAX_REPAIRS = 10,
    MAX_LOOKS = 100,
    MAX_DEADLINE_MS = 24 * 3600 * 1000,
};

const char *const samples_names[] = { "masked", "none", "full", NULL };

TaskRequest task_request_new(void)
{
    return (TaskRequest){
        .max_repairs = 2,
        .deadline_ms = 600000,
        .max_looks = 12,
        .run = request_new(),
    };
}

void task_request_free(TaskRequest *request)
{
    free(request->question);
    free(request->context);
    free(request->parent_id);
    strlist_free(&request->documents);
    strlist_free(&request->drop_inputs);
    request_free(&request->run);
    *request = task_request_new();
}

int task_request_set_samples(TaskRequest *request, const char *place, const char *name, Error *err)
{
    int choice = field_choose(place, samples_names, name, err);

    if (choice < 0)
        return choice;
    request->samples = (Samples)choice;
    request->has_samples = true;
    return 0;
}

bool task_request_has_input(const TaskRequest *request, const char *name)
{
    for (size_t i = 0; i < request->run.input_count; i++)
        if (strcmp(request->run.inputs[i].name, name) == 0)
            return true;
    return false;
}

static int read_samples(const char *place, json_t *value, void *request, Error *err)
{
    AUTO_FREE char *name = NULL;

    if (field_text(place, value, &name, err) < 0)
        return error_return(err);
    return task_request_set_samples(request, place, name, err);
}

static int read_inherit(const char *place, json_t *value, void *inherit, Error *err)
{
    return field_enum(place, value, WORDS("all", "conversation"), inherit, err);
}

int task_request_parse(Bytes text, TaskRequest *request, Error *err)
{
    static const Field fields[] = {
        { "question", field_text, offsetof(TaskRequest, question), true },
        { "context", field_text, offsetof(TaskRequest, context), false },
        { "parent_task_id", field_text, offsetof(TaskRequest, parent_id), false },
        { "inherit", read_inherit, offsetof(TaskRequest, inherit), false },
        { "max_repairs", field_count, offsetof(TaskRequest, max_repairs), false },
        { "deadline_ms", field_count, offsetof(TaskRequest, deadline_ms), false },
        { "max_looks", field_count, offsetof(TaskRequest, max_looks), false },
        { "samples", read_samples, 0, false },
        { "documents", field_list, offsetof(TaskRequest, documents), false },
        { "drop_inputs", field_list, offsetof(TaskRequest, drop_inputs), false },
        { "inputs", request_read_inputs, offsetof(TaskRequest, run), false },
        { "network", request_read_network, offsetof(TaskRequest, run), false },
        { "limits", request_read_limits, offsetof(TaskRequest, run.limits), false },
        { "expect", expect_read, offsetof(TaskRequest, run.expect), false },
        { "environment", field_text, offsetof(TaskRequest, run.environment), false },
        { "user", field_text, offsetof(TaskRequest, run.user), false },
        { "stream", field_switch, offsetof(TaskRequest, run.stream), false },
        { 0 },
    };
    json_auto_t *root = NULL;

    if (json_parse_request(text, &root, err) < 0)
        return error_return(err);
    return field_object("", root, fields, request, err);
}

int task_request_check(const TaskRequest *request, Error *err)
{
    Id parent;

    if (bytes_trim(bytes_of(request->question)).size == 0)
        return error_set(err, ERROR_INVALID, "question is empty");
    if (strlen(request->question) > MAX_TEXT_BYTES ||
        bytes_of(request->context).size > MAX_TEXT_BYTES)
        return error_set(err, ERROR_INVALID, "question and context may have 64 KiB each");
    if (request->max_repairs > MAX_REPAIRS)
        return error_set(err, ERROR_INVALID, "max_repairs must be at most %d", MAX_REPAIRS);
    if (request->max_looks > MAX_LOOKS)
        return error_set(err, ERROR_INVALID, "max_looks must be at most %d", MAX_LOOKS);
    if (request->deadline_ms == 0 || request->deadline_ms > MAX_DEADLINE_MS)
        return error_set(err, ERROR_INVALID, "deadline_ms must be from 1 to %d", MAX_DEADLINE_MS);
    if (request->drop_inputs.count && !bytes_of(request->parent_id).size)
        return error_set(err, ERROR_INVALID, "drop_inputs is for a follow-up, with parent_task_id");
    if (request->parent_id && *request->parent_id && !id_parse(request->parent_id, &parent))
        return error_set(err, ERROR_NOT_FOUND, "parent_task_id: there is no task with this id");
    return 0;
}
