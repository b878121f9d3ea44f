/* One input or artifact, with every table that it holds. What can't be read is kept as a problem.
 */
#pragma once

#include "table/check.h"
#include "table/expect.h"
#include "table/reader/table.h"

typedef enum Side {
    SIDE_INPUT,
    SIDE_OUTPUT,
    SIDE_COUNT,
} Side;

extern const char *const side_names[SIDE_COUNT]; /* of its folder, and of its schema */

typedef struct Page {
    const char *sheet;
    Table table;
    char *problem; /* why there is no table, or NULL */
    bool is_empty;
} Page;

typedef struct Book {
    Side side;
    const char *name;
    char *path;
    char *table_name; /* or NULL */
    const FileExpect *expect;
    bool is_listed; /* in the expectations; if not, `expect` says nothing */
    Source *source; /* NULL if the file could not be opened */
    Page *pages;
    size_t page_count;
    const Page *main; /* the one that the bare name stands for */
    char *problem;    /* why there is none */
} Book;

typedef struct Books {
    Book *items;
    size_t count;
} Books;

Book book_read(Side side, const char *name, const FileExpects *listed);
void book_free(Book *book);
void books_free(Books *books);

Blame book_blame(const Book *book);

/* The name of its check, in a new string. */
char *book_check_name(const Book *book);
