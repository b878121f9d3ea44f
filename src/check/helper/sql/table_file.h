/* One input or artifact, with every table in it. What can't be read is kept as a problem. */
#pragma once

#include "check/helper/reader/table.h"
#include "model/check_result.h"
#include "model/expect.h"

typedef enum Side {
    SIDE_INPUT,
    SIDE_OUTPUT,
    SIDE_COUNT,
} Side;

extern const char *const side_names[SIDE_COUNT]; /* of its folder, and of its schema */

typedef struct Page {
    char *sheet;
    size_t part;       /* from 1, if the sheet has several tables; else 0 */
    bool is_for_sheet; /* the sheet's bare name stands for it */
    Table table;
    char *problem; /* why there is no table, or NULL */
    bool is_empty;
} Page;

/* A file's tables, under one reading. */
typedef struct Pages {
    Page *items;
    size_t count;
    const Page *main; /* the one that the file's bare name stands for */
    char *problem;    /* why there is none */
    Choices flipped;
} Pages;

typedef struct Book {
    Side side;
    const char *name;
    char *path;
    char *table_name; /* or NULL */
    const Expect *expect;
    const FileExpect *entry; /* in the expectations; it says nothing unless is_listed */
    bool is_listed;
    bool yields_name;  /* see expect_yields_name() */
    const char *rival; /* the path of a file that keeps it from having its bare name, or NULL */
    Habits inputs;
    int fd;
    Source *source; /* NULL if the file could not be opened */
    Pages pages;
    Pages usual; /* put aside while `pages` is another reading */
} Book;

typedef struct Books {
    Book *items;
    size_t count;
} Books;

/* The inputs must be read first, since an artifact is read with what they show. */
void books_read(Books *books, Side side, const StrList *names, const Expect *expect,
                const SourceTools *tools);
void books_free(Books *books);

/* Reads it again with those choices flipped. Returns whether that is another reading. */
bool book_flip(Book *book, Choices flipped);

void pages_read(Book *book, Choices flipped);
void pages_free(Pages *pages);

/* The names of a page in SQL. */
StrList book_table_names(const Book *book, const Page *page);

/* Why there is no table of that name, in a new string, if that is the file's doing; or NULL. */
char *book_find_problem(const Book *book, const char *table);

Blame book_blame(const Book *book);

/* These are new strings: the name of its check; May, or May.2; and a decision with its place. */
char *book_check_name(const Book *book);
char *book_page_name(const Page *page);
char *book_describe(const Page *page, const Column *column, const Decision *decision);
