#include "runner/inspect_table.h"

int inspect_table_run(Runner *runner, const RunRequest *request, Sample sample,
                      const Cancel *cancel, TableReport *report, Error *err)
{
    if (runner_validate(runner, request, NULL, err) < 0)
        return error_return(err);
    return runner_query_tables(
        runner,
        &(TableQuery){ request, &request->expect, NULL, PURPOSE_DESCRIBE, .sample = sample },
        cancel, report, err);
}

/* The main table, or else the first, stands for the file. Each sheet has the same fields. */
static json_t *to_json(const FileSummary *file, const TableSummary *leading)
{
    json_t *whole = summary_to_json(file);
    json_auto_t *sheets = json_incref(json_object_get(whole, "sheets"));

    for (size_t i = 0; i < json_array_size(sheets); i++) {
        json_t *sheet = json_array_get(sheets, i);

        if (!file->tables[i].problem)
            json_object_set(sheet, "problem", json_object_get(sheet, "doubt"));
        json_object_del(sheet, "doubt");
        json_object_set(sheet, "encoding", json_object_get(whole, "encoding"));
        json_object_set(sheet, "delimiter", json_object_get(whole, "delimiter"));
    }
    json_object_del(whole, "sheets");
    if (!file->problem)
        json_object_del(whole, "problem");
    json_object_update_missing(whole, json_array_get(sheets, (size_t)(leading - file->tables)));
    json_object_del(whole, "name");
    json_object_del(whole, "main");
    json_object_del(whole, "part");
    if (*leading->sheet || leading->part)
        json_object_set(whole, "sheets", sheets);
    return whole;
}

static const TableSummary *find_leading(const FileSummary *file)
{
    const TableSummary *leading = NULL;

    for (size_t i = 0; i < file->table_count; i++)
        if (file->tables[i].is_main ||
            (!leading && !file->tables[i].problem && file->tables[i].rows))
            leading = &file->tables[i];
    return leading;
}

json_t *inspect_table_to_json(const TableReport *report, const RunRequest *request, Error *err)
{
    const char *name = request->inputs[0].name;
    const FileExpect *options = expect_find(&request->expect.inputs, name);
    const FileSummary *file = report->files.count ? &report->files.items[0] : NULL;
    const TableSummary *leading = file ? find_leading(file) : NULL;
    const Check *stopped = checks_worst(&report->checks);

    if (leading && (leading->is_main || !options || !options->reading.sheet))
        return to_json(file, leading);
    if (stopped)
        error_format(err, ERROR_INVALID, 0, "%s", stopped->detail);
    else
        error_format(err, ERROR_INVALID, 0, "%s can't be read: %s", name,
                     file ? bytes_of(file->problem).data : "its name is not that of a table");
    return NULL;
}
