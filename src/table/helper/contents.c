#include "table/helper/contents.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"

enum { MAX_LISTING_BYTES = 1000 };

typedef struct Finding {
    Buffer detail;
    Buffer hint;
    Blame blame;
} Finding;

static void finding_free(Finding *finding)
{
    buffer_free(&finding->detail);
    buffer_free(&finding->hint);
}

static void append_columns(Buffer *out, const Table *table)
{
    for (size_t i = 0, start = out->size; i < table->width; i++) {
        if (out->size - start > MAX_LISTING_BYTES) {
            buffer_printf(out, " and %zu more", table->width - i);
            break;
        }
        buffer_printf(out, "%s%s", i ? ", " : "", table->columns[i].name);
    }
}

static bool lacks_columns(const Book *book, const Table *table, Finding *finding)
{
    const StrList *lists[] = { &book->expect->columns, &book->expect->not_empty };
    AUTO(strlist_free) StrList missing = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (!table_find_column(table, lists[i]->items[j]) &&
                !strlist_has(&missing, lists[i]->items[j]))
                strlist_add(&missing, lists[i]->items[j]);
    if (missing.count == 0)
        return false;

    AUTO_FREE char *names = strlist_join(&missing, ", ");
    buffer_printf(&finding->hint, "%s lacks the column%s %s", book->path,
                  missing.count == 1 ? "" : "s", names);
    buffer_printf(&finding->detail, "%s; ", finding->hint.data);
    if (table->header.line)
        buffer_printf(&finding->detail, "its header, on line %" PRIu64 ", has ",
                      table->header.line);
    else
        buffer_printf(&finding->detail, "it has ");
    append_columns(&finding->detail, table);
    return true;
}

static bool has_blanks(const Book *book, const Table *table, Finding *finding)
{
    for (size_t i = 0; i < book->expect->not_empty.count; i++) {
        const Column *column = table_find_column(table, book->expect->not_empty.items[i]);
        const Witness *blanks = &column->blanks;

        if (blanks->count == 0 && column->type != COLUMN_TEXT)
            blanks = &column->absences;
        if (blanks->count == 0)
            continue;
        buffer_printf(&finding->hint, "%s has no value in the column %s", book->path,
                      book->expect->not_empty.items[i]);
        buffer_printf(&finding->detail, "%s on line %" PRIu64, finding->hint.data, blanks->line);
        if (blanks->count > 1)
            buffer_printf(&finding->detail, " and %" PRIu64 " more", blanks->count - 1);
        return true;
    }
    return false;
}

static bool has_unreadable(const Book *book, const Table *table, const StrList *names,
                           Finding *finding)
{
    for (size_t i = 0; i < names->count; i++) {
        const Column *column = table_find_column(table, names->items[i]);
        if (!column->problem)
            continue;
        buffer_printf(&finding->detail, "%s, column %s: %s", book->path, column->name,
                      column->problem);
        buffer_printf(&finding->hint,
                      "the column %s of %s is ambiguous: write plain numbers, ISO dates and no "
                      "formulas",
                      names->items[i], book->path);
        return true;
    }
    return false;
}

static bool has_wrong_total(const Book *book, Finding *finding)
{
    for (size_t i = 0; book->side == SIDE_OUTPUT && i < book->page_count; i++) {
        const char *fault = book->pages[i].table.totals_fault;
        if (!fault)
            continue;
        buffer_printf(&finding->detail, "In %s, %s", book->path, fault);
        buffer_printf(&finding->hint, "the totals row of %s is not the sum of its rows",
                      book->path);
        finding->blame = BLAME_RESULT;
        return true;
    }
    return false;
}

static bool has_few_rows(const Book *book, const Table *table, Finding *finding)
{
    if (table->rows >= book->expect->min_rows)
        return false;
    buffer_printf(&finding->hint, "%s has too few rows", book->path);
    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s, and should have %" PRIu64 " or more",
                  book->path, table->rows, table->rows == 1 ? "" : "s", book->expect->min_rows);
    return true;
}

/* Any JSON is of its type, and any workbook that opens, until a table is asked of it. */
static bool needs_table(const Book *book)
{
    const FileExpect *expect = book->expect;

    return !book->source || book->source->format == FORMAT_CSV || expect->columns.count ||
           expect->not_empty.count || expect->min_rows || expect->reading.sheet;
}

/* With no sheet named, the one sheet that has all the columns is the one that is meant. */
static const Table *table_of(const Book *book)
{
    const Table *found = NULL;

    if (book->main || book->expect->reading.sheet)
        return book->main ? &book->main->table : NULL;
    for (size_t i = 0; i < book->page_count; i++) {
        AUTO(finding_free) Finding ignored = { 0 };
        const Page *page = &book->pages[i];

        if (page->problem || lacks_columns(book, &page->table, &ignored))
            continue;
        if (found)
            return NULL;
        found = &page->table;
    }
    return found;
}

static void append_warnings(Buffer *out, const StrList *warnings)
{
    for (size_t i = 0; i < warnings->count && out->size < MAX_LISTING_BYTES; i++)
        buffer_printf(out, "; %s", warnings->items[i]);
}

static bool find_fault(const Book *book, bool is_queried, Finding *finding)
{
    const Table *table = table_of(book);

    if (!table && needs_table(book)) {
        buffer_printf(&finding->detail, "%s can't be read: %s", book->path, book->problem);
        buffer_printf(&finding->hint, "%s is not a well-formed table of its type", book->path);
        return true;
    }
    if (has_wrong_total(book, finding))
        return true;
    if (!table) {
        buffer_printf(&finding->detail, "%s is well formed", book->path);
        return false;
    }
    if (lacks_columns(book, table, finding) || has_blanks(book, table, finding) ||
        has_few_rows(book, table, finding) ||
        (!is_queried && has_unreadable(book, table, &book->expect->columns, finding)) ||
        has_unreadable(book, table, &book->expect->not_empty, finding))
        return true;

    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s", book->path, table->rows,
                  table->rows == 1 ? "" : "s");
    append_warnings(&finding->detail, &book->source->warnings);
    append_warnings(&finding->detail, &table->warnings);
    return false;
}

/* Another file that has as good a claim to the table's name, unless a listed one has a better. */
static const Book *find_rival(const Books *books, const Book *book)
{
    const Book *rival = NULL;

    for (const Book *other = books->items; other < books->items + books->count; other++) {
        if (other->side != book->side || !other->table_name ||
            strcasecmp(other->table_name, book->table_name) != 0)
            continue;
        if (other->is_listed)
            return NULL;
        if (other > book && other->main)
            rival = other;
    }
    return rival;
}

static bool has_rival(const Books *books, const Book *book, Finding *finding)
{
    const Book *rival = book->table_name ? find_rival(books, book) : NULL;

    if (!rival)
        return false;
    buffer_printf(&finding->hint, "%s and %s are both the table %s", book->path, rival->path,
                  book->table_name);
    buffer_printf(&finding->detail, "%s; list the one that is meant in expect.artifacts",
                  finding->hint.data);
    return true;
}

void contents_check(const Books *books, const Book *book, bool is_queried, Checks *checks)
{
    AUTO(finding_free) Finding finding = { .blame = book_blame(book) };
    AUTO_FREE char *name = book_check_name(book);

    /* A file that only a query may name has nothing to meet until that query reads it. */
    if (!book->is_listed && (book->problem || !book->main))
        return;

    bool failed = has_rival(books, book, &finding) || find_fault(book, is_queried, &finding);
    Check *check = checks_add(checks, name, LAYER_DATA, failed ? finding.blame : BLAME_NOTHING,
                              "%s.", finding.detail.data);
    if (failed)
        check->hint = buffer_take(&finding.hint);
}
