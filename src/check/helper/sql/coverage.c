#include "check/helper/sql/coverage.h"

#include "base/alloc.h"
#include "check/helper/report.h"
#include "model/check_caveats.h"

/* Whether a query reads the page; or with a column, that. */
static bool is_queried(const Schema *schema, const SheetTable *page, const Column *column)
{
    for (size_t i = 0; schema && i < schema->relation_count; i++) {
        const Relation *relation = &schema->relations[i];
        if (relation->page == page &&
            (column ? relation->columns[column - page->table.columns] : relation->usage).by_any)
            return true;
    }
    return false;
}

static void add_assumptions(Caveats *caveats, const TableFile *table_file, const SheetTable *page,
                            const Column *column)
{
    const Decisions *decisions = column ? &column->decisions : &page->table.decisions;

    for (const Decision *d = decisions->items; d && d < decisions->items + decisions->count; d++)
        if (d->weight != WEIGHT_WARNING &&
            !(d->weight == WEIGHT_DOUBT && table_file->side == SIDE_OUTPUT))
            *ARRAY_PUSH(caveats->assumptions, caveats->assumption_count) = (Assumption){
                alloc_string(table_file->side == SIDE_INPUT ? table_file->name : table_file->path),
                d->line,
                table_file_describe(page, column, d),
            };
}

static void cover_table_file(Caveats *caveats, const TableFile *table_file, const Schema *schema)
{
    StrList unread = { 0 };
    bool is_read = false;

    for (const SheetTable *page = table_file->pages.items;
         page && page < table_file->pages.items + table_file->pages.count; page++) {
        const Table *table = &page->table;
        AUTO_FREE char *name = table_file_page_name(page);

        is_read |= is_queried(schema, page, NULL);
        if (is_queried(schema, page, NULL) ||
            (table_file->is_listed && page == table_file->pages.main))
            add_assumptions(caveats, table_file, page, NULL);
        for (const Column *column = table->columns;
             column && column < table->columns + table->width; column++)
            if (is_queried(schema, page, column))
                add_assumptions(caveats, table_file, page, column);
            else if (table_file->pages.count > 1)
                strlist_adopt(&unread, alloc_printf("%s.%s", name, column->name));
            else
                strlist_add(&unread, column->name);
    }
    if (is_read && table_file->side == SIDE_OUTPUT)
        *ARRAY_PUSH(caveats->read, caveats->read_count) =
            (ReadArtifact){ alloc_string(table_file->name), unread };
    else
        strlist_free(&unread);
}

void coverage_report(const TableFiles *table_files, const Schema *schema)
{
    AUTO(caveats_free) Caveats caveats = { 0 };

    for (size_t i = 0; i < table_files->count; i++)
        cover_table_file(&caveats, &table_files->items[i], schema);
    report_line("caveats", caveats_to_wire(&caveats));
}
