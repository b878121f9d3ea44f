#include "agent/follow_up.h"

#include <string.h>

#include "agent/read_overrides.h"
#include "agent/record.h"
#include "agent/user_reply.h"
#include "base/alloc.h"

static void inherit_text(char **own, const char *parents)
{
    if (!*own && parents)
        *own = alloc_string(parents);
}

static json_t *find_named(const json_t *entries, const char *name)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (bytes_equal(bytes_of(json_text_at(json_array_get(entries, i), "name")), name))
            return json_array_get(entries, i);
    return NULL;
}

static bool is_given_again(const RunRequest *run, const char *name, const Id *id)
{
    for (const Input *input = run->inputs; input && input < run->inputs + run->input_count; input++)
        if (strcmp(input->name, name) == 0)
            return input->kind == INPUT_STORED && strcmp(input->file_id.text, id->text) == 0;
    return false;
}

static bool keeps_input(const TaskRequest *request, const char *name, const Id *id)
{
    if (request->inherit == INHERIT_CONVERSATION)
        return is_given_again(&request->run, name, id);
    return !task_request_has_input(request, name) && !strlist_has(&request->drop_inputs, name);
}

static int inherit_input(Task *task, const json_t *entry, Error *err)
{
    RunRequest *run = &task->request.run;
    const char *name = json_text_at(entry, "name");
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_CLOSE int fd = -1;
    Id id;

    if (!name || !id_parse(bytes_of(json_text_at(entry, "file_id")).data, &id) ||
        !keeps_input(&task->request, name, &id))
        return 0;
    if (store_open_file(task->store, run->tenant, &id, &file, &fd, err) < 0)
        return err->kind == ERROR_NOT_FOUND
                   ? error_set(err, ERROR_NOT_FOUND,
                               "its input %s is no longer kept; give it again", name)
                   : error_wrap(err, "its input %s", name);

    if (!task_request_has_input(&task->request, name))
        *ARRAY_PUSH(run->inputs, run->input_count) =
            (Input){ .name = alloc_string(name), .kind = INPUT_STORED, .file_id = id };
    free(file.name);
    file.name = alloc_string(name);
    *ARRAY_PUSH(task->inputs.items, task->inputs.count) = file;
    file = (StoredFile){ 0 };
    return 0;
}

static int inherit_inputs(Task *task, const json_t *inputs, Error *err)
{
    const StrList *dropped = &task->request.drop_inputs;

    for (size_t i = 0; i < dropped->count; i++)
        if (!find_named(inputs, dropped->items[i]))
            return error_set(err, ERROR_INVALID, "it has no input %.200s to drop",
                             dropped->items[i]);
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (inherit_input(task, json_array_get(inputs, i), err) < 0)
            return error_return(err);
    return 0;
}

/* From here on, task->inputs has just the inherited files. */
static bool has_new_inputs(const Task *task)
{
    return task->request.run.input_count > task->inputs.count;
}

/* A reply goes on with the same job. If only words mend the data, the checks may not say much. */
static bool has_same_checks(const Task *task, const json_t *parent)
{
    const json_t *expect = json_object_get(parent, "expect");

    return task->parent_context.is_reply && !task->request.run.expect.json &&
           json_is_object(expect) && !json_is_true(json_object_get(parent, "expect_by_model")) &&
           (has_new_inputs(task) || !task->parent_context.asked ||
            json_array_size(json_object_get(expect, "queries")) ||
            json_is_object(json_object_get(expect, "verifier")));
}

static void drop_keys(json_t *entry, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_del(entry, *keys);
}

/*
 * How the user has a file read still holds for another question, and mostly for a new file of its
 * name. What was expected of it may not, and what the model guessed does not.
 */
static int inherit_expect(Task *task, const json_t *parent, Error *err)
{
    bool is_same = has_same_checks(task, parent);
    json_t *parents = json_object_get(parent, "expect");
    json_auto_t *entries = json_incref(json_object_get(parents, "inputs"));
    json_auto_t *own = is_same ? json_copy(parents) : overrides_copy_expect(task);

    if (is_same)
        json_object_del(own, "inputs");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        const char *name = bytes_of(json_text_at(entry, "name")).data;
        bool is_there = task_request_has_input(&task->request, name);
        const char *key;
        json_t *value;

        json_object_foreach (find_named(json_object_get(parent, "model_settings"), name), key,
                             value)
            if (strcmp(key, "name") != 0)
                json_object_del(entry, key);
        if (!is_same)
            drop_keys(entry, WORDS("columns", "not_empty", "min_rows"));
        if (!stored_files_find(&task->inputs, name))
            drop_keys(entry, WORDS("keep_lines", "skip_lines", "rename"));
        if (is_same ? !strlist_has(&task->request.drop_inputs, name)
                    : is_there && json_object_size(entry) > 1)
            json_object_update_missing(overrides_entry(own, name), entry);
    }
    return overrides_apply(task, own, err);
}

/* What the model may see was said of the old bytes, and does not hold for new ones. */
static int inherit_visibility(Task *task, const json_t *parent, Error *err)
{
    AUTO(permissions_free) Permissions earlier = { 0 };
    TaskRequest *request = &task->request;
    bool inherits_all = request->inherit == INHERIT_ALL;
    const json_t *documents = inherits_all ? json_object_get(parent, "documents") : NULL;
    json_t *permissions = json_object_get(parent, "permissions");
    Bytes samples = bytes_of(json_text_at(parent, "samples"));

    if (bytes_equal(samples, samples_names[SAMPLES_NONE]) &&
        (inherits_all ? request->samples != SAMPLES_FULL : !request->has_samples))
        request->samples = SAMPLES_NONE;
    if (bytes_equal(samples, samples_names[SAMPLES_FULL]) && inherits_all &&
        !request->has_samples && !has_new_inputs(task))
        request->samples = SAMPLES_FULL;
    if (request->has_samples && request->samples == SAMPLES_NONE &&
        !bytes_equal(samples, samples_names[SAMPLES_NONE]))
        return 0;

    for (size_t i = 0; i < json_array_size(documents); i++) {
        const char *name = json_string_value(json_array_get(documents, i));

        if (stored_files_find(&task->inputs, name) && !strlist_has(&request->documents, name))
            strlist_add(&request->documents, name);
    }
    if (permissions && field_each("permissions", permissions, permission_read, &earlier, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < earlier.count; i++) {
        Permission *permission = &earlier.items[i];

        if (permission->state == PERMISSION_ASKED) {
            permission->state = user_reply_to_permission(request->question);
            free(TAKE_PTR(task->parent_context.asked));
        }
        if (permission->state != PERMISSION_NOT_ASKED &&
            stored_files_find(&task->inputs, permission->file))
            permissions_add(&task->permissions, permission->file, permission->column,
                            permission->state);
    }
    return 0;
}

static int inherit_conversation(Task *task, const json_t *parent, Error *err)
{
    ParentContext *context = &task->parent_context;
    const json_t *rounds = json_object_get(parent, "rounds");
    const json_t *calls = json_object_get(parent, "model_calls");
    const json_t *settled = json_object_get(parent, "settled");

    if (field_list("earlier_questions", json_object_get(parent, "earlier_questions"),
                   &context->questions, err) < 0)
        return error_return(err);
    strlist_add(&context->questions, bytes_of(json_text_at(parent, "question")).data);
    inherit_text(&context->code,
                 json_text_at(json_array_get(rounds, json_array_size(rounds) - 1), "code"));
    inherit_text(&context->code, json_text_at(parent, "earlier_code"));
    inherit_text(&context->last_reply,
                 json_text_at(json_array_get(calls, json_array_size(calls) - 1), "reply"));
    for (size_t i = 0; i < json_array_size(settled); i++) {
        strlist_add(&context->settled,
                    bytes_of(json_text_at(json_array_get(settled, i), "asked")).data);
        strlist_add(&context->replies,
                    bytes_of(json_text_at(json_array_get(settled, i), "reply")).data);
    }
    context->is_reply =
        bytes_equal(bytes_of(json_text_at(parent, "status")), task_status_names[TASK_NEEDS_INPUT]);
    if (context->is_reply)
        inherit_text(&context->asked, json_text_at(parent, "answer"));
    return 0;
}

int follow_up_inherit(Task *task, const Id *parent_id, Error *err)
{
    TaskRequest *request = &task->request;
    json_auto_t *parent = NULL;

    if (task_record_read(task->store, request->run.tenant, parent_id, &parent, err) < 0)
        return error_return(err);
    if (!bytes_same(bytes_of(json_text_at(parent, "user")), bytes_of(request->run.user)))
        return error_set(err, ERROR_NOT_FOUND, "this user has no task with this id");
    if (bytes_equal(bytes_of(json_text_at(parent, "status")), task_status_names[TASK_RUNNING]))
        return error_set(err, ERROR_CONFLICT, "that task is still running");
    if (json_is_true(json_object_get(parent, "content_expired")))
        return error_set(err, ERROR_NOT_FOUND, "its question and code are no longer kept");

    if (inherit_conversation(task, parent, err) < 0 ||
        inherit_inputs(task, json_object_get(parent, "inputs"), err) < 0 ||
        inherit_visibility(task, parent, err) < 0)
        return error_return(err);
    if (request->inherit == INHERIT_CONVERSATION)
        return 0;
    inherit_text(&request->context, json_text_at(parent, "context"));
    inherit_text(&request->run.environment, json_text_at(parent, "environment"));
    return inherit_expect(task, parent, err);
}
