#include "table/helper/describe.h"

#include "base/alloc.h"
#include "base/utf8.h"

enum {
    MAX_CELL_BYTES = 400,
    MAX_SAMPLE_CELLS = 20000,
};

typedef struct Sampling {
    const Table *table;
    TableSummary *summary;
    uint64_t rows;
} Sampling;

static char *copy_of(const char *text)
{
    return text ? alloc_string(text) : NULL;
}

static char *text_of(Bytes bytes)
{
    Buffer text = { 0 };

    utf8_append(&text, utf8_head(bytes, MAX_CELL_BYTES));
    buffer_append(&text, bytes_of(bytes.size > MAX_CELL_BYTES ? "…" : ""));
    return buffer_take(&text);
}

static ColumnSummary describe_column(const Column *column)
{
    bool is_number = column->type == COLUMN_INTEGER || column->type == COLUMN_DECIMAL;
    const Witness *odd = column->type == COLUMN_DATE ? &column->respelled : &column->decorated;
    ColumnSummary summary = {
        .name = alloc_string(column->name),
        .type = column->type,
        .missing = column->blanks.count,
        .strays = column_strays(column).count,
        .is_id = column->is_id,
        .problem = copy_of(column->problem),
    };

    if (is_number && column->mark == MARK_COMMA && !odd->count && column->either_mark.count)
        odd = &column->either_mark;
    if (column->type == COLUMN_DATE && column->packed_dates)
        odd = &column->numbers;
    if (column->type != COLUMN_TEXT && odd->count)
        summary.written_as = alloc_string(odd->text);
    if (is_number && odd->count)
        summary.decimal_mark = alloc_string(column->mark == MARK_COMMA ? "," : ".");
    if (column->type == COLUMN_DATE && column->order && (column->has_dots || column->has_slashes))
        summary.date_order = alloc_string(date_order_names[column->order - ORDER_DMY]);

    bool has_few =
        column->type == COLUMN_TEXT && !column->problem && column->value_count <= FEW_VALUES;
    for (size_t i = 0; has_few && i < column->value_count; i++)
        strlist_adopt(column->values[i].count > 1 ? &summary.repeated : &summary.single,
                      text_of(buffer_bytes(&column->values[i].text)));
    return summary;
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
        Datum datum = column_read(column, row_cell(row, column->position), &room);
        strlist_adopt(cells, datum.is_number ? alloc_string(decimal_format(datum.number).text)
                                             : text_of(datum.text));
    }
    return summary->sample_count < sampling->rows &&
                   summary->sample_count * table->width < MAX_SAMPLE_CELLS
               ? 0
               : SCAN_STOP;
}

static void describe_page(const Book *book, const Page *page, uint64_t sample_rows,
                          TableSummary *summary)
{
    const Table *table = &page->table;
    Error err;

    *summary = (TableSummary){
        .sheet = alloc_string(page->sheet),
        .problem = copy_of(page->problem),
        .header_line = table->header.line,
        .header_rows = table->header.rows,
        .rows = table->rows,
        .totals_line = table->totals_line,
        .left_out = table->left_out_count,
        .is_main = page == book->main,
    };
    if (page->problem)
        return;

    strlist_extend(&summary->warnings, &book->source->warnings);
    strlist_extend(&summary->warnings, &table->warnings);
    for (size_t i = 0; i < table->width; i++)
        *ARRAY_PUSH(summary->columns, summary->column_count) = describe_column(&table->columns[i]);
    if (sample_rows &&
        table_scan(table, take_sample, &(Sampling){ table, summary, sample_rows }, &err) < 0)
        summary->problem = alloc_string(err.message);
}

FileSummary describe_book(const Book *book, uint64_t sample_rows)
{
    const Source *source = book->source;
    FileSummary file = {
        .name = alloc_string(book->name),
        .problem = copy_of(book->problem),
        .format = alloc_string(source ? format_names[source->format] : ""),
        .encoding = source ? copy_of(source->encoding) : NULL,
        .delimiter = source && source->delimiter ? alloc_substring(&source->delimiter, 1) : NULL,
    };

    for (size_t i = 0; i < book->page_count; i++)
        describe_page(book, &book->pages[i], sample_rows,
                      ARRAY_PUSH(file.tables, file.table_count));
    return file;
}
