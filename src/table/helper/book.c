#include "table/helper/book.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "table/helper/tell.h"

const char *const side_names[] = { "input", "output" };

Blame book_blame(const Book *book)
{
    return book->side == SIDE_INPUT ? BLAME_INPUT : BLAME_ARTIFACT;
}

char *book_check_name(const Book *book)
{
    return alloc_printf("table in %s", book->path);
}

static bool is_chosen(const Book *book, const Page *page)
{
    const char *wanted = book->expect->reading.sheet;
    AUTO_FREE char *title = bytes_to_string(cell_trim(bytes_of(page->sheet)));

    return wanted && (strcasecmp(wanted, page->sheet) == 0 || strcasecmp(wanted, title) == 0);
}

static void read_page(Book *book, size_t index)
{
    Page *page = &book->pages[index];
    Reading reading = book->expect->reading;
    Error err;

    page->sheet = book->source->sheets.items[index];
    if (reading.sheet && !is_chosen(book, page)) {
        reading.header_line = 0;
        reading.no_header = false;
    }
    if (table_read(&page->table, book->source, index, &reading, &err) == 0)
        return;
    table_free(&page->table);
    page->problem = alloc_string(err.message);
    page->is_empty = err.code == ENODATA;
}

/* A sheet of notes is one column of text. It counts only if there is nothing better. */
static int rank(const Page *page)
{
    const Table *table = &page->table;

    if (page->problem)
        return page->is_empty ? 0 : 3;
    if (table->rows == 0)
        return 1;
    return table->width == 1 && table->columns[0].type == COLUMN_TEXT ? 2 : 3;
}

static char *choose_main(Book *book)
{
    AUTO_FREE char *titles = strlist_join(&book->source->sheets, ", ");
    const char *wanted = *titles ? book->expect->reading.sheet : NULL;
    const Page *best = NULL;
    size_t ties = 0;

    for (const Page *page = book->pages; page < book->pages + book->page_count; page++) {
        if (wanted ? is_chosen(book, page) : !best || rank(page) > rank(best)) {
            best = page;
            ties = 0;
        } else if (!wanted && rank(page) == rank(best) && rank(page) > 0) {
            ties++;
        }
    }
    if (!best)
        return alloc_printf("it has no sheet %s; set sheet to one of %s", wanted, titles);
    if (ties)
        return alloc_printf("several sheets hold a table; set sheet to one of %s, or name one in "
                            "SQL as \"%s.%s\"",
                            titles, book->table_name ? book->table_name : "FILE", best->sheet);
    if (best->problem)
        return alloc_printf("%s%s%s%s", *best->sheet ? "sheet " : "", best->sheet,
                            *best->sheet ? ": " : "", best->problem);
    book->main = best;
    return NULL;
}

Book book_read(Side side, const char *name, const FileExpects *listed)
{
    static const FileExpect nothing;
    const FileExpect *expect = expect_find(listed, name);
    Book book = {
        .side = side,
        .name = name,
        .path = alloc_printf("%s/%s", side_names[side], name),
        .table_name = expect_table_name(listed, name),
        .expect = expect ? expect : &nothing,
        .is_listed = expect != NULL,
    };
    AUTO_FREE char *check_name = book_check_name(&book);
    AUTO_FREE char *doing = alloc_printf("Reading %s", book.path);
    const char *type = book.expect->type;
    Error err;

    tell_doing(check_name, book_blame(&book), doing);
    book.source = source_open(book.path, type && !strchr(type, '/') ? type : path_extension(name),
                              &book.expect->reading, &err);
    if (!book.source) {
        book.problem = alloc_string(err.message);
        return book;
    }

    book.page_count = book.source->sheets.count;
    book.pages = alloc_zeroed(book.page_count * sizeof(Page));
    for (size_t i = 0; i < book.page_count; i++)
        read_page(&book, i);
    book.problem = choose_main(&book);
    return book;
}

void book_free(Book *book)
{
    for (size_t i = 0; i < book->page_count; i++) {
        table_free(&book->pages[i].table);
        free(book->pages[i].problem);
    }
    free(book->pages);
    free(book->path);
    free(book->table_name);
    free(book->problem);
    source_free(book->source);
}

void books_free(Books *books)
{
    for (size_t i = 0; i < books->count; i++)
        book_free(&books->items[i]);
    free(books->items);
}
