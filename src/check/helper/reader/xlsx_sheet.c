/* The cells of one sheet of a workbook. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "check/helper/reader/xlsx_workbook.h"

/* A merge that the scan is within, and the text that it repeats in each row. */
typedef struct Span {
    Merge merge;
    Buffer text;
    CellKind kind;
} Span;

typedef struct SheetScan {
    Workbook *workbook;
    Worksheet *sheet;
    RowBuilder *builder;
    uint64_t line;
    size_t next_merge;
    Span *spans;
    size_t span_count;

    /* The cell at hand. */
    size_t column;
    size_t next_column;
    char type[16];
    size_t style;
    bool has_formula;
    bool has_value;
    RichText value;
    Buffer room;
} SheetScan;

static void sheet_scan_free(SheetScan *scan)
{
    for (size_t i = 0; i < scan->span_count; i++)
        buffer_free(&scan->spans[i].text);
    free(scan->spans);
    buffer_free(&scan->value.text);
    buffer_free(&scan->room);
}

/* Reads "B12" as column 1 and line 12, and returns what follows. */
static const char *read_reference(const char *text, size_t *ret_column, uint64_t *ret_line)
{
    size_t number = 0;
    char *end;

    for (int letters = 0; letters < 4 && isupper((unsigned char)*text); letters++)
        number = number * 26 + (size_t)(*text++ - 'A' + 1);
    *ret_column = number ? number - 1 : 0;
    *ret_line = strtoull(text, &end, 10);
    return end;
}

static void note_merge(Worksheet *sheet, const char *range)
{
    Merge merge = { 0 };
    size_t right;

    range = read_reference(range, &merge.column, &merge.top);
    if (*range == ':')
        read_reference(range + 1, &right, &merge.bottom);
    if (!sheet->was_scanned && merge.bottom > merge.top)
        *ARRAY_PUSH(sheet->merges, sheet->merge_count) = merge;
}

static int start_row(SheetScan *scan, const char **attributes)
{
    const char *number = xml_attribute(attributes, "r");
    uint64_t line = *number ? strtoull(number, NULL, 10) : scan->line + 1;
    int status = line > scan->line + 1 ? row_builder_end(scan->builder, line - 1, false) : 0;

    scan->line = line;
    scan->next_column = 0;
    scan->builder->row.is_hidden = xml_flag(attributes, "hidden");
    return status;
}

static void start_cell(SheetScan *scan, const char **attributes)
{
    const char *reference = xml_attribute(attributes, "r");
    uint64_t line;

    scan->column = scan->next_column;
    if (*reference)
        read_reference(reference, &scan->column, &line);
    scan->next_column = scan->column + 1;
    *(char *)mempcpy(scan->type, xml_attribute(attributes, "t"),
                     strnlen(xml_attribute(attributes, "t"), sizeof(scan->type) - 1)) = '\0';
    scan->style = strtoul(xml_attribute(attributes, "s"), NULL, 10);
    scan->has_formula = scan->has_value = false;
    scan->value.text.size = 0;
}

static int on_start(void *context, const char *name, const char **attributes)
{
    SheetScan *scan = context;

    if (strcmp(name, "c") == 0)
        start_cell(scan, attributes);
    else if (strcmp(name, "row") == 0)
        return start_row(scan, attributes);
    else if (strcmp(name, "mergeCell") == 0)
        note_merge(scan->sheet, xml_attribute(attributes, "ref"));
    else
        rich_text_start(&scan->value, name);
    return 0;
}

static int put_shared(const SheetScan *scan)
{
    const Workbook *workbook = scan->workbook;
    size_t index = strtoul(scan->value.text.data, NULL, 10);

    if (index >= workbook->string_count)
        return error_set(scan->builder->err, ERROR_MALFORMED,
                         "line %" PRIu64 " refers to a string that it lacks", scan->line);

    Bytes text = bytes_head(buffer_bytes(&workbook->strings), workbook->string_ends[index]);
    text = bytes_skip(text, index ? workbook->string_ends[index - 1] : 0);
    return row_builder_put(scan->builder, scan->column, (Cell){ .text = text });
}

static int end_cell(SheetScan *scan)
{
    Cell cell = { .text = buffer_bytes(&scan->value.text) };
    bool is_string = strcmp(scan->type, "str") == 0;
    /* XlsxWriter stores 0 for a formula, and asks that all be calculated on opening. */
    bool is_placeholder = scan->workbook->awaits_calculation && bytes_equal(cell.text, "0");

    if (scan->has_formula &&
        (is_placeholder || (!cell.text.size && !(is_string && scan->has_value))))
        cell = (Cell){ BYTES("=…"), .kind = CELL_UNCOMPUTED };
    else if (cell.text.size == 0)
        return 0;
    else if (strcmp(scan->type, "b") == 0)
        cell.text = bytes_of(strchr("0fF", cell.text.data[0]) ? "FALSE" : "TRUE");
    else if (!*scan->type || strcmp(scan->type, "n") == 0)
        cell = styles_apply(&scan->workbook->styles, scan->style, cell.text, &scan->room);
    else if (strcmp(scan->type, "s") == 0)
        return put_shared(scan);
    return row_builder_put(scan->builder, scan->column, cell);
}

/* A label stands for each row that it spans. A number would then be added up twice. */
static void open_spans(SheetScan *scan)
{
    const Worksheet *sheet = scan->sheet;
    const RowBuilder *builder = scan->builder;

    for (; sheet->was_scanned && scan->next_merge < sheet->merge_count; scan->next_merge++) {
        Merge merge = sheet->merges[scan->next_merge];
        if (merge.top > scan->line)
            break;

        Cell cell = row_cell(&builder->row, merge.column);
        if (merge.top < scan->line || cell.text.size == 0 || cell.kind == CELL_NUMBER)
            continue;

        Span *span = ARRAY_PUSH(scan->spans, scan->span_count);
        *span = (Span){ .merge = merge, .kind = cell.kind };
        buffer_append(&span->text, (Bytes){ builder->text.data + builder->offsets[merge.column],
                                            cell.text.size });
    }
}

static int end_row(SheetScan *scan)
{
    bool is_empty = scan->builder->row.filled == 0;

    for (size_t i = scan->span_count; i-- > 0;) {
        Span *span = &scan->spans[i];
        Cell cell = { buffer_bytes(&span->text), .kind = span->kind };

        if (span->merge.bottom < scan->line) {
            buffer_free(&span->text);
            *span = scan->spans[--scan->span_count];
        } else if (!is_empty) {
            row_builder_put(scan->builder, span->merge.column, cell);
        }
    }
    open_spans(scan);
    return row_builder_end(scan->builder, scan->line, false);
}

/* SUM(B2:B9) or SUBTOTAL(9,B2:B9), as the whole formula of a cell further down in B. */
static bool sums_rows_above(const SheetScan *scan, const char *formula)
{
    char plain[48];
    size_t size = 0;
    size_t columns[2];
    uint64_t lines[2];

    for (; *formula && size + 1 < sizeof(plain); formula++)
        if (*formula != '$' && *formula != ' ')
            plain[size++] = *formula;
    plain[size] = '\0';

    Bytes rest = bytes_of(plain);
    Bytes function = bytes_split(&rest, strchr(plain, ',') ? ',' : '(');
    if (!bytes_equal_any(function, WORDS("SUM", "SUBTOTAL(9", "SUBTOTAL(109")))
        return false;

    const char *colon = read_reference(rest.data, &columns[0], &lines[0]);
    return *colon == ':' && strcmp(read_reference(colon + 1, &columns[1], &lines[1]), ")") == 0 &&
           columns[0] == scan->column && columns[1] == scan->column && lines[0] < lines[1] &&
           lines[1] < scan->line;
}

static int on_end(void *context, const char *name, Bytes text)
{
    SheetScan *scan = context;

    if (strcmp(name, "c") == 0)
        return end_cell(scan);
    if (strcmp(name, "row") == 0)
        return end_row(scan);

    if (strcmp(name, "f") == 0) {
        scan->has_formula = true;
        scan->builder->row.sums_above |= sums_rows_above(scan, text.data);
    }

    /* A cell may have both a value and an inline string. Its type says which it means. */
    bool is_inline = strcmp(scan->type, "inlineStr") == 0;
    if (strcmp(name, "v") == 0 && !(is_inline && scan->has_value)) {
        scan->value.text.size = 0;
        rich_text_end(&scan->value, "t", text);
        scan->has_value = !is_inline;
    } else if (strcmp(name, "t") == 0 && (is_inline || !scan->has_value)) {
        if (is_inline && !scan->has_value)
            scan->value.text.size = 0;
        rich_text_end(&scan->value, name, text);
        scan->has_value |= is_inline;
    } else if (strcmp(name, "rPh") == 0) {
        rich_text_end(&scan->value, name, text);
    }
    return 0;
}

static int compare_merges(const void *a, const void *b)
{
    const Merge *x = a;
    const Merge *y = b;

    return (x->top > y->top) - (x->top < y->top);
}

int worksheet_scan(Source *source, size_t index, RowBuilder *builder)
{
    Workbook *workbook = (Workbook *)source;
    Worksheet *sheet = &workbook->sheets[index];
    AUTO(sheet_scan_free) SheetScan scan = { workbook, sheet, .builder = builder };
    int status = xlsx_zip_read(&workbook->zip, sheet->part, &(PartHandlers){ on_start, on_end },
                               &scan, builder->err);

    source->revised = status == 0 && !sheet->was_scanned && sheet->merge_count > 0;
    if (source->revised)
        qsort(sheet->merges, sheet->merge_count, sizeof(Merge), compare_merges);
    sheet->was_scanned |= status == 0;
    return status;
}
