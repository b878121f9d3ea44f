#include "check/helper/sql/table_file.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "check/helper/reader/file_format.h"
#include "check/helper/report.h"

const char *const side_names[] = { "input", "output" };

Blame book_blame(const Book *book)
{
    return book->side == SIDE_INPUT ? BLAME_INPUT : BLAME_ARTIFACT;
}

char *book_check_name(const Book *book)
{
    return alloc_printf("table in %s", book->path);
}

static void announce(const Book *book)
{
    AUTO_FREE char *check_name = book_check_name(book);
    AUTO_FREE char *doing = alloc_printf("Reading %s", book->path);

    tell_doing(check_name, book_blame(book), doing);
}

bool book_flip(Book *book, Choices flipped)
{
    if (!book->source || flipped == book->pages.flipped)
        return false;
    if (book->pages.flipped)
        pages_free(&book->pages);
    else
        book->usual = book->pages;
    book->pages = book->usual;
    source_choose_delimiter(book->source, flipped & CHOICE_DELIMITER);
    if (flipped) {
        announce(book);
        pages_read(book, flipped);
    }
    return true;
}

static int open_source(Book *book, const SourceTools *tools, Error *err)
{
    const char *type = book->entry->type;
    const char *extension = type && !strchr(type, '/') ? type : path_extension(book->name);
    AUTO_FREE char *stem =
        bytes_to_string(bytes_head(bytes_of(book->name), strlen(book->name) - strlen(".gz")));
    bool is_gzip = strcasecmp(extension, "gz") == 0;

    book->fd = open(book->path, O_RDONLY | O_CLOEXEC);
    if (book->fd < 0)
        return error_errno(err, "read it");

    SourceFile file = {
        .extent = { book->fd, 0, lseek(book->fd, 0, SEEK_END) },
        .path = book->path,
        .extension = extension,
        .inner_extension = is_gzip ? path_extension(stem) : extension,
        .reading = &book->entry->reading,
        .tools = tools,
    };
    if (source_open(&file, &book->source, err) == 0)
        return 0;
    source_free(TAKE_PTR(book->source));
    return error_return(err);
}

static Habits habits_of_inputs(const Books *books)
{
    Habits habits = { 0 };

    for (const Book *book = books->items; book && book < books->items + books->count; book++) {
        uint64_t pivot_year = book->entry->reading.pivot_year;

        habits.pivot_year = pivot_year ? pivot_year : habits.pivot_year;
        for (size_t i = 0; i < book->pages.count; i++)
            for (size_t j = 0; j < book->pages.items[i].table.width; j++)
                column_bequeath_habits(&book->pages.items[i].table.columns[j],
                                       book->source->delimiter, &habits);
    }
    return habits;
}

static void find_rival(const Books *books, Book *book)
{
    for (const Book *other = books->items; book->yields_name && other < books->items + books->count;
         other++)
        if (other != book && other->side == book->side && other->table_name &&
            strcasecmp(other->table_name, book->table_name) == 0 &&
            (other->pages.main || !other->yields_name))
            book->rival = other->path;
}

void books_read(Books *books, Side side, const StrList *names, const Expect *expect,
                const SourceTools *tools)
{
    static const FileExpect nothing;
    const FileExpects *listed = side == SIDE_INPUT ? &expect->inputs : &expect->artifacts;
    Habits inputs = habits_of_inputs(books);
    Error err;

    for (size_t i = 0; i < names->count; i++) {
        const FileExpect *entry = expect_find(listed, names->items[i]);
        Book *book = ARRAY_PUSH(books->items, books->count);

        *book = (Book){
            .side = side,
            .name = names->items[i],
            .path = alloc_printf("%s/%s", side_names[side], names->items[i]),
            .table_name = expect_table_name(listed, names->items[i]),
            .expect = expect,
            .entry = entry ? entry : &nothing,
            .is_listed = entry != NULL,
            .yields_name = expect_yields_name(listed, names->items[i]),
            .inputs = inputs,
        };
        announce(book);
        if (open_source(book, tools, &err) == 0)
            pages_read(book, CHOICE_NONE);
        else
            book->pages.problem = alloc_string(err.message);
    }
    for (size_t i = books->count - names->count; i < books->count; i++)
        find_rival(books, &books->items[i]);
}

void books_free(Books *books)
{
    for (Book *book = books->items; book && book < books->items + books->count; book++) {
        book_flip(book, CHOICE_NONE);
        pages_free(&book->pages);
        free(book->path);
        free(book->table_name);
        source_free(book->source);
        fd_close(&book->fd);
    }
    free(books->items);
}
