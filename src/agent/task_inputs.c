#include "agent/task_inputs.h"

#include "agent/description.h"
#include "agent/documents.h"
#include "agent/pii.h"
#include "agent/prompt.h"
#include "agent/user_reply.h"
#include "base/alloc.h"
#include "engine/input_retention.h"

/* By a run that does nothing else, so that the egress policy applies and there is a record. */
static int fetch(Task *task, Input *input, Error *err)
{
    input->download.is_wanted_back = true;
    if (input_reserve(task->store, input, err) < 0)
        return error_return(err);

    AUTO(request_free) RunRequest request = task_side_request(task);
    AUTO(result_free) RunResult result = { 0 };
    request.language = LANGUAGE_SHELL;
    strlist_extend(&request.allowed_hosts, &task->request.run.allowed_hosts);
    *ARRAY_PUSH(request.inputs, request.input_count) = input_copy(input);

    int status = task_run(task, &request, &result, err);
    if (status == 0 && result.outcome != OUTCOME_OK)
        task_finish(task, result.outcome == OUTCOME_INPUT_ERROR ? TASK_NEEDS_INPUT : TASK_STOPPED,
                    "%s", result.message);
    if (status < 0 || result.outcome != OUTCOME_OK)
        store_discard_file(task->store, &input->file_id);
    return status;
}

/* Until it is known to the store it counts as unkept, and so goes with the task. */
static int store_input(Task *task, Input *input, Error *err)
{
    const RunRequest *run = &task->request.run;
    FileOwner owner = { run->tenant, run->user, NULL, task->queue_entry.id.text, run->key_id.text };
    bool is_new = !*input->file_id.text;

    if (input->kind == INPUT_URL && fetch(task, input, err) < 0)
        return error_return(err);
    if (task->status != TASK_RUNNING)
        return 0;
    if ((is_new && input_store(task->store, input, &task->unkept, err) < 0) ||
        input_pin(task->store, input, err) < 0)
        return error_return(err);
    if (is_new && store_retention(task->store)->files_ms) {
        if (store_add_files(task->store, &owner, &task->unkept, task->tenant->storage_bytes, err) <
            0)
            return error_wrap(err, "store the input %s", input->name);
        stored_files_free(&task->unkept);
    }

    /* Its rounds must not look it up: it may not be kept at all, or be past its period. */
    input_set_file(input, INPUT_STORED, store_file_path(task->store, &input->file_id));
    input_describe(input, &task->inputs);
    return 0;
}

void task_inputs_ask_if_unreadable(Task *task)
{
    const Summaries *files = &task->tables;

    if (task->status == TASK_RUNNING && files->count && files->count == task->inputs.count &&
        !task_has_readable_table(task))
        task_finish(task, TASK_NEEDS_INPUT, "input/%s can't be read: %s.", files->items[0].name,
                    bytes_of(files->items[0].problem).data);
}

/* A model that looks may find the encoding, and then says so in its checks. */
static bool may_find_encoding(const Task *task)
{
    const TaskRequest *request = &task->request;

    return task->tables.count && request->max_looks && request->samples != SAMPLES_NONE &&
           !expect_has_results(&request->run.expect) &&
           bytes_contains(bytes_of(task->tables.items[0].problem), "set encoding");
}

/* Names of columns are sent as they are, so a row of data must not pass for them. */
static void ask_if_header_is_data(Task *task)
{
    for (size_t i = 0; i < task->tables.count && task->status == TASK_RUNNING; i++) {
        const FileSummary *file = &task->tables.items[i];
        const FileExpect *listed = expect_find(&task->request.run.expect.inputs, file->name);

        if (listed && (listed->reading.header_line || listed->columns.count))
            continue;
        for (size_t j = 0; j < file->table_count; j++)
            if (pii_header(&file->tables[j]))
                task_finish(task, TASK_NEEDS_INPUT,
                            "The names of the columns of input/%s look like personal data, and "
                            "would be sent to the model; set header_line to 0 if it has no "
                            "header, or to the header's line if they may be.",
                            file->name);
    }
}

static int query_tables(Task *task, Purpose purpose, Error *err)
{
    AUTO(table_report_free)
    TableReport table_report = { .checks = task->checks, .files = task->tables };
    int status =
        task_query_tables(task,
                          &(TableQuery){ &task->request.run, &task->request.run.expect, NULL,
                                         purpose, .sample.rows = PROMPT_SAMPLE_ROWS },
                          &table_report, err);
    const Check *worst = checks_worst(&table_report.checks);

    if (status == 0 && worst && worst->blame == BLAME_INPUT)
        task_finish(task, TASK_NEEDS_INPUT, "%s", worst->detail);
    else if (status == 0 && worst)
        task_finish(task, TASK_STOPPED, "The check \"%s\" is broken: %s", worst->name,
                    worst->detail);
    task->checks = table_report.checks;
    task->tables = table_report.files;
    table_report.checks = (Checks){ 0 };
    table_report.files = (Summaries){ 0 };
    return status;
}

int task_inputs_describe(Task *task, Error *err)
{
    summaries_free(&task->tables);
    return query_tables(task, PURPOSE_DESCRIBE, err);
}

/* They are described also where a check fails, since the user's reply may speak of a column. */
static int examine(Task *task, Error *err)
{
    task->status = TASK_RUNNING;
    free(TAKE_PTR(task->answer));
    checks_free(&task->checks);
    if (task_inputs_describe(task, err) < 0 ||
        (task->status == TASK_RUNNING && task->request.run.expect.json &&
         query_tables(task, PURPOSE_CHECK_INPUTS, err) < 0))
        return error_return(err);
    if (task->parent_context.asked || !may_find_encoding(task))
        task_inputs_ask_if_unreadable(task);
    ask_if_header_is_data(task);
    return 0;
}

/* Words can settle a question, as a mended file does. */
static int settle(Task *task, bool has_new_file, Error *err)
{
    int changed = user_reply_apply(task, err);

    if (changed < 0 || (changed && examine(task, err) < 0))
        return error_return(err);
    if (changed || has_new_file || task->status != TASK_NEEDS_INPUT)
        return 0;

    task->status = TASK_RUNNING;
    changed = user_reply_interpret(task, err);
    if (changed < 0)
        return error_return(err);
    task->status = TASK_NEEDS_INPUT;
    return changed ? examine(task, err) : 0;
}

int task_inputs_prepare(Task *task, Error *err)
{
    RunRequest *run = &task->request.run;
    bool has_new_file = run->input_count > task->inputs.count;

    for (size_t i = 0; i < run->input_count && task->status == TASK_RUNNING; i++)
        if (!stored_files_find(&task->inputs, run->inputs[i].name) &&
            store_input(task, &run->inputs[i], err) < 0)
            return error_return(err);
    if (task->status != TASK_RUNNING)
        return 0;
    if (examine(task, err) < 0 ||
        (task->parent_context.asked && settle(task, has_new_file, err) < 0) ||
        documents_read(task, err) < 0)
        return error_return(err);
    return task->status == TASK_RUNNING ? description_prepare(task, err) : 0;
}
