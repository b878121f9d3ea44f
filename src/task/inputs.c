#include "task/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "store/tasks.h"
#include "task/brief.h"
#include "task/personal.h"

static bool is_stored(const Task *task, const Input *input)
{
    for (size_t i = 0; i < task->inputs.count; i++)
        if (strcmp(task->inputs.items[i].name, input->name) == 0)
            return true;
    return false;
}

/* By a run that does nothing else, so that the gate judges it and a record tells of it. */
static int fetch(Task *task, const Input *input, char *path, Error *err)
{
    AUTO(result_free) RunResult result = { 0 };
    RunRequest request = task->request.run;
    Input wanted = *input;

    wanted.copy_path = path;
    request.language = LANGUAGE_SHELL;
    request.code = (Buffer){ 0 };
    request.expect = (Expect){ 0 };
    request.inputs = &wanted;
    request.input_count = 1;
    if (task_run(task, &request, &result, err) < 0)
        return error_return(err);
    if (result.outcome != OUTCOME_OK)
        task_conclude(task, result.outcome == OUTCOME_INPUT_ERROR ? TASK_NEEDS_INPUT : TASK_STOPPED,
                      "%s", result.message);
    return 0;
}

static int copy(const Input *input, const char *path, Error *err)
{
    AUTO_CLOSE int from_fd = input->host_path ? open(input->host_path, O_RDONLY | O_CLOEXEC) : -1;
    AUTO_CLOSE int to_fd = input->host_path && from_fd < 0 ? -1 : file_create(AT_FDCWD, path, 0600);

    if (to_fd < 0 || (from_fd >= 0 ? file_copy_fd(from_fd, to_fd)
                                   : file_write_fd(to_fd, buffer_bytes(&input->content))) < 0)
        return error_errno(err, "store the input %s", input->name);
    return 0;
}

static int make_known(Task *task, const char *path, StoredFile *file, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    const FileType *type = filetype_by_name(file->name);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0 || sha256_of_file(fd, &file->sha256) < 0)
        return error_errno(err, "read the stored input %s", file->name);
    file->bytes = (uint64_t)st.st_size;
    file->media_type = alloc_string(type ? type->media_type : "application/octet-stream");
    return store_add_task_file(runner_store(task->desk->runner), &task->ticket.id, file, err);
}

static int store_input(Task *task, Input *input, Error *err)
{
    AUTO(stored_file_free) StoredFile file = { id_new(), .name = alloc_string(input->name) };
    AUTO_FREE char *path = store_file_path(runner_store(task->desk->runner), &file.id);
    int status = input->url ? fetch(task, input, path, err) : copy(input, path, err);

    if (status < 0 || task->status != TASK_RUNNING ||
        (status = make_known(task, path, &file, err)) < 0) {
        unlink(path);
        return status;
    }
    input_free(input);
    *input = (Input){ .name = alloc_string(file.name),
                      .host_path = TAKE_PTR(path),
                      .bytes = file.bytes };
    *ARRAY_PUSH(task->inputs.items, task->inputs.count) = file;
    file = (StoredFile){ 0 };
    return 0;
}

/* With the user's word to go on, the code may yet make something of it. */
static void ask_if_unreadable(Task *task)
{
    const Summaries *files = &task->tables;

    for (size_t i = 0; i < files->count; i++)
        for (size_t j = 0; j < files->items[i].table_count; j++)
            if (!files->items[i].tables[j].problem)
                return;
    if (files->count && files->count == task->inputs.count && !task->heritage.asked)
        task_conclude(task, TASK_NEEDS_INPUT, "input/%s can't be read: %s.", files->items[0].name,
                      bytes_of(files->items[0].problem).data);
}

/* Names of columns are sent as they are, so a row of data must not pass for them. */
static void ask_if_header_is_data(Task *task)
{
    for (size_t i = 0; i < task->tables.count && task->status == TASK_RUNNING; i++) {
        const FileSummary *file = &task->tables.items[i];
        const FileExpect *listed = expect_find(&task->request.run.expect.inputs, file->name);

        for (size_t j = 0; !(listed && (listed->reading.header_line || listed->columns.count)) &&
                           j < file->table_count;
             j++)
            if (personal_header(&file->tables[j]))
                task_conclude(task, TASK_NEEDS_INPUT,
                              "The names of the columns of input/%s look like personal data, and "
                              "would be sent to the "
                              "model; set header_line to 0 if it has no header, or to the header's "
                              "line if they may be.",
                              file->name);
    }
}

static int examine(Task *task, Purpose purpose, Error *err)
{
    AUTO(findings_free) Findings findings = { .checks = task->checks, .files = task->tables };
    int status =
        task_examine(task, &(Examination){ &task->request.run, NULL, purpose, BRIEF_SAMPLE_ROWS },
                     &findings, err);
    const Check *worst = checks_worst(&findings.checks);

    if (status == 0 && worst && worst->blame == BLAME_INPUT)
        task_conclude(task, TASK_NEEDS_INPUT, "%s", worst->detail);
    else if (status == 0 && worst)
        task_conclude(task, TASK_STOPPED, "The check \"%s\" is broken: %s", worst->name,
                      worst->detail);
    task->checks = findings.checks;
    task->tables = findings.files;
    findings = (Findings){ 0 };
    return status;
}

int inputs_prepare(Task *task, Error *err)
{
    RunRequest *run = &task->request.run;

    for (size_t i = 0; i < run->input_count && task->status == TASK_RUNNING; i++)
        if (!is_stored(task, &run->inputs[i]) && store_input(task, &run->inputs[i], err) < 0)
            return error_return(err);
    if (task->status == TASK_RUNNING && run->expect.json &&
        examine(task, PURPOSE_CHECK_INPUTS, err) < 0)
        return error_return(err);
    if (task->status == TASK_RUNNING && examine(task, PURPOSE_DESCRIBE, err) < 0)
        return error_return(err);
    if (task->status == TASK_RUNNING)
        ask_if_unreadable(task);
    ask_if_header_is_data(task);
    return 0;
}
