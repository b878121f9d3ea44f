/* CSV and its kin, through libcsv. */
#include <csv.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "table/reader/numeral.h"
#include "table/reader/source.h"
#include "table/reader/text.h"

enum {
    GROWTH_BYTES = 1 << 20, /* libcsv grows a field's room by a fixed step */
    SNIFFED_ROWS = 200,
};

typedef struct Delimited {
    Source source;
    bool has_sep_line; /* Excel's "sep=;" */
} Delimited;

typedef struct Scan {
    struct csv_parser parser;
    RowBuilder builder;
    size_t column;
    uint64_t line; /* where the row began */
    uint64_t inner_breaks;
    bool after_return;
    bool may_be_no_gap; /* the last row was empty only by a second return */
    bool skips_first_line;
    int status;
    Error *err;
} Scan;

static void scan_free(Scan *scan)
{
    csv_free(&scan->parser);
    row_builder_free(&scan->builder);
}

/* A break within a cell is a line feed, however the file ends its lines. */
static size_t unify_breaks(Scan *scan, char *text, size_t size)
{
    size_t kept = 0;

    while (kept < size && (unsigned char)text[kept] > '\r')
        kept++;
    for (size_t i = kept; i < size; i++) {
        if (text[i] == '\r' && i + 1 < size && text[i + 1] == '\n')
            continue;
        text[kept] = (char)(text[i] == '\r' ? '\n' : text[i]);
        scan->inner_breaks += text[kept++] == '\n';
    }
    return kept;
}

static void on_field(void *data, size_t size, void *context)
{
    Scan *scan = context;
    char *text = data;
    Cell cell = { { text, unify_breaks(scan, text, size) }, CELL_TEXT };

    /* The formula by which exports keep a spreadsheet from taking an id for a number. */
    if (size >= 3 && text[0] == '=' && text[1] == '"' && text[cell.text.size - 1] == '"')
        cell = (Cell){ { text + 2, cell.text.size - 3 }, CELL_ID };
    if (scan->status == 0 && !(scan->skips_first_line && scan->line == 1))
        scan->status = row_builder_put(&scan->builder, scan->column, cell, scan->err);
    scan->column++;
}

static void on_row(int terminator, void *context)
{
    Scan *scan = context;
    bool follows_return = scan->after_return;
    bool completes_break = terminator == '\n' && follows_return && scan->column == 0;

    scan->after_return = terminator == '\r';
    if (completes_break) {
        /* Python's csv ends its lines with CR CR LF on Windows, unless told not to. */
        scan->builder.row.after_gap &= !scan->may_be_no_gap;
        return;
    }
    scan->may_be_no_gap = follows_return && scan->column == 0 && !scan->builder.row.after_gap;
    if (scan->status == 0)
        scan->status = row_builder_end(&scan->builder, scan->line, scan->err);
    scan->line += 1 + scan->inner_breaks;
    scan->inner_breaks = scan->column = 0;
}

static int bad_quote(const Scan *scan, Error *err)
{
    return error_set(err, EBADMSG,
                     "line %" PRIu64 ": a quote opens cell %zu but does not close it; mend the "
                     "line, or set delimiter",
                     scan->line + scan->inner_breaks, scan->column + 1);
}

/* Strict about a quoted cell that goes on, which would swallow rows, but not about 5" pipes. */
static int feed(Scan *scan, Bytes chunk)
{
    struct csv_parser *parser = &scan->parser;

    while (scan->status == 0) {
        chunk =
            bytes_skip(chunk, csv_parse(parser, chunk.data, chunk.size, on_field, on_row, scan));
        if (chunk.size == 0 || scan->status != 0)
            break;
        if (csv_error(parser) != CSV_EPARSE)
            return error_set(scan->err, ENOMEM, "line %" PRIu64 " is too long", scan->line);
        if (parser->quoted)
            return bad_quote(scan, scan->err);

        unsigned char options = (unsigned char)csv_get_opts(parser);
        csv_set_opts(parser, options & ~CSV_STRICT);
        chunk = bytes_skip(chunk, csv_parse(parser, chunk.data, 1, on_field, on_row, scan));
        csv_set_opts(parser, options);
    }
    return scan->status;
}

static int delimited_scan(Source *source, size_t sheet, RowSink sink, void *context, Error *err)
{
    AUTO(text_close) TextReader reader = { 0 };
    AUTO(scan_free)
    Scan scan = {
        .builder = row_builder_new(sink, context),
        .line = 1,
        .skips_first_line = ((Delimited *)source)->has_sep_line,
        .err = err,
    };

    (void)sheet;
    csv_init(&scan.parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&scan.parser, (unsigned char)source->delimiter);
    csv_set_blk_size(&scan.parser, GROWTH_BYTES);
    if (text_open(&reader, source->fd, source->encoding, err) < 0)
        return error_return(err);

    for (;;) {
        Bytes chunk;
        if (text_next(&reader, &chunk, err) < 0)
            return error_wrap(err, "line %" PRIu64, scan.line);
        if (chunk.size == 0)
            break;

        chunk.size -= chunk.data[chunk.size - 1] == '\x1A'; /* how DOS ends a file */
        int status = feed(&scan, chunk);
        if (status != 0)
            return status;
    }
    return csv_fini(&scan.parser, on_field, on_row, &scan) < 0 ? bad_quote(&scan, err)
                                                               : scan.status;
}

/* How well one delimiter fits the first rows. */
typedef struct Fit {
    size_t rows_by_fields[MAX_COLUMNS + 1];
    size_t split;   /* rows with several fields */
    size_t unsplit; /* rows with one, after the first that has several */
    size_t halves;  /* rows that may be one number, split at its decimal comma */
    bool starts_unsplit;
} Fit;

static int measure(void *context, const Row *row, Error *err)
{
    Fit *fit = context;
    Numeral whole;

    (void)err;
    fit->starts_unsplit |= row->index == 0 && row->fields == 1;
    fit->unsplit += row->fields == 1 && fit->split > 0;
    fit->split += row->fields > 1;
    fit->halves += row->fields == 2 && row->filled == 2 &&
                   numeral_scan(row->cells[0].text, &whole) &&
                   numeral_scan(row->cells[1].text, &whole);
    fit->rows_by_fields[row->fields < MAX_COLUMNS ? row->fields : MAX_COLUMNS]++;
    return row->index + 1 < SNIFFED_ROWS ? 0 : SCAN_STOP;
}

/* The most rows that agree on a number of fields. One that breaks quoting gets only so far. */
static size_t score_delimiter(Source *source, char delimiter)
{
    AUTO_FREE Fit *fit = alloc_zeroed(sizeof(*fit));
    size_t best = 0;
    Error broken;

    source->delimiter = delimiter;
    delimited_scan(source, 0, measure, fit, &broken);
    if (delimiter == ',' && fit->starts_unsplit && fit->split && fit->halves == fit->split)
        source->delimiter = 0;
    for (size_t fields = 2; source->delimiter && fields <= MAX_COLUMNS; fields++)
        best = fit->rows_by_fields[fields] > best ? fit->rows_by_fields[fields] : best;
    return fit->starts_unsplit && fit->unsplit > fit->split ? 0 : best;
}

/* On a tie the rarer character wins: a comma may well stand in every cell of a TSV. */
static char sniff(Source *source, const char *extension)
{
    char chosen = strcasecmp(extension, "tsv") == 0 ? '\t' : ',';
    size_t best = 0;

    for (const char *delimiter = "\t;,|"; *delimiter; delimiter++) {
        size_t score = score_delimiter(source, *delimiter);
        if (score > best) {
            best = score;
            chosen = *delimiter;
        } else if (!source->delimiter && best == 0) {
            chosen = ';'; /* one column of decimal commas */
        }
    }
    return chosen;
}

static char read_sep_line(const Source *source)
{
    AUTO(text_close) TextReader reader = { 0 };
    Bytes head;
    Error later;

    if (text_open(&reader, source->fd, source->encoding, &later) < 0 ||
        text_next(&reader, &head, &later) < 0)
        return 0;
    head = bytes_skip(head, bytes_starts_with(head, "\""));
    if (head.size < 6 || !bytes_starts_with_any_case(head, "sep=") ||
        !strchr("\r\n\"", head.data[5]))
        return 0;
    return head.data[4];
}

Source *delimited_open(const Source *base, const char *extension, const Reading *reading)
{
    Delimited *file = alloc_zeroed(sizeof(*file));
    Source *source = &file->source;
    char announced = read_sep_line(base);

    *source = *base;
    source->scan = delimited_scan;
    source->format = FORMAT_CSV;
    strlist_add(&source->sheets, "");
    file->has_sep_line = announced != 0;
    source->delimiter = (char)(reading->delimiter ? reading->delimiter : announced);
    if (!source->delimiter)
        source->delimiter = sniff(source, extension);
    return source;
}
