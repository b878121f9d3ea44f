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

typedef struct SheetTable {
    char *sheet;
    size_t part;       /* from 1, if the sheet has several tables; else 0 */
    bool is_for_sheet; /* the sheet's bare name stands for it */
    Table table;
    char *problem; /* why there is no table, or NULL */
    bool is_empty;
} SheetTable;

/* A file's tables, under one reading. */
typedef struct SheetTables {
    SheetTable *items;
    size_t count;
    const SheetTable *main; /* the one that the file's bare name stands for */
    char *problem;          /* why there is none */
    Choices flipped;
} SheetTables;

typedef struct TableFile {
    Side side;
    const char *name;
    char *path;
    char *table_name; /* or NULL */
    const Expect *expect;
    const FileExpect *entry; /* in the expectations; it says nothing unless is_listed */
    bool is_listed;
    bool yields_name;  /* see expect_yields_name() */
    const char *rival; /* the path of a file that keeps it from having its bare name, or NULL */
    Conventions inputs;
    int fd;
    Source *source; /* NULL if the file could not be opened */
    SheetTables tables;
    SheetTables unflipped; /* put aside while `tables` is another reading */
} TableFile;

typedef struct TableFiles {
    TableFile *items;
    size_t count;
    Conventions shown;                     /* by inputs that are not among them */
    const struct Precomputed *precomputed; /* in place of those, or NULL */
} TableFiles;

/* The inputs must be read first, since an artifact is read with what they show. */
void table_files_read(TableFiles *files, Side side, const StrList *names, const Expect *expect,
                      const SourceTools *tools);
void table_files_free(TableFiles *files);

/* What the files that have been read show. */
Conventions table_files_conventions(const TableFiles *files);

/* Reads it again with those choices flipped. Returns whether that is another reading. */
bool table_file_reread(TableFile *file, Choices flipped);

void sheet_tables_read(TableFile *file, Choices flipped);
void sheet_tables_free(SheetTables *tables);

/* The names of a table in SQL. */
StrList table_file_table_names(const TableFile *file, const SheetTable *sheet_table);

/* Why there is no table of that name, in a new string, if that is the file's doing; or NULL. */
char *table_file_find_problem(const TableFile *file, const char *table);

FailureSource table_file_blame(const TableFile *file);

/* Reports that this file is to blame, should the helper be stopped now. */
void table_file_announce(const TableFile *file, const char *verb);

/* With a dot between them, unless one is empty; in a new string. */
char *sheet_join_names(const char *outer, const char *inner);

/* These are new strings: the name of its check; May, or May.2; and a decision with its place. */
char *table_file_check_name(const TableFile *file);
char *sheet_table_name(const SheetTable *sheet_table);
char *sheet_table_describe(const SheetTable *sheet_table, const Column *column,
                           const Decision *decision);
