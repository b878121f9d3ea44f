#include "check/helper/file_check.h"

#include <inttypes.h>
#include <string.h>

#include "check/helper/describe.h"

enum { MAX_LISTING_BYTES = 1000 };

typedef struct Finding {
    Buffer detail;
    Buffer hint;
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
    const StrList *lists[] = { &book->entry->columns, &book->entry->not_empty };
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
    for (size_t i = 0; i < book->entry->not_empty.count; i++) {
        const Column *column = table_find_column(table, book->entry->not_empty.items[i]);
        Witness gaps = column->type == COLUMN_TEXT ? column->blanks : column_gaps(column);
        const Witness *blanks = &gaps;

        if (blanks->count == 0)
            continue;
        buffer_printf(&finding->hint, "%s has no value in the column %s", book->path,
                      book->entry->not_empty.items[i]);
        buffer_printf(&finding->detail, "%s on line %" PRIu64, finding->hint.data, blanks->line);
        if (blanks->count > 1)
            buffer_printf(&finding->detail, " and %" PRIu64 " more", blanks->count - 1);
        return true;
    }
    return false;
}

static const char *find_ambiguity(const Column *column)
{
    for (size_t i = 0; i < column->decisions.count; i++)
        if (column->decisions.items[i].choice & (CHOICE_DECIMAL_MARK | CHOICE_DATE_ORDER))
            return column->decisions.items[i].text;
    return NULL;
}

static bool has_unreadable(const Book *book, const Table *table, const StrList *names,
                           bool is_queried, Finding *finding)
{
    for (size_t i = 0; i < names->count; i++) {
        const Column *column = table_find_column(table, names->items[i]);
        const char *problem =
            column->problem || is_queried ? column->problem : find_ambiguity(column);

        if (!problem)
            continue;
        buffer_printf(&finding->detail, "%s, column %s: %s", book->path, column->name, problem);
        buffer_printf(&finding->hint,
                      "the column %s of %s is ambiguous: write plain numbers, ISO dates and no "
                      "formulas",
                      names->items[i], book->path);
        return true;
    }
    return false;
}

static bool has_few_rows(const Book *book, const Table *table, Finding *finding)
{
    if (table->rows >= book->entry->min_rows)
        return false;
    buffer_printf(&finding->hint, "%s has too few rows", book->path);
    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s, and should have %" PRIu64 " or more",
                  book->path, table->rows, table->rows == 1 ? "" : "s", book->entry->min_rows);
    return true;
}

/* Any JSON is of its type, and any workbook that opens, until a table is asked of it. */
static bool needs_table(const Book *book)
{
    const FileExpect *expect = book->entry;

    return !book->source || (book->source->delimiter && book->pages.count == 1) ||
           expect->columns.count || expect->not_empty.count || expect->min_rows ||
           expect->reading.sheet;
}

/* With no sheet named, the one sheet that has all the columns is the one that is meant. */
static const Table *table_of(const Book *book)
{
    const Table *found = NULL;

    if (book->pages.main || book->entry->reading.sheet)
        return book->pages.main ? &book->pages.main->table : NULL;
    for (size_t i = 0; i < book->pages.count; i++) {
        AUTO(finding_free) Finding ignored = { 0 };
        const Page *page = &book->pages.items[i];

        if (page->problem || lacks_columns(book, &page->table, &ignored))
            continue;
        if (found)
            return NULL;
        found = &page->table;
    }
    return found;
}

static bool find_fault(const Book *book, bool is_queried, Finding *finding)
{
    const Table *table = table_of(book);

    if (!table && needs_table(book)) {
        buffer_printf(&finding->detail, "%s can't be read: %s", book->path, book->pages.problem);
        buffer_printf(&finding->hint, "%s is not a well-formed table of its type, in UTF-8",
                      book->path);
        return true;
    }
    if (!table) {
        buffer_printf(&finding->detail, "%s is well formed", book->path);
        return false;
    }
    if (lacks_columns(book, table, finding) || has_blanks(book, table, finding) ||
        has_few_rows(book, table, finding) ||
        (!is_queried && has_unreadable(book, table, &book->entry->columns, false, finding)) ||
        has_unreadable(book, table, &book->entry->not_empty, is_queried, finding))
        return true;

    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s", book->path, table->rows,
                  table->rows == 1 ? "" : "s");

    AUTO(strlist_free) StrList warnings = describe_warnings(table);
    for (size_t i = 0; i < warnings.count && finding->detail.size < MAX_LISTING_BYTES; i++)
        buffer_printf(&finding->detail, "; %s", warnings.items[i]);
    return false;
}

/* Another file that has as good a claim to the table's name, unless a listed one has a better. */
static const Book *find_rival(const Books *books, const Book *book)
{
    const Book *rival = NULL;

    for (const Book *other = books->items; other < books->items + books->count; other++) {
        if (other->side != book->side || !other->table_name || other->rival ||
            strcasecmp(other->table_name, book->table_name) != 0)
            continue;
        if (other->is_listed)
            return NULL;
        if (other > book && other->pages.main)
            rival = other;
    }
    return rival;
}

static bool has_rival(const Books *books, const Book *book, Finding *finding)
{
    const Book *rival = book->table_name && !book->rival ? find_rival(books, book) : NULL;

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
    AUTO(finding_free) Finding finding = { 0 };
    AUTO_FREE char *name = book_check_name(book);

    /* A file that only a query may name has nothing to meet until that query reads it. */
    if ((!book->is_listed || book->yields_name) && !book->pages.main)
        return;

    bool failed = has_rival(books, book, &finding) || find_fault(book, is_queried, &finding);
    Check *check = checks_add(checks, name, LAYER_DATA, failed ? book_blame(book) : BLAME_NOTHING,
                              "%s.", finding.detail.data);
    if (failed)
        check->hint = buffer_take(&finding.hint);
}
