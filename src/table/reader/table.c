#include "table/reader/table.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

#include "base/alloc.h"
#include "table/reader/totals.h"

enum {
    MAX_HELD_ROWS = 64,
    MAX_ROW_WARNINGS = 8,
};

typedef struct Head {
    RowList rows;
    uint64_t first_line;
} Head;

typedef struct Survey {
    Table *table;
    const Reading *reading;
    RowList held;  /* remarks, until it is known whether they are at the foot */
    RowList total; /* the last one at the foot, until the columns are decided */
} Survey;

static void head_free(Head *head)
{
    row_list_free(&head->rows);
}

static void survey_free(Survey *survey)
{
    row_list_free(&survey->held);
    row_list_free(&survey->total);
}

static int gather_head(void *context, const Row *row, Error *err)
{
    Head *head = context;

    (void)err;
    if (row->line >= head->first_line)
        row_list_add(&head->rows, row);
    return head->rows.count < HEAD_ROWS ? 0 : SCAN_STOP;
}

static bool same_name(const char *a, const char *b)
{
    AUTO_FREE char *left = bytes_to_string(cell_trim(bytes_of(a)));
    AUTO_FREE char *right = bytes_to_string(cell_trim(bytes_of(b)));
    AUTO_FREE wchar_t *wide_left = alloc_zeroed((strlen(a) + 1) * sizeof(wchar_t));
    AUTO_FREE wchar_t *wide_right = alloc_zeroed((strlen(b) + 1) * sizeof(wchar_t));

    if (mbstowcs(wide_left, left, strlen(left)) == (size_t)-1 ||
        mbstowcs(wide_right, right, strlen(right)) == (size_t)-1)
        return strcasecmp(left, right) == 0;
    return wcscasecmp(wide_left, wide_right) == 0;
}

const Column *table_find_column(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->width; i++)
        if (same_name(table->columns[i].name, name))
            return &table->columns[i];
    return NULL;
}

static bool is_taken(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->width; i++)
        if (strcasecmp(table->columns[i].name, name) == 0)
            return true;
    return false;
}

static void add_column(Table *table, const char *written)
{
    AUTO_FREE char *base =
        *written ? alloc_string(written) : alloc_printf("column%zu", table->width + 1);
    char *name = alloc_string(base);

    for (int number = 2; is_taken(table, name); number++) {
        free(name);
        name = alloc_printf("%s_%d", base, number);
    }
    if (*written && strcmp(name, base) != 0)
        strlist_adopt(&table->warnings,
                      alloc_printf("two columns are named %s; the later is %s here", base, name));

    size_t position = table->width;
    Column *column = ARRAY_PUSH(table->columns, table->width);
    column->name = name;
    column->is_unnamed = !*written;
    column->position = position;
    column->blanks.count = table->rows;
}

/* With no gap above the header, a title can't be told from a header that lacks some names. */
static void warn_of_title(Table *table, const RowList *head)
{
    for (const Row *row = head->items + 1; row < head->items + head->count; row++)
        if (row->line == table->header.line && !row->after_gap)
            strlist_adopt(&table->warnings,
                          alloc_printf("line %" PRIu64 " is taken for a title; if it is the "
                                       "header, set header_line",
                                       row[-1].line));
}

static int find_header(Table *table, const Reading *reading, Error *err)
{
    AUTO(head_free) Head head = { .first_line = reading->header_line };
    Source *source = table->source;

    if (source->scan(source, table->sheet, gather_head, &head, err) < 0)
        return error_return(err);
    if (reading->header_line && (!head.rows.count || head.rows.items[0].line != head.first_line))
        return error_set(err, EBADMSG, "header_line is %" PRIu64 ", but no row starts there",
                         reading->header_line);
    if (head.rows.count == 0)
        return error_set(err, ENODATA, "it is empty");

    table->header = header_find(&head.rows, reading, source->names_first);
    if (table->header.rows == 0 && !reading->no_header)
        strlist_add(&table->warnings, "its first row looks like data, so the columns are numbered; "
                                      "if it is the header, set header_line");
    if (!source->names_first)
        warn_of_title(table, &head.rows);
    for (size_t i = 0; i < table->header.names.count; i++)
        add_column(table, table->header.names.items[i]);
    return 0;
}

/* Only delimited text can slip: elsewhere each cell has an address. */
static int check_width(const Survey *survey, const Row *row, Error *err)
{
    const Table *table = survey->table;
    size_t needed = table->header.rows ? table->header.names.count : table->header.fields;

    if (table->source->format != FORMAT_CSV)
        return 0;
    while (table->header.rows && needed && !*table->header.names.items[needed - 1])
        needed--;
    if (row->count <= table->header.fields && (row->fields >= needed || survey->reading->pad_rows))
        return 0;
    return error_set(
        err, EBADMSG, "line %" PRIu64 " has %zu cell%s, and the header %zu; %s", row->line,
        row->fields, row->fields == 1 ? "" : "s", table->header.fields,
        row->fields < needed
            ? "if it is not cut off, and only its last cells are blank, set pad_rows"
            : "quote the cell that holds the delimiter, or set delimiter or header_line");
}

static int take_data(const Survey *survey, const Row *row, Error *err)
{
    Table *table = survey->table;

    if (check_width(survey, row, err) < 0)
        return error_return(err);
    while (table->width < row->count)
        add_column(table, "");
    for (size_t i = 0; i < table->width; i++)
        column_hear(&table->columns[i], row_cell(row, i), row->line);
    table->rows++;
    return 0;
}

static void warn_of_row(Table *table, const Row *row, const char *text)
{
    if (table->warnings.count < MAX_ROW_WARNINGS)
        strlist_adopt(&table->warnings, alloc_printf("line %" PRIu64 " %s", row->line, text));
}

static void leave_out(Table *table, const Row *row, const char *why)
{
    *ARRAY_PUSH(table->left_out, table->left_out_count) = row->index;
    warn_of_row(table, row, why);
}

/* No query sees such a row, so nothing else would find a wrong figure in it. */
static void look_for_stray_figure(Table *table, const Row *row)
{
    if (!table->totals_fault)
        table->totals_fault = totals_find_stray_figure(row, table->columns, table->width);
}

static void leave_out_total(Survey *survey, const Row *row, bool is_last)
{
    Table *table = survey->table;

    if (!is_last || survey->total.count)
        look_for_stray_figure(table, is_last ? survey->total.items : row);
    if (is_last) {
        row_list_free(&survey->total);
        row_list_add(&survey->total, row);
        table->totals_line = row->line;
    }
    leave_out(table, row,
              is_last ? "is a totals row, and no data; if it is data, set keep_totals"
                      : "is a subtotal, and no data; if it is data, set keep_totals");
    for (size_t i = 0; i < table->width; i++)
        for (Figures *f = table->columns[i].figures; f < table->columns[i].figures + MARK_COUNT;
             f++)
            f->sum_at_subtotal = f->sum;
}

static bool follows_remark(const Table *table, const Row *row)
{
    return table->left_out_count && table->left_out[table->left_out_count - 1] + 1 == row->index;
}

static bool has_label(const Row *row)
{
    return !cell_is_value(row->cells[row_start(row)]);
}

/* The less a row looks like a total, the more its numbers must show that it is one. */
static bool is_total(const Table *table, const Row *row, Remark remark, Agreement agreement,
                     bool at_foot)
{
    if (remark != REMARK_MAYBE_TOTAL)
        return remark == REMARK_SUBTOTAL ||
               (remark == REMARK_TOTAL && (at_foot || agreement != AGREES_NOWHERE));
    if (has_label(row) && !bytes_equal(row->cells[row_start(row)].text, "All"))
        return agreement != AGREES_NOWHERE;
    if (has_label(row))
        return agreement != AGREES_NOWHERE && at_foot && table->rows > 1;
    return agreement == AGREES_WHOLLY && at_foot && table->rows > 1;
}

static int judge(Survey *survey, const Row *row, bool at_foot, Error *err)
{
    Table *table = survey->table;
    Remark remark = totals_classify(row, table->width, follows_remark(table, row));
    Agreement agreement = totals_compare(row, table->columns, table->width);

    /* A record of JSON with one member is no footnote. */
    if (remark == REMARK_NOTE && at_foot && !table->source->names_first) {
        look_for_stray_figure(table, row);
        leave_out(table, row, "is a note below the table, and no data");
        return 0;
    }
    if (survey->reading->keep_totals || totals_are_entries(table->columns, table->width))
        return take_data(survey, row, err);
    if (table->rows && is_total(table, row, remark, agreement, at_foot)) {
        leave_out_total(survey, row, at_foot && remark != REMARK_SUBTOTAL);
        return 0;
    }
    if (remark == REMARK_TOTAL || (remark == REMARK_MAYBE_TOTAL && at_foot && has_label(row)))
        warn_of_row(table, row,
                    "is labelled as a total, but is not the sum of the rows above it, so it "
                    "counts as data");
    else if (remark == REMARK_MAYBE_TOTAL && at_foot && agreement == AGREES_IN_PART)
        warn_of_row(table, row,
                    "is the sum of the rows above it only in part, so it counts as data");
    return take_data(survey, row, err);
}

static int release_held(Survey *survey, bool at_foot, Error *err)
{
    for (size_t i = 0; i < survey->held.count; i++)
        if (judge(survey, &survey->held.items[i], at_foot, err) < 0)
            return error_return(err);
    row_list_free(&survey->held);
    return 0;
}

/* As where exports were joined, or pages printed. */
static bool repeats_header(const Table *table, const Row *row)
{
    const StrList *names = &table->header.names;

    for (size_t i = 0; i < names->count; i++)
        if (!bytes_equal(row_cell(row, i).text, names->items[i]))
            return false;
    return row->filled > 1 && !table->source->names_first;
}

static int on_row(void *context, const Row *row, Error *err)
{
    Survey *survey = context;
    Table *table = survey->table;

    if (row->index < table->header.first_data_index)
        return 0;

    bool is_remark = totals_classify(row, table->width, survey->held.count > 0) != REMARK_NONE;
    if (survey->held.count && (!is_remark || survey->held.count == MAX_HELD_ROWS) &&
        release_held(survey, false, err) < 0)
        return error_return(err);
    if (is_remark)
        row_list_add(&survey->held, row);
    else if (repeats_header(table, row))
        leave_out(table, row, "repeats the header, and is no data");
    else
        return take_data(survey, row, err);
    return 0;
}

static void warn_of_column(Table *table, const Column *column)
{
    Witness strays = column_strays(column);

    if (column->problem)
        strlist_adopt(&table->warnings,
                      alloc_printf("column %s: %s", column->name, column->problem));
    if (column->doubt)
        strlist_adopt(&table->warnings, alloc_printf("column %s: %s", column->name, column->doubt));
    if (strays.count)
        strlist_adopt(&table->warnings,
                      alloc_printf("column %s: \"%s\" on line %" PRIu64 " is not a %s (%" PRIu64
                                   " such)",
                                   column->name, strays.text, strays.line,
                                   column->type == COLUMN_DATE ? "date" : "number", strays.count));
}

/* A column with neither a name nor a cell is only a margin. */
static void decide_columns(Table *table, const Reading *reading)
{
    Habits habits = { .delimiter = table->source->delimiter };
    size_t kept = 0;

    for (size_t i = 0; i < table->width; i++) {
        Column *column = &table->columns[i];
        column_add_habits(column, &habits);
        if (column->is_unnamed && column->blanks.count == table->rows)
            column_free(column);
        else
            table->columns[kept++] = *column;
    }
    table->width = kept;
    for (size_t i = 0; i < table->width; i++) {
        column_decide(&table->columns[i], reading, &habits);
        warn_of_column(table, &table->columns[i]);
    }
}

int table_read(Table *table, Source *source, size_t sheet, const Reading *reading, Error *err)
{
    AUTO(survey_free) Survey survey = { .table = table, .reading = reading };

    *table = (Table){ .source = source, .sheet = sheet };
    if (find_header(table, reading, err) < 0 ||
        (!source->revised && source->scan(source, sheet, on_row, &survey, err) < 0))
        return error_return(err);
    if (source->revised) {
        table_free(table);
        return table_read(table, source, sheet, reading, err);
    }
    if (release_held(&survey, true, err) < 0)
        return error_return(err);

    decide_columns(table, reading);
    if (survey.total.count && !table->totals_fault)
        table->totals_fault = totals_find_fault(survey.total.items, table->columns, table->width);
    if (table->totals_fault)
        strlist_add(&table->warnings, table->totals_fault);
    return 0;
}

typedef struct Sieve {
    const Table *table;
    size_t next_left_out;
    RowSink sink;
    void *context;
} Sieve;

static int sift(void *context, const Row *row, Error *err)
{
    Sieve *sieve = context;
    const Table *table = sieve->table;

    if (sieve->next_left_out < table->left_out_count &&
        table->left_out[sieve->next_left_out] == row->index) {
        sieve->next_left_out++;
        return 0;
    }
    return row->index < table->header.first_data_index ? 0 : sieve->sink(sieve->context, row, err);
}

int table_scan(const Table *table, RowSink sink, void *context, Error *err)
{
    Sieve sieve = { table, 0, sink, context };

    return table->source->scan(table->source, table->sheet, sift, &sieve, err) < 0
               ? error_return(err)
               : 0;
}

void table_free(Table *table)
{
    for (size_t i = 0; i < table->width; i++)
        column_free(&table->columns[i]);
    free(table->columns);
    free(table->totals_fault);
    free(table->left_out);
    header_free(&table->header);
    strlist_free(&table->warnings);
    *table = (Table){ 0 };
}
