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

static bool lacks_columns(const TableFile *table_file, const Table *table, Finding *finding)
{
    const StrList *lists[] = { &table_file->entry->columns, &table_file->entry->not_empty };
    AUTO(strlist_free) StrList missing = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            if (!table_find_column(table, lists[i]->items[j]) &&
                !strlist_has(&missing, lists[i]->items[j]))
                strlist_add(&missing, lists[i]->items[j]);
    if (missing.count == 0)
        return false;

    AUTO_FREE char *names = strlist_join(&missing, ", ");
    buffer_printf(&finding->hint, "%s lacks the column%s %s", table_file->path,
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

static bool has_blanks(const TableFile *table_file, const Table *table, Finding *finding)
{
    for (size_t i = 0; i < table_file->entry->not_empty.count; i++) {
        const Column *column = table_find_column(table, table_file->entry->not_empty.items[i]);
        Witness gaps = column->type == COLUMN_TEXT ? column->blanks : column_gaps(column);

        if (gaps.count == 0)
            continue;
        buffer_printf(&finding->hint, "%s has no value in the column %s", table_file->path,
                      table_file->entry->not_empty.items[i]);
        buffer_printf(&finding->detail, "%s on line %" PRIu64, finding->hint.data, gaps.line);
        if (gaps.count > 1)
            buffer_printf(&finding->detail, " and %" PRIu64 " more", gaps.count - 1);
        return true;
    }
    return false;
}

static bool has_unreadable(const TableFile *table_file, const Table *table, const StrList *names,
                           bool is_queried, Finding *finding)
{
    for (size_t i = 0; i < names->count; i++) {
        const Column *column = table_find_column(table, names->items[i]);
        const char *problem =
            column->problem || is_queried ? column->problem : column_ambiguity(column);

        if (!problem)
            continue;
        buffer_printf(&finding->detail, "%s, column %s: %s", table_file->path, column->name,
                      problem);
        buffer_printf(&finding->hint,
                      "the column %s of %s is ambiguous: write plain numbers, ISO dates and no "
                      "formulas",
                      names->items[i], table_file->path);
        return true;
    }
    return false;
}

static bool has_few_rows(const TableFile *table_file, const Table *table, Finding *finding)
{
    if (table->rows >= table_file->entry->min_rows)
        return false;
    buffer_printf(&finding->hint, "%s has too few rows", table_file->path);
    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s, and should have %" PRIu64 " or more",
                  table_file->path, table->rows, table->rows == 1 ? "" : "s",
                  table_file->entry->min_rows);
    return true;
}

/* Any JSON is of its type, and any workbook that opens, until a table is asked of it. */
static bool needs_table(const TableFile *table_file)
{
    const FileExpect *expect = table_file->entry;

    return !table_file->source || (table_file->source->delimiter && table_file->pages.count == 1) ||
           expect->columns.count || expect->not_empty.count || expect->min_rows ||
           expect->reading.sheet;
}

/* With no sheet named, the one sheet that has all the columns is the one that is meant. */
static const Table *table_of(const TableFile *table_file)
{
    const Table *found = NULL;

    if (table_file->pages.main || table_file->entry->reading.sheet)
        return table_file->pages.main ? &table_file->pages.main->table : NULL;
    for (size_t i = 0; i < table_file->pages.count; i++) {
        AUTO(finding_free) Finding ignored = { 0 };
        const SheetTable *page = &table_file->pages.items[i];

        if (page->problem || lacks_columns(table_file, &page->table, &ignored))
            continue;
        if (found)
            return NULL;
        found = &page->table;
    }
    return found;
}

static bool find_fault(const TableFile *table_file, bool is_queried, Finding *finding)
{
    const Table *table = table_of(table_file);

    if (!table && needs_table(table_file)) {
        buffer_printf(&finding->detail, "%s can't be read: %s", table_file->path,
                      table_file->pages.problem);
        buffer_printf(&finding->hint, "%s is not a well-formed table of its type, in UTF-8",
                      table_file->path);
        return true;
    }
    if (!table) {
        buffer_printf(&finding->detail, "%s is well formed", table_file->path);
        return false;
    }
    if (lacks_columns(table_file, table, finding) || has_blanks(table_file, table, finding) ||
        has_few_rows(table_file, table, finding) ||
        (!is_queried &&
         has_unreadable(table_file, table, &table_file->entry->columns, false, finding)) ||
        has_unreadable(table_file, table, &table_file->entry->not_empty, is_queried, finding))
        return true;

    buffer_printf(&finding->detail, "%s has %" PRIu64 " row%s", table_file->path, table->rows,
                  table->rows == 1 ? "" : "s");

    AUTO(strlist_free) StrList warnings = describe_warnings(table);
    for (size_t i = 0; i < warnings.count && finding->detail.size < MAX_LISTING_BYTES; i++)
        buffer_printf(&finding->detail, "; %s", warnings.items[i]);
    return false;
}

/* Another file that has as good a claim to the table's name, unless a listed one has a better. */
static const TableFile *find_rival(const TableFiles *table_files, const TableFile *table_file)
{
    const TableFile *rival = NULL;

    for (const TableFile *other = table_files->items;
         other < table_files->items + table_files->count; other++) {
        if (other->side != table_file->side || !other->table_name || other->rival ||
            strcasecmp(other->table_name, table_file->table_name) != 0)
            continue;
        if (other->is_listed)
            return NULL;
        if (other > table_file && other->pages.main)
            rival = other;
    }
    return rival;
}

static bool has_rival(const TableFiles *table_files, const TableFile *table_file, Finding *finding)
{
    const TableFile *rival =
        table_file->table_name && !table_file->rival ? find_rival(table_files, table_file) : NULL;

    if (!rival)
        return false;
    buffer_printf(&finding->hint, "%s and %s are both the table %s", table_file->path, rival->path,
                  table_file->table_name);
    buffer_printf(&finding->detail, "%s; list the one that is meant in expect.artifacts",
                  finding->hint.data);
    return true;
}

void contents_check(const TableFiles *table_files, const TableFile *table_file, bool is_queried,
                    Checks *checks)
{
    AUTO(finding_free) Finding finding = { 0 };
    AUTO_FREE char *name = table_file_check_name(table_file);

    /* A file that only a query may name has nothing to meet until that query reads it. */
    if ((!table_file->is_listed || table_file->yields_name) && !table_file->pages.main)
        return;

    bool failed = has_rival(table_files, table_file, &finding) ||
                  find_fault(table_file, is_queried, &finding);
    Check *check =
        checks_add(checks, name, LAYER_DATA, failed ? table_file_blame(table_file) : BLAME_NOTHING,
                   "%s.", finding.detail.data);
    if (failed)
        check->hint = buffer_take(&finding.hint);
}
