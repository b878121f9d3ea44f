/* The tables in one file, and the names that stand for them. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "check/helper/sql/table_file.h"
#include "model/sql_query.h"

enum { MAX_SHEET_TABLES = 100 };

static char *place_of(const SheetTable *page)
{
    if (!page->part)
        return *page->sheet ? alloc_printf("sheet %s", page->sheet) : alloc_string("");
    return *page->sheet ? alloc_printf("sheet %s, table %zu", page->sheet, page->part)
                        : alloc_printf("table %zu", page->part);
}

char *table_file_describe(const SheetTable *page, const Column *column, const Decision *decision)
{
    AUTO_FREE char *place = place_of(page);
    Buffer text = { 0 };

    if (*place)
        buffer_printf(&text, "%s, ", place);
    if (column)
        buffer_printf(&text, "column %s: ", column->name);
    buffer_append(&text, bytes_of(decision->text));
    return buffer_take(&text);
}

static char *join_names(const char *outer, const char *inner)
{
    return alloc_printf("%s%s%s", outer, *outer && *inner ? "." : "", inner);
}

char *table_file_page_name(const SheetTable *page)
{
    AUTO_FREE char *part = page->part ? alloc_printf("%zu", page->part) : alloc_string("");

    return join_names(page->sheet, part);
}

StrList table_file_table_names(const TableFile *table_file, const SheetTable *page)
{
    AUTO_FREE char *own = table_file_page_name(page);
    StrList names = { 0 };

    if (page == table_file->pages.main && !table_file->rival)
        strlist_add(&names, table_file->table_name);
    if (page->part && page->is_for_sheet && *page->sheet)
        strlist_adopt(&names, join_names(table_file->table_name, page->sheet));
    if (*own)
        strlist_adopt(&names, join_names(table_file->table_name, own));
    return names;
}

static bool is_wanted(const TableFile *table_file, const char *name)
{
    const char *wanted = table_file->entry->reading.sheet;
    AUTO_FREE char *title = bytes_to_string(cell_trim(bytes_of(name)));

    return wanted && (strcasecmp(wanted, name) == 0 || strcasecmp(wanted, title) == 0);
}

static SheetTable *add_page(SheetTables *pages, const char *sheet, const char *problem)
{
    SheetTable *page = ARRAY_PUSH(pages->items, pages->count);

    page->sheet = alloc_string(sheet);
    page->problem = alloc_optional(problem);
    return page;
}

/* `first` is the index of the sheet's first page. */
static void read_region(SheetTables *pages, size_t first, const char *sheet, Region region,
                        ReadOptions options)
{
    Table table = { 0 };
    Error err = { .kind = ERROR_TOO_LARGE, .message = "the sheet has too many tables" };

    if (pages->count - first >= MAX_SHEET_TABLES ||
        table_read(&table, region, &options, &err) < 0) {
        table_free(&table);
        add_page(pages, sheet, err.message)->is_empty = err.kind == ERROR_EMPTY;
        return;
    }

    Region next = region;
    if (table.next_column) {
        region.end_column = next.first_column = table.next_column;
        table_free(&table);
        read_region(pages, first, sheet, region, options);
    } else {
        next.first_line = table.next_line;
        add_page(pages, sheet, NULL)->table = table;
        if (!next.first_line)
            return;
    }
    options.settings.header_line = 0;
    options.settings.no_header = false;
    read_region(pages, first, sheet, next, options);
}

static bool is_asked_for(const TableFile *table_file, const Column *column)
{
    const Expect *expect = table_file->expect;

    for (size_t i = 0; i < table_file->entry->columns.count; i++)
        if (strcasecmp(table_file->entry->columns.items[i], column->name) == 0)
            return true;
    for (const Query *q = expect->queries; q && q < expect->queries + expect->query_count; q++)
        for (const char *const *sql = WORDS(q->expected, q->actual); *sql; sql++)
            if (sql_mentions(*sql, "output") == (table_file->side == SIDE_OUTPUT) &&
                sql_mentions(*sql, table_file->table_name) && sql_may_read(*sql, column->name))
                return true;
    return false;
}

static bool has_same_columns(const Table *a, const Table *b)
{
    size_t same = 0;

    for (size_t i = 0; i < a->width; i++)
        same += table_find_column(b, a->columns[i].name) != NULL;
    return same == a->width && same == b->width;
}

/* A sheet's name stands for the table that header_line names, or that alone has what is read. */
static void choose_part(const TableFile *table_file, SheetTable *parts, size_t count,
                        bool has_header_line)
{
    AUTO(strlist_free) StrList asked = { 0 };
    SheetTable *chosen = NULL;
    size_t fitting = 0;

    for (const SheetTable *page = parts; page < parts + count; page++)
        for (size_t i = 0; i < page->table.width; i++)
            if (is_asked_for(table_file, &page->table.columns[i]))
                strlist_add(&asked, page->table.columns[i].name);
    for (SheetTable *page = parts; page < parts + count; page++) {
        bool fits = !has_header_line || has_same_columns(&parts->table, &page->table);

        for (size_t i = 0; !has_header_line && fits && i < asked.count; i++)
            fits = table_find_column(&page->table, asked.items[i]);
        page->part = (size_t)(page - parts) + 1;
        chosen = fits ? page : chosen;
        fitting += fits;
    }
    if (fitting != 1)
        return;
    chosen->is_for_sheet = true;
    decisions_add(
        &chosen->table.decisions, WEIGHT_ASSUMPTION, CHOICE_NONE, chosen->table.header.line,
        alloc_printf("of %zu tables, number %zu is taken to be meant", count, chosen->part));
}

static void read_source(const TableFile *table_file, SheetTables *pages, const char *member,
                        Source *source)
{
    for (size_t i = 0; i < source->sheets.count; i++) {
        AUTO_FREE char *sheet = join_names(member, source->sheets.items[i]);
        AUTO_FREE char *dotted = alloc_printf("%s.", sheet);
        const char *wanted = table_file->entry->reading.sheet;
        ReadOptions options = { table_file->entry->reading, pages->flipped,
                                table_file->side == SIDE_OUTPUT ? &table_file->inputs : NULL };
        size_t first = pages->count;

        /* Lines are those of one sheet. */
        if (wanted && *sheet && !is_wanted(table_file, sheet) &&
            !bytes_starts_with_any_case(bytes_of(wanted), dotted)) {
            options.settings.header_line = 0;
            options.settings.no_header = false;
            options.settings.keep_lines = options.settings.skip_lines = (Lines){ 0 };
        }
        read_region(pages, first, sheet, (Region){ source, i, .end_column = MAX_COLUMNS }, options);
        if (pages->count - first == 1)
            pages->items[first].is_for_sheet = true;
        else
            choose_part(table_file, pages->items + first, pages->count - first,
                        options.settings.header_line);
    }
    for (const Member *m = source->members; m && m < source->members + source->member_count; m++)
        if (m->source)
            read_source(table_file, pages, m->name, m->source);
        else
            add_page(pages, m->name, m->problem)->is_for_sheet = true;
}

static char *ask_for_part(const TableFile *table_file, const SheetTable *first)
{
    const SheetTables *pages = &table_file->pages;
    AUTO_FREE char *name = table_file_page_name(first);
    Buffer text = { 0 };

    buffer_printf(&text, "%s%s holds several tables, which start on lines",
                  *first->sheet ? "sheet " : "it", first->sheet);
    for (const SheetTable *page = first;
         page < pages->items + pages->count && page->part == (size_t)(page - first) + 1; page++)
        buffer_printf(&text, "%s %" PRIu64, page > first ? "," : "",
                      page->table.header.line ? page->table.header.line
                                              : page->table.region.first_line);
    buffer_printf(&text,
                  "; name one in SQL as \"%s.%s\" or set sheet to \"%s\", with its number; or, if "
                  "they are one table, list the lines between them in skip_lines",
                  table_file->table_name ? table_file->table_name : "FILE", name, name);
    return buffer_take(&text);
}

/* A sheet of notes is one column of text. It counts only if there is nothing better. */
static int rank(const SheetTable *page)
{
    const Table *table = &page->table;

    if (page->problem || page->part)
        return page->is_empty ? 0 : 3;
    if (table->rows == 0)
        return 1;
    return table->width == 1 && table->columns[0].type == COLUMN_TEXT ? 2 : 3;
}

/* The page that stands for the sheet which starts with `first`, or NULL. */
static const SheetTable *page_for_sheet(const SheetTables *pages, const SheetTable *first)
{
    for (const SheetTable *page = first;
         page < pages->items + pages->count && (page == first || page->part > 1); page++)
        if (page->is_for_sheet)
            return page;
    return NULL;
}

static char *choose_main(TableFile *table_file)
{
    SheetTables *pages = &table_file->pages;
    AUTO(strlist_free) StrList sheets = { 0 };
    const SheetTable *best = NULL;
    const SheetTable *named = NULL;
    size_t ties = 0;

    for (const SheetTable *page = pages->items; page < pages->items + pages->count; page++) {
        AUTO_FREE char *name = table_file_page_name(page);

        named = !named && is_wanted(table_file, name) ? page : named;
        if (page->part > 1)
            continue;
        strlist_add(&sheets, page->sheet);
        if (table_file->entry->reading.sheet && *page->sheet) {
            best = is_wanted(table_file, page->sheet) ? page : best;
        } else if (!best || rank(page) > rank(best)) {
            best = page;
            ties = 0;
        } else if (rank(page) == rank(best) && rank(page) > 0) {
            ties++;
        }
    }

    AUTO_FREE char *titles = strlist_join(&sheets, ", ");
    if (!named && !best)
        return alloc_printf("it has no sheet %s; set sheet to one of %.1000s",
                            table_file->entry->reading.sheet, titles);
    if (!named && ties)
        return alloc_printf("several sheets hold a table; set sheet to one of %.1000s, or name one "
                            "in SQL as \"%s.%s\"",
                            titles, table_file->table_name ? table_file->table_name : "FILE",
                            best->sheet);

    const SheetTable *page = named ? named : page_for_sheet(pages, best);
    if (!page)
        return ask_for_part(table_file, best);

    AUTO_FREE char *place = place_of(page);
    if (page->problem)
        return alloc_printf("%s%s%s", place, *place ? ": " : "", page->problem);
    pages->main = page;
    return NULL;
}

char *table_file_find_problem(const TableFile *table_file, const char *table)
{
    const SheetTables *pages = &table_file->pages;
    Bytes name = bytes_of(table);

    if (!table_file->table_name || !bytes_starts_with_any_case(name, table_file->table_name))
        return NULL;
    name = bytes_skip(name, strlen(table_file->table_name));
    if (!name.size && table_file->rival)
        return alloc_printf("%s has the same name in SQL; give one another with \"table\"",
                            table_file->rival);
    if (!name.size || (*name.data == '.' && !table_file->source))
        return alloc_optional(pages->problem);
    for (const SheetTable *page = pages->items;
         *name.data == '.' && page < pages->items + pages->count; page++) {
        AUTO_FREE char *own = table_file_page_name(page);
        bool is_its_sheet = strcasecmp(name.data + 1, page->sheet) == 0;

        if (page->problem &&
            (is_its_sheet ? page->is_for_sheet : strcasecmp(name.data + 1, own) == 0))
            return alloc_string(page->problem);
        if (is_its_sheet && page->part == 1 && !page_for_sheet(pages, page))
            return ask_for_part(table_file, page);
    }
    return NULL;
}

void pages_read(TableFile *table_file, Choices flipped)
{
    table_file->pages = (SheetTables){ .flipped = flipped };
    read_source(table_file, &table_file->pages, "", table_file->source);
    table_file->pages.problem = choose_main(table_file);
}

void pages_free(SheetTables *pages)
{
    for (size_t i = 0; i < pages->count; i++) {
        table_free(&pages->items[i].table);
        free(pages->items[i].sheet);
        free(pages->items[i].problem);
    }
    free(pages->items);
    free(pages->problem);
}
