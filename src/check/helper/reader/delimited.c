/*
 * CSV and other delimited text, through libcsv but for its plain lines.
 *
 * Lines end in LF, CRLF or CR. The delimiter is the one that best fits the first 200 rows.
 */
#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "check/helper/reader/cell.h"
#include "check/helper/reader/source.h"

#define DELIMITERS "\t;,|"

enum {
    GROWTH_BYTES = 1 << 20, /* libcsv grows a field's room by a fixed step */
    SNIFFED_ROWS = 200,
};

typedef struct Delimited {
    Source source;
    bool has_sep_line; /* Excel's "sep=;" */
} Delimited;

typedef struct Scan {
    RowBuilder *builder;
    size_t column;
    uint64_t line; /* where the row began */
    uint64_t inner_breaks;
    bool ends_blank; /* "" is how a row of one blank is written */
    bool after_return;
    bool may_be_no_gap; /* the last row was empty only by a second return */
    bool skips_first_line;
    bool is_between_rows; /* the last byte was the line feed that ended one */
} Scan;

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
    Cell cell = { .text = { text, unify_breaks(scan, text, size) } };

    /* The formula by which exports keep a spreadsheet from taking an id for a number. */
    if (size >= 3 && text[0] == '=' && text[1] == '"' && text[cell.text.size - 1] == '"')
        cell = (Cell){ { text + 2, cell.text.size - 3 }, .kind = CELL_ID };
    if (!(scan->skips_first_line && scan->line == 1))
        row_builder_put(scan->builder, scan->column, cell);
    scan->ends_blank = size == 0;
    scan->column++;
}

static void on_row(int terminator, void *context)
{
    Scan *scan = context;
    bool follows_return = scan->after_return;
    bool completes_break = terminator == '\n' && follows_return && scan->column == 0;

    scan->after_return = terminator == '\r';
    scan->is_between_rows = terminator == '\n';
    if (completes_break) {
        /* Python's csv ends its lines with CR CR LF on Windows, unless told not to. */
        scan->builder->row.after_gap &= !scan->may_be_no_gap;
        return;
    }
    scan->may_be_no_gap = follows_return && scan->column == 0 && !scan->builder->row.after_gap;
    scan->builder->row.lacks_break = terminator < 0;
    row_builder_end(scan->builder, scan->line, scan->column == 1 && scan->ends_blank);
    scan->line += 1 + scan->inner_breaks;
    scan->inner_breaks = scan->column = 0;
}

static int bad_quote(const Scan *scan)
{
    return error_set(scan->builder->err, ERROR_MALFORMED,
                     "line %" PRIu64 ": a quote opens cell %zu but does not close it; mend the "
                     "line, or set delimiter",
                     scan->line + scan->inner_breaks, scan->column + 1);
}

/* Strict about a quoted cell that goes on, which would swallow rows, but not about 5" pipes. */
static int feed(struct csv_parser *parser, Scan *scan, Bytes chunk)
{
    while (scan->builder->status == 0) {
        chunk =
            bytes_skip(chunk, csv_parse(parser, chunk.data, chunk.size, on_field, on_row, scan));
        if (chunk.size == 0 || scan->builder->status != 0)
            break;
        if (csv_error(parser) != CSV_EPARSE)
            return error_set(scan->builder->err, ERROR_FAILED, "line %" PRIu64 " is too long",
                             scan->line);
        if (parser->quoted)
            return bad_quote(scan);

        unsigned char options = (unsigned char)csv_get_opts(parser);
        csv_set_opts(parser, options & ~CSV_STRICT);
        chunk = bytes_skip(chunk, csv_parse(parser, chunk.data, 1, on_field, on_row, scan));
        csv_set_opts(parser, options);
    }
    return scan->builder->status;
}

/*
 * Most lines need no parser and no copy: they have no return but at their end, and no quote but
 * around a whole cell. Gives the number of cells of such a line, and 0 for any other.
 */
static size_t split_plain_line(Bytes line, char delimiter, Cell *cells)
{
    const char *end = line.data + line.size;
    size_t count = 0;

    if (line.size && end[-1] == '\r')
        end--;
    for (const char *at = line.data; count < MAX_COLUMNS; at++) {
        bool is_quoted = *at == '"';
        const char *start = at += is_quoted;
        int stop = is_quoted ? '"' : delimiter;

        while (at < end && *at != stop && *at != '"' && *at != '\r')
            at++;
        cells[count++] = (Cell){ .text = cell_trim((Bytes){ start, (size_t)(at - start) }) };
        if (is_quoted && *at++ != '"')
            return 0;
        if (at == end)
            return count > 1 || cells->text.size ? count : 0;
        if (*at != delimiter)
            return 0;
    }
    return 0;
}

static int feed_lines(struct csv_parser *parser, Scan *scan, Bytes chunk)
{
    RowBuilder *builder = scan->builder;
    char delimiter = (char)csv_get_delim(parser);
    bool can_split = !strchr("\"\r\n", delimiter);
    int status = 0;

    while (status == 0 && chunk.size) {
        const char *end = memchr(chunk.data, '\n', chunk.size);
        Bytes line = bytes_head(chunk, end ? (size_t)(end + 1 - chunk.data) : chunk.size);
        size_t fields =
            end && can_split && scan->is_between_rows
                ? split_plain_line(bytes_head(line, line.size - 1), delimiter, builder->row.cells)
                : 0;

        scan->is_between_rows = fields > 0;
        status =
            fields ? row_builder_take(builder, fields, scan->line++) : feed(parser, scan, line);
        chunk = bytes_skip(chunk, line.size);
    }
    return status;
}

static int delimited_scan(Source *source, size_t sheet, RowBuilder *builder)
{
    AUTO(stream_close) FILE *stream = byte_range_open(source->range);
    char room[CHUNK_BYTES];
    AUTO(csv_free) struct csv_parser parser;
    Scan scan = { builder, .line = 1, .skips_first_line = ((Delimited *)source)->has_sep_line };

    (void)sheet;
    scan.is_between_rows = !scan.skips_first_line;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)source->delimiter);
    csv_set_blk_size(&parser, GROWTH_BYTES);
    for (Bytes chunk = { room, 0 }; (chunk.size = fread(room, 1, sizeof(room), stream));) {
        chunk.size -= chunk.data[chunk.size - 1] == '\x1A'; /* how DOS ends a file */
        int status = feed_lines(&parser, &scan, chunk);
        if (status != 0)
            return status;
    }
    return csv_fini(&parser, on_field, on_row, &scan) < 0 ? bad_quote(&scan) : builder->status;
}

/* How well one delimiter fits the first rows. */
typedef struct Fit {
    size_t rows_by_fields[MAX_COLUMNS + 1];
    size_t score;  /* the most rows that agree on a number of fields above one, or else `within` */
    size_t within; /* rows with several fields, but no more than the first such */
    size_t header_fields;
    size_t leading;  /* rows with one field, before any that has several */
    size_t split;    /* rows with several */
    size_t unsplit;  /* rows with one, after the first that has several */
    size_t halves;   /* rows that may be one number, split at its decimal comma */
    size_t valued;   /* rows with several fields, and a number or a date among them */
    size_t unparted; /* words that hold another delimiter */
    bool starts_with_word;
    bool is_set_apart; /* an empty line comes before any row with several fields */
} Fit;

static bool holds_delimiter(Cell cell)
{
    for (size_t i = 0; i + 1 < cell.text.size; i++)
        if (strchr(DELIMITERS, cell.text.data[i]) && cell.text.data[i + 1] != ' ')
            return !cell_is_value(cell);
    return false;
}

static int measure(void *context, const Row *row, Error *err)
{
    Fit *fit = context;
    Bytes first = row_cell(row, 0).text;
    Decimal half;

    (void)err;
    fit->starts_with_word |= row->index == 0 && !memchr(first.data, ' ', first.size);
    fit->is_set_apart |= fit->leading && !fit->split && row->after_gap;
    fit->leading += row->fields == 1 && !fit->split;
    fit->unsplit += row->fields == 1 && fit->split;
    for (size_t i = 0; i < row->count; i++)
        fit->unparted += holds_delimiter(row->cells[i]);
    if (row->fields > 1) {
        size_t same = ++fit->rows_by_fields[MIN(row->fields, MAX_COLUMNS)];

        fit->header_fields = fit->split ? fit->header_fields : row->fields;
        fit->within += row->fields <= fit->header_fields;
        fit->score = MAX(fit->score, MAX(same, fit->within));
        fit->split++;
        fit->valued += row_has_values(row);
        fit->halves +=
            row->fields == 2 && row->filled == 2 && cell_number(row->cells[0], MARK_POINT, &half) &&
            isdigit((unsigned char)row->cells[1].text.data[0]) && cell_is_value(row->cells[1]);
    }
    return row->index + 1 < SNIFFED_ROWS ? 0 : SCAN_STOP;
}

/* Lines with no delimiter at the top are titles, or else the file has one column. */
static bool is_one_column(const Fit *fit, char delimiter, bool *ret_is_sure)
{
    if (!fit->leading)
        return false;
    if (fit->unsplit > fit->split || (delimiter == ',' && fit->halves == fit->split))
        return true;
    if (fit->is_set_apart || fit->valued || fit->rows_by_fields[2] + fit->unsplit == 0)
        return false;
    *ret_is_sure = fit->starts_with_word && (fit->leading > 1 || fit->unsplit);
    return fit->starts_with_word;
}

static bool is_flawless(const Fit *fit)
{
    return !fit->leading && !fit->unsplit &&
           fit->rows_by_fields[MIN(fit->header_fields, MAX_COLUMNS)] == fit->split;
}

/*
 * A comma may well stand in every row of a TSV, and in its title. So where two fit about as well,
 * the one that splits every line alike wins, then the one that leaves fewer of the other in its
 * cells, and then the earlier and rarer.
 */
static bool is_better(const Fit *fit, const Fit *best)
{
    bool is_close = best->score > 1 && fit->score > 1 && fit->score + 2 >= best->score &&
                    fit->score <= best->score + 2;

    if (is_close && is_flawless(fit) != is_flawless(best))
        return is_flawless(fit);
    return is_close && fit->unparted != best->unparted ? fit->unparted < best->unparted
                                                       : fit->score > best->score;
}

static void sniff(Source *source, const char *extension)
{
    char by_extension = strcasecmp(extension, "tsv") == 0 ? '\t' : ',';
    char absent = 0;
    char chosen = 0;
    char possible = 0;
    bool is_sure = true;
    AUTO_FREE Fit *best = alloc_zeroed(sizeof(*best));

    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        AUTO_FREE Fit *fit = alloc_zeroed(sizeof(*fit));
        bool is_fit_sure = true;

        source->delimiter = *delimiter;
        bool is_broken = source_scan(source, 0, measure, fit, &(Error){ 0 }) < 0;
        if (!fit->split && (*delimiter == by_extension ||
                            (!is_broken && (!absent || (absent == '\t' && by_extension != '\t')))))
            absent = *delimiter;
        if (fit->split && is_one_column(fit, *delimiter, &is_fit_sure)) {
            possible = (char)(is_fit_sure ? possible : *delimiter);
        } else if (is_better(fit, best)) {
            *best = *fit;
            chosen = *delimiter;
            is_sure = is_fit_sure;
        }
    }
    absent = (char)(absent ? absent : by_extension);
    source->delimiters[0] = (char)(chosen ? chosen : absent);
    source->delimiters[1] = (char)(!chosen ? possible : is_sure ? 0 : absent);
}

static char read_sep_line(ByteRange text)
{
    char room[8];
    Bytes head = byte_range_head(text, room, sizeof(room));

    head = bytes_skip(head, bytes_starts_with(head, "\""));
    if (head.size < 6 || !bytes_starts_with_any_case(head, "sep=") ||
        !strchr("\r\n\"", head.data[5]))
        return 0;
    return head.data[4];
}

void delimited_open(const SourceFile *file, Source **ret_source)
{
    Delimited *delimited = source_new(file, "csv", sizeof(Delimited), ret_source);
    Source *source = &delimited->source;
    char announced = read_sep_line(file->range);

    source->scan = delimited_scan;
    strlist_add(&source->sheets, "");
    delimited->has_sep_line = announced != 0;
    source->delimiters[0] = (char)(file->reading->delimiter ? file->reading->delimiter : announced);
    if (!source->delimiters[0])
        sniff(source, file->extension);
    source->delimiter = source->delimiters[0];
}
