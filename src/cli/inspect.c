/* cloche inspect. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/compose.h"
#include "cli/terminal.h"
#include "run/runner.h"

enum {
    SAMPLE_ROWS = 5,
    SHOWN_VALUES = 6,
};

static void add_remarks(const ColumnSummary *column, Buffer *line)
{
    const StrList *lists[] = { &column->repeated, &column->single };
    size_t shown = 0;

    if (column->missing)
        buffer_printf(line, ", %" PRIu64 " blank", column->missing);
    if (column->written_as)
        buffer_printf(line, ", written like %s", column->written_as);
    for (size_t i = 0; column->repeated.count && i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count && shown++ <= SHOWN_VALUES; j++)
            buffer_printf(line, "%s%s", shown == 1 ? ": " : ", ",
                          shown > SHOWN_VALUES ? "…" : lists[i]->items[j]);
}

static void print_table(const FileSummary *file, const TableSummary *table)
{
    AUTO(buffer_free) Buffer line = { 0 };

    buffer_printf(&line, "%s%s%s: ", file->name, *table->sheet ? ", sheet " : "", table->sheet);
    if (table->problem) {
        terminal_print(stdout, "%s%s", line.data, table->problem);
        return;
    }
    buffer_printf(&line, "%" PRIu64 " row%s; %s", table->rows, table->rows == 1 ? "" : "s",
                  file->format);
    if (file->encoding)
        buffer_printf(&line, ", %s", file->encoding);
    if (file->delimiter)
        buffer_printf(&line, *file->delimiter == '\t' ? ", delimiter tab" : ", delimiter \"%s\"",
                      file->delimiter);
    if (table->header_line)
        buffer_printf(&line, ", header on line %" PRIu64, table->header_line);
    terminal_print(stdout, "%s", line.data);

    for (size_t i = 0; i < table->column_count; i++) {
        const ColumnSummary *column = &table->columns[i];
        line.size = 0;
        buffer_printf(&line, "  %s (%s%s", column->name, column_type_names[column->type],
                      column->is_id ? ", id" : "");
        add_remarks(column, &line);
        terminal_print(stdout, "%s)", line.data);
    }
    for (size_t i = 0; i < table->sample_count; i++) {
        AUTO_FREE char *cells = strlist_join(&table->sample[i], " | ");
        terminal_print(stdout, "%s%s", i ? "  " : "\n  ", cells);
    }
    for (size_t i = 0; i < table->warnings.count; i++)
        terminal_print(stdout, "%swarning: %s", i ? "" : "\n", table->warnings.items[i]);
}

/* The main table, or else the first, stands for the file. Each sheet has the same fields. */
static json_t *to_json(const FileSummary *file, const TableSummary *leading)
{
    json_t *whole = summary_to_json(file);
    json_auto_t *sheets = json_incref(json_object_get(whole, "sheets"));

    for (size_t i = 0; i < json_array_size(sheets); i++) {
        json_object_set(json_array_get(sheets, i), "encoding", json_object_get(whole, "encoding"));
        json_object_set(json_array_get(sheets, i), "delimiter",
                        json_object_get(whole, "delimiter"));
    }
    json_object_del(whole, "sheets");
    json_object_update_missing(whole, json_array_get(sheets, (size_t)(leading - file->tables)));
    json_object_del(whole, "name");
    json_object_del(whole, "main");
    if (*leading->sheet)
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

static int show(const Settings *settings, const Findings *findings, const char *name)
{
    const FileSummary *file = findings->files.count ? &findings->files.items[0] : NULL;
    const TableSummary *leading = file ? find_leading(file) : NULL;

    if (!leading || (settings->reading.sheet && !leading->is_main)) {
        const Check *stopped = checks_worst(&findings->checks);
        AUTO_FREE char *message = stopped
                                      ? alloc_string(stopped->detail)
                                      : alloc_printf("%s can't be read: %s", name,
                                                     bytes_of(file ? file->problem : NULL).data);
        terminal_print(stderr, "cloche: %s", message);
        if (settings->json)
            json_print_line(json_pack("{s{ss so}}", "error", "code", "unreadable", "message",
                                      json_from_text(message)));
        return EXIT_FAILURE;
    }

    if (settings->json)
        json_print_line(to_json(file, leading));
    for (size_t i = 0, shown = 0; !settings->json && i < file->table_count; i++) {
        if (settings->reading.sheet && !file->tables[i].is_main)
            continue;
        fputs(shown++ ? "\n" : "", stdout);
        print_table(file, &file->tables[i]);
    }
    return EXIT_SUCCESS;
}

int command_inspect(Settings *settings, Error *err)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(findings_free) Findings findings = { 0 };
    AUTO(inventory_free) Inventory unused = { 0 };
    AUTO_CLOSE int signal_fd = -1;
    Runner *runner;

    if (settings->operands.count != 1)
        return error_set(err, EINVAL, "inspect takes one FILE (see --help)");
    if (compose_inspection(settings, &request, err) < 0)
        return command_blame_usage(err);
    if (command_catch_signals(&signal_fd, err) < 0 ||
        runner_new(&settings->engine, &runner, err) < 0)
        return error_return(err);

    int status = runner_vet(runner, &request, &unused, err);
    if (status == 0)
        status =
            runner_examine(runner, &(Examination){ &request, NULL, PURPOSE_DESCRIBE, SAMPLE_ROWS },
                           &(Cancel){ signal_fd, -1 }, &findings, err);
    runner_free(runner);
    return status < 0 ? status : show(settings, &findings, request.inputs[0].name);
}
