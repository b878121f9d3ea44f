/* The tables in one file, and the names that stand for them. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "check/helper/renames.h"
#include "check/helper/table_file.h"
#include "model/sql_query.h"

enum { MAX_SHEET_TABLES = 100 };

static char *place_of(const SheetTable *sheet_table)
{
    if (!sheet_table->part)
        return *sheet_table->sheet ? alloc_printf("sheet %s", sheet_table->sheet)
                                   : alloc_string("");
    return *sheet_table->sheet
               ? alloc_printf("sheet %s, table %zu", sheet_table->sheet, sheet_table->part)
               : alloc_printf("table %zu", sheet_table->part);
}

char *sheet_table_describe(const SheetTable *sheet_table, const Column *column,
                           const Decision *decision)
{
    AUTO_FREE char *place = place_of(sheet_table);
    Buffer text = { 0 };

    if (*place)
        buffer_printf(&text, "%s, ", place);
    if (column)
        buffer_printf(&text, "column %s: ", column->name);
    buffer_append(&text, bytes_of(decision->text));
    return buffer_take(&text);
}

char *sheet_join_names(const char *outer, const char *inner)
{
    return alloc_printf("%s%s%s", outer, *outer && *inner ? "." : "", inner);
}

char *sheet_table_name(const SheetTable *sheet_table)
{
    AUTO_FREE char *part =
        sheet_table->part ? alloc_printf("%zu", sheet_table->part) : alloc_string("");

    return sheet_join_names(sheet_table->sheet, part);
}

StrList table_file_table_names(const TableFile *file, const SheetTable *sheet_table)
{
    AUTO_FREE char *own = sheet_table_name(sheet_table);
    StrList names = { 0 };

    if (sheet_table == file->tables.main && !file->rival)
        strlist_add(&names, file->table_name);
    if (sheet_table->part && sheet_table->is_for_sheet && *sheet_table->sheet)
        strlist_adopt(&names, sheet_join_names(file->table_name, sheet_table->sheet));
    if (*own)
        strlist_adopt(&names, sheet_join_names(file->table_name, own));
    return names;
}

static bool is_wanted(const TableFile *file, const char *name)
{
    const char *wanted = file->entry->reading.sheet;
    AUTO_FREE char *title = bytes_to_string(cell_trim(bytes_of(name)));

    return wanted && (strcasecmp(wanted, name) == 0 || strcasecmp(wanted, title) == 0);
}

static SheetTable *add_table(SheetTables *tables, const char *sheet, const char *problem)
{
    SheetTable *sheet_table = ARRAY_PUSH(tables->items, tables->count);

    sheet_table->sheet = alloc_string(sheet);
    sheet_table->problem = alloc_optional(problem);
    return sheet_table;
}

/* `first` is the index of the sheet's first table. */
static void read_region(SheetTables *tables, size_t first, const char *sheet, Region region,
                        ReadOptions options)
{
    Table table = { 0 };
    Error err = { .kind = ERROR_TOO_LARGE, .message = "the sheet has too many tables" };

    if (tables->count - first >= MAX_SHEET_TABLES ||
        table_read(&table, region, &options, &err) < 0) {
        table_free(&table);
        add_table(tables, sheet, err.message)->is_empty = err.kind == ERROR_EMPTY;
        return;
    }

    Region next = region;
    if (table.next_column) {
        region.end_column = next.first_column = table.next_column;
        table_free(&table);
        read_region(tables, first, sheet, region, options);
    } else {
        next.first_line = table.next_line;
        add_table(tables, sheet, NULL)->table = table;
        if (!next.first_line)
            return;
    }
    options.settings.header_line = 0;
    options.settings.no_header = false;
    read_region(tables, first, sheet, next, options);
}

static bool is_asked_for(const TableFile *file, const Column *column)
{
    const Expect *expect = file->expect;

    for (size_t i = 0; i < file->entry->columns.count; i++)
        if (strcasecmp(file->entry->columns.items[i], column->name) == 0)
            return true;
    for (const Query *q = expect->queries; q && q < expect->queries + expect->query_count; q++)
        for (const char *const *sql = WORDS(q->expected, q->actual); *sql; sql++)
            if (sql_mentions(*sql, "output") == (file->side == SIDE_OUTPUT) && file->table_name &&
                sql_mentions(*sql, file->table_name) && sql_may_read(*sql, column->name))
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
static void choose_part(const TableFile *file, SheetTable *parts, size_t count,
                        bool has_header_line)
{
    AUTO(strlist_free) StrList asked = { 0 };
    SheetTable *chosen = NULL;
    size_t fitting = 0;

    for (const SheetTable *sheet_table = parts; sheet_table < parts + count; sheet_table++)
        for (size_t i = 0; i < sheet_table->table.width; i++)
            if (is_asked_for(file, &sheet_table->table.columns[i]))
                strlist_add(&asked, sheet_table->table.columns[i].name);
    for (SheetTable *sheet_table = parts; sheet_table < parts + count; sheet_table++) {
        bool fits = !has_header_line || has_same_columns(&parts->table, &sheet_table->table);

        for (size_t i = 0; !has_header_line && fits && i < asked.count; i++)
            fits = table_find_column(&sheet_table->table, asked.items[i]);
        sheet_table->part = (size_t)(sheet_table - parts) + 1;
        chosen = fits ? sheet_table : chosen;
        fitting += fits;
    }
    if (fitting != 1)
        return;
    chosen->is_for_sheet = true;
    decisions_add(
        &chosen->table.decisions, WEIGHT_ASSUMPTION, CHOICE_NONE, chosen->table.header.line,
        alloc_printf("of %zu tables, number %zu is taken to be meant", count, chosen->part));
}

static void read_source(const TableFile *file, SheetTables *tables, const char *member,
                        Source *source)
{
    for (size_t i = 0; i < source->sheets.count; i++) {
        AUTO_FREE char *sheet = sheet_join_names(member, source->sheets.items[i]);
        AUTO_FREE char *dotted = alloc_printf("%s.", sheet);
        const char *wanted = file->entry->reading.sheet;
        ReadOptions options = { file->entry->reading, tables->flipped,
                                file->side == SIDE_OUTPUT ? &file->inputs : NULL };
        size_t first = tables->count;

        /* Lines are those of one sheet. */
        if (wanted && *sheet && !is_wanted(file, sheet) &&
            !bytes_starts_with_any_case(bytes_of(wanted), dotted)) {
            options.settings.header_line = 0;
            options.settings.no_header = false;
            options.settings.keep_lines = options.settings.skip_lines = (Lines){ 0 };
        }
        read_region(tables, first, sheet, (Region){ source, i, .end_column = MAX_COLUMNS },
                    options);
        for (size_t j = first; j < tables->count; j++)
            renames_apply(file->entry, &tables->items[j]);
        if (tables->count - first == 1)
            tables->items[first].is_for_sheet = true;
        else
            choose_part(file, tables->items + first, tables->count - first,
                        options.settings.header_line);
    }
    for (const Member *m = source->members; m && m < source->members + source->member_count; m++)
        if (m->source)
            read_source(file, tables, m->name, m->source);
        else
            add_table(tables, m->name, m->problem)->is_for_sheet = true;
}

static char *ask_for_part(const TableFile *file, const SheetTable *first)
{
    const SheetTables *tables = &file->tables;
    AUTO_FREE char *name = sheet_table_name(first);
    Buffer text = { 0 };

    buffer_printf(&text, "%s%s holds several tables, which start on lines",
                  *first->sheet ? "sheet " : "it", first->sheet);
    for (const SheetTable *sheet_table = first;
         sheet_table < tables->items + tables->count &&
         sheet_table->part == (size_t)(sheet_table - first) + 1;
         sheet_table++)
        buffer_printf(&text, "%s %" PRIu64, sheet_table > first ? "," : "",
                      sheet_table->table.header.line ? sheet_table->table.header.line
                                                     : sheet_table->table.region.first_line);
    buffer_printf(&text,
                  "; name one in SQL as \"%s.%s\" or set sheet to \"%s\", with its number; or, if "
                  "they are one table, list the lines between them in skip_lines",
                  file->table_name ? file->table_name : "FILE", name, name);
    return buffer_take(&text);
}

/* A sheet of notes is one column of text. It counts only if there is nothing better. */
static int rank(const SheetTable *sheet_table)
{
    const Table *table = &sheet_table->table;

    if (sheet_table->problem || sheet_table->part)
        return sheet_table->is_empty ? 0 : 3;
    if (table->rows == 0)
        return 1;
    return table->width == 1 && table->columns[0].type == COLUMN_TEXT ? 2 : 3;
}

/* The table that stands for the sheet which starts with `first`, or NULL. */
static const SheetTable *table_for_sheet(const SheetTables *tables, const SheetTable *first)
{
    for (const SheetTable *sheet_table = first; sheet_table < tables->items + tables->count &&
                                                (sheet_table == first || sheet_table->part > 1);
         sheet_table++)
        if (sheet_table->is_for_sheet)
            return sheet_table;
    return NULL;
}

static char *choose_main(TableFile *file)
{
    SheetTables *tables = &file->tables;
    AUTO(strlist_free) StrList sheets = { 0 };
    const SheetTable *best = NULL;
    const SheetTable *named = NULL;
    size_t ties = 0;

    for (const SheetTable *sheet_table = tables->items; sheet_table < tables->items + tables->count;
         sheet_table++) {
        AUTO_FREE char *name = sheet_table_name(sheet_table);

        named = !named && is_wanted(file, name) ? sheet_table : named;
        if (sheet_table->part > 1)
            continue;
        strlist_add(&sheets, sheet_table->sheet);
        if (file->entry->reading.sheet && *sheet_table->sheet) {
            best = is_wanted(file, sheet_table->sheet) ? sheet_table : best;
        } else if (!best || rank(sheet_table) > rank(best)) {
            best = sheet_table;
            ties = 0;
        } else if (rank(sheet_table) == rank(best) && rank(sheet_table) > 0) {
            ties++;
        }
    }

    AUTO_FREE char *titles = strlist_join(&sheets, ", ");
    if (!named && !best)
        return alloc_printf("it has no sheet %s; set sheet to one of %.1000s",
                            file->entry->reading.sheet, titles);
    if (!named && ties)
        return alloc_printf("several sheets hold a table; set sheet to one of %.1000s, or name one "
                            "in SQL as \"%s.%s\"",
                            titles, file->table_name ? file->table_name : "FILE", best->sheet);

    const SheetTable *sheet_table = named ? named : table_for_sheet(tables, best);
    if (!sheet_table)
        return ask_for_part(file, best);

    AUTO_FREE char *place = place_of(sheet_table);
    if (sheet_table->problem)
        return alloc_printf("%s%s%s", place, *place ? ": " : "", sheet_table->problem);
    tables->main = sheet_table;
    return NULL;
}

char *table_file_find_problem(const TableFile *file, const char *table)
{
    const SheetTables *tables = &file->tables;
    Bytes name = bytes_of(table);

    if (!file->table_name || !bytes_starts_with_any_case(name, file->table_name))
        return NULL;
    name = bytes_skip(name, strlen(file->table_name));
    if (!name.size && file->rival)
        return alloc_printf("%s has the same name in SQL; give one another with \"table\"",
                            file->rival);
    if (!name.size || (*name.data == '.' && !file->source))
        return alloc_optional(tables->problem);
    for (const SheetTable *sheet_table = tables->items;
         *name.data == '.' && sheet_table < tables->items + tables->count; sheet_table++) {
        AUTO_FREE char *own = sheet_table_name(sheet_table);
        bool is_its_sheet = strcasecmp(name.data + 1, sheet_table->sheet) == 0;

        if (sheet_table->problem &&
            (is_its_sheet ? sheet_table->is_for_sheet : strcasecmp(name.data + 1, own) == 0))
            return alloc_string(sheet_table->problem);
        if (is_its_sheet && sheet_table->part == 1 && !table_for_sheet(tables, sheet_table))
            return ask_for_part(file, sheet_table);
    }
    return NULL;
}

void sheet_tables_read(TableFile *file, Choices flipped)
{
    file->tables = (SheetTables){ .flipped = flipped };
    read_source(file, &file->tables, "", file->source);
    file->tables.problem = choose_main(file);
}

void sheet_tables_free(SheetTables *tables)
{
    for (size_t i = 0; i < tables->count; i++) {
        table_free(&tables->items[i].table);
        free(tables->items[i].sheet);
        free(tables->items[i].problem);
    }
    free(tables->items);
    free(tables->problem);
}
