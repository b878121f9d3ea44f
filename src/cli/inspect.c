/* cloche inspect: shows what a table file holds. */
#include <inttypes.h>

#include "cli/build_request.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "runner/inspect_table.h"

enum { SHOWN_VALUES = 6 };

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

    buffer_printf(&line, "%s%s%s", file->name, *table->sheet ? ", sheet " : "", table->sheet);
    buffer_printf(&line, table->part ? ", table %" PRIu64 ": " : ": ", table->part);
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

static int show(const Settings *settings, const TableReport *report, const RunRequest *request)
{
    const FileSummary *file = report->files.items;
    Error problem;
    json_auto_t *table = inspect_table_to_json(report, request, &problem);

    if (!table) {
        terminal_print(stderr, "cloche: %s", problem.message);
        if (settings->json)
            json_print_line(json_pack("{s{ss so}}", "error", "code", "unreadable", "message",
                                      json_from_text(problem.message)));
        return EXIT_FAILURE;
    }

    if (settings->json)
        json_print_line(json_incref(table));
    for (size_t i = 0, shown = 0; !settings->json && i < file->table_count; i++) {
        if (settings->reading.sheet && !file->tables[i].is_main)
            continue;
        fputs(shown++ ? "\n" : "", stdout);
        print_table(file, &file->tables[i]);
    }
    if (!settings->json && file->problem && file->tables[0].part)
        terminal_print(stdout, "\nwarning: %s", file->problem);
    return EXIT_SUCCESS;
}

int command_inspect(Settings *settings, Error *err)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(table_report_free) TableReport report = { 0 };
    AUTO_CLOSE int signal_fd = -1;
    Runner *runner;

    if (settings->operands.count != 1)
        return error_set(err, ERROR_INVALID, "inspect takes one FILE (see --help)");
    if (build_inspection(settings, &request, err) < 0)
        return command_fail_as_usage(err);
    if (command_catch_signals(&signal_fd, err) < 0 ||
        command_new_runner(&settings->engine, &runner, err) < 0)
        return error_return(err);

    int status = inspect_table_run(runner, &request, (Sample){ .rows = DEFAULT_SAMPLE_ROWS },
                                   &(Cancel){ signal_fd, -1 }, &report, err);
    runner_free(runner);
    return status < 0 ? status : show(settings, &report, &request);
}
