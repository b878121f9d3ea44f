/* Table files. The bytes that follow the first choose how they are named and read. */
#include <locale.h>
#include <sys/mman.h>
#include <zip.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/utf8.h"
#include "check/helper/reader/file_format.h"
#include "check/helper/reader/table.h"
#include "fuzz.h"

static const ReadSettings readings[] = {
    { 0 },
    { .no_header = true, .pad_rows = true },
    { .header_line = 2, .keep_totals = true },
    { .delimiter = ';', .decimal_mark = ',', .date_order = ORDER_DMY },
    { .decimal_mark = '.', .date_order = ORDER_MDY, .pad_rows = true },
    { .encoding = "gbk", .date_order = ORDER_YMD },
    { .encoding = "utf-16-le" },
    { .encoding = "utf-8" },
};

/* A sound workbook, of which an input replaces one part. */
static const char *const parts[][2] = {
    { "sheet.xml", "<x><row><c t='s'><v>0</v></c><c t='s'><v>1</v></c></row>"
                   "<row><c s='1'><v>45000.5</v></c><c s='2'><v>12</v></c></row>"
                   "<row><c s='1'><v>0.25</v></c><c><v>-1.5E3</v></c></row></x>" },
    { "styles.xml", "<x><numFmt numFmtId='164' formatCode='0000'/><cellXfs><xf/>"
                    "<xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='21'/></cellXfs></x>" },
    { "strings.xml", "<x><si><t>day</t></si><si><t>amount</t></si><si><t>Total</t></si></x>" },
    { "book.xml", "<x><sheet name='a' id='1'/></x>" },
    { "_rels/book.xml.rels", "<x><Relationship Id='1' Type='worksheet' Target='sheet.xml'/>"
                             "<Relationship Type='styles' Target='styles.xml'/>"
                             "<Relationship Type='sharedStrings' Target='strings.xml'/></x>" },
    { "_rels/.rels", "<Relationship Type='officeDocument' Target='book.xml'/>" },
};

typedef struct Scan {
    const Table *table;
    uint64_t rows;
} Scan;

static void read_cell(const Column *column, Cell cell)
{
    DateText room;
    Decimal again;
    Datum datum = column_read(column, cell, &room);

    if (datum.kind == DATUM_NUMBER)
        assert(decimal_parse(bytes_of(decimal_format(datum.number).text), &again));
}

static int read_row(void *context, const Row *row, Error *err)
{
    Scan *scan = context;
    const Column *columns = scan->table->columns;

    (void)err;
    scan->rows++;
    for (size_t i = 0; i < scan->table->width; i++)
        read_cell(&columns[i], row_cell(row, columns[i].position));
    return 0;
}

/* A sheet that could be read once gives the same rows again. */
static void read_sheets(Source *source, const ReadOptions *options)
{
    Error err;

    for (size_t sheet = 0; sheet < source->sheets.count; sheet++) {
        AUTO(table_free) Table table = { 0 };
        Region region = { source, sheet, .end_column = MAX_COLUMNS };
        Scan scan = { &table, 0 };

        if (table_read(&table, region, options, &err) == 0)
            assert(table_scan(&table, read_row, &scan, &err) == 0 && scan.rows == table.rows);
    }
}

static void read_file(Bytes content, const char *extension, const ReadSettings *reading)
{
    AUTO_CLOSE int fd = memfd_create("table", MFD_CLOEXEC);
    AUTO_CLOSE int scratch_fd = memfd_create("scratch", MFD_CLOEXEC);
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fd);
    SourceTools tools = { .scratch = &(Scratch){ scratch_fd, 0 } };
    SourceFile file = {
        { fd, 0, (off_t)content.size }, path, extension, extension, reading, &tools
    };
    Source *source;

    assert(file_write_fd(fd, content) == 0);
    if (source_open(&file, &source, &(Error){ 0 }) == 0) {
        read_sheets(source, &(ReadOptions){ *reading, CHOICE_NONE, NULL });
        read_sheets(source, &(ReadOptions){ *reading, CHOICE_LEAVE_OUT - 1, &(Conventions){ 0 } });
    }
    source_free(source);
}

static void text_file(Bytes input)
{
    static const char *const extensions[] = { "csv", "tsv", "json", "jsonl", "txt" };
    const ReadSettings *reading = &readings[fuzz_choose(&input, ARRAY_SIZE(readings))];
    const char *extension = extensions[fuzz_choose(&input, ARRAY_SIZE(extensions))];

    read_file(input, extension, reading);
}

/* Blank lines in front put the end of the reader's first chunk in the middle of the input. */
static void text_across_chunks(Bytes input)
{
    const char *extension = fuzz_choose(&input, 2) ? "json" : "csv";
    size_t blanks = input.size / 2 < CHUNK_BYTES ? CHUNK_BYTES - input.size / 2 : 0;
    AUTO(buffer_free) Buffer content = { 0 };

    memset(buffer_reserve(&content, blanks), '\n', blanks);
    buffer_commit(&content, blanks);
    buffer_append(&content, input);
    read_file(buffer_bytes(&content), extension, &readings[0]);
}

/* A change to a zip file would only break its checksum, so the zipping is done here. */
static void workbook(Bytes input)
{
    const ReadSettings *reading = &readings[fuzz_choose(&input, ARRAY_SIZE(readings))];
    size_t replaced = fuzz_choose(&input, ARRAY_SIZE(parts));
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *archive = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    AUTO(buffer_free) Buffer zipped = { 0 };
    size_t room = input.size + 4096;

    zip_source_keep(memory);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        Bytes part = i == replaced ? input : bytes_of(parts[i][1]);
        zip_file_add(archive, parts[i][0], zip_source_buffer(archive, part.data, part.size, 0), 0);
        zip_set_file_compression(archive, i, ZIP_CM_STORE, 0);
    }
    assert(zip_close(archive) == 0 && zip_source_open(memory) == 0);
    buffer_commit(&zipped, (size_t)zip_source_read(memory, buffer_reserve(&zipped, room), room));
    zip_source_free(memory);
    read_file(buffer_bytes(&zipped), "xlsx", reading);
}

/* A cell on each line. With no file to open, numbers and dates get far more runs. */
static void one_column(Bytes input)
{
    const ReadSettings *reading = &readings[fuzz_choose(&input, ARRAY_SIZE(readings))];
    AUTO(column_free) Column column = { .name = alloc_string("a"), .key = column_key("a") };
    Conventions conventions = { 0 };
    uint64_t line = 0;

    if (!utf8_is_valid(input) || memchr(input.data, '\0', input.size))
        return;
    for (Bytes rest = input; rest.size;)
        column_observe(&column, (Cell){ .text = cell_trim(bytes_split(&rest, '\n')) }, ++line);
    column_add_conventions(&column, &conventions);
    column_decide(&column, &(ReadOptions){ .settings = *reading }, &conventions, ',');
    while (input.size)
        read_cell(&column, (Cell){ .text = cell_trim(bytes_split(&input, '\n')) });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { text_file, workbook, text_across_chunks, one_column };

    setlocale(LC_CTYPE, "C.UTF-8"); /* as the table helper does */
    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
