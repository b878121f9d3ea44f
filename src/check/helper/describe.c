#include "check/helper/describe.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "check/helper/reader/column_sums.h"

enum {
    MAX_CELL_BYTES = 400,
    MAX_TOTAL_FAULTS = 3,
    MAX_SAMPLE_CELLS = 20000,
};

typedef struct Sampling {
    const Table *table;
    TableSummary *summary;
    uint64_t rows;
} Sampling;

typedef struct RawSampling {
    TableSummary *summary;
    uint64_t rows;
    uint64_t last_line;
    size_t width;
} RawSampling;

static char *text_of(Bytes bytes)
{
    Buffer text = { 0 };

    utf8_append(&text, utf8_head(bytes, MAX_CELL_BYTES));
    buffer_append(&text, bytes_of(bytes.size > MAX_CELL_BYTES ? "…" : ""));
    return buffer_take(&text);
}

/* The first doubt that is worth mending before any query is written, or NULL. */
static const char *find_problem(const Decisions *decisions)
{
    for (size_t i = 0; i < decisions->count; i++)
        if (decisions->items[i].weight == WEIGHT_PROBLEM)
            return decisions->items[i].text;
    return NULL;
}

static ColumnSummary describe_column(const Column *column)
{
    const NumberEvidence *numbers = &column->numbers;
    const DateEvidence *dates = &column->dates;
    const Occurrences *odd = column->type == COLUMN_DATE ? &dates->respelled : &numbers->decorated;
    uint64_t marks =
        column->type == COLUMN_TEXT ? 0 : column_gaps(column).count - column->blanks.count;
    ColumnSummary summary = {
        .name = alloc_string(column->name),
        .name_in_file = alloc_optional(column->name_in_file),
        .missing = column->blanks.count,
        .is_id = column->is_id,
        .problem =
            alloc_optional(column->problem ? column->problem : find_problem(&column->decisions)),
    };

    /* Such a column is shown as it is written, and not as a guess. */
    if (column_ambiguity(column))
        return summary;
    summary.type = column->type;
    summary.type_mismatches = column_mismatches(column).count + marks;
    if (column_is_numeric(column) && column->mark == MARK_COMMA && !odd->count &&
        numbers->either_mark.count)
        odd = &numbers->either_mark;
    if (column->type == COLUMN_DATE && numbers->packed_dates)
        odd = &numbers->all;
    if (column->type != COLUMN_TEXT && odd->count)
        summary.written_as = alloc_string(odd->text);
    if (column_is_numeric(column) && odd->count)
        summary.decimal_mark = alloc_string(column->mark == MARK_COMMA ? "," : ".");
    if (column->type == COLUMN_DATE && column->order && (dates->has_dots || dates->has_slashes))
        summary.date_order = alloc_string(date_order_names[column->order - ORDER_DMY]);

    bool has_few =
        column->type == COLUMN_TEXT && !column->problem && column->value_count <= FEW_VALUES;
    for (size_t i = 0; has_few && i < column->value_count; i++)
        strlist_adopt(column->values[i].count > 1 ? &summary.repeated : &summary.single,
                      text_of(buffer_bytes(&column->values[i].text)));
    return summary;
}

StrList describe_warnings(const Table *table)
{
    StrList warnings = { 0 };
    size_t faults = 0;

    strlist_extend(&warnings, &table->region.source->warnings);
    for (size_t i = 0; i < table->decisions.count; i++)
        strlist_add(&warnings, table->decisions.items[i].text);
    for (const Column *column = table->columns; column < table->columns + table->width; column++) {
        char *fault = table->total.count && faults < MAX_TOTAL_FAULTS
                          ? sums_find_fault(table->total.items, column, false)
                          : NULL;

        if (column->problem)
            strlist_adopt(&warnings, alloc_printf("column %s: %s", column->name, column->problem));
        for (size_t i = 0; i < column->decisions.count; i++)
            strlist_adopt(&warnings, alloc_printf("column %s: %s", column->name,
                                                  column->decisions.items[i].text));
        faults += fault != NULL;
        if (fault)
            strlist_adopt(&warnings, fault);
    }
    if (table->wrong_figure)
        strlist_add(&warnings, table->wrong_figure);
    return warnings;
}

static int take_sample(void *context, const Row *row, Error *err)
{
    Sampling *sampling = context;
    const Table *table = sampling->table;
    TableSummary *summary = sampling->summary;
    StrList *cells = ARRAY_PUSH(summary->sample, summary->sample_count);

    (void)err;
    for (const Column *column = table->columns; column < table->columns + table->width; column++) {
        DateText room;
        Cell cell = row_cell(row, column->position);
        Datum datum = column_ambiguity(column) ? (Datum){ DATUM_TEXT, .text = cell.text }
                                               : column_read(column, cell, &room);

        strlist_adopt(cells, datum.kind == DATUM_NUMBER
                                 ? alloc_string(decimal_format(datum.number).text)
                                 : text_of(datum.text));
    }
    return summary->sample_count < sampling->rows &&
                   summary->sample_count * table->width < MAX_SAMPLE_CELLS
               ? 0
               : SCAN_STOP;
}

static void describe_table(const TableFile *file, const SheetTable *sheet_table,
                           uint64_t sample_rows, TableSummary *summary)
{
    const Table *table = &sheet_table->table;
    Error err;

    *summary = (TableSummary){
        .sheet = alloc_string(sheet_table->sheet),
        .part = sheet_table->part,
        .problem = alloc_optional(sheet_table->problem),
        .doubt = alloc_optional(find_problem(&table->decisions)),
        .header_line = table->header.line,
        .header_rows = table->header.rows,
        .rows = table->rows,
        .totals_line = table->total.count ? table->total.items->line : 0,
        .left_out = table->left_out_count,
        .is_main = sheet_table == file->tables.main,
    };
    if (sheet_table->problem)
        return;

    summary->warnings = describe_warnings(table);
    for (size_t i = 0; i < table->width; i++)
        *ARRAY_PUSH(summary->columns, summary->column_count) = describe_column(&table->columns[i]);
    if (sample_rows &&
        table_scan(table, take_sample, &(Sampling){ table, summary, sample_rows }, &err) < 0)
        summary->problem = alloc_string(err.message);
}

static FileSummary describe_format(const TableFile *file)
{
    const Source *source = file->source;

    return (FileSummary){
        .name = alloc_string(file->name),
        .problem = alloc_optional(file->tables.problem),
        .format = alloc_string(source ? source->format : ""),
        .encoding = source ? alloc_optional(source->encoding) : NULL,
        .delimiter = source && source->delimiter ? alloc_substring(&source->delimiter, 1) : NULL,
    };
}

FileSummary describe_file(const TableFile *file, uint64_t sample_rows)
{
    FileSummary summary = describe_format(file);

    for (size_t i = 0; i < file->tables.count; i++)
        describe_table(file, &file->tables.items[i], sample_rows,
                       ARRAY_PUSH(summary.tables, summary.table_count));
    return summary;
}

static int take_raw_row(void *context, const Row *row, Error *err)
{
    RawSampling *sampling = context;
    TableSummary *summary = sampling->summary;
    size_t width = MAX(sampling->width, row->count);
    bool has_all_above = summary->sample_count == summary->rows;
    bool has_gap = row->after_gap && row->line > sampling->last_line;

    (void)err;
    summary->rows += has_gap ? row->line - sampling->last_line : 1;
    sampling->last_line = row->line;
    if (!has_all_above || summary->rows > sampling->rows ||
        summary->rows * width > MAX_SAMPLE_CELLS)
        return 0;

    while (summary->sample_count < summary->rows)
        *ARRAY_PUSH(summary->sample, summary->sample_count) = (StrList){ 0 };
    for (size_t i = 0; i < row->count; i++)
        strlist_adopt(&summary->sample[summary->rows - 1], text_of(row->cells[i].text));
    sampling->width = width;
    return 0;
}

static void describe_raw_sheet(Source *source, size_t sheet, uint64_t sample_rows,
                               TableSummary *summary)
{
    RawSampling sampling = { summary, sample_rows, .width = 1 };
    Error err;

    if (source_scan(source, sheet, take_raw_row, &sampling, &err) < 0)
        summary->problem = alloc_string(err.message);
    for (size_t i = 0; i < sampling.width; i++)
        ARRAY_PUSH(summary->columns, summary->column_count)->name =
            alloc_printf("column%zu", i + 1);
    for (size_t i = 0; i < summary->sample_count; i++)
        while (summary->sample[i].count < sampling.width)
            strlist_add(&summary->sample[i], "");
}

static void describe_raw_source(Source *source, const char *member, uint64_t sample_rows,
                                FileSummary *file)
{
    for (size_t i = 0; i < source->sheets.count; i++) {
        TableSummary *summary = ARRAY_PUSH(file->tables, file->table_count);

        summary->sheet = sheet_join_names(member, source->sheets.items[i]);
        describe_raw_sheet(source, i, sample_rows, summary);
        if (summary->rows && !summary->problem) {
            free(file->problem);
            file->problem = NULL;
        }
    }
    for (const Member *m = source->members; m && m < source->members + source->member_count; m++)
        if (m->source)
            describe_raw_source(m->source, m->name, sample_rows, file);
        else
            *ARRAY_PUSH(file->tables, file->table_count) =
                (TableSummary){ .sheet = alloc_string(m->name),
                                .problem = alloc_string(m->problem) };
}

FileSummary describe_raw_file(const TableFile *file, uint64_t sample_rows)
{
    FileSummary summary = describe_format(file);

    if (file->source)
        describe_raw_source(file->source, "", sample_rows, &summary);
    return summary;
}
