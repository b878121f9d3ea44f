#include "check/helper/sql/coverage.h"

#include "base/alloc.h"
#include "check/helper/report.h"
#include "model/check_caveats.h"

/* Whether a query reads the table; or with a column, that. */
static bool is_queried(const Schema *schema, const SheetTable *sheet_table, const Column *column)
{
    for (size_t i = 0; schema && i < schema->relation_count; i++) {
        const Relation *relation = &schema->relations[i];
        if (relation->sheet_table == sheet_table &&
            (column ? relation->columns[column - sheet_table->table.columns] : relation->usage)
                .by_any)
            return true;
    }
    return false;
}

static void add_assumptions(Caveats *caveats, const TableFile *file, const SheetTable *sheet_table,
                            const Column *column)
{
    const Decisions *decisions = column ? &column->decisions : &sheet_table->table.decisions;

    for (const Decision *d = decisions->items; d && d < decisions->items + decisions->count; d++)
        if (d->weight != WEIGHT_WARNING &&
            !(d->weight == WEIGHT_DOUBT && file->side == SIDE_OUTPUT))
            *ARRAY_PUSH(caveats->assumptions, caveats->assumption_count) = (Assumption){
                alloc_string(file->side == SIDE_INPUT ? file->name : file->path),
                d->line,
                sheet_table_describe(sheet_table, column, d),
            };
}

static void cover_file(Caveats *caveats, const TableFile *file, const Schema *schema)
{
    StrList unread = { 0 };
    bool is_read = false;

    for (const SheetTable *sheet_table = file->tables.items;
         sheet_table && sheet_table < file->tables.items + file->tables.count; sheet_table++) {
        const Table *table = &sheet_table->table;
        AUTO_FREE char *name = sheet_table_name(sheet_table);

        is_read |= is_queried(schema, sheet_table, NULL);
        if (is_queried(schema, sheet_table, NULL) ||
            (file->is_listed && sheet_table == file->tables.main))
            add_assumptions(caveats, file, sheet_table, NULL);
        for (const Column *column = table->columns;
             column && column < table->columns + table->width; column++)
            if (is_queried(schema, sheet_table, column))
                add_assumptions(caveats, file, sheet_table, column);
            else if (file->tables.count > 1)
                strlist_adopt(&unread, alloc_printf("%s.%s", name, column->name));
            else
                strlist_add(&unread, column->name);
    }
    if (is_read && file->side == SIDE_OUTPUT)
        *ARRAY_PUSH(caveats->read, caveats->read_count) =
            (ReadArtifact){ alloc_string(file->name), unread };
    else
        strlist_free(&unread);
}

void coverage_report(const TableFiles *files, const Schema *schema)
{
    AUTO(caveats_free) Caveats caveats = { 0 };

    for (size_t i = 0; i < files->count; i++)
        cover_file(&caveats, &files->items[i], schema);
    report_line("caveats", caveats_to_wire(&caveats));
}
