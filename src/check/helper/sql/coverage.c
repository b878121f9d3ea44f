#include "check/helper/sql/coverage.h"

#include "base/alloc.h"
#include "check/helper/report.h"

/* Whether a query reads the page; or with a column, that. */
static bool is_queried(const Schema *schema, const Page *page, const Column *column)
{
    for (size_t i = 0; schema && i < schema->relation_count; i++) {
        const Relation *relation = &schema->relations[i];
        if (relation->page == page &&
            (column ? relation->columns[column - page->table.columns] : relation->usage).by_any)
            return true;
    }
    return false;
}

static void add_assumptions(Caveats *caveats, const Book *book, const Page *page,
                            const Column *column)
{
    const Decisions *decisions = column ? &column->decisions : &page->table.decisions;

    for (const Decision *d = decisions->items; d && d < decisions->items + decisions->count; d++)
        if (d->weight != WEIGHT_WARNING &&
            !(d->weight == WEIGHT_DOUBT && book->side == SIDE_OUTPUT))
            *ARRAY_PUSH(caveats->assumptions, caveats->assumption_count) = (Assumption){
                alloc_string(book->side == SIDE_INPUT ? book->name : book->path),
                d->line,
                book_describe(page, column, d),
            };
}

static void cover_book(Caveats *caveats, const Book *book, const Schema *schema)
{
    StrList unread = { 0 };
    bool is_read = false;

    for (const Page *page = book->pages.items; page && page < book->pages.items + book->pages.count;
         page++) {
        const Table *table = &page->table;
        AUTO_FREE char *name = book_page_name(page);

        is_read |= is_queried(schema, page, NULL);
        if (is_queried(schema, page, NULL) || (book->is_listed && page == book->pages.main))
            add_assumptions(caveats, book, page, NULL);
        for (const Column *column = table->columns;
             column && column < table->columns + table->width; column++)
            if (is_queried(schema, page, column))
                add_assumptions(caveats, book, page, column);
            else if (book->pages.count > 1)
                strlist_adopt(&unread, alloc_printf("%s.%s", name, column->name));
            else
                strlist_add(&unread, column->name);
    }
    if (is_read && book->side == SIDE_OUTPUT)
        *ARRAY_PUSH(caveats->read, caveats->read_count) =
            (ReadArtifact){ alloc_string(book->name), unread };
    else
        strlist_free(&unread);
}

void coverage_tell(const Books *books, const Schema *schema)
{
    AUTO(caveats_free) Caveats caveats = { 0 };

    for (size_t i = 0; i < books->count; i++)
        cover_book(&caveats, &books->items[i], schema);
    tell_caveats(&caveats);
}
